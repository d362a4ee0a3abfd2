"""Some of a problem's variables as an integer program, with the others held as they are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ortools.sat.python import cp_model

from honed import HonedError
from honed.schedule.solver.formula import Cost, Limit, Sum, times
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
    """Lowers the aim of that `rank`, if any, and lets no earlier aim get worse.

    It has a column for each free variable, and then one for the height of each cost that bends.
    A column is a whole number from 0 to its entry in `highs`.
    """

    def __init__(
        self, problem: Problem, free: Sequence[int], rank: int = MUST, hinted: bool = True
    ) -> None:
        self.free, self.rows, self._hinted = free, list[Limit](), hinted
        self.highs = highs = [problem.formula.levels.get(variable, 1) for variable in free]
        self.start = [problem.values[variable] for variable in free]
        touched: dict[int, dict[int, int]] = defaultdict(dict)
        for column, variable in enumerate(free):
            for number in problem.rows_of[variable]:
                touched[number][column] = problem.rows[number].terms[variable]
        aims: dict[int, Counter[int]] = defaultdict(Counter)
        for number, terms in touched.items():
            if (aim := problem.ranks[number]) > rank:
                continue
            row, total = problem.rows[number], problem.totals[number]
            low = high = held = total - self._at_start(terms)
            for column, weight in terms.items():
                reach = weight * highs[column]
                low, high = (low, high + reach) if reach > 0 else (low + reach, high)
            if isinstance(row, Cost):
                aims[aim].update(times(row.weight, self._height(row, terms, held, low, high)))
            elif row.excess(low) or row.excess(high):
                least, most = (None if end is None else end - held for end in (row.low, row.high))
                self.rows.append(Limit(terms, least, most))
        self.objective: Sum = aims.pop(rank, {})
        self.rows += [Limit(costs, high=self._at_start(costs)) for costs in aims.values()]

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
        # With a hint, the mixed search of an impossible week aborts the process (OR-Tools 9.15).
        status = solver.solve(model := self._model(self._hinted and method != "mixed"))
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(model.validate())
        values = None
        if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            values = dict(zip(self.free, solver.response_proto.solution, strict=False))
        proved = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        return Answer(values, proved, solver.response_proto.deterministic_time)

    def _model(self, hinted: bool) -> cp_model.CpModel:
        """Written straight into its proto, which is much quicker than through expressions."""
        model = cp_model.CpModel()
        proto = model.proto
        for high in self.highs:
            proto.variables.add().domain.extend([0, high])
        for terms, low, most in self.rows:
            linear = proto.constraints.add().linear
            linear.vars.extend(list(terms))
            linear.coeffs.extend(list(terms.values()))
            linear.domain.append(cp_model.INT_MIN if low is None else low)
            linear.domain.append(cp_model.INT_MAX if most is None else most)
        if self.objective:
            proto.objective.vars.extend(list(self.objective))
            proto.objective.coeffs.extend(list(self.objective.values()))
        if hinted:
            proto.solution_hint.vars.extend(range(len(self.start)))
            proto.solution_hint.values.extend(self.start)
        return model

    def _height(self, cost: Cost, terms: Sum, held: int, low: int, high: int) -> Sum:
        """A cost's height, but for a constant. Its sum is `held` and the terms."""
        ends = cost.at(low) // cost.weight, cost.at(high) // cost.weight
        for slope, base in (*cost.lines, (0, 0)):
            if (slope * low + base, slope * high + base) == ends:
                return times(slope, terms) if slope else {}  # One line is highest all the way.
        height = {len(self.highs): 1}
        self.highs.append(max(ends))
        self.start.append(cost.at(held + self._at_start(terms)) // cost.weight)
        for slope, base in cost.lines:
            self.rows.append(Limit({**times(-slope, terms), **height}, low=slope * held + base))
        return height

    def _at_start(self, terms: Sum) -> int:
        return sum([weight * self.start[column] for column, weight in terms.items()])
