"""From one week to the next."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from honed.schedule.hours import own_times, span
from honed.schedule.week import Followed, Seat, Times, Week, by_person
from honed.schedule.wishes.demand import with_extra_shift


def carried_over(week: Week, earlier: Week, seats: Sequence[Seat]) -> Week:
    """With the `seats` of an `earlier` week, and each person's last close and run of days.

    An exception that was agreed there for a day of this week holds here too.
    """
    people, earlier = dict(week.employees), with_extra_shift(earlier)
    known = sorted({seat for seat in (*earlier.earlier, *seats) if seat.date < week.start})
    last_weeks, so_far = by_person(seats), by_person(known)
    for name, person in week.employees.items():
        if own := last_weeks[name]:
            end = max(span(earlier, seat)[1] for seat in own)
            worked, run = {seat.date for seat in so_far[name]}, 0
            while week.start - dt.timedelta(run + 1) in worked:
                run += 1
            if run >= (days := (week.start - earlier.start).days) and name in earlier.employees:
                run = max(run, days + earlier.employees[name].days_worked_before)
            people[name] = replace(person, last_shift_end=end, days_worked_before=run)
    still = [seat for seat in known if seat.employee in people and seat.shift in week.shifts]
    times = (*week.times, *_as_worked(week, earlier, still))
    agreed = (e for e in earlier.exceptions if e.date in week.dates and e not in week.exceptions)
    exceptions = (*week.exceptions, *agreed)
    return replace(week, employees=people, earlier=tuple(still), exceptions=exceptions, times=times)


def _as_worked(week: Week, earlier: Week, seats: Sequence[Seat]) -> Iterator[Times]:
    """Seats keep the times that they had, where the shift has others now."""
    for name, date, shift in (seat for seat in seats if seat.shift in earlier.shifts):
        was, now = earlier.shift_of(name, date, shift), week.shift_of(name, date, shift)
        if (was.window, was.unpaid_break_minutes) != (now.window, now.unpaid_break_minutes):
            yield own_times(Seat(name, date, shift), was.window, was.unpaid_break_minutes)


def followed_by(week: Week, following: Week, seats: Sequence[Seat]) -> Week:
    """Held to the musts of the `following` week, whose `seats` stay as they are."""
    own = {field.name: getattr(week, field.name) for field in fields(Week)}
    return Followed(**own, following=following, later=tuple(seats))


def moved_into(week: Week, seats: Sequence[Seat]) -> list[Seat]:
    """An earlier roster on the same weekdays of this week, as far as it still fits."""
    days = (week.start - min((seat.date for seat in seats), default=week.start)).days
    later = dt.timedelta(weeks=max(0, math.ceil(days / 7)))
    moved = (seat._replace(date=seat.date + later) for seat in seats)
    return [
        s
        for s in moved
        if s.date in week.dates and s.employee in week.employees and s.shift in week.shifts
    ]
