"""When a shift really starts and ends, across midnights and clock changes."""

import datetime as dt
from collections.abc import Iterable
from functools import lru_cache
from zoneinfo import ZoneInfo

from honed.schedule.clock import DAWN, MINUTES_A_DAY, When, Window, merged, overlap
from honed.schedule.week import Seat, Slot, Times, Week

MINUTE = dt.timedelta(minutes=1)


def span(week: Week, seat: Seat) -> tuple[dt.datetime, dt.datetime]:
    return real_time(week.timezone, seat.date, week.shift_of(*seat).window)


@lru_cache(maxsize=1 << 14)
def real_time(zone: ZoneInfo, date: dt.date, window: Window) -> tuple[dt.datetime, dt.datetime]:
    """In UTC: Python subtracts two times of one zone by the wall clock."""
    midnight = dt.datetime.combine(date, dt.time(), zone)
    start, end = (midnight + minutes * MINUTE for minutes in window)
    return start.astimezone(dt.UTC), end.astimezone(dt.UTC)


def over_by(week: Week, since: dt.date | None) -> frozenset[Slot]:
    """The slots that are past changing: those of the days before a date, or begun by a moment."""
    slots = [(date, shift) for date in week.dates for shift in week.shifts]
    if isinstance(since, dt.datetime):
        moment = since.replace(tzinfo=since.tzinfo or week.timezone)
        return frozenset(
            (date, shift)
            for date, shift in slots
            if real_time(week.timezone, date, min(week.windows(date, shift)))[0] < moment
        )
    return frozenset(slot for slot in slots if since and slot[0] < since)


def is_running(week: Week, seat: Seat, moment: dt.datetime) -> bool:
    start, end = span(week, seat)
    return start < moment < end


def split_at(week: Week, seat: Seat, moment: dt.datetime) -> tuple[Times, Times]:
    """A running shift's times until that moment, and from it. Its break comes last."""
    shift, local = week.shift_of(*seat), moment.astimezone(week.timezone)
    (start, end), unpaid = shift.window, shift.unpaid_break_minutes
    minute = (local.date() - seat.date).days * MINUTES_A_DAY + local.hour * 60 + local.minute
    minute = min(max(minute, start + 1), end - 1)  # The clocks may have gone back.
    is_most_left = end - minute > max(minute - start, unpaid)
    return (
        own_times(seat, Window(start, minute), max(0, unpaid - (end - minute))),
        own_times(seat, Window(minute, end), unpaid if is_most_left else 0),
    )


def own_times(seat: Seat, window: Window, unpaid: int | None) -> Times:
    who, dates, shifts = ((seat.employee,), (seat.date,), (seat.shift,))
    return Times(who=who, dates=dates, shifts=shifts, window=window, unpaid_break_minutes=unpaid)


def real_minutes(week: Week, date: dt.date, window: Window) -> int:
    start, end = real_time(week.timezone, date, window)
    return (end - start) // MINUTE


def paid_minutes(week: Week, seat: Seat, when: When | None = None) -> int:
    """All of them, or those in a rule's window. The break may be taken outside the window."""
    shift = week.shift_of(*seat)
    paid = real_minutes(week, seat.date, shift.window) - shift.unpaid_break_minutes
    if not (when and when.window):
        return paid
    start, end = shift.window
    near = (w for w in merged(when.hours_around(seat.date)) if overlap(w, shift.window))
    inside = (Window(max(start, w.start), min(end, w.end)) for w in near)
    return min(paid, sum(real_minutes(week, seat.date, part) for part in inside))


def paid_hours(week: Week, seats: Iterable[Seat]) -> float:
    return sum(paid_minutes(week, seat) for seat in seats) / 60


def falls_in(week: Week, seat: Seat, when: When) -> bool:
    """Whether it is one of those shifts, and any of it is in that window."""
    if not when.has_shift(seat.shift):
        return False
    return not when.window or when.touches(seat.date, week.shift_of(*seat).window)


def takes_next_day(week: Week, seat: Seat) -> bool:
    """Whether it runs so far into the next date that this is no day off."""
    return week.shift_of(*seat).window.end > MINUTES_A_DAY + DAWN
