"""Reads weekdays and dates as people write them: in a cell, a title or a wish."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.date_words import DATES, DAY_SETS, RANGE, TH, month, tidy, weekday
from honed.schedule.week import Week

ORDERS = {"day-first": True, "month-first": False}
LONGEST_RANGE = 3 * 366
_SEPARATOR = r"(?:[\s,;&/.]|and|и)*"
_A_SEASON = dt.timedelta(90)
_DAY_FIRST_ZONES = ("Europe/", "Africa/", "Australia/")
_MONTH_FIRST_ZONES = ("US/", *(f"America/{c}" for c in ("New_York", "Chicago", "Denver", "Los_")))


class UnclearOrderError(ValueError):
    """`value` is the first cell that could be read both ways."""

    def __init__(self, value: object, one: dt.date, other: dt.date) -> None:
        super().__init__(f"{value!r} could be {one} or {other}. Write it that way")
        self.value = value


class Days(NamedTuple):
    """Weekdays or dates, at a place in a text. `doubt` says why they may not be those meant."""

    start: int
    end: int
    days: tuple[str, ...] = ()
    dates: tuple[dt.date, ...] = ()
    doubt: str = ""


@dataclass(frozen=True)
class Calendar:
    """Takes a date with no year to be the nearest to the dates `near`.

    `orders` are the ways to read `01/02`, where True is day first. In prose, a date may lack its
    month too, and is more likely to lie ahead.
    """

    near: Sequence[dt.date]
    orders: Sequence[bool] = (True, False)
    in_prose: bool = False

    def settled(self, values: Iterable[object], week: Week) -> "Calendar":
        """With the one order of dates that were typed together, unless it doesn't matter.

        That one reading falls in the week is not enough, since leave is booked months ahead.
        """
        found = [(value, a, b) for value in values for a, b in self._both_ways(value)]
        valid = {True: all(a for _, a, _ in found), False: all(b for _, _, b in found)}
        if len(orders := [first for first in valid if valid[first]]) == 1:
            return replace(self, orders=orders)
        doubts = [(value, a, b) for value, a, b in found if a and b and a != b]
        if not (coming := [doubt for doubt in doubts if max(doubt[1:]) >= week.start]):
            return self
        if orders and all(re.fullmatch(r"[^/]*\d\.\d[^/]*", str(value)) for value, *_ in doubts):
            return replace(self, orders=[True])
        days = {True: {a for _, a, _ in doubts}, False: {b for _, _, b in doubts}}
        if len(inside := [first for first in orders if days[first] & {*week.dates}]) == 1:
            usual, dates = _usual_order(week), days[inside[0]]
            if inside == [usual] or (usual is None and len(dates) > 1 and dates <= {*week.dates}):
                return replace(self, orders=inside)
        raise UnclearOrderError(*coming[0])

    def closest(self, values: Iterable[object]) -> "Calendar":
        """For a header, whose days lie close together."""
        pairs, spans = [pair for value in values for pair in self._both_ways(value)], {}
        for first, dates in zip((True, False), zip(*pairs, strict=True), strict=False):
            if len(known := list(filter(None, dates))) == len(dates):
                spans[first] = max(known) - min(known)
        orders = [first for first in spans if spans[first] == min(spans.values())]
        return replace(self, orders=orders or self.orders)

    def find(self, text: str) -> list[Days]:
        """All that a text in lower case names."""
        ways = zip(*(self.scan(text, first) for first in self.orders), strict=True)
        return list(map(self._choose, ways))

    def scan(self, text: str, day_first: bool) -> list[Days]:
        """The same, in one order."""
        found = list(self._dates(text, day_first))
        for word in re.finditer(rf"\b(?:{'|'.join(DAY_SETS)})\b", text):
            if not any(days.start <= word.start() < days.end for days in found):
                named = next(days for key, days in DAY_SETS.items() if re.fullmatch(key, word[0]))
                found.append(Days(*word.span(), named))
        joined: list[Days] = []
        for days in sorted(found):
            if joined and re.fullmatch(f"{RANGE}(?:the )?", text[joined[-1].end : days.start]):
                days = self._range(joined.pop(), days)
            joined.append(days)
        return joined

    def read(self, value: object) -> list[Days]:
        """What a cell names, if it holds nothing else."""
        found = self.find(text := tidy(value))
        ends, starts = [0, *(days.end for days in found)], [days.start for days in found]
        gaps = (text[end:start] for end, start in zip(ends, [*starts, len(text)], strict=True))
        return found if all(re.fullmatch(_SEPARATOR, gap) for gap in gaps) else []

    def has_days(self, value: object) -> bool:
        is_date = any(days.days or days.dates for days in self.read(value))
        return is_date or bool(self.read(value) and re.search(r"\d[-/.]\d+[-/.]\d", str(value)))

    def dates_of(self, days: Days) -> list[dt.date]:
        return [*days.dates] or [d for d in self.near if WEEKDAYS[d.weekday()] in days.days]

    def day(self, value: object) -> list[dt.date]:
        """For a cell that names one day: its date, or each Monday for `Mon`. Otherwise none."""
        if len(found := self.read(value)) != 1 or len(found[0].days + found[0].dates) != 1:
            return []
        return self.days(value)

    def days(self, value: object) -> list[dt.date]:
        """All that a sheet's cell names. A doubt about another week's date doesn't matter."""
        if not (found := self.read(value)):
            raise ValueError(f"{str(value)!r} is not a day. Write Monday, or a date")
        for days in found:
            if days.doubt and (not days.dates or {*days.dates} & {*self.near}):
                raise ValueError(f"{str(value)!r} {days.doubt}")
        return sorted({date for days in found for date in self.dates_of(days)})

    def certain(self, value: object) -> list[dt.date]:
        """The same for a setting, in which no date may be in doubt."""
        for days in (found := self.read(value)):
            if days.doubt:
                raise ValueError(f"{str(value)!r} {days.doubt}")
        dates = self.days(value) if found else []
        has_year = re.search(r"\d{4}|\d[-/.]\w+[-/.]\d\d", tidy(value))
        if not dates or not (has_year or abs(dates[0] - self.near[0]) <= _A_SEASON):
            raise ValueError(
                f"{str(value)!r} is not a date that can be read only one way. "
                "Write it as 2027-01-31"
            )
        return dates

    def one(self, value: object) -> dt.date:
        """One of the dates `near`."""
        first, last = self.near[0], self.near[-1]
        if len(found := self.day(value)) != 1:
            raise ValueError(f"{str(value)!r} is not one date. Write it as {first}")
        if found[0] not in self.near:
            raise ValueError(
                f"{found[0]} is outside {first} to {last}. Check the date and the file"
            )
        return found[0]

    def _both_ways(self, value: object) -> Iterator[tuple[dt.date | None, ...]]:
        """Each date in it, with the day first and with the month first."""
        text = str(value) if self.in_prose else tidy(value)
        for ways in zip(self._dates(text, True), self._dates(text, False), strict=True):
            if any(pair := tuple(None if way.doubt else way.dates[0] for way in ways)):
                yield pair

    def _choose(self, ways: Sequence[Days]) -> Days:
        """Of two orders, the one that makes sense. In a cell, then the one that is in the week."""
        real = [way for way in dict.fromkeys(ways) if way.dates] or [ways[0]]
        sound = [way for way in real if not way.doubt] or real
        inside = [way for way in sound if {*way.dates} & {*self.near} and not self.in_prose]
        best, *others = sorted(inside or sound, key=lambda way: [*map(self._distance, way.dates)])
        if others and not best.doubt:
            one, other = sorted(way.dates[0] for way in (best, others[0]))
            return best._replace(doubt=f"could be {one} or {other}. Write it that way")
        return best

    def _dates(self, text: str, day_first: bool) -> Iterator[Days]:
        for match in DATES.finditer(text):
            of, year = month(match["before"] or match["after"] or ""), match["year"]
            named = weekday(match["weekday"] or "")
            if figures := re.findall(r"\d+", match["figures"] or ""):
                if len(figures[0]) == 4:
                    year, of, day = figures[0], int(figures[1]), int(figures[2])
                else:
                    day, of = map(int, figures[:2] if day_first else figures[1::-1])
                    year = "".join(figures[2:])
                numbers = [(match.span(), day)]
            elif of or (re.search(TH, match["numbers"]) and self._may_guess(match)):
                each = re.compile(rf"(\d+){TH}?").finditer(text, *match.span("numbers"))
                numbers = [(number.span(), int(number[1])) for number in each]
            else:
                continue  # They are only numbers.
            for n, ((start, end), day) in enumerate(numbers, start=1):
                days = Days(match.start() if n == 1 else start, end)
                days = days._replace(end=match.end()) if n == len(numbers) else days
                yield self._date(days, day, of, year, named if n == 1 else None)

    def _may_guess(self, match: re.Match[str]) -> bool:
        """The month of `the 6th`."""
        return self.in_prose or bool(match["weekday"])

    def _date(
        self, days: Days, day: int, of: int | None, year: str | None, named: int | None
    ) -> Days:
        years = {first.year + step for first in self.near[:1] for step in (-1, 0, 1)}
        dates = []
        for number in [int(year) + 2000 * (len(year) == 2)] if year else sorted(years):
            for candidate in range(1, 13) if of is None else [of]:
                with suppress(ValueError):
                    dates.append(dt.date(number, candidate, day))
        if not dates:
            return days._replace(doubt="is not a date. Write it as 2027-01-31")
        date = min(dates, key=self._distance)
        if named in (None, date.weekday()):
            return days._replace(dates=(date,))
        doubt = f"is at odds with itself: {date} is a {date:%A}. Correct the day or the date"
        return days._replace(dates=() if of is None else (date,), doubt=doubt)

    def _distance(self, date: dt.date) -> int:
        if not self.near or date in self.near:
            return 0
        ahead = (date - self.near[0]).days
        return max(ahead, -ahead * (3 if self.in_prose else 1))

    def _range(self, first: Days, last: Days) -> Days:
        """Both ends count."""
        both = Days(first.start, last.end, doubt=first.doubt or last.doubt)
        if first.days and last.days:
            start, end = WEEKDAYS.index(first.days[0]), WEEKDAYS.index(last.days[-1])
            return both._replace(days=(WEEKDAYS[start:] + WEEKDAYS)[: (end - start) % 7 + 1])
        starts, ends = map(replace(self, near=self.near[:7]).dates_of, (first, last))
        if not (starts and ends and 0 <= (length := (ends[-1] - starts[0]).days) <= LONGEST_RANGE):
            return both._replace(doubt="is not a range of dates. Check both ends")
        return both._replace(dates=tuple(starts[0] + dt.timedelta(n) for n in range(length + 1)))


def _usual_order(week: Week) -> bool | None:
    zone = str(week.timezone)
    if zone.startswith(_DAY_FIRST_ZONES):
        return True
    return False if zone.startswith(_MONTH_FIRST_ZONES) else None
