"""Spells out the days that a cell doesn't name alone: `M T W`, `1 2 3`, `Day 1`, `12 | 5`."""

import datetime as dt
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from honed import InputError
from honed.schedule.clock import DAY_NAMES
from honed.schedule.files.clues import TOTAL, Clues, column_kind
from honed.schedule.files.date_words import month as month_named
from honed.schedule.files.names import folded
from honed.schedule.files.tables import Row, Tab, at, cell, column_named, filled, is_blank, warn
from honed.schedule.week import Week

_FEWEST = 5  # A shorter run of letters or numbers may be chance.


def with_days(tab: Tab, clues: Clues, pointed: int | None, is_past: bool) -> list[Row]:
    """`pointed` is the number of a row that the manager says holds the days."""
    week, month = clues.week, _month_in(tab.name, clues.week)
    rows = [_with(row, _initials(row)) for row in _with_months(tab.rows, clues)]
    for index, row in enumerate(rows):
        place = f"{tab.source}, row {row.number}"
        if any(map(clues.is_people, row.cells)):
            continue
        month = _month_in(" ".join(filled(row)), week) or month
        counted = list(_matching(row, r"day ?(\d+)"))
        if numbers := _day_numbers(row):
            near = (value for other in rows[max(index - 1, 0) : index + 2] for value in other.cells)
            with at(place):
                has_weekdays = sum(bool(clues.cell(value).days) for value in near) >= _FEWEST
                rows[index] = _with(row, dict(_of_the_month(week, numbers, month, has_weekdays)))
        elif len(counted) >= min(_FEWEST, week.days) and not clues.cell(row.cells[counted[0]]).part:
            rows[index] = _with(row, _in_order(week, counted, is_past))
        elif row.number == pointed and not any(clues.heading(v).days for v in row.cells):
            names = {c for r in rows for c, v in enumerate(r.cells) if clues.is_people(v)}
            unknown = [c for c, v in enumerate(row.cells) if c > min(names or {0}) and _is_odd(v)]
            if len(unknown) not in (7, week.days):
                raise InputError(f"{place} doesn't have a cell for each day. Write Mon, Tue there.")
            rows[index] = _with(row, days := _in_order(week, unknown, is_past))
            warn("%s: the days are taken in order, from %s.", place, week.day(days[unknown[0]]))
    return rows


def _with(row: Row, values: Mapping[int, object]) -> Row:
    return row._replace(cells=[values.get(c, value) for c, value in enumerate(row.cells)])


def _matching(row: Row, pattern: str) -> dict[int, str]:
    matches = (re.fullmatch(pattern, folded(value)) for value in row.cells)
    return {column: match[1] for column, match in enumerate(matches) if match}


def _is_odd(heading: object) -> bool:
    return not (is_blank(heading) or column_kind(heading) or TOTAL.fullmatch(folded(heading)))


def _in_order(week: Week, columns: Sequence[int], is_past: bool) -> dict[int, dt.date]:
    """An earlier roster is of the last weeks that it can fill."""
    first = week.days - len(columns) - -len(columns) % 7 if is_past else 0
    return {column: week.start + dt.timedelta(first + n) for n, column in enumerate(columns)}


def _initials(row: Row) -> dict[int, str]:
    letters = _matching(row, r"([mtwfs])[aehoru]?")
    first = ("mtwtfss" * (len(letters) + 1)).find("".join(letters.values()))
    if first < 0 or len(letters) < _FEWEST:
        return {}
    return {column: DAY_NAMES[(first + n) % 7] for n, column in enumerate(letters)}


def _day_numbers(row: Row) -> dict[int, int]:
    """Days of the month, if the row counts them."""
    found = {c: int(n) for c, n in _matching(row, r"(\d\d?)(?:st|nd|rd|th|\.0?)?").items()}
    run = list(found.values())
    counts = all(b == a + 1 or (b == 1 and a >= 28) for a, b in itertools.pairwise(run))
    return found if counts and len(run) >= _FEWEST and max(run) <= 31 else {}


def _of_the_month(
    week: Week, numbers: Mapping[int, int], month: dt.date | None, has_weekdays: bool
) -> Iterator[tuple[int, dt.date | None]]:
    """Weekdays beside the numbers will show whether this week's month is the right one."""
    if not (month or has_weekdays):
        raise ValueError(
            f"which month are these days in? Name it in a title, such as {week.start:%B %Y}"
        )
    run, last = list(numbers.values()), 0
    before = run.index(week.start.day) if week.start.day in run else 0
    month = month or week.start - dt.timedelta(before)
    for column, number in numbers.items():
        if number < last:
            month = (month.replace(day=1) + dt.timedelta(31)).replace(day=1)
        last, date = number, None
        with suppress(ValueError):  # A template has 31 columns in every month.
            date = month.replace(day=number)
        yield column, date


def _month_in(title: str, week: Week) -> dt.date | None:
    year = re.search(r"\b20\d\d\b", title)
    months = [month for word in re.findall(r"\w+", folded(title)) if (month := month_named(word))]
    if numeric := re.search(r"\b20\d\d[-/.](\d\d?)\b|\b(\d\d?)[-/.]20\d\d\b", title):
        months.append(int(numeric[1] or numeric[2]))
    if not months or not 1 <= months[0] <= 12:
        return None
    years = [int(year[0])] if year else range(week.start.year - 1, week.start.year + 2)
    return min((dt.date(y, months[0], 1) for y in years), key=lambda d: abs(d - week.start))


def _with_months(rows: Sequence[Row], clues: Clues) -> Iterator[Row]:
    """A number under `Date` or `Day` takes its month from a column, or else from a title."""
    days, month, year, titled = list[int](), None, None, None
    for row in rows:
        own = list(_matching(row, "(date|day|дата|число)"))
        if own and not days:
            days, month, year = own, column_named(row, ["month"]), column_named(row, ["year"])
            if month is None and not any(map(clues.is_people, row.cells)):
                days = list(_matching(row, "(date|дата|число)"))
        elif not days:
            titled = _month_in(" ".join(filled(row)), clues.week) or titled
        elif numbers := {c: n for c, n in _matching(row, r"(\d\d?)").items() if c in days}:
            of = folded(cell(row, month) or (f"{titled:%b %Y}" if titled else ""))
            of = f"{dt.date(1, int(of), 1):%b}" if re.fullmatch(r"0?[1-9]|1[012]", of) else of
            dates = {c: f"{n} {of} {cell(row, year) or ''}".strip() for c, n in numbers.items()}
            row = _with(row, dates | {c: "" for c in (month, year) if c is not None})
        yield row
