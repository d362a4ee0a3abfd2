"""Ranges of dates, and leave, as a store's file gives them. Each reader raises `ValueError`."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

from honed.schedule.clock import MINUTES_A_DAY, Window
from honed.schedule.files.names import folded
from honed.schedule.files.times import HALF_A_DAY, readings
from honed.schedule.files.values import a_date, a_list
from honed.schedule.week import Leave

LONGEST_RANGE = 3 * 366
_MORNING, _AFTERNOON = Window(0, HALF_A_DAY), Window(HALF_A_DAY, MINUTES_A_DAY)
_HALVES = {"am": _MORNING, "morning": _MORNING, "pm": _AFTERNOON, "afternoon": _AFTERNOON}
_TO = r"\s*(?:\.\.+|[–—]|\s-\s|(?<=[ /]\d{4})-(?=\d\d?[ /])|\bto\b|\buntil\b)\s*"


def some_hours(value: object) -> Window:
    """`13:00-17:00`, `AM` or `PM`."""
    if found := _HALVES.get(folded(value)):
        return found
    if len(windows := readings(folded(value))) != 1:
        raise ValueError(f"{str(value)!r} is not plainly some hours. Write them as 13:00-17:00")
    return windows[0]


def some_dates(value: object, near: Sequence[dt.date]) -> tuple[dt.date, ...]:
    ranges = (_range(item, near) for item in a_list(value))
    days = (
        first + dt.timedelta(n) for first, last in ranges for n in range((last - first).days + 1)
    )
    return tuple(sorted(set(days)))


def some_leave(value: object, near: Sequence[dt.date]) -> list[Leave]:
    """Each is a date or a range, and may end in the hours that it is for."""
    leave = []
    for item in a_list(value):
        time = r"\d\d?(?:[:.]\d\d\s*(?:[ap]m)?|\s*[ap]m)"
        hours = rf"(.+?)[\sT(]+({'|'.join(_HALVES)}|{time}\s*(?:[-–—]|to)\s*{time})\)?"
        part = re.fullmatch(hours, item.strip(), re.IGNORECASE) if isinstance(item, str) else None
        days, window = (part[1], some_hours(part[2])) if part else (item, None)
        leave.append(Leave(*_range(days, near), window))
    return leave


def _range(value: Any, near: Sequence[dt.date]) -> tuple[dt.date, dt.date]:
    ends = re.split(_TO, value, maxsplit=1) if isinstance(value, str) else [value]
    for end in ends:
        is_midnight = isinstance(end, dt.datetime) and end.time() == dt.time()
        if not is_midnight and re.search(r"\d:\d\d|\d\s*[ap]m\b|\s\d\d?-\d\d?$", folded(end)):
            raise ValueError(
                f"{str(value)!r} has a time, but not plainly from when until when. "
                f"For part of a day, write {near[0]} 13:00-17:00 or {near[0]} PM"
            )
    first, last = a_date(ends[0], near), a_date(ends[-1], near)
    if not 0 <= (last - first).days <= LONGEST_RANGE:
        raise ValueError(f"{value!r} ends before it starts, or years later. Check both dates")
    return first, last
