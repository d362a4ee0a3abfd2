"""A CP-SAT model of a week's seats, solved so that the same input gives the same roster."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ortools.sat.python import cp_model

from honed import HonedError
from honed.schedule.solver.limits import Limit, Workday
from honed.schedule.week import Seat, Week

Expression = Any  # CP-SAT's expressions, or a plain number where no seat is involved.
Band = tuple[Expression, int, int]
SMALL_WEEK_SEATS = 1500
# Local search finds a large week's roster at once or, as a rule, not at all.
LOCAL_SEARCH_EFFORT = 0.5


class OutOfTimeError(HonedError):
    """The solver found neither a roster nor proof that there is none."""

    def __init__(self) -> None:
        super().__init__("The solver ran out of time before it found a roster. Raise --seconds.")


class Program:
    def __init__(self, week: Week, limits: Iterable[Limit]) -> None:
        self.week, self.model = week, cp_model.CpModel()
        self.seats = {
            Seat(name, date, shift.name): self.model.new_bool_var("")
            for name in week.employees
            for date, shift in week.slots
        }
        self.is_large = len(self.seats) > SMALL_WEEK_SEATS
        self.proved_best = False
        self._by_day = defaultdict(list)
        for seat, variable in self.seats.items():
            self._by_day[Workday(seat.employee, seat.date)].append(variable)
        self._workdays: dict[Workday, Expression] = {}
        for limit in limits:
            high = cp_model.INT_MAX if limit.high is None else limit.high
            self.model.add_linear_constraint(self.total(limit.terms), limit.low, high)

    def total(self, terms: Mapping[Any, int]) -> Expression:
        variables = [self._workday(t) if isinstance(t, Workday) else self.seats[t] for t in terms]
        return cp_model.LinearExpr.weighted_sum(variables, list(terms.values()))

    def count(self, seats: Iterable[Seat]) -> Expression:
        return self.total({seat: 1 for seat in seats if seat in self.seats})

    def excess(self, *expressions: Expression) -> Expression:
        """A cost that, once minimised, is the largest of the expressions, or 0."""
        cost = self.model.new_int_var(0, 10**9, "")
        for expression in expressions:
            self.model.add(cost >= expression)
        return cost

    def solve(self, seconds: float) -> list[Seat] | None:
        """Any roster, or None if it is proved that there is none."""
        if self.is_large and (found := self._search(seconds / 2, LOCAL_SEARCH_EFFORT, True)[1]):
            return found
        status, roster = self._search(seconds / 2 if self.is_large else seconds, None)
        if status == cp_model.UNKNOWN:
            raise OutOfTimeError
        return roster

    def improve(
        self, near: Iterable[Seat], cost: Expression, seconds: float, effort: float
    ) -> list[Seat] | None:
        """Lower `cost`, and keep it that low from now on. None if no roster was found in time."""
        self._hint(near)
        self.model.minimize(cost)
        status, roster = self._search(seconds, effort)
        self.proved_best = status == cp_model.OPTIMAL
        if roster is not None:
            self.model.add(cost <= round(self._solver.objective_value))
        return roster

    def confine(
        self, near: Iterable[Seat], bands: Iterable[Band], seconds: float
    ) -> list[Seat] | None:
        """A roster within the bands, which then hold from now on. None if none turns up."""
        self._hint(near)
        self.model.clear_objective()  # type: ignore[no-untyped-call]
        before = self.model.clone()
        for value, low, high in bands:
            self.model.add_linear_constraint(value, low, high)
        _, roster = self._search(seconds, LOCAL_SEARCH_EFFORT, locally=True)
        if roster is None:
            self.model = before
        return roster

    def _hint(self, near: Iterable[Seat]) -> None:
        taken = set(near)
        self.model.clear_hints()  # type: ignore[no-untyped-call]
        for seat, variable in self.seats.items() if taken else ():
            self.model.add_hint(variable, seat in taken)

    def _search(
        self, seconds: float, effort: float | None, locally: bool = False
    ) -> tuple[object, list[Seat] | None]:
        """`effort` counts the solver's own steps, so unlike seconds it is the same every time."""
        solver = self._solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = max(seconds, 0.01)
        if effort is not None:
            solver.parameters.max_deterministic_time = effort
        if self.is_large:
            solver.parameters.num_workers = 1 if locally else 8
            solver.parameters.use_ls_only = locally
            solver.parameters.interleave_search = not locally  # The repeatable way to use several.
            solver.parameters.cp_model_probing_level = solver.parameters.symmetry_level = 0
            solver.parameters.max_presolve_iterations = 1
        else:
            solver.parameters.num_workers = 1
            solver.parameters.linearization_level = 2
        status = solver.solve(self.model)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(self.model.validate())
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return status, None
        return status, [seat for seat, variable in self.seats.items() if solver.value(variable)]

    def _workday(self, day: Workday) -> Expression:
        if day not in self._workdays:
            self._workdays[day] = self.model.new_bool_var("")
            self.model.add_max_equality(self._workdays[day], [0, *self._by_day[day]])
        return self._workdays[day]
