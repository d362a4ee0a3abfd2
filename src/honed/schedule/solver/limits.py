"""The hard rules as linear limits on seats: plain data that can be solved, dropped or relaxed.

This is the solver's own reading of the rules. It must not import the checker, so that a mistake
in one shows up in the other.
"""

import datetime as dt
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from honed.schedule.clock import MINUTES_A_DAY, clock, later, overlap
from honed.schedule.week import Employee, Seat, Shift, Week
from honed.schedule.words import amount


class Workday(NamedTuple):
    """True if the person starts any shift on that date."""

    employee: str
    date: dt.date


@dataclass(frozen=True)
class Rule:
    """One thing that a manager could change. `cure` may hold `{}` for how far, in `unit`s."""

    name: str
    says: str
    cure: str
    unit: str = field(default="", compare=False)


@dataclass(frozen=True)
class Limit:
    """low <= the weighted sum of `terms` <= high. Hours are weighted in minutes."""

    rule: Rule
    terms: Mapping[Seat | Workday, int]
    low: int = 0
    high: int | None = None


class Slot(NamedTuple):
    """A shift on a date, with its start and end in minutes of real time."""

    date: dt.date
    shift: Shift
    start: int
    end: int

    @property
    def paid_minutes(self) -> int:
        return self.end - self.start - self.shift.unpaid_break_minutes

    def seat(self, person: Employee) -> Seat:
        return Seat(person.name, self.date, self.shift.name)


def slots_of(week: Week) -> list[Slot]:
    def instant(date: dt.date, minutes: int) -> int:
        day = date + dt.timedelta(days=minutes // MINUTES_A_DAY)
        time = dt.time(*divmod(minutes % MINUTES_A_DAY, 60))
        return int(dt.datetime.combine(day, time, week.timezone).timestamp()) // 60

    return [Slot(d, s, instant(d, s.window.start), instant(d, s.window.end)) for d, s in week.slots]


def limits_of(week: Week) -> list[Limit]:
    slots = slots_of(week)
    limits = [limit for slot in slots for limit in _cover(week, slot)]
    for kind in (_closed_seats, _hours, _one_at_a_time, _runs):
        limits += (limit for p in week.employees.values() for limit in kind(week, p, slots))
    return limits


def _cover(week: Week, slot: Slot) -> Iterator[Limit]:
    place, need = week.slot(slot.date, slot.shift.name), slot.shift.need[slot.date]
    people = week.employees.values()
    for role, wanted in slot.shift.roles.items():
        says, cure = f"{place} needs {amount(wanted, role)}", f"run {place} short of {{}}"
        holders = {slot.seat(person): 1 for person in people if role in person.roles}
        yield Limit(Rule("role", says, cure, role), dict(holders.items()), wanted)
    says, cure = f"{place} needs exactly {amount(need, 'person')}", f"staff {place} with {{}}"
    yield Limit(
        Rule("headcount", says, cure, "person"), {slot.seat(p): 1 for p in people}, need, need
    )


def _closed_seats(week: Week, person: Employee, slots: list[Slot]) -> Iterator[Limit]:
    for slot in slots:
        name, (start, end) = person.name, slot.shift.window
        reasons = {}
        if (free := person.availability.get(slot.date)) is not None:
            fits = [w for w in free.windows if start >= w.start and end <= w.end]
            if not fits and slot.shift.name not in free.shifts:
                can = "is off" if str(free) == "off" else f"can only work {free}"
                reasons["availability"] = f"{name} {can} on {week.day(slot.date)}"
        for n in range(2):
            date = slot.date + dt.timedelta(days=n)
            if any(overlap(later(w, n), slot.shift.window) for w in person.leave_on(date)):
                reasons["time_off"] = f"{name} has time off on {week.day(date)}"
        if person.latest_finish is not None and person.latest_finish < end:
            reasons["latest_finish"] = f"{name} must finish by {clock(person.latest_finish)}"
        if person.last_shift_end:
            rested = person.last_shift_end.timestamp() / 60 + person.min_rest_hours * 60
            if slot.start < rested:
                reasons["rest"] = (
                    f"{name} needs {person.min_rest_hours:g} hours' rest after last week"
                )
        for rule, says in reasons.items():
            cure = f"have {name} work {week.slot(slot.date, slot.shift.name)}, although {says}"
            yield Limit(Rule(rule, says, cure), {slot.seat(person): 1}, high=0)


def _hours(week: Week, person: Employee, slots: list[Slot]) -> Iterator[Limit]:
    def minutes(dates: list[dt.date]) -> dict[Seat | Workday, int]:
        return {slot.seat(person): slot.paid_minutes for slot in slots if slot.date in dates}

    def at_most(rule: str, hours: float, when: str, dates: list[dt.date]) -> Limit:
        says = f"{name} may work at most {amount(hours, 'hour')} {when}"
        cure = f"let {name} work {{}} more {when}"
        return Limit(Rule(rule, says, cure, "hour"), minutes(dates), high=int(round(hours * 60, 4)))

    name = person.name
    for dates in week.pay_weeks:
        when = f"in the week from {week.day(dates[0])}" if week.days > 7 else "this week"
        if (
            least := person.min_hours
            if dates[0] == week.start
            else person.min_hours * len(dates) / 7
        ):
            says = f"{name} must get at least {amount(least, 'hour')} {when}"
            rule = Rule("min_hours", says, f"lower {name}'s minimum by {{}} {when}", "hour")
            yield Limit(rule, minutes(dates), math.ceil(round(least * 60, 4)))
        if person.max_hours is not None:
            yield at_most("max_hours", person.max_hours, when, dates)
    if person.max_daily_hours is not None:
        yield from (
            at_most("max_daily_hours", person.max_daily_hours, "a day", [d]) for d in week.dates
        )


def _one_at_a_time(week: Week, person: Employee, slots: list[Slot]) -> Iterator[Limit]:
    name, rest = person.name, person.min_rest_hours
    if not person.split_shifts:
        for date in week.dates:
            cure = f"give {name} two shifts on {week.day(date)}"
            rule = Rule("shifts_per_day", f"{name} works one shift a day", cure)
            yield Limit(rule, {s.seat(person): 1 for s in slots if s.date == date}, high=1)
    for at, first in enumerate(slots):
        for second in slots[at + 1 :]:
            if second.start >= first.end + rest * 60:
                break
            pair: dict[Seat | Workday, int] = {first.seat(person): 1, second.seat(person): 1}
            if second.start < first.end:
                yield Limit(
                    Rule("overlap", f"{name} can't be on two shifts at once", ""), pair, high=1
                )
            elif not (person.split_shifts and first.date == second.date):
                cure = f"shorten {name}'s rest before {week.slot(second.date, second.shift.name)}"
                yield Limit(
                    Rule("rest", f"{name} needs {rest:g} hours' rest between shifts", cure),
                    pair,
                    high=1,
                )


def _runs(week: Week, person: Employee, _slots: list[Slot]) -> Iterator[Limit]:
    most, before = person.max_consecutive_days, person.days_worked_before
    if most is None:
        return
    says = f"{person.name} may work at most {amount(most, 'day')} in a row"
    says += f", and has already worked {before}" if before else ""
    rule = Rule("consecutive_days", says, f"let {person.name} work more days in a row")
    for first in range(-min(before, most), week.days - most):
        dates = week.dates[max(first, 0) : first + most + 1]
        yield Limit(rule, {Workday(person.name, date): 1 for date in dates}, high=len(dates) - 1)
