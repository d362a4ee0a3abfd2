"""The problem with fractions of seats allowed, which shows the search where to look.

Pulled toward the present roster, its best answer differs only in the chains of changes that would
pay, through however many people and days they run (Huang et al. 2023, on local branching).
"""

import itertools
import math
import time

import numpy as np
from numpy.typing import NDArray
from ortools.linear_solver.linear_solver_pb2 import MPModelProto
from ortools.pdlp import solve_log_pb2 as log
from ortools.pdlp.python import pdlp
from ortools.pdlp.solvers_pb2 import PrimalDualHybridGradientParams as Settings

from honed.schedule.solver.neighbourhoods import Days
from honed.schedule.solver.problem import Problem
from honed.schedule.solver.program import Program

Array = NDArray[np.float64]
# A pull is what moving one variable costs, as a share of the aim's dearest cost.
PULLS = (0.2, 0.1, 0.05, 0.025, 0.012, 0.005, 0.002, 0.001)
# For a first roster, which may take this share of the time.
ROUNDING_PULLS, ROUNDING_SHARE = (0, 0, 0, *np.geomspace(0.005, 0.4, 20)), 0.3
# PDLP's steps for one answer. A large program gets fewer, to keep steps times terms in bounds.
FEWEST_STEPS, MOST_STEPS, WORK = 150, 400, 50_000_000
# A change needs room on the days around it.
MARGIN = (0.3, 0.6, 1, 0.6, 0.3)
NO_CHANGE, FORGETTING = 0.05, 0.9
# The days that it changes, as a share of those that a turn holds.
ROOMY, OVERFULL = 0.3, 1.5
ANSWERED = (
    log.TERMINATION_REASON_OPTIMAL,
    log.TERMINATION_REASON_ITERATION_LIMIT,
    log.TERMINATION_REASON_TIME_LIMIT,
)


class Relaxation:
    """A linear program that PDLP solves roughly, each time from its last answer."""

    def __init__(self, problem: Problem, rank: int, deadline: float) -> None:
        self._problem, self._deadline, formula = problem, deadline, problem.formula
        program = Program(problem, range(1, formula.size), rank)
        self._linear = pdlp.qp_from_mpmodel_proto(_relaxed(program), relax_integer_variables=True)
        self._costs = self._linear.objective_vector.copy()
        terms = sum(len(row.terms) for row in program.rows)
        self._steps = min(MOST_STEPS, max(FEWEST_STEPS, WORK // (1 + terms)))
        self._last = pdlp.PrimalAndDualSolution()
        self._last.primal_solution = np.array(program.start, float)
        self._last.dual_solution = np.zeros(len(program.rows))
        self._pulled = np.array([*formula.seats, *formula.gates]) - 1  # ONE has no column.
        self._seats = self._pulled[: len(formula.seats)]
        self._days = list(itertools.product(formula.week.employees, formula.week.dates))
        numbers = {day: number for number, day in enumerate(self._days)}
        self._day_of = np.array([numbers[seat[:2]] for seat in formula.seats.values()])
        self._tried, self._dice = np.zeros(len(self._days)), np.random.default_rng(0)
        self._pull, self._filled = 0, 1.0

    def rounded(self) -> dict[int, int]:
        """A value for each variable, pulled ever harder to 0 or 1. They may break a few limits."""
        values = self._last.primal_solution
        for pull in ROUNDING_PULLS:
            values = self._solve(values, pull, ROUNDING_SHARE / len(ROUNDING_PULLS))
        return {v: round(values[v - 1]) for v in range(1, self._problem.formula.size)}

    def leads(self, count: int, has_gained: bool) -> Days:
        """The days that it changes most. Empty if no change pays, even at the weakest pull.

        The pull weakens when a turn fails or has room to spare, until the changes overflow one.
        """
        if not has_gained or self._filled < ROOMY:
            self._pull = 0 if self._filled > OVERFULL else (self._pull + 1) % len(PULLS)
        time.sleep(0.02)  # PDLP holds the interpreter's lock, so let a waiting turn begin first.
        now = np.array(self._problem.values[1:])
        for pull in PULLS[self._pull :]:
            # Uneven pulls break ties, and turn it away from days that were tried lately.
            pulls = pull * self._dice.uniform(0.5, 1.5, len(self._pulled))
            pulls[: len(self._seats)] *= 1 + self._tried[self._day_of]
            moved = abs(self._solve(now, pulls)[self._seats] - now[self._seats])
            changes = np.bincount(self._day_of, moved, len(self._days))
            self._pull, self._filled = PULLS.index(pull), (changes > NO_CHANGE).sum() / count
            if self._filled:
                nearby = np.convolve(changes / (1 + self._tried), MARGIN)[2:-2]
                chosen = np.argsort(-nearby, kind="stable")[:count]
                self._tried *= FORGETTING
                self._tried[chosen] += np.minimum(1, changes[chosen])
                return [self._days[day] for day in chosen]
        return []

    def _solve(self, toward: Array, pull: float | Array, share: float = 1) -> Array:
        costs = self._costs.copy()
        costs[self._pulled] -= pull * (toward[self._pulled] - 0.5)
        self._linear.objective_vector = costs
        # In so few steps, PDLP's own tuning doubles the time and does no good.
        settings = Settings(initial_primal_weight=1, restart_strategy=Settings.NO_RESTARTS)
        settings.primal_weight_update_smoothing = 0
        ends, left = settings.termination_criteria, max(0, self._deadline - time.monotonic())
        ends.iteration_limit, ends.time_sec_limit = self._steps, share * left
        found = pdlp.primal_dual_hybrid_gradient(self._linear, settings, self._last)
        if found.solve_log.termination_reason in ANSWERED:  # An impossible week has none.
            self._last.primal_solution = found.primal_solution
            self._last.dual_solution = found.dual_solution
        return np.array(self._last.primal_solution)


def _relaxed(program: Program) -> MPModelProto:
    model, dearest = MPModelProto(), max([1, *map(abs, program.objective.values())])
    for column, high in enumerate(program.highs):
        cost = program.objective.get(column, 0) / dearest
        model.variable.add(lower_bound=0, upper_bound=high, objective_coefficient=cost)
    for terms, low, most in program.rows:
        unit = math.gcd(*terms.values()) or 1  # A bound between two whole shifts is rounded.
        model.constraint.add(
            var_index=list(terms),
            coefficient=[weight // unit for weight in terms.values()],
            lower_bound=-math.inf if low is None else math.ceil(low / unit),
            upper_bound=math.inf if most is None else most // unit,
        )
    return model
