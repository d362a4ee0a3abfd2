"""What there is to learn from a run that was real work."""

from dataclasses import dataclass, field
from typing import Literal

from honed.core.run import Run

Outcome = Literal["failed", "passed", "unjudged"]


@dataclass(frozen=True)
class Feedback:
    """An `end_user` could be anyone, so what theirs teaches waits for a person's approval."""

    passed: bool
    note: str = ""
    correction: str | None = None
    score: float | None = field(default=None, kw_only=True)
    end_user: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """If a job scored the run, `grade` says whether it was right, against `reference`.

    `score` and `remarks` are the grader's, where it gave any.
    """

    run: Run
    created: str
    feedback: Feedback | None
    grade: bool | None = None
    reference: str | None = None
    score: float | None = None
    remarks: str = ""

    @property
    def failed(self) -> bool:
        """By its feedback, or else by its grade, or else by its checks."""
        if self.feedback:
            return not self.feedback.passed
        if self.grade is not None:
            return not self.grade
        return bool(self.run.error or (self.run.drafts and not self.run.passed))

    @property
    def outcome(self) -> Outcome:
        if self.failed:
            return "failed"
        is_judged = self.feedback or self.grade is not None or self.run.best.verdicts
        return "passed" if is_judged else "unjudged"
