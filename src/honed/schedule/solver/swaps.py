"""Simulated annealing in which people pair off, and each pair swaps some days in a row.

A swap keeps every head count, and most rows are about one person. So all the swaps of all the pairs
are priced at once, as products of small matrices. On habits that is far quicker than CP-SAT.
"""

import datetime as dt
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from honed.schedule.solver.costs import ONE_MISS
from honed.schedule.solver.formula import ONE, Cost, Implied, Limit, Sum, priced
from honed.schedule.solver.problem import MUST, Problem

Array = NDArray[np.float32]
# A cost of `weight` for each unit by which a sum is above 0, and the rank of its aim.
Hinge = tuple[Sum, int, int]
# The rise in cost that a swap is often allowed: at first, and at last.
HOT, COLD = 13 * ONE_MISS, 2.5 * ONE_MISS


def anneal(
    problem: Problem, rank: int, dates: Sequence[dt.date], steps: int, deadline: float
) -> None:
    """Lowers an aim's cost on these days, and lets no earlier aim get worse."""
    if time.monotonic() > deadline or problem.is_met(rank):
        return
    table, dice = _Table(problem, rank, dates), np.random.default_rng(0)
    people, state = len(table.columns), table.start
    scores, totals = table.scores(state[:, None])[:, 0], table.shared_totals
    best, cost, least = state.copy(), 0.0, 0.0
    for temperature in np.geomspace(HOT, COLD, steps):
        if people < 2 or time.monotonic() > deadline:
            break
        ones, others = dice.permutation(people)[: people // 2 * 2].reshape(2, -1)
        partner = np.arange(people)
        partner[ones], partner[others] = others, ones
        tried = table.with_gates(np.where(table.swaps, state[partner, None], state[:, None]))
        new_scores, pushes = table.scores(tried), (tried - state[:, None]) @ table.shared
        gains, pushes = new_scores - scores[:, None], pushes[ones] + pushes[others]
        own = gains[ones] + gains[others]
        changes = own + table.shared_scores(totals + pushes) - table.shared_scores(totals)
        noisy = changes[..., rank] - temperature * dice.gumbel(size=changes.shape[:2])
        chosen = np.where((changes[..., :rank] > 0).any(-1), np.inf, noisy).argmin(-1)
        for pair in np.flatnonzero(chosen):
            swap, both = chosen[pair], [ones[pair], others[pair]]
            # The pairs before this one may have used up what a shared row allows.
            after = totals + pushes[pair, swap]
            change = own[pair, swap] + table.shared_scores(after) - table.shared_scores(totals)
            if change[:rank].max() <= 0:
                state[both], scores[both] = tried[both, swap], new_scores[both, swap]
                totals, cost = after, cost + float(change[rank])
        if cost < least:
            best, least = state.copy(), cost
    own_columns = zip(best, table.columns, strict=True)
    problem.consider({v: int(row[at]) for row, own in own_columns for v, at in own.items()})


class _Table:
    """A row of numbers for each person: a 1, their seats on these days, and their own gates.

    All else is held as it is, such as a gate that depends on two people.
    """

    def __init__(self, problem: Problem, rank: int, dates: Sequence[dt.date]) -> None:
        formula, self._values, self._ranks = problem.formula, problem.values, rank + 1
        seats = {v: seat for v, seat in formula.seats.items() if seat.date in dates}
        slots = sorted({seat[1:] for seat in seats.values()})
        people = list(dict.fromkeys(seat.employee for seat in seats.values()))
        self._owner = {v: people.index(seat.employee) for v, seat in seats.items()}
        self.columns: list[dict[int, int]] = [{} for _ in people]
        for variable, seat in seats.items():
            self.columns[self._owner[variable]][variable] = 1 + slots.index(seat[1:])
        self._first_gate = 1 + len(slots)
        gates = self._add_gates(problem)
        self._width = self._first_gate + max(map(len, gates), default=0)
        self._gates = self._matrices(gates)
        hinges, shared = self._hinges(problem, rank)
        self._own = self._matrices([[terms for terms, _, _ in own] for own in hinges])
        self._weights = np.zeros((len(people), self._own.shape[2], self._ranks), np.float32)
        self.start: Array = np.zeros((len(people), self._width), np.float32)
        self.start[:, 0] = 1
        for person, own in enumerate(self.columns):
            self._weights[person, : len(hinges[person])] = self._weighed(hinges[person])
            self.start[person, list(own.values())] = [self._values[v] for v in own]
            # Their first hinge is for the seats that they may not take.
            closed = [at for at in range(1, self._first_gate) if at not in own.values()]
            self._own[person, closed, 0] = 1
        self.shared = self._matrices([[terms for terms, _, _ in shared]] * len(people))
        self.shared_totals = np.array([problem.total(terms) for terms, _, _ in shared], np.float32)
        self._shared_weights = self._weighed(shared)
        days = [None, *(date for date, _ in slots), *[None] * (self._width - self._first_gate)]
        runs = [dates[a:b] for a, b in itertools.combinations(range(len(dates) + 1), 2)]
        self.swaps = np.array([[day in run for day in days] for run in [(), *runs]])

    def with_gates(self, rows: Array) -> Array:
        for _ in range(self._depth):
            rows[..., self._first_gate :] = rows @ self._gates > 0
        return rows

    def scores(self, rows: Array) -> Array:
        """For each aim."""
        totals = rows @ self._own
        return np.maximum(totals, 0, out=totals) @ self._weights  # type: ignore[no-any-return]

    def shared_scores(self, totals: Array) -> Array:
        return np.maximum(totals, 0) @ self._shared_weights

    def _add_gates(self, problem: Problem) -> list[list[Sum]]:
        """For each person, the sums that are above 0 when their gates are 1."""
        gates: list[list[Sum]] = [[] for _ in self.columns]
        depths: dict[int, int] = defaultdict(int)
        for variable in filter(problem.formula.gates.__contains__, problem.freed(self._owner)):
            terms, least = problem.formula.gates[variable]
            if (person := self._owner_of(terms)) is not None:
                self._owner[variable] = person
                self.columns[person][variable] = self._first_gate + len(gates[person])
                gates[person].append({**terms, ONE: terms.get(ONE, 0) - least + 1})
                depths[variable] = 1 + max(depths[part] for part in terms)
        self._depth = max(depths.values(), default=0)
        return gates

    def _hinges(self, problem: Problem, rank: int) -> tuple[list[list[Hinge]], list[Hinge]]:
        """Each person's, and those that are about several."""
        own: list[list[Hinge]] = [[({}, 1, MUST)] for _ in self.columns]
        shared: list[Hinge] = []
        for number in sorted({row for v in self._owner for row in problem.rows_of[v]}):
            row, aim = problem.rows[number], problem.ranks[number]
            if aim > rank or (isinstance(row, Implied) and max(row.terms) in self._owner):
                continue
            person, cost = (
                self._owner_of(row.terms),
                priced(row, 1) if isinstance(row, Limit) else row,
            )
            for terms in _as_hinges(cost, problem.formula.range(row.terms)):
                (shared if person is None else own[person]).append((terms, cost.weight, aim))
        return own, shared

    def _owner_of(self, terms: Sum) -> int | None:
        owners = {self._owner[variable] for variable in terms if variable in self._owner}
        return owners.pop() if len(owners) == 1 else None

    def _matrices(self, sums: Sequence[Sequence[Sum]]) -> Array:
        """For each person, the matrix that turns their row into these sums."""
        found = np.zeros((len(sums), self._width, max(map(len, sums), default=0)), np.float32)
        for matrix, columns, own in zip(found, self.columns, sums, strict=True):
            for number, terms in enumerate(own):
                for variable, weight in terms.items():
                    if variable in columns:
                        matrix[columns[variable], number] = weight
                    elif self._values[variable]:
                        matrix[0, number] += weight * self._values[variable]
        return found

    def _weighed(self, hinges: Sequence[Hinge]) -> Array:
        weights = np.zeros((len(hinges), self._ranks), np.float32)
        for number, (_, weight, aim) in enumerate(hinges):
            weights[number, aim] = weight
        return weights


def _as_hinges(cost: Cost, ends: tuple[int, int]) -> Iterator[Sum]:
    """A convex cost is the sum of how far each line is above its neighbour nearer to 0."""
    for side in (1, -1):
        lines = sorted((line for line in cost.lines if side * line[0] > 0), reverse=side < 0)
        for (last_slope, last_base), (slope, base) in itertools.pairwise([(0, 0), *lines]):
            slope, base = slope - last_slope, base - last_base
            if any(slope * total + base > 0 for total in ends):
                terms = {variable: slope * weight for variable, weight in cost.terms.items()}
                yield terms | {ONE: terms.get(ONE, 0) + base}
