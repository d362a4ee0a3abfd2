"""What a grader makes of an answer."""

from dataclasses import dataclass, field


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
        object.__setattr__(self, "score", float(self.score))
        object.__setattr__(
            self, "passed", bool(self.score == 1 if self.passed is None else self.passed)
        )
