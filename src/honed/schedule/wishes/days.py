"""Finds the weekdays and dates that a sentence names, in English or Russian."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from honed.schedule.clock import DAY_NAMES, WEEKDAYS
from honed.schedule.files.dates import LONGEST_RANGE
from honed.schedule.files.times import dates_meant

_DAYS = (
    r"mon(?:day)?s?|понедельник\w*|пн",
    r"tue(?:s|sdays?)?|вторник\w*|вт",
    r"wed(?:s|nesdays?)?|сред(?:[аеуы]|ам|ой)|ср",
    r"thu(?:rs?|rsdays?)?|четверг\w*|чт",
    r"fri(?:days?)?|пятниц\w+|пт",
    r"sat(?:urdays?)?|суббот\w+|сб",
    r"sun(?:days?)?|воскресень\w+|вс",
)
_MONTHS = (
    r"jan(?:uary)?|январ\w",
    r"feb(?:ruary)?|феврал\w",
    r"mar(?:ch)?|марта?",
    r"apr(?:il)?|апрел\w",
    r"may|мая",
    r"june?|июн\w",
    r"july?|июл\w",
    r"aug(?:ust)?|августа?",
    r"sep(?:t|tember)?|сентябр\w",
    r"oct(?:ober)?|октябр\w",
    r"nov(?:ember)?|ноябр\w",
    r"dec(?:ember)?|декабр\w",
)
_SETS = {
    "the weekend": (r"week-?ends?|выходны[ехм]", WEEKDAYS[5:]),
    "weekdays": (r"week ?days?|weeknights?|during the week|in the week|будн\w+", WEEKDAYS[:5]),
    "Monday to Sunday": (r"all week|the whole week|the week(?= off)|всю неделю", WEEKDAYS),
}
# A wish may be read on any day, so these name no date.
_RELATIVE = r"today|tonight|tomorrow|сегодня|(?:после)?завтра"
_DAY, _MONTH = f"(?:{'|'.join(_DAYS)})", f"(?:{'|'.join(_MONTHS)})"
_TH = r"(?:st|nd|rd|th|-?го)"
_TO = r"\s*(?:[-–—]|to|until|till|through|thru|по|до)\s*"
_JOINT = rf"(?:{_TO}|\s*(?:,|&|and|or|и)\s*)(?:the )?"
_NUMBER = rf"(?<!\d[:.])\d\d?{_TH}?\b(?![:.]\d| ?(?:[ap]\.?m\b|shift|person|day|week|hour|time))"
_ORDINAL = re.compile(rf"(\d+){_TH}?")
_DIGITS = r"\d{4}-\d\d-\d\d|(?!24/7)\d\d?/\d\d?(?:/\d{2,4})?|\d\d?\.\d\d?\.\d{4}"
_DATES = re.compile(
    rf"\b(?:{_DAY},? (?:the )?)?(?:(?P<digits>{_DIGITS})"
    rf"|(?:(?P<first_month>{_MONTH})\.? (?:the )?)?(?P<numbers>{_NUMBER}(?:{_JOINT}{_NUMBER})*)"
    rf"(?: (?:of )?(?P<month>{_MONTH}))?(?:,? (?P<year>20\d\d))?)\b"
)
_OPEN_ENDS = {
    r"\b(?:from|starting|as of|начиная с)(?: the)? $": (0, None),
    r"\b(?:until|till|up to|through)(?: the)? $": (None, 0),
    r"(?<!day )(?<!morning )\b(?:after|после)(?: the)? $": (1, None),
    r"(?<!day )(?<!night )\bbefore(?: the)? $": (None, -1),
}


class Named(NamedTuple):
    """Weekdays or dates, at a place in the sentence. With neither, it is no real date."""

    start: int
    end: int
    days: tuple[str, ...] = ()
    dates: tuple[dt.date, ...] = ()

    @property
    def label(self) -> str:
        """One spelling, which is found as the same days again."""
        dates = [f"{date.day} {date:%B}" for date in self.dates]
        names = dates or [DAY_NAMES[WEEKDAYS.index(day)] for day in self.days]
        known = (label for label, (_, days) in _SETS.items() if days == self.days)
        return next(known, " to ".join(dict.fromkeys(names[:1] + names[-1:])))


def days_named(text: str, among: Sequence[dt.date]) -> list[Named]:
    """`text` is in lower case. A date without a year or month is the nearest one to `among`."""
    found = list(_dates(text, among))
    words = [(day, (WEEKDAYS[n],)) for n, day in enumerate(_DAYS)] + list(_SETS.values())
    for pattern, days in [*words, (_RELATIVE, ())]:
        for match in re.finditer(rf"\b(?:{pattern})\b", text):
            if not any(date.start <= match.start() < date.end for date in found):
                found.append(Named(*match.span(), days))
    joined: list[Named] = []
    for named in sorted(found):
        if joined and re.fullmatch(f"{_TO}(?:the )?", text[joined[-1].end : named.start]):
            joined.append(_range(joined.pop(), named, among))
        else:
            joined.append(named)
    return [_open_ended(text, named, among) for named in joined]


def _dates(text: str, among: Sequence[dt.date]) -> Iterator[Named]:
    for match in _DATES.finditer(text):
        month = match["month"] or match["first_month"]
        if match["digits"]:
            dates: list[dt.date] = []
            with suppress(ValueError):
                dates = dates_meant(match["digits"], among)
            found = [Named(*match.span(), dates=tuple(dates))]
        elif month or re.search(_TH, match["numbers"]):  # Or else they are only numbers.
            found = [
                Named(*number.span(), dates=_nearest(int(number[1]), month, match["year"], among))
                for number in _ORDINAL.finditer(text, *match.span("numbers"))
            ]
        else:
            continue
        # In "Friday the 8th" the two must agree, or else nobody can tell which is meant.
        weekday = next(
            (n for n, day in enumerate(_DAYS) if re.match(rf"({day})\b", match[0])), None
        )
        agreed = tuple(date for date in found[0].dates if weekday in (None, date.weekday()))
        found[0] = found[0]._replace(start=match.start(), dates=agreed)
        found[-1] = found[-1]._replace(end=match.end())
        yield from found


def _nearest(
    day: int, month: str | None, year: str | None, among: Sequence[dt.date]
) -> tuple[dt.date, ...]:
    months = [n for n, name in enumerate(_MONTHS, 1) if not month or re.fullmatch(name, month)]
    dates = []
    for number in [int(year)] if year else range(among[0].year - 1, among[0].year + 2):
        for of in months:
            with suppress(ValueError):
                dates.append(dt.date(number, of, day))
    # Wishes look ahead, so a date that has gone counts as further off.
    dates.sort(key=lambda date: max((date - among[0]).days, 3 * (among[0] - date).days))
    return tuple([date for date in dates if date in among][:1] or dates[:1])


def _range(first: Named, last: Named, among: Sequence[dt.date]) -> Named:
    if first.days and last.days:
        start, end = WEEKDAYS.index(first.days[0]), WEEKDAYS.index(last.days[-1])
        days = tuple(WEEKDAYS[(start + n) % 7] for n in range((end - start) % 7 + 1))
        return Named(first.start, last.end, days)
    starts, ends = _on(first, among), _on(last, among)
    length = (ends[-1] - starts[0]).days + 1 if starts and ends else 0
    dates = (starts[0] + dt.timedelta(n) for n in range(min(length, LONGEST_RANGE)))
    return Named(first.start, last.end, dates=tuple(dates))


def _open_ended(text: str, named: Named, among: Sequence[dt.date]) -> Named:
    """From a day to the end of the rota, or from its start up to a day."""
    if len(named.days + named.dates) != 1 or not (dates := _on(named, among)):
        return named
    before = text[: named.start]
    if re.match(r" on(wards?)?\b(?! \w)| onwards?\b", text[named.end :]):
        before = "from "
    for pattern, (since, until) in _OPEN_ENDS.items():
        if re.search(pattern, before) and not re.match("['’]s", text[named.end :]):
            away = ((date, (date - dates[0]).days) for date in among)
            kept = (d for d, n in away if (n <= until if until is not None else n >= (since or 0)))
            return Named(named.start, named.end, dates=tuple(kept))
    return named


def _on(named: Named, among: Sequence[dt.date]) -> Sequence[dt.date]:
    return named.dates or [date for date in among[:7] if WEEKDAYS[date.weekday()] in named.days]
