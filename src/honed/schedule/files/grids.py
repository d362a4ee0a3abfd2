"""Finds the cells of a grid of people and days, whichever way round it is."""

import datetime as dt
import itertools
import logging
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from honed import InputError
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.tables import Row, at, cell, is_blank
from honed.schedule.files.times import dates_meant
from honed.schedule.week import Week

NAME_HEADINGS = ("employee", "name", "your name", "person", "staff", "сотрудник", "имя")
PLAIN_HEADINGS = ("timestamp", "email", "email address", "phone", "role", "id", "#")
TOTAL_ROWS = ("total", "totals", "итого")


class GridCell(NamedTuple):
    name: str
    date: dt.date
    value: Any
    place: str


def column_named(row: Row, names: Collection[str]) -> int | None:
    return next((at for at, heading in enumerate(row.cells) if folded(heading) in names), None)


def grid_cells(
    week: Week, rows: Sequence[Row], source: str, notes: bool = False
) -> Iterator[GridCell]:
    """With `notes`, a remark beside a person is passed on as a warning: it may hold a limit."""
    columns = itertools.zip_longest(*(row.cells for row in rows))
    turned = [Row(number, list(cells)) for number, cells in enumerate(columns, start=1)]
    for lines, unit in ((rows, "row"), (turned, "column")):
        for index, header in enumerate(lines):
            with at(f"{source}, {unit} {header.number}"):
                days = _days(week, header)
            if days:
                return _below(week, header, days, lines[index + 1 :], f"{source}, {unit}", notes)
    raise InputError(
        f"{source}: no row or column lists the days. "
        f"Add a header such as Name, Mon, Tue, or with dates from {week.start}."
    )


def _days(week: Week, header: Row) -> dict[dt.date, int]:
    """The column of each date, if this row is a header of days."""
    if any(find(heading, week.employees) for heading in header.cells):
        return {}
    named = {
        at: dates_meant(heading, week.dates)
        for at, heading in enumerate(header.cells)
        if not is_blank(heading)
    }
    named = {column: dates for column, dates in named.items() if dates}
    if len(named) < min(3, week.days) or len({dates[0] for dates in named.values()}) < min(
        2, week.days
    ):
        return {}
    pairs = [
        (date, column) for column, dates in named.items() for date in dates if date in week.dates
    ]
    if not pairs:
        raise ValueError(
            f"these days are not in the week from {week.start}. Check the file and the start"
        )
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a day has two columns. Give each day one, headed by its date")
    return dict(pairs)


def _below(
    week: Week, header: Row, days: dict[dt.date, int], rows: Sequence[Row], source: str, notes: bool
) -> Iterator[GridCell]:
    others = [column for column in range(len(header.cells)) if column not in days.values()] or [0]
    names = max(others, key=lambda c: sum(bool(find(cell(row, c), week.employees)) for row in rows))
    unread = {c: folded(header.cells[c] or "") for c in others if c != names}
    for heading in unread.values() if len(days) < week.days else ():
        if get_close_matches(heading[:3], WEEKDAYS, cutoff=0.6):
            raise InputError(
                f"{source} {header.number}: which day is {heading!r}? Write only its name or date."
            )
    remarks = [c for c, heading in unread.items() if notes and heading not in PLAIN_HEADINGS]
    for row in rows:
        place, typed = f"{source} {row.number}", cell(row, names)
        values = [cell(row, column) for column in days.values()]
        if not find(typed, week.employees):
            # A second header row, a caption or a line of totals is about nobody.
            headings = all(
                is_blank(v) or isinstance(v, dt.date) or v in header.cells for v in values
            )
            if folded(typed) in TOTAL_ROWS or (
                headings and (is_blank(typed) or typed in header.cells)
            ):
                continue
        name = resolve("" if typed is None else typed, week.employees, "person", place)
        for column in remarks:
            if not is_blank(note := cell(row, column)):
                logging.getLogger("honed").warning(
                    "%s: %r is not applied. If it matters, make it a limit or a wish.", place, note
                )
        for date, value in zip(days, values, strict=True):
            yield GridCell(name, date, value, f"{place}, {name} on {week.day(date)}")
