"""Solves a benchmark instance with CP-SAT."""

import itertools
import random
import time
from collections import Counter, defaultdict
from functools import partial
from typing import Any

from ortools.sat.python import cp_model

from honed.schedule.benchmark.instance import Duty, Instance
from honed.schedule.benchmark.rules import penalty
from honed.schedule.solver.program import OutOfTimeError

WORKERS = 8
# Past this many possible duties, one search over everyone finds little, or nothing, in a minute.
MOST_DUTIES_AT_ONCE = 1600
SECONDS_FOR_A_GROUP = 0.8
SPANS = (7, 10, 14, 28)


def solve(instance: Instance, seconds: float) -> list[Duty] | None:
    """The best roster found in the time, or None if there is none. Runs may differ."""
    end, staff = time.monotonic() + seconds, list(instance.staff)
    if len(staff) * instance.days * len(instance.minutes) <= MOST_DUTIES_AT_ONCE:
        roster, status = _replan(instance, [], staff, seconds, WORKERS)
        return roster if _is_solved(status) else None
    # Every hard rule is about one person, so a first roster can be made one person at a time.
    roster = []
    for name in staff:
        roster, status = _replan(instance, roster, [name], end - time.monotonic(), first=True)
        if not _is_solved(status):
            return None
    # Then groups plan some days anew. A group grows for as long as its search ends in time.
    dice = random.Random(0)
    sizes = {min(span, instance.days): 60 / span for span in SPANS}
    while (left := end - time.monotonic()) > 0:
        span = dice.choice(list(sizes))
        start = dice.randint(0, instance.days - span)
        group = dice.sample(staff, min(len(staff), round(sizes[span])))
        limit, dates = min(left, SECONDS_FOR_A_GROUP), range(start, start + span)
        other, status = _replan(instance, roster, group, limit, dates=dates)
        roster = min(other, roster, key=partial(penalty, instance))
        grown = sizes[span] * (1.08 if status == cp_model.OPTIMAL else 0.8)
        sizes[span] = min(len(staff), max(1, grown))
    return roster


def _is_solved(status: Any) -> bool:
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE, cp_model.INFEASIBLE):
        raise OutOfTimeError
    return bool(status != cp_model.INFEASIBLE)


def _replan(
    instance: Instance,
    roster: list[Duty],
    group: list[str],
    seconds: float,
    workers: int = 1,
    first: bool = False,
    dates: range | None = None,
) -> tuple[list[Duty], Any]:
    """With the best duties for a group, or the `first` that are valid. Other people's stay."""
    model, others = cp_model.CpModel(), [duty for duty in roster if duty.employee not in group]
    dates = dates or range(instance.days)
    kept = {duty for duty in roster if duty.employee in group and duty.date not in dates}
    duties = dict.fromkeys(kept, model.new_constant(1)) | {
        Duty(name, date, shift): model.new_bool_var("")
        for name in group
        for date in dates
        for shift in instance.minutes
        if instance.staff[name].max_shifts.get(shift, 1)
        and date not in instance.days_off.get(name, ())
    }
    for name in group:
        days = [
            {s: duties[d] for s in instance.minutes if (d := Duty(name, date, s)) in duties}
            for date in range(instance.days)
        ]
        _limit_shifts(model, instance, name, days)
        _limit_days(model, instance, name, days, {d.date for d in kept if d.employee == name})
    model.minimize(_penalty(model, instance, duties, others))

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = max(0, seconds)
    solver.parameters.num_workers = workers
    solver.parameters.stop_after_first_solution = first
    if workers == 1:  # A group's model is small and tight, so the time goes to its relaxation.
        solver.parameters.linearization_level = 2
        solver.parameters.max_presolve_iterations = 1
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.add_lp_constraints_lazily = False
        solver.parameters.search_branching = cp_model.LP_SEARCH
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return roster, status
    return others + [duty for duty, variable in duties.items() if solver.value(variable)], status


def _limit_shifts(
    model: cp_model.CpModel, instance: Instance, name: str, days: list[dict[str, Any]]
) -> None:
    contract = instance.staff[name]
    minutes = sum(instance.minutes[shift] * on for day in days for shift, on in day.items())
    model.add_linear_constraint(minutes, contract.min_minutes, contract.max_minutes)
    for shift, most in contract.max_shifts.items():
        model.add(sum(day.get(shift, 0) for day in days) <= most)
    # All the shifts that forbid a set of successors exclude it together: tighter than pairs.
    for forbidden in dict.fromkeys(filter(None, instance.cannot_follow.values())):
        for today, tomorrow in itertools.pairwise(days):
            earlier = [
                on for shift, on in today.items() if forbidden <= instance.cannot_follow[shift]
            ]
            model.add_at_most_one(earlier + [on for s, on in tomorrow.items() if s in forbidden])


def _limit_days(
    model: cp_model.CpModel,
    instance: Instance,
    name: str,
    days: list[dict[str, Any]],
    worked: set[int],
) -> None:
    """A person's days on and off as one path, each arc a whole allowed run.

    This describes the allowed patterns exactly, so the solver's bounds are close to the truth.
    """
    contract, last = instance.staff[name], instance.days
    starts, ends, covers = defaultdict(list), defaultdict(list), defaultdict(list)
    weekends = []
    for working in (True, False):
        shortest, longest = (
            (contract.min_run, contract.max_run) if working else (contract.min_days_off, last)
        )
        for first in range(last):
            for after in range(first + 1, min(first + longest, last) + 1):
                if not days[after - 1] if working else after - 1 in worked:
                    break
                if after - first < shortest and first > 0 and after < last:
                    continue
                run = model.new_bool_var("")
                starts[working, first].append(run)
                ends[working, after].append(run)
                for date in range(first, after) if working else ():
                    covers[date].append(run)
                if working:
                    weekends.append(run * len({d // 7 for d in range(first, after) if d % 7 >= 5}))
    model.add_exactly_one(starts[True, 0] + starts[False, 0])
    for date, day in enumerate(days):
        model.add(sum(day.values()) == sum(covers[date]))
        for working in (True, False) if date else ():
            model.add(sum(ends[working, date]) == sum(starts[not working, date]))
    model.add(sum(weekends) <= contract.max_weekends)


def _penalty(
    model: cp_model.CpModel, instance: Instance, duties: dict[Duty, Any], others: list[Duty]
) -> Any:
    """Less a constant."""
    costs = [-weight * duties[duty] for duty, weight in instance.on_requests if duty in duties]
    costs += [weight * duties[duty] for duty, weight in instance.off_requests if duty in duties]
    taken, free = Counter(duty[1:] for duty in others), defaultdict(list)
    for duty, variable in duties.items():
        free[duty[1:]].append(variable)
    for cover in instance.cover:
        open_seats, present = cover.need - taken[cover[:2]], free[cover[:2]]
        under = model.new_int_var(0, max(0, open_seats), "")
        over = model.new_int_var(0, len(instance.staff), "")
        model.add(sum(present) + under - over == open_seats)
        costs.append(cover.under_weight * under + cover.over_weight * over)
    return sum(costs)
