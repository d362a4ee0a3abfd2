"""Trials: the same task, answered with an entry and without it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Trial:
    task: str
    passed_with: bool
    passed_without: bool
    run_with: str = ""
    run_without: str = ""
    created: str = ""


@dataclass(frozen=True)
class Evidence:
    """A win is a task that passed only with the entry, and a loss one that passed only without."""

    trials: tuple[Trial, ...] = ()

    @property
    def wins(self) -> int:
        return sum(trial.passed_with > trial.passed_without for trial in self.trials)

    @property
    def losses(self) -> int:
        return sum(trial.passed_with < trial.passed_without for trial in self.trials)

    @property
    def net(self) -> int:
        return self.wins - self.losses

    @property
    def is_decisive(self) -> bool:
        """The lead, either way, is at least the spread of answers that flip at random."""
        return abs(self.net) >= max(1, math.sqrt(self.wins + self.losses))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.trials + other.trials)

    def __str__(self) -> str:
        if not self.trials:
            return "untested"
        return f"won {self.wins} and lost {self.losses} of {len(self.trials)}"
