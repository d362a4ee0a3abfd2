"""Solves a benchmark instance with CP-SAT."""

import itertools
from collections import defaultdict
from typing import Any

from ortools.sat.python import cp_model

from honed.schedule.benchmark.instance import Duty, Instance
from honed.schedule.solver.program import OutOfTimeError

WORKERS = 8


def solve(instance: Instance, seconds: float) -> list[Duty] | None:
    """The best roster found in the time, or None if there is none. Runs may differ."""
    model = cp_model.CpModel()
    duties = {
        Duty(name, date, shift): model.new_bool_var("")
        for name, contract in instance.staff.items()
        for date in range(instance.days)
        for shift in instance.minutes
        if contract.max_shifts.get(shift, 1) and date not in instance.days_off.get(name, ())
    }
    for name in instance.staff:
        days = [
            {s: duties[d] for s in instance.minutes if (d := Duty(name, date, s)) in duties}
            for date in range(instance.days)
        ]
        _limit_shifts(model, instance, name, days)
        _limit_days(model, instance, name, days)
    model.minimize(_penalty(model, instance, duties))

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = WORKERS
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return None
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise OutOfTimeError
    return [duty for duty, variable in duties.items() if solver.value(variable)]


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
    model: cp_model.CpModel, instance: Instance, name: str, days: list[dict[str, Any]]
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
                if working and not days[after - 1]:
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


def _penalty(model: cp_model.CpModel, instance: Instance, duties: dict[Duty, Any]) -> Any:
    costs = [weight * (1 - duties.get(duty, 0)) for duty, weight in instance.on_requests]
    costs += [weight * duties.get(duty, 0) for duty, weight in instance.off_requests]
    for cover in instance.cover:
        present = sum(duties.get(Duty(name, cover.date, cover.shift), 0) for name in instance.staff)
        under, over = (
            model.new_int_var(0, cover.need, ""),
            model.new_int_var(0, len(instance.staff), ""),
        )
        model.add(present + under - over == cover.need)
        costs.append(cover.under_weight * under + cover.over_weight * over)
    return sum(costs)
