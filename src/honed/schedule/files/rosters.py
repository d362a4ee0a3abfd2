"""Reads a roster: a row for each seat, or a grid of people and days."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.grids import NAME_HEADINGS, column_named, grid_cells
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.tables import Row, at, cell, is_blank, read_table
from honed.schedule.files.times import one_date
from honed.schedule.week import Employee, Seat, Week
from honed.schedule.wishes.demand import with_extra_shift

ROSTER_SHEET = "Roster"
_HEADINGS = (NAME_HEADINGS, ("date", "day", "дата"), ("shift", "смена"))


def read_roster(path: str | os.PathLike[str], week: Week) -> list[Seat]:
    """From a CSV file or a workbook, such as `solve` writes."""
    return read_seats(Path(path), week)


def read_seats(path: Path, week: Week, last_week: bool = False) -> list[Seat]:
    """In last week's roster, someone who has since left is passed over."""
    rows, week = read_table(path, ROSTER_SHEET), with_extra_shift(week)
    for index, row in enumerate(rows):
        columns = [column_named(row, names) for names in _HEADINGS]
        if None not in columns:
            body = [later for later in rows[index + 1 :] if later.cells != row.cells]
            week = _with_leavers(week, body, columns[0], path) if last_week else week
            return [_seat(week, seat, columns, f"{path}, row {seat.number}") for seat in body]
    if last_week:
        body = [row for row in rows if any(find(value, week.shifts) for value in row.cells)]
        week = _with_leavers(week, body, 0, path)
    return list(_from_grid(week, rows, path))


def _seat(week: Week, row: Row, columns: Sequence[int | None], place: str) -> Seat:
    name, date, shift = ("" if is_blank(value := cell(row, c)) else value for c in columns)
    with at(place):
        day = one_date(date, week.dates)
    return Seat(
        resolve(name, week.employees, "person", place),
        day,
        resolve(shift, week.shifts, "shift", place),
    )


def _from_grid(week: Week, rows: Sequence[Row], path: Path) -> Iterator[Seat]:
    for name, date, value, place in grid_cells(week, rows, str(path)):
        if shift := find(value, week.shifts):
            yield Seat(name, date, shift)
        elif not is_blank(value) and WORDS.get(folded(value)) != OFF:
            for part in re.split("[,;+/\n]", str(value)):
                yield Seat(name, date, resolve(part, week.shifts, "shift", place))


def _with_leavers(week: Week, rows: Sequence[Row], column: int | None, path: Path) -> Week:
    names = dict.fromkeys(str(cell(row, column)).strip() for row in rows)
    gone = {name: Employee(name=name) for name in names if not find(name, week.employees)}
    for name in gone:
        logging.getLogger("honed").warning("%s: %r is not on this week's staff.", path, name)
    return replace(week, employees={**week.employees, **gone})
