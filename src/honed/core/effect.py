"""How much an entry changes the score, with an interval that holds however often it is read.

The interval is an asymptotic confidence sequence (Waudby-Smith et al., arXiv 2103.06476). So
trials may stop as soon as it leaves out zero, and evidence may pile up from one job to the next.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

# The chance that the true effect ever lies above the interval, and likewise below.
ERROR_RATE = 0.05
# The interval is narrowest, for its number of tasks, at about seven times this many.
TUNING = 8
# Added to the squared deviations, so that a few trials that happen to agree settle nothing.
DOUBT = 0.5
# An effect that is known to within this much is settled, even if its sign is not.
SMALL = 0.1


@dataclass(frozen=True)
class Effect:
    """`estimate`, `low` and `high` are changes of the mean score, over `count` tasks or runs.

    `more` says how many more would settle it, if they went like these; 0 if it is settled.
    """

    estimate: float = 0
    low: float = -1
    high: float = 1
    count: int = 0
    more: int = field(default=0, compare=False)

    @classmethod
    def of(cls, *samples: Sequence[float]) -> Self:
        """The sum of independent samples' means. For paired trials, one sample of differences."""
        count = sum(map(len, samples))
        if not all(samples):
            return cls(count=count)
        # Summed exactly, so that the order of the samples changes no digit.
        means = [math.fsum(sample) / len(sample) for sample in samples]
        spreads = [
            (len(sample), math.fsum((value - mean) ** 2 for value in sample))
            for sample, mean in zip(samples, means, strict=True)
        ]
        estimate, margin = sum(means), _margin(spreads, 1)
        growths = (1.1**step for step in itertools.count())
        growth = next(g for g in growths if _margin(spreads, g) < max(abs(estimate), SMALL))
        low, high = max(-1, estimate - margin), min(1, estimate + margin)
        return cls(estimate, low, high, count, math.ceil(count * (growth - 1)))

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        estimate, low, high = (_points(value) for value in (self.estimate, self.low, self.high))
        return f"{estimate} points ({low} to {high})"


def _margin(spreads: list[tuple[int, float]], growth: float) -> float:
    """Half the interval's width, if each sample were `growth` times its size."""
    sizes = [size * growth for size, _ in spreads]
    variance = sum(
        (squares * growth + DOUBT) / (size * max(size - 1, 1))
        for size, (_, squares) in zip(sizes, spreads, strict=True)
    )
    ratio = min(sizes) / TUNING
    return math.sqrt(variance * (1 + 1 / ratio) * math.log((1 + ratio) / (2 * ERROR_RATE) ** 2))


def _points(share: float) -> str:
    return f"{round(100 * share):+d}".replace("-", "\u2212") if round(100 * share) else "0"
