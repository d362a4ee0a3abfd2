"""A roster in the making: a value for each variable, and the running total of each row."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from honed.schedule.solver.formula import ONE, Cost, Formula, Limit, Sum
from honed.schedule.week import Seat

# The rank of a limit. Costs are ranked from 1, by aim, and a lower rank always comes first.
MUST = 0


class Problem:
    """Add rows only once the formula has all of its gates."""

    def __init__(
        self, formula: Formula, limits: Iterable[Limit], start: Iterable[Seat] = ()
    ) -> None:
        self._limits = list(limits)
        self.formula, self.values = formula, [1] + [0] * (formula.size - 1)
        self.rows: list[Limit | Cost] = []
        self.ranks: list[int] = []
        self.totals: list[int] = []
        self.aims: list[range] = []
        self.rows_of: list[list[int]] = [[] for _ in self.values]
        self._gates_of: dict[int, list[int]] = {}
        for variable in formula.count(start):  # The past's seats are ONE already.
            self.values[variable] = 1
        for variable, gate in formula.gates.items():
            self.values[variable] = int(self.total(gate.terms) >= gate.least)
            for part in gate.terms:
                self._gates_of.setdefault(part, []).append(variable)
        self.add([*self._limits, *formula.definitions])

    @property
    def roster(self) -> list[Seat]:
        return [seat for variable, seat in self.formula.seats.items() if self.values[variable]]

    def add(self, rows: Sequence[Limit] | Sequence[Cost]) -> int:
        """Adds the next aim, and returns its rank."""
        rank, first = len(self.aims), len(self.rows)
        for row in rows:
            for variable in row.terms:
                self.rows_of[variable].append(len(self.rows))
            self.rows.append(row)
            self.totals.append(self.total(row.terms))
        self.ranks += [rank] * len(rows)
        self.aims.append(range(first, len(self.rows)))
        return rank

    def extended(self) -> "Problem":
        """The same, with the gates that the formula has gained since."""
        larger = Problem(self.formula, self._limits, self.roster)
        larger.take(dict(enumerate(self.values)))
        for aim in self.aims[MUST + 1 :]:
            larger.add(cast(list[Cost], self.rows[aim.start : aim.stop]))
        return larger

    def total(self, terms: Sum) -> int:
        values = self.values
        return sum([weight * values[variable] for variable, weight in terms.items()])

    def cost(self, row: int) -> int:
        found = self.rows[row]
        return (
            found.excess(self.totals[row])
            if isinstance(found, Limit)
            else found.at(self.totals[row])
        )

    def is_met(self, rank: int) -> bool:
        return not any(map(self.cost, self.aims[rank]))

    def freed(self, seats: Iterable[int]) -> list[int]:
        """These variables, and all that may change with them."""
        free = {*seats, *self.formula.levels} - {ONE}
        waiting = list(free)
        while waiting:
            new = {*self._gates_of.get(waiting.pop(), ())} - free
            free |= new
            waiting += new
        return sorted(free)

    def take(self, values: Mapping[int, int]) -> None:
        for variable, value in values.items():
            if step := value - self.values[variable]:
                self.values[variable] = value
                for row in self.rows_of[variable]:
                    self.totals[row] += step * self.rows[row].terms[variable]

    def consider(self, values: Mapping[int, int]) -> bool:
        """Takes these values unless they make things worse. True if they make them better."""
        old = {v: self.values[v] for v, value in values.items() if value != self.values[v]}
        rows = {row for variable in old for row in self.rows_of[variable]}
        before = self._score(rows)
        self.take(values)
        after = self._score(rows)
        if after > before:
            self.take(old)
        return after < before

    def _score(self, rows: Iterable[int]) -> list[int]:
        score = [0] * len(self.aims)
        for row in rows:
            score[self.ranks[row]] += self.cost(row)
        return score
