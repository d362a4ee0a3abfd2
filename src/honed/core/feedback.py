"""What there is to learn from a run that was real work."""

from dataclasses import dataclass, field, replace

from honed.core.run import Run
from honed.core.score import Step
from honed.core.task import Case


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


@dataclass(frozen=True)
class Signal:
    """A run that stumbled, got feedback or has later turns. `name` changes with the feedback."""

    name: str
    run: Run
    feedback: Feedback | None

    @property
    def is_judged(self) -> bool:
        """Otherwise it teaches only if its user corrected the agent."""
        return bool(self.feedback) or self.run.stumbled

    @property
    def case(self) -> Case:
        """Its reference is the correction, or an answer that a person has passed."""
        feedback, right = self.feedback, None
        if feedback:
            right = (self.run.answer or None) if feedback.passed else feedback.correction
        return Case(self.run.task.text, right, place=f"run {self.run.id}", tenant=self.run.tenant)

    @property
    def from_end_user(self) -> bool:
        return bool(self.feedback and self.feedback.end_user)

    @property
    def trial_case(self) -> Case:
        """For judging lessons, which an end user's word can't do."""
        return replace(self.case, reference=None) if self.from_end_user else self.case

    @property
    def step(self) -> Step:
        feedback = self.feedback or Feedback(self.run.passed)
        return Step(
            case=self.case,
            run=self.run,
            passed=feedback.passed,
            note=feedback.note,
            score=feedback.score,
        )
