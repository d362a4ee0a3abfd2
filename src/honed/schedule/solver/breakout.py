"""The breakout method (Morris 1993): a cost that stays unpaid grows, until the search moves it.

A gap in cover often closes only after it has moved from shift to shift, and no such move pays by
itself. The weights make it pay, and lead away from where the gap has already been.
"""

import math
from typing import cast

from honed.schedule.solver.formula import Cost
from honed.schedule.solver.problem import Problem

# For each turn. A weight can at most double.
GROWTH, DECAY = 0.02, 0.98


class Breakout:
    """Changes the weights of an aim's rows, and keeps the roster that is best by the true ones."""

    def __init__(self, problem: Problem, rank: int) -> None:
        self._problem = problem
        self._true = {row: cast(Cost, problem.rows[row]) for row in problem.aims[rank]}
        # Whole steps let the solver prove sooner that nothing better is left.
        self._step = math.gcd(*(cost.weight for cost in self._true.values()))
        self._extra: dict[int, float] = {}
        self._least, self._best = sum(map(problem.cost, self._true)), problem.values[:]

    def turn(self) -> bool:
        """True if the roster is now better than any before it."""
        problem, extra, total = self._problem, self._extra, 0
        for row, cost in self._true.items():
            total += (paid := cost.at(problem.totals[row]))
            if paid or row in extra:
                extra[row] = DECAY * extra.get(row, 0) + GROWTH * bool(paid)
                weight = self._step * round(cost.weight * (1 + extra[row]) / self._step)
                problem.rows[row] = Cost(cost.terms, cost.lines, weight)
        is_better = total < self._least
        if total <= self._least:
            self._least, self._best = total, problem.values[:]
        return is_better

    def end(self) -> None:
        """Back to the true weights, and the best roster."""
        for row in self._extra:
            self._problem.rows[row] = self._true[row]
        self._problem.take(dict(enumerate(self._best)))
