"""Reads a roster: a row for each seat, or a grid of people and days."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from honed import InputError
from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.entries import hours_between
from honed.schedule.files.grids import read_grid
from honed.schedule.files.headings import column_kind
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.tables import Row, at, cell, is_blank, read_table
from honed.schedule.files.times import one_date, readings
from honed.schedule.week import Absence, Employee, Seat, Week
from honed.schedule.wishes.demand import with_extra_shift

ROSTER_SHEET = "Roster"
_ABSENT = re.compile(r"(?:absent|sick|off sick)(?: \((\d{1,2}(?:\.\d+)?) h\))?")


def read_roster(path: str | os.PathLike[str], week: Week) -> list[Seat]:
    """From a CSV file or a workbook, such as `solve` writes."""
    return read_seats(Path(path), week)


def read_absences(path: str | os.PathLike[str], week: Week) -> tuple[Absence, ...]:
    """Those that a roster's file keeps, to put in `Week.absences`."""
    return read_marks(Path(path), week)[1]


def absence_mark(absence: Absence) -> str:
    """What stands in a roster's file in place of the shift."""
    return f"absent ({round(absence.hours, 4):g} h)" if absence.hours is not None else "absent"


def read_seats(path: Path, week: Week, last_week: bool = False) -> list[Seat]:
    return read_marks(path, week, last_week)[0]


def read_marks(
    path: Path, week: Week, last_week: bool = False
) -> tuple[list[Seat], tuple[Absence, ...]]:
    """In last week's roster, someone who has since left is passed over."""
    seats, absences = [], []
    for seat in _marks(path, week, last_week):
        if seat.shift not in week.shifts and (absent := _ABSENT.fullmatch(seat.shift)):
            absences.append(Absence(*seat[:2], float(absent[1]) if absent[1] else None))
        else:
            seats.append(seat)
    return seats, tuple(absences)


def _marks(path: Path, week: Week, last_week: bool) -> list[Seat]:
    """Seats, and absences with their mark as the shift."""
    rows, week = read_table(path, ROSTER_SHEET), with_extra_shift(week)
    for index, row in enumerate(rows):
        if columns := _list_columns(row):
            body = [later for later in rows[index + 1 :] if later.cells != row.cells]
            week = _with_leavers(week, body, columns["name"], path) if last_week else week
            return [s for r in body for s in _listed(week, r, columns, f"{path}, row {r.number}")]
    if last_week:
        body = [row for row in rows if any(_names_a_shift(week, value) for value in row.cells)]
        week = _with_leavers(week, body, 0, path)
    return [
        Seat(entry.name, entry.date, shift)
        for entry in read_grid(week, rows, str(path)).entries
        for shift in _shifts(week, entry.value, entry.place)
    ]


def _list_columns(header: Row) -> dict[str, int]:
    """A seat's shift is given by name, or by its start and end."""
    columns: dict[str, int] = {}
    for column, heading in enumerate(header.cells):
        word = folded(heading)
        kind = "shift" if word in ("shift", "shift name", "смена") else column_kind(heading)
        if kind and (kind not in columns or word in ("date", "дата")):
            columns[kind] = column
    has_shift = {"shift", "hours"} & columns.keys() or {"start", "end"} <= columns.keys()
    return columns if {"name", "day"} <= columns.keys() and has_shift else {}


def _listed(week: Week, row: Row, columns: dict[str, int], place: str) -> Iterator[Seat]:
    name, date, shift, start, end, hours = (
        "" if is_blank(value := cell(row, columns.get(kind))) else value
        for kind in ("name", "day", "shift", "start", "end", "hours")
    )
    with at(place):
        day, worked = one_date(date, week.dates), shift or hours_between(start, end) or hours
    person = resolve(name, week.employees, "person", place)
    if is_blank(worked):
        resolve("", week.shifts, "shift", place)
    return (Seat(person, day, shift) for shift in _shifts(week, worked, place))


def _shifts(week: Week, value: object, place: str) -> list[str]:
    if shift := find(value, week.shifts):
        return [shift]
    if _ABSENT.fullmatch(folded(value)):
        return [folded(value)]
    if is_blank(value) or WORDS.get(folded(value)) == OFF:
        return []
    return [_shift(week, part, place) for part in re.split("[,;+/\n]", str(value))]


def _shift(week: Week, text: str, place: str) -> str:
    """By its name or by its hours."""
    if _ABSENT.fullmatch(folded(text)):
        return folded(text)
    if find(text, week.shifts) or not (hours := readings(folded(text))):
        return resolve(text, week.shifts, "shift", place)
    names = [name for name, shift in week.shifts.items() if shift.window in hours]
    if len(names) != 1:
        known = ", ".join(f"{name} {week.shifts[name].window}" for name in names or week.shifts)
        fault = "more than one shift" if names else "no shift"
        raise InputError(f"{place}: {fault} runs {text.strip()}. Write one of: {known}.")
    return names[0]


def _names_a_shift(week: Week, value: object) -> bool:
    try:
        return bool(find(value, week.shifts) or readings(folded(value)))
    except ValueError:
        return False


def _with_leavers(week: Week, rows: Sequence[Row], column: int | None, path: Path) -> Week:
    names = dict.fromkeys(str(cell(row, column)).strip() for row in rows)
    gone = {name: Employee(name=name) for name in names if not find(name, week.employees)}
    for name in gone:
        logging.getLogger("honed").warning("%s: %r is not on this week's staff.", path, name)
    return replace(week, employees={**week.employees, **gone})
