"""Whether the day or the month comes first, in dates that were typed together."""

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from honed.schedule.files.times import weekday
from honed.schedule.week import Week

ORDERS = {"day-first": True, "month-first": False}
# With no year, `9-5` and `9.05` may be hours, though `9.05` is a date when it stands alone.
_DATE = re.compile(
    r"(?:(?P<weekday>[^\W\d]+),? )?(?<![\d:/.])"
    r"(?=\d\d?(?:/|[-.]\d\d?[-.]\d\d(?![.:]))|^\d\d?\.\d\d?$)"
    r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?:(?P=mark)(?P<year>\d{4}|\d\d))?(?!\d)"
)
_DAY_FIRST_ZONES = ("Europe/", "Africa/", "Australia/")
_MONTH_FIRST_ZONES = ("US/", *(f"America/{c}" for c in ("New_York", "Chicago", "Denver", "Los_")))


class UnclearOrderError(ValueError):
    """`value` is the first cell that could be read both ways."""

    def __init__(self, value: object, typed: str, one: dt.date, other: dt.date) -> None:
        super().__init__(f"{typed!r} could be {one} or {other}. Write it that way")
        self.value = value


def day_orders(values: Iterable[object], week: Week) -> list[bool]:
    """True is day first: `13/03` settles it for all. Both are left only if it doesn't matter.

    That one reading falls in the week is not enough, since leave is booked months ahead.
    """
    found = _readings(values, week)
    orders = [first for first in (True, False) if all(dates[first] for *_, dates in found)]
    if len(orders) == 1:
        return orders
    doubts = [(v, m, a, b) for v, m, (b, a) in found if a and b and a != b]
    if all(max(a, b) < week.start for *_, a, b in doubts):
        return [True, False]
    if orders and all(match["mark"] == "." for _, match, *_ in doubts):
        return [True]
    days = {True: {a for *_, a, _ in doubts}, False: {b for *_, b in doubts}}
    inside = [first for first in orders if not days[first].isdisjoint(week.dates)]
    if len(inside) == 1:
        usual, dates = _usual_order(week), days[inside[0]]
        if inside == [usual] or (usual is None and len(dates) > 1 and dates <= set(week.dates)):
            return inside
    value, match, one, other = next(d for d in doubts if max(d[2:]) >= week.start)
    raise UnclearOrderError(value, match.string[match.start("a") : match.end()], one, other)


def closest_order(values: Iterable[object], week: Week) -> list[bool]:
    """For a header, whose days lie close together."""
    found, spans = _readings(values, week), {}
    for first in (True, False):
        dates = [date for *_, both in found if (date := both[first])]
        if dates and len(dates) == len(found):
            spans[first] = max(dates) - min(dates)
    return [first for first in spans if spans[first] == min(spans.values())]


def spelled_out(value: Any, orders: list[bool], week: Week) -> Any:
    """With each date in a form that reads only one way, if the order is settled."""

    def spell(match: re.Match[str]) -> str:
        if not (date := _date(match, orders[0], week)):
            return match[0]
        before = match.string[match.start() : match.start("a")]
        return f"{before}{date.day} {date:%b} {date.year if match['year'] else ''}".rstrip()

    return _DATE.sub(spell, value) if isinstance(value, str) and len(orders) == 1 else value


def _usual_order(week: Week) -> bool | None:
    zone = str(week.timezone)
    if zone.startswith(_DAY_FIRST_ZONES):
        return True
    return False if zone.startswith(_MONTH_FIRST_ZONES) else None


def _readings(
    values: Iterable[object], week: Week
) -> list[tuple[object, re.Match[str], list[dt.date | None]]]:
    """Each date in figures, read with the month first and with the day first."""
    matches = ((v, m) for v in values if isinstance(v, str) for m in _DATE.finditer(v.strip()))
    found = ((v, m, [_date(m, first, week) for first in (False, True)]) for v, m in matches)
    return [one for one in found if any(one[2])]


def _date(match: re.Match[str], day_first: bool, week: Week) -> dt.date | None:
    day, month = map(int, match.group("a", "b") if day_first else match.group("b", "a"))
    near = range(week.start.year - 1, week.start.year + 2)
    dates = []
    for year in [2000 + int(match["year"]) % 100] if match["year"] else near:
        with suppress(ValueError):
            dates.append(dt.date(year, month, day))
    date = min(dates, key=lambda date: abs(date - week.start), default=None)
    return date if date and weekday(match["weekday"] or "") in (None, date.weekday()) else None
