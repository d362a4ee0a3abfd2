"""Large neighbourhood search: some days of some people are planned anew, in turn."""

import datetime as dt
import itertools
import math
import random
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from honed.schedule.solver.breakout import Breakout
from honed.schedule.solver.formula import Formula
from honed.schedule.solver.problem import Problem
from honed.schedule.solver.program import Answer, Program

Days = list[tuple[str, dt.date]]
# Picks about so many days for a turn, or none to end the search. It is told if the last one gained.
Choose = Callable[[int, bool], Days]
SPANS = (7, 10, 14, 28)
FIRST_DAYS_PER_EFFORT = 1000
AT_ONCE = 2


class Pace(NamedTuple):
    """The solver's steps for one turn, and for all of them. `patience` is in turns."""

    turn: float
    patience: float
    total: float = math.inf


def improve(
    problem: Problem,
    rank: int,
    choose: Choose,
    deadline: float,
    pace: Pace,
    breakout: Breakout | None = None,
) -> bool:
    """Lowers an aim's cost. False if time ran out before gains dried up.

    They have dried up after `patience` turns without one, and three more for each turn up to the
    last. Turns end in the order in which they began, so a run can be repeated.
    """
    formula, size = problem.formula, FIRST_DAYS_PER_EFFORT * pace.turn
    turns: deque[tuple[Program, Future[Answer]]] = deque()
    taken, last_gain, spent = 0, 0, 0.0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while taken < pace.patience + 4 * last_gain and spent < pace.total:
            if time.monotonic() < deadline and len(turns) < AT_ONCE:
                if problem.is_met(rank) or not (
                    days := choose(math.ceil(size), last_gain == taken)
                ):
                    break
                free = problem.freed(v for day in days for v in formula.day(*day).values())
                program, left = Program(problem, free, rank), deadline - time.monotonic()
                turns.append((program, pool.submit(program.solve, "exact", left, pace.turn)))
                continue
            if not turns:
                return False
            (program, answer), taken = turns.popleft(), taken + 1
            values, proved, effort = answer.result()
            spent += effort
            # Only what it changed, since the other turn may have made changes of its own.
            before = zip(program.free, program.start, strict=False)
            gained = problem.consider(dict((values or {}).items() - before))
            if breakout.turn() if breakout else gained:
                last_gain = taken
            if proved and formula.seats.keys() <= {*program.free}:
                break
            size *= 1.1 if proved else 0.85  # It grows for as long as its search ends in time.
    return True


def by_chance(formula: Formula) -> Choose:
    """A group of people, for some days in a row."""
    dice, staff = random.Random(0), list(formula.week.employees)
    dates = sorted({seat.date for seat in formula.seats.values()})

    def choose(count: int, _: bool) -> Days:
        span = min(dice.choice(SPANS), len(dates))
        first = dice.randrange(len(dates) - span + 1)
        people = dice.sample(staff, min(len(staff), max(2, round(count / span))))
        return list(itertools.product(people, dates[first : first + span]))

    return choose
