"""The hours that someone is owed in a week, and may work, after leave and absences."""

import datetime as dt
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from honed.schedule.clock import DAY, WHOLE_DAY, holds, overlap
from honed.schedule.hours import paid_hours, paid_minutes, span
from honed.schedule.rules.edges import days_after
from honed.schedule.rules.openings import closures, fitting_shifts
from honed.schedule.week import Employee, Followed, Seat, Week

WORKING_DAYS = 5


class _Progress(NamedTuple):
    """One way to work the days so far: its paid minutes, its last days in a row, and its end."""

    minutes: int
    run: int
    free_from: dt.datetime | None


def minimum_hours(week: Week, person: Employee, dates: Sequence[dt.date]) -> float:
    """For one pay week. Whoever is away for some of it is never owed more than they can work."""
    if not person.min_hours:
        return 0
    employed = [date for date in dates if person.is_employed(date)]
    # Days left over after whole weeks owe their share.
    owed = person.min_hours * len(employed) / (7 if week.days > 7 else len(dates))
    absences = [a for a in week.absences if a.employee == person.name and a.date in dates]
    owed -= leave_hours(week, person, dates) + sum(absence.hours or 0 for absence in absences)
    if owed > 0 and (any(map(person.leave_on, dates)) or absences or len(employed) < len(dates)):
        owed = min(owed, most_hours(week, person, dates))
    return max(0, round(owed, 6))


def maximum_hours(week: Week, person: Employee, dates: Sequence[dt.date]) -> float | None:
    """For one pay week. Paid leave counts towards it."""
    if person.max_hours is None:
        return None
    return max(0, round(person.max_hours - leave_hours(week, person, dates), 6))


def leave_hours(week: Week, person: Employee, dates: Sequence[dt.date]) -> float:
    """The paid leave of one pay week. It counts only on days that they would have worked."""
    if not any(map(person.leave_on, dates)):
        return 0
    has_pattern = any(usual.employee == person.name for usual in week.usual)
    days = {date: _would_work(week, person, date, has_pattern) for date in dates}
    days = {date: seats for date, seats in days.items() if seats}
    usual_days = min(WORKING_DAYS, len(days) + 7 - len(dates))
    total = most = 0.0
    for date, seats in days.items():
        worth = paid_hours(week, seats) if has_pattern else person.min_hours / usual_days
        worth = worth if person.leave_day_hours is None else person.leave_day_hours
        most = math.inf if has_pattern else max(person.min_hours, WORKING_DAYS * worth)
        if person.is_employed(date):
            total += worth * _share_on_leave(week, person, date, seats)
    return min(total, most)


def _would_work(week: Week, person: Employee, date: dt.date, has_pattern: bool) -> list[Seat]:
    """Their usual seats or, with no pattern, all that they could take but for leave."""
    if has_pattern:
        return [Seat(person.name, date, shift) for shift in week.usual_shifts(person.name, date)]
    reasons = closures(week, replace(person, leave=()), date)
    closed = {s for c in reasons if c.rule not in ("absent", "employment") for s in c.shifts}
    running = (shift.name for shift in week.shifts.values() if shift.heads(date)[1])
    return [Seat(person.name, date, shift) for shift in running if shift not in closed]


def _share_on_leave(week: Week, person: Employee, date: dt.date, seats: list[Seat]) -> float:
    """All of the day if the leave holds all of these seats, and half if it touches any."""
    leave, windows = person.leave_on(date), [week.shift_of(*seat).window for seat in seats]
    if WHOLE_DAY in leave or any(all(holds(x, w) for w in windows) for x in leave):
        return 1
    return 0.5 if any(overlap(x, w) for x in leave for w in windows) else 0


def most_hours(week: Week, person: Employee, dates: Sequence[dt.date]) -> float:
    """The most that their own limits let them work on these days in a row."""
    most = maximum_hours(week, person, dates)
    cap = math.inf if most is None else round(most * 60, 4)
    rest = dt.timedelta(hours=person.min_rest_hours)
    run = person.days_worked_before if dates[0] == week.start else 0
    ways = {_Progress(0, run, person.last_shift_end)}
    for date in dates:
        worked = {
            _Progress(way.minutes + minutes, way.run + 1, end)
            for start, end, minutes in _days_work(week, person, date)
            for way in ways
            if way.minutes + minutes <= cap
            and person.may_work_in_a_row(way.run + 1)
            and (not way.free_from or start - way.free_from >= rest)
        }
        ways = worked | {way._replace(run=0) for way in ways}
    if isinstance(week, Followed) and dates[-1] == week.dates[-1]:
        ways = {way for way in ways if _leads_on(week, person.name, way)}
    return max((way.minutes for way in ways), default=0) / 60


def _leads_on(week: Followed, name: str, way: _Progress) -> bool:
    """Whether they can go on to their shifts of the next week."""
    if not (seat := week.next_seat(name)) or not way.free_from:
        return True
    person, after = week.following.employees[name], len(days_after(week, name))
    is_rested = span(week, seat)[0] - way.free_from >= dt.timedelta(hours=person.min_rest_hours)
    return is_rested and (not way.run or person.may_work_in_a_row(way.run + after))


def _days_work(
    week: Week, person: Employee, date: dt.date
) -> Iterator[tuple[dt.datetime, dt.datetime, int]]:
    """The start, end and paid minutes of each way to work that day."""
    shifts = [s for s in fitting_shifts(week, person.name, date) if week.shifts[s].heads(date)[1]]
    seats = [Seat(person.name, date, shift) for shift in shifts]
    ways = [(*span(week, seat), paid_minutes(week, seat)) for seat in seats]
    pairs = itertools.permutations(ways, 2) if person.split_shifts else ()
    rest = dt.timedelta(hours=person.min_rest_hours)
    splits = [
        (start, last_end, minutes + more)
        for (start, end, minutes), (next_start, last_end, more) in pairs
        if end <= next_start and rest <= max(next_start - end, DAY - (last_end - start))
    ]
    most = math.inf if person.max_daily_hours is None else person.max_daily_hours * 60
    return (way for way in ways + splits if way[2] <= most)
