"""Reads an availability sheet: people down or across, or a row for each window of time."""

import datetime as dt
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from honed import InputError
from honed.schedule.clock import clock
from honed.schedule.files.cells import OFF, read_cell
from honed.schedule.files.grids import NAME_HEADINGS, GridCell, column_named, grid_cells
from honed.schedule.files.names import folded, resolve
from honed.schedule.files.tables import Row, at, cell, is_blank
from honed.schedule.files.times import dates_meant, minutes
from honed.schedule.week import Availability, Week
from honed.schedule.words import listed

BLANK = "blank"
_log = logging.getLogger("honed")


class UnclearMarkError(InputError):
    """A sheet could mean either that someone can work, or that they can't."""

    def __init__(self, message: str, mark: str) -> None:
        super().__init__(message)
        self.mark = mark


class _Columns(NamedTuple):
    name: int
    day: int
    start: int
    end: int


def with_availability(
    week: Week, rows: Sequence[Row], source: str, meanings: Mapping[str, str]
) -> Week:
    """The sheet replaces everyone's availability. `meanings` explains marks, such as x=off."""
    marks = {folded(mark): meaning for mark, meaning in meanings.items()}
    windows = list(_window_rows(week, rows, source))
    cells = windows or list(grid_cells(week, rows, source, notes=True))
    given: dict[tuple[str, dt.date], Availability | None] = {}
    latest = {(c.name, c.date): c for c in cells}  # Of a form sent twice, the later one counts.
    for found in cells if windows else latest.values():
        if not is_blank(found.value):
            with at(found.place):
                free = _read(found, week, marks)
            earlier = given.get((found.name, found.date), OFF)
            given[found.name, found.date] = _either(earlier, free)

    unsaid = [
        (name, date) for name in week.employees for date in week.dates if (name, date) not in given
    ]
    blank = _blank_meaning(week, list(given.values()), marks, source) if unsaid else None
    if blank == OFF and (missing := [n for n in week.employees if all(c.name != n for c in cells)]):
        _log.warning("%s has no row for %s, who will get no shifts.", source, listed(missing))
    if not windows and (left := sorted(set(week.dates) - {found.date for found in cells})):
        when, taken = listed(list(map(week.day, left))), "off" if blank == OFF else "free"
        _log.warning("%s says nothing of %s, so everyone is taken as %s.", source, when, taken)
    people = {}
    for name, person in week.employees.items():
        days = {date: given.get((name, date), blank) for date in week.dates}
        people[name] = replace(person, availability={d: free for d, free in days.items() if free})
    return replace(week, employees=people)


def _read(found: GridCell, week: Week, marks: Mapping[str, str]) -> Availability | None:
    try:
        return read_cell(marks.get(folded(found.value), found.value), week.shifts)
    except ValueError as error:
        mark = folded(found.value)
        if len(mark) > 4 or " " in mark:
            raise
        cure = f"or say which it is with --means {mark}=off or {mark}=any."
        raise UnclearMarkError(f"{found.place}: {error}, {cure}", mark) from None


def _either(one: Availability | None, other: Availability | None) -> Availability | None:
    if one is None or other is None:
        return None
    return Availability(one.windows + other.windows, one.shifts + other.shifts)


def _blank_meaning(
    week: Week, given: list[Availability | None], marks: Mapping[str, str], source: str
) -> Availability | None:
    """A sheet lists either when people can work or when they can't. A blank is the other."""
    if BLANK in marks:
        with at(f"--means {BLANK}"):
            return read_cell(marks[BLANK], week.shifts)
    if given and all(free == OFF for free in given):
        return None
    if None in given or (given and OFF not in given):
        return OFF
    raise UnclearMarkError(
        f"{source}: does a blank cell mean that someone can work, or that they can't? "
        f"Fill them in, or say which with --means {BLANK}=any or {BLANK}=off.",
        BLANK,
    )


def _window_rows(week: Week, rows: Sequence[Row], source: str) -> Iterator[GridCell]:
    headings = (
        NAME_HEADINGS,
        ("day", "date", "день", "дата"),
        ("from", "start", "с"),
        ("to", "end", "until", "до"),
    )
    columns = None
    for row in rows:
        found = [column for names in headings if (column := column_named(row, names)) is not None]
        if len(found) == len(headings):
            columns = _Columns(*found)
        elif columns:
            place = f"{source}, row {row.number}"
            name = resolve(cell(row, columns.name) or "", week.employees, "person", place)
            with at(place):
                dates = dates_meant(cell(row, columns.day), week.dates)
                if not dates:
                    raise ValueError(
                        f"{cell(row, columns.day)!r} is not a day. Write Monday, or a date"
                    )
                ends = [cell(row, columns.start), cell(row, columns.end)]
                hours = ends[0] if is_blank(ends[1]) else "-".join(map(_as_text, ends))
            yield from (GridCell(name, date, hours, place) for date in dates if date in week.dates)


def _as_text(time: object) -> str:
    """What was typed stays as typed, so that 9 to 5 is read as `9-5` is."""
    return str(time).strip() if isinstance(time, str | int) else clock(minutes(time))
