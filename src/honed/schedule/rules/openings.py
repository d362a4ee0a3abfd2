"""Which shifts someone can take on a day, whatever else they work."""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

from honed.schedule.clock import WHOLE_DAY, clock, later, overlap
from honed.schedule.week import Employee, Seat, Week


class Closure(NamedTuple):
    rule: str
    reason: str
    shifts: list[str]


def fitting_shifts(week: Week, name: str, date: dt.date) -> list[str]:
    closed = {s for closure in closures(week, week.employees[name], date) for s in closure.shifts}
    return [shift for shift in week.shifts if shift not in closed]


def open_seats(week: Week, name: str) -> list[Seat]:
    fitting = {date: fitting_shifts(week, name, date) for date in week.dates}
    return [Seat(name, date, s.name) for date, s in week.slots if s.name in fitting[date]]


def is_away(week: Week, name: str, date: dt.date) -> bool:
    """On leave all day, absent, or not on the staff."""
    person = week.employees[name]
    is_on_leave = WHOLE_DAY in person.leave_on(date)
    return is_on_leave or (name, date) in week.absent or not person.is_employed(date)


def closures(week: Week, person: Employee, date: dt.date) -> Iterator[Closure]:
    """Each reason why the person can't take some of the shifts that start on that date."""
    return (closure for closure in _closures(week, person, date) if closure.shifts)


def _closures(week: Week, person: Employee, date: dt.date) -> Iterator[Closure]:
    shifts = [week.shift_of(person.name, date, shift) for shift in week.shifts]
    if absence := week.absent.get((person.name, date)):
        missed = [shift for shift in week.shifts if shift not in absence.worked]
        yield Closure("absent", f"is absent on {week.day(date)}", missed)
    if person.first_day and date < person.first_day:
        yield Closure("employment", f"starts on {week.day(person.first_day)}", list(week.shifts))
    if person.last_day and date > person.last_day:
        yield Closure("employment", f"leaves after {week.day(person.last_day)}", list(week.shifts))
    if free := person.availability.get(date):
        can = f"can only work {free}" if free.windows or free.shifts else "is off"
        outside = [shift.name for shift in shifts if not free.allows(shift)]
        yield Closure("availability", f"{can} on {week.day(date)}", outside)
    taken: set[str] = set()
    for days in (0, 1):  # A night's morning end counts too.
        day = date + dt.timedelta(days)
        for hours in person.leave_on(day):
            within = [s.name for s in shifts if overlap(later(hours, days), s.window)]
            reason = f"has time off on {week.day(day)}{'' if hours == WHOLE_DAY else f', {hours}'}"
            yield Closure("time_off", reason, [shift for shift in within if shift not in taken])
            taken.update(within)
    if (latest := person.latest_finish) is not None:
        too_late = [shift.name for shift in shifts if shift.window.end > latest]
        yield Closure("latest_finish", f"must finish by {clock(latest)}", too_late)
