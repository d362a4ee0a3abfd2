"""When a shift really starts and ends, across midnights and clock changes."""

import datetime as dt
from collections.abc import Iterable
from functools import lru_cache
from zoneinfo import ZoneInfo

from honed.schedule.clock import Window
from honed.schedule.week import Seat, Slot, Week, week_on

MINUTE = dt.timedelta(minutes=1)
DAY = dt.timedelta(days=1)


def span(week: Week, date: dt.date, shift: str) -> tuple[dt.datetime, dt.datetime]:
    return real_time(week.timezone, date, week_on(week, date).shifts[shift].window)


@lru_cache(maxsize=1 << 14)
def real_time(zone: ZoneInfo, date: dt.date, window: Window) -> tuple[dt.datetime, dt.datetime]:
    """In UTC: Python subtracts two times of one zone by the wall clock."""
    midnight = dt.datetime.combine(date, dt.time(), zone)
    start, end = (midnight + minutes * MINUTE for minutes in window)
    return start.astimezone(dt.UTC), end.astimezone(dt.UTC)


def over_by(week: Week, since: dt.date | None) -> frozenset[Slot]:
    """The slots of the days before a date, or those that have ended by a moment."""
    slots = [(date, shift) for date in week.dates for shift in week.shifts]
    if isinstance(since, dt.datetime):
        moment = since.replace(tzinfo=since.tzinfo or week.timezone)
        return frozenset(slot for slot in slots if span(week, *slot)[1] <= moment)
    return frozenset(slot for slot in slots if since and slot[0] < since)


def paid_minutes(week: Week, date: dt.date, shift: str) -> int:
    start, end = span(week, date, shift)
    return (end - start) // MINUTE - week_on(week, date).shifts[shift].unpaid_break_minutes


def paid_hours(week: Week, seats: Iterable[Seat]) -> float:
    return sum(paid_minutes(week, seat.date, seat.shift) for seat in seats) / 60
