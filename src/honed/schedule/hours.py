"""When a shift really starts and ends, across midnights and clock changes."""

import datetime as dt
from collections.abc import Iterable

from honed.schedule.week import Seat, Week

HOUR = dt.timedelta(hours=1)


def span(week: Week, date: dt.date, shift: str) -> tuple[dt.datetime, dt.datetime]:
    """In UTC: Python subtracts two times of one zone by the wall clock."""
    midnight = dt.datetime.combine(date, dt.time(), week.timezone)
    start, end = (midnight + dt.timedelta(minutes=m) for m in week.shifts[shift].window)
    return start.astimezone(dt.UTC), end.astimezone(dt.UTC)


def paid_hours(week: Week, seats: Iterable[Seat]) -> float:
    total = dt.timedelta()
    for seat in seats:
        start, end = span(week, seat.date, seat.shift)
        total += end - start - dt.timedelta(minutes=week.shifts[seat.shift].unpaid_break_minutes)
    return total / HOUR
