"""Some of a problem's variables as a CP-SAT model, with the others held as they are."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ortools.sat.python import cp_model

from honed import HonedError
from honed.schedule.solver.formula import Cost, Limit
from honed.schedule.solver.problem import MUST, Problem

Method = Literal["exact", "local", "mixed"]


class OutOfTimeError(HonedError):
    """The solver found neither a roster nor proof that there is none."""

    def __init__(self) -> None:
        super().__init__(
            "The solver ran out of time before it found a roster. Give it more seconds."
        )


class Answer(NamedTuple):
    """`proved` means that the values are the best there are or, if None, that there are none."""

    values: dict[int, int] | None
    proved: bool
    effort: float


class Program:
    """Lowers the aim of that `rank`, if any, and lets no earlier aim get worse."""

    def __init__(
        self, problem: Problem, free: Sequence[int], rank: int = MUST, hinted: bool = True
    ) -> None:
        self._model = model = cp_model.CpModel()
        levels, values = problem.formula.levels, problem.values
        self._variables = {v: model.new_int_var(0, levels.get(v, 1), "") for v in free}
        self._hinted, touched = hinted, defaultdict(list)
        for variable, free_one in self._variables.items():
            if hinted:
                model.add_hint(free_one, values[variable])
            for number in problem.rows_of[variable]:
                touched[number].append(variable)
        costs: dict[int, list[Any]] = defaultdict(list)
        now: dict[int, int] = defaultdict(int)
        for number, own in touched.items():
            if (aim := problem.ranks[number]) > rank:
                continue
            row, total = problem.rows[number], problem.totals[number]
            weights = [row.terms[variable] for variable in own]
            low = high = held = total - sum([row.terms[v] * values[v] for v in own])
            for variable, weight in zip(own, weights, strict=True):
                reach = weight * levels.get(variable, 1)
                low, high = (low, high + reach) if reach > 0 else (low + reach, high)
            if isinstance(row, Limit) and not row.excess(low) and not row.excess(high):
                continue
            free_part = cp_model.LinearExpr.weighted_sum([self._variables[v] for v in own], weights)
            if isinstance(row, Limit):
                least = cp_model.INT_MIN if row.low is None else row.low - held
                most = cp_model.INT_MAX if row.high is None else row.high - held
                model.add_linear_constraint(free_part, least, most)
            else:
                costs[aim].append(self._cost(row, free_part + held, low, high, total))
                now[aim] += row.at(total)
        for aim, parts in costs.items():
            if aim < rank:
                model.add(cp_model.LinearExpr.sum(parts) <= now[aim])
        if rank in costs:
            model.minimize(cp_model.LinearExpr.sum(costs[rank]))

    def solve(
        self, method: Method, seconds: float, effort: float | None = None, first: bool = False
    ) -> Answer:
        """`effort` counts the solver's own steps, so unlike seconds it is the same every time."""
        solver = cp_model.CpSolver()
        settings = solver.parameters
        settings.max_time_in_seconds = max(seconds, 0.01)
        if effort is not None:
            settings.max_deterministic_time = effort
        settings.stop_after_first_solution = first
        settings.num_workers = 8 if method == "mixed" else 1
        settings.interleave_search = method == "mixed"  # The repeatable way to use several.
        settings.use_ls_only = method == "local"
        settings.max_presolve_iterations = 1
        settings.cp_model_probing_level = settings.symmetry_level = 0
        if method == "exact":  # The model is small and tight, so the time goes to its relaxation.
            settings.linearization_level = 2
            settings.add_lp_constraints_lazily = False
            settings.search_branching = cp_model.LP_SEARCH
        status = solver.solve(self._model)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(self._model.validate())
        values = None
        if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            values = dict(zip(self._variables, solver.response_proto.solution, strict=False))
        proved = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        return Answer(values, proved, solver.response_proto.deterministic_time)

    def _cost(self, cost: Cost, total: Any, low: int, high: int, now: int) -> Any:
        ends = cost.at(low) // cost.weight, cost.at(high) // cost.weight
        for slope, base in (*cost.lines, (0, 0)):
            if (slope * low + base, slope * high + base) == ends:
                return cost.weight * (slope * total + base)  # One line is highest all the way.
        height = self._model.new_int_var(0, max(ends), "")
        if self._hinted:
            self._model.add_hint(height, cost.at(now) // cost.weight)
        for slope, base in cost.lines:
            self._model.add(height >= slope * total + base)
        return cost.weight * height
