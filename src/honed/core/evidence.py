"""What trials and live runs show about an entry."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from honed.core.effect import Effect
from honed.core.words import counted


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One task, answered with an entry and without it. Scores are a grader's, if it gave any."""

    task: str
    passed_with: bool
    passed_without: bool
    run_with: str = ""
    run_without: str = ""
    created: str = ""
    score_with: float | None = None
    score_without: float | None = None

    @property
    def scores(self) -> tuple[float, float]:
        """With the entry, and without."""
        with_it = self.passed_with if self.score_with is None else self.score_with
        without = self.passed_without if self.score_without is None else self.score_without
        return float(with_it), float(without)

    @cached_property
    def gain(self) -> float:
        return self.scores[0] - self.scores[1]


@dataclass(frozen=True)
class Evidence:
    """A win is a trial that scored higher with the entry, and a loss one that scored lower.

    `shown` and `withheld` are the scores of live runs for which chance decided whether they saw it.
    """

    trials: tuple[Trial, ...] = ()
    shown: tuple[float, ...] = field(default=(), kw_only=True)
    withheld: tuple[float, ...] = field(default=(), kw_only=True)

    @property
    def wins(self) -> int:
        return sum(trial.gain > 0 for trial in self.trials)

    @property
    def losses(self) -> int:
        return sum(trial.gain < 0 for trial in self.trials)

    @property
    def net(self) -> int:
        return self.wins - self.losses

    @property
    def is_decisive(self) -> bool:
        """The lead, either way, is at least the spread of answers that flip at random."""
        return abs(self.net) >= max(1, math.sqrt(self.wins + self.losses))

    @cached_property
    def effect(self) -> Effect:
        """Of the trials. Those of one task count as one, since they resemble each other."""
        gains = defaultdict(list)
        for trial in self.trials:
            gains[trial.task].append(trial.gain)
        return Effect.of([math.fsum(own) / len(own) for own in gains.values()])

    @cached_property
    def live_effect(self) -> Effect:
        return Effect.of(self.shown, [-score for score in self.withheld])

    @property
    def doubt(self) -> str:
        """What is missing for a decision. Empty if there is no evidence, or enough."""
        if self.effect.is_clear or self.live_effect.is_clear:
            return ""
        effect = self.live_effect if self.live_effect.count else self.effect
        if effect.more:
            more = counted(effect.more, "more run" if self.live_effect.count else "more task")
            return f"Too little evidence: about {more} would settle it."
        if not effect.count:
            return ""
        return "Its effect, if any, is small." if effect.high < 1 else "Too little evidence."

    def __add__(self, other: "Evidence") -> "Evidence":
        shown, withheld = self.shown + other.shown, self.withheld + other.withheld
        return Evidence(self.trials + other.trials, shown=shown, withheld=withheld)

    def __str__(self) -> str:
        said = []
        if count := len(self.trials):
            said.append(f"won {self.wins} and lost {self.losses} of {count}, {self.effect}")
        if count := self.live_effect.count:
            said.append(f"{self.live_effect} in {counted(count, 'live run')}")
        return "; ".join(said) or "untested"
