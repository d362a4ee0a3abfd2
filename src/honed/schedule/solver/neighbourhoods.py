"""Large neighbourhood search: groups of people plan some of their days anew, in turn."""

import datetime as dt
import math
import random
import time
from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from honed.schedule.solver.breakout import Breakout
from honed.schedule.solver.problem import Problem
from honed.schedule.solver.program import Answer, Program
from honed.schedule.week import Seat

SPANS = (7, 10, 14, 28)
FIRST_PERSON_DAYS = 30
SHARE_IN_TWO_PARTS = 0.5
AT_ONCE = 2


class Pace(NamedTuple):
    """The solver's steps for one turn, and for all of them. `patience` is in turns."""

    turn: float
    patience: float
    total: float = math.inf


class _Turn(NamedTuple):
    span: int
    people: Sequence[str]
    answer: Future[Answer]


def improve(
    problem: Problem, rank: int, deadline: float, pace: Pace, breakout: Breakout | None = None
) -> bool:
    """Lowers an aim's cost. False if time ran out before gains dried up.

    They have dried up after `patience` turns without one, and three more for each turn up to the
    last. Turns end in the order in which they began, so a run can be repeated.
    """
    formula, dice = problem.formula, random.Random(0)
    staff, dates = list(formula.week.employees), sorted({s.date for s in formula.seats.values()})
    sizes = {min(span, len(dates)): FIRST_PERSON_DAYS / span for span in SPANS}
    turns: deque[_Turn] = deque()
    taken, last_gain, spent = 0, 0, 0.0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while taken < pace.patience + 4 * last_gain and spent < pace.total:
            if (left := deadline - time.monotonic()) > 0 and len(turns) < AT_ONCE:
                span = dice.choice(list(sizes))
                size = min(len(staff), round(sizes[span]))
                if not (sore := _costly_seats(problem, rank, (size + 1) // 2, dice)):
                    break
                people = _group(sore, staff, {n for t in turns for n in t.people}, size, dice)
                chosen = _days(dates, dates.index(sore[0].date), span, dice)
                days = (formula.day(name, date) for name in people for date in chosen)
                program = Program(problem, problem.freed(v for d in days for v in d.values()), rank)
                turns.append(
                    _Turn(span, people, pool.submit(program.solve, "exact", left, pace.turn))
                )
                continue
            if not turns:
                return False
            turn, taken = turns.popleft(), taken + 1
            values, proved, effort = turn.answer.result()
            spent += effort
            gained = problem.consider(values or {})
            if breakout.turn() if breakout else gained:
                last_gain = taken
            if proved and (len(turn.people), turn.span) == (len(staff), len(dates)):
                break
            # A group grows for as long as its search ends in time.
            sizes[turn.span] = min(len(staff), max(2, sizes[turn.span] * (1.08 if proved else 0.8)))
    return True


def _costly_seats(problem: Problem, rank: int, count: int, dice: random.Random) -> list[Seat]:
    """Seats that bear on the aim's rows, drawn by what those rows cost."""
    rows, formula = problem.aims[rank], problem.formula
    costs, seats = list(map(problem.cost, rows)), []
    for row in dice.choices(rows, costs, k=count) if any(costs) else ():
        terms = problem.rows[row].terms
        while parts := [v for v in terms if v in formula.seats or v in formula.gates]:
            if (variable := dice.choice(parts)) in formula.seats:
                seats.append(formula.seats[variable])
                break
            terms = formula.gates[variable].terms
    return seats or (dice.sample(list(formula.seats.values()), 1) if any(costs) else [])


def _days(dates: list[dt.date], sore: int, span: int, dice: random.Random) -> list[dt.date]:
    """Around the sore day. With half of them in another week, someone can trade weekends."""
    in_two = span < len(dates) >= 14 and span > 7 and dice.random() < SHARE_IN_TWO_PARTS
    length = span // 2 if in_two else span
    first = max(0, min(sore - dice.randrange(1, max(2, length - 1)), len(dates) - length))
    other = (first + 7 * dice.randrange(1, len(dates) // 7)) % len(dates) if in_two else first
    return dates[first : first + length] + dates[other : other + length]


def _group(
    sore: Sequence[Seat], staff: list[str], busy: Collection[str], size: int, dice: random.Random
) -> list[str]:
    """Those whom the costs concern, and others by chance. Whoever is in another turn comes last."""
    order = dict.fromkeys([*(seat.employee for seat in sore), *dice.sample(staff, len(staff))])
    return sorted(order, key=busy.__contains__)[:size]
