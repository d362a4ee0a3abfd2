"""Which week a title or a tab's name speaks of."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from honed.schedule.files.date_order import ORDERS, spelled_out
from honed.schedule.files.names import folded
from honed.schedule.files.tables import WrongTableError
from honed.schedule.files.times import dates_meant
from honed.schedule.week import Week

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}-\d\d-\d\d|(?:{_DAY}[ -]?{_MONTH}|{_MONTH} {_DAY})(?:,? \d{{4}})?"
    r"|\d\d?/\d\d?(?:/\d+)?|\d\d?[-.]\d\d?[-.]\d+|(?<=[cbek] )\d\d?\.\d\d?)\b"
)
_TO = r" ?(?:[-–—]|to|until) ?"
_GAP = r"[-–—:,.( ]*"
_BEGINNING = r"comm\w*|beg\w*|start\w*|of|from|\d\d? ?[(:,]"
_STARTS = rf"\b(?:w[/.-]?[cb]|(?:week|wk)(?: (?:{_BEGINNING}))?){_GAP}{_DATE}"
_ENDS = rf"\b(?:w[/.-]?e|(?:week|wk) end\w*){_GAP}{_DATE}"
# After other words, as in `Updated 20 Dec` or `From 4 Jan`, a date says nothing of the week.
_WITHIN = (
    rf"(?:^|\b(?:rota|roster|schedule|availability|off)(?: for)?{_GAP}){_DATE}(?: 00:00:00)?\)?$"
)


class Period(NamedTuple):
    """`days` are those of its days that are in the week."""

    title: str
    days: frozenset[dt.date]

    def vet(self, week: Week, place: str) -> None:
        if not self.days:
            raise WrongTableError(
                f"{place}: {self.title!r} is not the week from {week.start}. "
                "Check the file and the start, or correct that title."
            )


def period_in(titles: Sequence[str], week: Week) -> Period | None:
    """By the last title that names one."""
    for title in reversed(titles):
        with suppress(ValueError, OverflowError):
            if ends := _ends(folded(title), week):
                return Period(title, frozenset(d for d in week.dates if ends[0] <= d <= ends[1]))
    return None


def hints_at_a_week(title: str) -> bool:
    """As `Next week` and `Week 2` do."""
    return bool(re.search(rf"\b(?:week|wk)(?![a-z])|{_DATE}", folded(title)))


def _ends(text: str, week: Week) -> tuple[dt.date, dt.date] | None:
    six = dt.timedelta(6)
    text = re.sub(rf"(?<=\bw[cbe])(?=\d)|(?<=\d)(?={_MONTH})", " ", text)  # As in `wc4Jan`.
    if not re.search(_DATE + _TO + _DATE, text):  # `4-10 Jan` and `Jan 4-10` name one month.
        text = re.sub(rf"(?<!week (?=\d+ ))\b({_DAY}){_TO}({_DAY} ({_MONTH}))", r"\1 \3 - \2", text)
        text = re.sub(rf"\b({_MONTH}) ({_DAY}){_TO}({_DAY})\b", r"\1 \2 - \1 \3", text)
    if match := re.search(_DATE + _TO + _DATE, text):
        spans = [(a, b) for a in _dates(match[1], week) for b in _dates(match[2], week) if a <= b]
        return min(spans, key=lambda span: span[1] - span[0], default=None)
    if match := re.search(_ENDS, text):
        first = _first([date - six for date in _dates(match[1], week)], week)
    elif match := re.search(_STARTS, text):
        first = _first(_dates(match[1], week), week)
        if re.match(r"(?:week|wk)\W*[1-5]\W+[a-z]", match[0]) and (first - week.start).days % 7:
            return None  # `Week 2, January` counts the month's weeks.
    elif match := re.search(_WITHIN, text):
        first = _first(_dates(match[1], week), week)
        first -= dt.timedelta((first - week.start).days % 7)
    else:
        return None
    return first, first + six


def _dates(text: str, week: Week) -> list[dt.date]:
    spellings = (spelled_out(text, [first], week) for first in ORDERS.values())
    return [date for spelling in spellings for date in dates_meant(spelling, week.dates)]


def _first(dates: Sequence[dt.date], week: Week) -> dt.date:
    """Of the ways to read `01/02`, the one on which a week starts, or else the nearest."""
    return min(dates, key=lambda d: (d.weekday() != week.start.weekday(), abs(d - week.start)))
