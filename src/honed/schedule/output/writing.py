"""Saves a schedule in the format that the file's name asks for."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from honed import InputError
from honed.schedule.clock import clock
from honed.schedule.files.names import find
from honed.schedule.files.rosters import absence_mark
from honed.schedule.result import Schedule
from honed.schedule.wages import Payslip
from honed.support.files import read_sheets, write_whole

SUFFIXES = (".csv", ".xlsx", ".html", ".ics", "")


def save(schedule: Schedule, path: str | os.PathLike[str], *, hours: bool = False) -> None:
    """As .csv, .xlsx, .html or .ics. A name with no suffix is a folder, for a calendar each.

    With `hours`, a .csv or .xlsx holds the hours for payroll in place of the roster.
    """
    path = Path(path)
    if suffix := vet_target(path, hours):
        write_whole(path, content(schedule, suffix, hours))
        return
    from honed.schedule.output.calendars import as_calendar

    taken: set[str] = set()
    for name in schedule.week.employees:
        stem = re.sub(r"\W+", "-", name).strip("-") or "person"
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        write_whole(path / f"{stem}.ics", as_calendar(schedule, name))


def content(schedule: Schedule, suffix: str, hours: bool = False) -> bytes:
    """Each format's library is loaded only for that format."""
    if suffix == ".xlsx":
        from honed.schedule.output.spreadsheet import as_table, as_workbook

        if hours:
            return as_table("Payroll", _payroll_rows(schedule))
        return as_workbook(schedule, _timed_rows(schedule))
    if hours:
        return as_csv(_payroll_rows(schedule))
    if suffix == ".csv":
        absent = ((*a.day, absence_mark(a), "", "") for a in schedule.week.absences)
        return as_csv([*_timed_rows(schedule), *absent])
    if suffix == ".html":
        from honed.support.html import templates

        page = templates("honed.schedule.output").get_template("page.html")
        return page.render(schedule=schedule, week=schedule.week).encode()
    from honed.schedule.output.calendars import as_calendar

    return as_calendar(schedule)


def _payroll_rows(schedule: Schedule) -> list[list[object]]:
    headings = ["employee", "from", "to", *(field.name for field in fields(Payslip)[1:])]
    period = str(schedule.week.start), str(schedule.week.dates[-1])
    return [[*headings], *([s.employee, *period, *astuple(s)[1:]] for s in schedule.payroll)]


def _timed_rows(schedule: Schedule) -> list[tuple[str, ...]]:
    """Headings, and then each seat with the times that it has for that person."""
    rows: list[tuple[str, ...]] = [("employee", "date", "shift", "start", "end")]
    for seat in schedule.seats:
        rows.append((*map(str, seat), *map(clock, schedule.week.shift_of(*seat).window)))
    return rows


def vet_target(path: Path, hours: bool = False) -> str:
    if hours and path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: hours for payroll are saved as .csv or .xlsx.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: end the name in .csv, .xlsx, .html or .ics, or name a folder.")
    if path.suffix.lower() == ".xlsx" and _holds_a_shop(path):
        raise InputError(f"{path} holds a shop's people and shifts. Name another to save to.")
    return path.suffix.lower()


def _holds_a_shop(path: Path) -> bool:
    try:
        sheets = read_sheets(path)
    except InputError:
        return False
    return all(find(name, sheets) for name in ("People", "Shifts"))


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """An apostrophe keeps a spreadsheet from running a name as a formula; reading drops it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [re.sub(r"^(?=[-=+@])", "'", "" if value is None else str(value)) for value in row]
        for row in rows
    )
    # Excel needs the mark to read anything beyond ASCII as UTF-8.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
