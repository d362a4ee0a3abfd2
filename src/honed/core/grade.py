"""Graders compare an answer with its reference. They score and teach, and never drive repair."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from honed.core.errors import HonedError
from honed.core.model import Ask
from honed.core.task import Case


@dataclass(frozen=True)
class Grade:
    """A `score` from 0 to 1, and `feedback` in words, which the reflector reads.

    Only full marks pass, unless `passed` says otherwise.
    """

    score: float
    feedback: str = ""
    passed: bool | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.score <= 1:
            raise ValueError(f"a score is from 0 to 1, not {self.score!r}")
        passed = self.score == 1 if self.passed is None else self.passed
        vars(self).update(score=float(self.score), passed=bool(passed))


class GradingError(HonedError):
    """The grader itself failed, so the answer is neither right nor wrong."""


class Grader(ABC):
    name: str
    needs_reference = True
    weak: frozenset[str] = frozenset()
    """The references, of those that `objection` has seen, that wrong answers may match too."""

    def objection(self, reference: str) -> str:
        """Why this reference can't be graded against, with the cure. Empty if it can."""
        return ""

    @abstractmethod
    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade: ...

    def can_grade(self, case: Case) -> bool:
        return bool(case.references or case.assertions or not self.needs_reference)


def same_value(one: object, other: object, decimals: int = 2) -> bool:
    """Numbers agree if one is the other, rounded to so many decimals or more."""
    if not (isinstance(one, int | float) and isinstance(other, int | float)):
        return one == other
    if one % 1 == other % 1 == 0:
        return one == other
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12) or any(
        short == round(short, places) != 0 and abs(short - long) <= 0.5000001 / 10**places
        for short, long in ((one, other), (other, one))
        for places in range(decimals, 10)
    )
