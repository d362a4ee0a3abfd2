"""What makes one valid roster better than another: wishes kept, few changes, and fairness."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from honed.schedule.fairness import at_weekends, fair_hours, hour_ranges, open_seats, wanted_hours
from honed.schedule.solver.limits import slots_of
from honed.schedule.solver.program import Band, Expression, Program
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.wish import Wish

# Keeping one wish whole outweighs coming a little nearer on several.
WHOLE_WISH = 5
# One weekend shift too many is as unfair as being this many hours from a fair share.
WEEKEND_SHIFT_HOURS = 3
STEPS_EACH_WAY = 12


def changes(program: Program, roster: Collection[Seat]) -> Expression:
    """How many of the roster's seats are given up."""
    return len(roster) - program.count(roster)


def unfairness(program: Program, wishes: Sequence[Wish]) -> Expression:
    """Squared distances from fair shares, so that two small gaps beat one large one."""
    week, targets = program.week, _target_hours(program.week, wishes)
    slots = slots_of(week)
    step = max(30, math.gcd(*(slot.paid_minutes for slot in slots)))
    costs = []
    for name, person in week.employees.items():
        steps = program.total({s.seat(person): round(s.paid_minutes / step) for s in slots})
        costs.append(_squared(program, steps, targets[name] * 60 / step, step / 60))
        weekends = program.count(at_weekends(slot.seat(person) for slot in slots))
        costs.append(_squared(program, weekends, _weekend_share(week), WEEKEND_SHIFT_HOURS))
    return sum(costs)


def hour_bands(program: Program, wishes: Sequence[Wish], shifts: float) -> Iterator[Band]:
    """Everyone's paid minutes, within this many of the longest shift from their fair share."""
    week, slots = program.week, slots_of(program.week)
    slack = shifts * max((slot.paid_minutes for slot in slots), default=0)
    for name, hours in _target_hours(week, wishes).items():
        minutes = program.total({s.seat(week.employees[name]): s.paid_minutes for s in slots})
        yield minutes, math.floor(hours * 60 - slack), math.ceil(hours * 60 + slack)


def weekend_bands(program: Program, shifts: int) -> Iterator[Band]:
    """Everyone's weekend shifts, at most this many over an even share."""
    week, slots = program.week, slots_of(program.week)
    for person in week.employees.values():
        weekends = program.count(at_weekends(slot.seat(person) for slot in slots))
        yield weekends, 0, math.ceil(_weekend_share(week)) + shifts


def _target_hours(week: Week, wishes: Sequence[Wish]) -> dict[str, float]:
    targets, ranges = fair_hours(week), hour_ranges(week)
    for wish in wishes:
        if wish.kind in ("more_hours", "fewer_hours"):
            targets |= {name: ranges[name][wish.kind == "more_hours"] for name in wish.employees}
    return targets


def _weekend_share(week: Week) -> float:
    need = sum(shift.need[date] for date, shift in week.slots if date.weekday() >= 5)
    return need / len(week.employees)


def _squared(program: Program, value: Expression, target: float, hours: float) -> Expression:
    """The parabola as chords between whole numbers, which the solver's bounds follow exactly."""

    def height(at: int) -> int:
        return round(4 * (hours * (at - target)) ** 2)

    stride = max(1, round(2 / hours))
    points = [round(target) + stride * n for n in range(-STEPS_EACH_WAY, STEPS_EACH_WAY + 1)]
    return program.excess(
        *(
            stride * height(a) + (height(b) - height(a)) * (value - a)
            for a, b in itertools.pairwise(points)
        )
    ) * (4 // min(stride, 4))


def disappointment(program: Program, wishes: Sequence[Wish]) -> Expression:
    costs = []
    for wish in wishes:
        if misses := _misses(program, wish):
            missed = program.model.new_bool_var("")
            program.model.add(sum(misses) == 0).only_enforce_if(~missed)
            costs += [WHOLE_WISH * missed, *misses]
    return sum(costs)


def _misses(program: Program, wish: Wish) -> list[Expression]:
    week, count, excess = program.week, program.count, program.excess
    on_days = [(date, shift.name) for date, shift in week.slots if wish.is_on(date)]
    named = [slot for slot in on_days if wish.is_about(slot[1])]

    def seats(name: str, slots: list[tuple[Any, str]]) -> list[Seat]:
        return [Seat(name, *slot) for slot in slots]

    match wish.kind:
        case "apart":
            return [excess(count(Seat(n, *slot) for n in wish.employees) - 1) for slot in named]
        case "together":
            shared = [program.model.new_bool_var("") for _ in named]
            for both, slot in zip(shared, named, strict=True):
                program.model.add_bool_and(
                    program.seats[Seat(name, *slot)] for name in wish.employees
                ).only_enforce_if(both)
            fewest = program.model.new_int_var(0, len(named), "")
            program.model.add_min_equality(fewest, [count(seats(n, named)) for n in wish.employees])
            return [excess(fewest - sum(shared), 1 - sum(shared))]
        case "day_off" | "avoid_shift":
            return [count(seats(name, named)) for name in wish.employees]
        case "prefer_shift":
            others = [slot for slot in on_days if slot not in named]
            return [
                count(seats(n, others)) + excess(1 - count(seats(n, named))) for n in wish.employees
            ]
        case "more_hours" | "fewer_hours":
            return [
                _hours_miss(program, name, wish.kind == "more_hours") for name in wish.employees
            ]
        case "fair_weekends":
            free = [
                at_weekends(open_seats(week, name)) for name in wish.employees or week.employees
            ]
            fewest = program.model.new_int_var(0, len(week.slots), "")
            counts = [count(own) for own in free if own]
            return [
                excess(*(c - fewest - 1 for c in counts)),
                excess(*(fewest - c for c in counts)),
            ]
    return []


def _hours_miss(program: Program, name: str, more: bool) -> Expression:
    week = program.week
    minutes = program.total({s.seat(week.employees[name]): s.paid_minutes for s in slots_of(week)})
    least, most = wanted_hours(week, name, more)
    missed = program.model.new_bool_var("")
    bounds = math.ceil(least * 60), math.floor(most * 60)
    program.model.add_linear_constraint(minutes, *bounds).only_enforce_if(~missed)
    return missed
