"""Single values from TOML or a workbook. Each reader raises `ValueError` with the cure."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from honed import InputError
from honed.schedule.clock import Window, in_a_row
from honed.schedule.files.dates import Calendar
from honed.schedule.files.names import folded, resolve
from honed.schedule.files.tables import at
from honed.schedule.files.times import HALVES, minutes, some_hours
from honed.schedule.week import Leave

Readers = Mapping[str, Callable[[Any], Any]]
LARGEST = 10_000
LARGEST_SUM = 10**9


def read_keys(
    table: Mapping[str, Any], place: str, readers: Readers, required: Sequence[str] = ()
) -> dict[str, Any]:
    """Raises `InputError`, with the place and the key."""
    values = {}
    for typed, value in table.items():
        key = resolve(typed, readers, "key", place)
        with at(f"{place}, {key}"):
            values[key] = readers[key](value)
    if missing := [key for key in required if values.get(key) in (None, [], "")]:
        raise InputError(f"{place}: {missing[0]!r} is missing. The template shows how to give it.")
    return values


def a_number(value: object) -> float:
    with suppress(ValueError):
        number = float(re.sub(r",(?=\d\d?$)", ".", str(value)))
        if 0 <= number <= LARGEST:
            return number
    raise ValueError(f"{value!r} is not a number from 0 to {LARGEST:,}")


def a_sum(value: object) -> float:
    """Money, as in `£4,500` or `12,50 €`."""
    digits = re.sub(r"[$£€₽\s]|(?<=\d),(?=\d{3}\b)", "", str(value))
    with suppress(ValueError):
        if 0 <= (number := float(digits.replace(",", "."))) <= LARGEST_SUM:
            return number
    raise ValueError(f"{value!r} is not an amount, such as 12.50")


def a_range(value: object) -> tuple[int, int]:
    """`2`, or `2-3`."""
    ends = value if isinstance(value, list) else re.split(r"(?<=\d)\s*(?:[-–—]|to)\s*", str(value))
    if len(ends) not in (1, 2) or a_whole_number(ends[0]) > a_whole_number(ends[-1]):
        raise ValueError(f"{str(value)!r} is neither a number nor a range, such as 2-3")
    return a_whole_number(ends[0]), a_whole_number(ends[-1])


def a_whole_number(value: object) -> int:
    if not a_number(value).is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(a_number(value))


HOURS_KEYS: dict[str, Callable[[Any], Any]] = {
    "start": minutes,
    "end": minutes,
    "unpaid_break_minutes": a_whole_number,
}


def vet_break(unpaid: int, hours: Window) -> int:
    if unpaid >= hours.end - hours.start:
        raise ValueError("the unpaid break is as long as the shift. Give it in minutes")
    return unpaid


def some_words(value: object) -> str:
    return " ".join(str(value).split())


def a_zone(name: object, place: str) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        return ZoneInfo(resolve(name, sorted(available_timezones()), "time zone", place))


def yes_or_no(value: object) -> bool:
    answers = {"true": True, "yes": True, "да": True, "false": False, "no": False, "нет": False}
    if folded(value) not in answers:
        raise ValueError(f"{value!r} is neither true nor false")
    return answers[folded(value)]


def a_table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{value!r} is not a table. Write it as {{ key = value }}")
    return value


def a_list(value: object) -> list[Any]:
    """A cell lists things with commas, and one thing needs no list."""
    if isinstance(value, str):
        return [part.strip() for part in re.split("[,;\n]", value) if part.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def a_date(value: object, calendar: Calendar | None = None) -> dt.date:
    """With no calendar, it must have its year."""
    first, *more = (calendar or Calendar(())).certain(value)
    if more:
        raise ValueError(f"{str(value)!r} is not one date. Write it as {first}")
    return first


def a_start(value: object) -> dt.date:
    """It has no other dates to settle its order, but one with dots has its day first."""
    has_dots = re.fullmatch(r"\d\d?\.\d\d?\.\d+", str(value).strip())
    return a_date(value, Calendar((), (True,)) if has_dots else None)


def some_leave(value: object, calendar: Calendar) -> Iterator[Leave]:
    """Each is a date or a range, and may end in the hours that it is for."""
    time, example = r"\d\d?(?:[:.]\d\d\s*(?:[ap]m)?|\s*[ap]m)", calendar.near[0]
    hours = rf"(?i)(.+?)[\sT(]+({'|'.join(HALVES)}|{time}\s*(?:[-–—]|to)\s*{time})\)?"
    for item in a_list(value):
        part = re.fullmatch(hours, str(item).strip())
        days, window = (part[1], some_hours(part[2])) if part else (item, None)
        if re.search(r"\d:\d\d|\d\s*[ap]m\b|\s\d\d?-\d\d?$", folded(days).removesuffix("00:00:00")):
            raise ValueError(
                f"{str(item)!r} has a time, but not plainly from when until when. "
                f"For part of a day, write {example} 13:00-17:00 or {example} PM"
            )
        yield from (Leave(run[0], run[-1], window) for run in in_a_row(calendar.certain(days)))


def a_moment(value: object, zone: ZoneInfo) -> dt.datetime:
    if re.search(r"\d:\d\d", str(value)):
        with suppress(ValueError):
            moment = dt.datetime.fromisoformat(str(value).strip())
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(dt.UTC)
    raise ValueError(f"{str(value)!r} is not a date with a time. Write it as 2027-01-31T22:00:00")
