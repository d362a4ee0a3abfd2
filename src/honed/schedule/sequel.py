"""From one week to the next."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from honed.schedule.hours import span
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.demand import with_extra_shift


def carried_over(week: Week, earlier: Week, seats: Sequence[Seat]) -> Week:
    """With each person's last close and run of days, from the `seats` of an `earlier` week."""
    people, earlier = dict(week.employees), with_extra_shift(earlier)
    for name, person in week.employees.items():
        if own := [seat for seat in seats if seat.employee == name]:
            end = max(span(earlier, seat.date, seat.shift)[1] for seat in own)
            worked, run = {seat.date for seat in own}, 0
            while week.start - dt.timedelta(run + 1) in worked:
                run += 1
            people[name] = replace(person, last_shift_end=end, days_worked_before=run)
    return replace(week, employees=people)


def repeated(week: Week) -> Week:
    """The same needs and availability on the same weekdays after it. Time off keeps its dates."""
    later = dt.timedelta(weeks=len(week.pay_weeks))
    shifts = {
        name: replace(shift, need={date + later: need for date, need in shift.need.items()})
        for name, shift in week.shifts.items()
    }
    people = {
        name: replace(
            person,
            availability={date + later: free for date, free in person.availability.items()},
            last_shift_end=None,
            days_worked_before=0,
        )
        for name, person in week.employees.items()
    }
    return replace(week, start=week.start + later, shifts=shifts, employees=people)
