"""95% intervals for the difference between two arms that met the same tasks."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from honed.core.score import Z_95

_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)


@dataclass(frozen=True)
class Difference:
    estimate: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def of_shares(one: Sequence[float], other: Sequence[float]) -> Difference:
    """Bonett and Price's (2012) interval, which holds for few tasks too."""
    pairs, total = list(zip(one, other, strict=True)), len(one)
    won, lost = pairs.count((True, False)), pairs.count((False, True))
    ahead, behind = (won + 1) / (total + 2), (lost + 1) / (total + 2)
    centre = ahead - behind
    spread = Z_95 * math.sqrt((ahead + behind - centre**2) / (total + 2))
    return Difference((won - lost) / total, max(-1, centre - spread), min(1, centre + spread))


def of_means(one: Sequence[float], other: Sequence[float]) -> Difference:
    """Student's paired interval. A few pairs that happen to agree say nothing of its width."""
    gaps = [a - b for a, b in zip(one, other, strict=True)]
    mean, freedom = statistics.fmean(gaps), len(gaps) - 1
    if freedom < 4 and len(set(gaps)) == 1:
        return Difference(mean, -math.inf, math.inf)
    t = _T[freedom - 1] if freedom <= len(_T) else Z_95 + 2.7 / freedom
    spread = t * statistics.stdev(gaps) / math.sqrt(len(gaps))
    return Difference(mean, mean - spread, mean + spread)
