"""Single values from TOML or a workbook. Each reader raises `ValueError` with the cure."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from honed.schedule.files.names import folded
from honed.schedule.files.times import dates_meant

LARGEST = 10_000


def a_number(value: object) -> float:
    with suppress(ValueError):
        number = float(re.sub(r",(?=\d\d?$)", ".", str(value)))
        if 0 <= number <= LARGEST:
            return number
    raise ValueError(f"{value!r} is not a number from 0 to {LARGEST:,}")


def a_whole_number(value: object) -> int:
    if not a_number(value).is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(a_number(value))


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
    return value if isinstance(value, list) else [value]


def a_date(value: object, near: Sequence[dt.date] = ()) -> dt.date:
    """Any spelling that names one of the `near` dates; otherwise only a year-first one is safe."""
    if isinstance(value, dt.date):
        return value.date() if isinstance(value, dt.datetime) else value
    with suppress(ValueError):
        return dt.date.fromisoformat(str(value).strip())
    if near and len(found := dates_meant(value, near)) == 1 and found[0] in near:
        return found[0]
    raise ValueError(
        f"{value!r} is not a date that can be read only one way. Write it as 2027-01-31"
    )


def a_moment(value: object, zone: ZoneInfo) -> dt.datetime:
    if re.search(r"\d:\d\d", str(value)):
        with suppress(ValueError):
            moment = dt.datetime.fromisoformat(str(value).strip())
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(dt.UTC)
    raise ValueError(f"{str(value)!r} is not a date with a time. Write it as 2027-01-31T22:00:00")
