"""Reads a grid of people and days, whichever way round it is."""

import datetime as dt
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from honed import InputError
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.day_headers import Header, header_at
from honed.schedule.files.entries import Entry, Sheet, hours_between, keep_latest
from honed.schedule.files.headings import column_kind, senses
from honed.schedule.files.names import find, folded, resembles, resolve
from honed.schedule.files.tables import Row, at, cell, is_blank, titles
from honed.schedule.week import Week

TOTAL_ROWS = ("total", "totals", "итого")
NOTE_ROWS = ("note", "notes", "remarks", "comments", "примечание")
Block = tuple[Header, list[Row]]
Columns = dict[tuple[dt.date, str], int]


def column_named(row: Row, names: Collection[str]) -> int | None:
    return next((at for at, heading in enumerate(row.cells) if folded(heading) in names), None)


def read_grid(week: Week, rows: Sequence[Row], source: str) -> Sheet:
    """Several weeks may stand one below the other, each with its header."""
    above = titles(rows, week.employees)
    columns = itertools.zip_longest(*(row.cells for row in rows[len(above) :]))
    turned = [Row(number, list(cells)) for number, cells in enumerate(columns, start=1)]
    for lines, unit in ((rows, "row"), (turned, "column")):
        if blocks := list(_blocks(week, lines, " ".join(reversed(above)), f"{source}, {unit}")):
            sheet = Sheet(source, is_grid=True, senses=set().union(*map(senses, above)))
            _fill(sheet, week, blocks, unit)
            return sheet
    raise InputError(
        f"{source}: no row or column lists the days. "
        f"Add a header such as Name, Mon, Tue, or with dates from {week.start}."
    )


def _blocks(week: Week, rows: Sequence[Row], title: str, source: str) -> Iterator[Block]:
    block, index = None, 0
    early: list[Row] = []  # Where people go across, the days may stand to their right.
    while index < len(rows):
        row = rows[index]
        with at(f"{source} {row.number}"):
            header = header_at(week, rows[index : index + 3], title)
        if header:
            yield from [block] if block else []
            block, early = (header, early), []
        elif block:
            block[1].append(row)
            title = " ".join(titles([row], week.employees)) or title
        elif any(find(value, week.employees) for value in row.cells):
            early.append(row)
        index += header.height if header else 1
    yield from [block] if block else []


def _fill(sheet: Sheet, week: Week, blocks: Sequence[Block], unit: str) -> None:
    source = f"{sheet.source}, {unit}"
    for header, rows in blocks:
        with at(f"{source} {header.row.number}"):
            columns = _columns(week, header)
        if columns:
            _read_block(sheet, week, header, columns, rows, source)
    if not any(date in week.dates for h, _ in blocks for days in h.days.values() for date in days):
        raise InputError(
            f"{source} {blocks[0][0].row.number}: these days are not in the week from "
            f"{week.start}. Check the file and the start."
        )
    if not sheet.rows:
        raise InputError(f"{sheet.source} names nobody. Add a row for each person.")
    rows_of: dict[tuple[str, dt.date], dict[int, None]] = defaultdict(dict)
    for entry in sheet.entries:
        rows_of[entry.name, entry.date][entry.row] = None
    for twice in dict.fromkeys(tuple(rows) for rows in rows_of.values() if len(rows) > 1):
        keep_latest(sheet, twice, unit)


def _columns(week: Week, header: Header) -> Columns:
    pairs = [
        ((date, header.parts.get(column, "")), column)
        for column, dates in sorted(header.days.items())
        for date in dates
        if date in week.dates
    ]
    columns = dict(pairs)
    if len(columns) < len(pairs):
        raise ValueError("a day has two columns. Give each day one, headed by its date")
    for date, part in columns:
        if part in ("start", "end") and not {(date, "start"), (date, "end")} <= columns.keys():
            raise ValueError(f"{week.day(date)} needs both a start and an end. Add the other")
    return columns


def _read_block(
    sheet: Sheet, week: Week, header: Header, columns: Columns, rows: Sequence[Row], source: str
) -> None:
    top = header.row
    others = [column for column in range(len(top.cells)) if column not in header.days] or [0]
    names = max(others, key=lambda c: sum(bool(find(cell(row, c), week.employees)) for row in rows))
    unread = {c: folded(cell(top, c) or "") for c in others if c != names}
    for heading in unread.values() if len({date for date, _ in columns}) < week.days else ():
        if not column_kind(heading) and get_close_matches(heading[:3], WEEKDAYS, cutoff=0.6):
            raise InputError(
                f"{source} {top.number}: which day is {heading!r}? Write only its name or date."
            )
    for column in (names, *header.days):
        sheet.senses |= senses(cell(top, column) or "")
    for row in rows:
        place, typed = f"{source} {row.number}", cell(row, names)
        values = [cell(row, column) for column in header.days]
        if not find(typed, week.employees):
            if folded(typed) in TOTAL_ROWS:
                continue
            # A caption or a key to the marks is about nobody.
            is_caption = all(map(is_blank, values)) and not resembles(typed, week.employees)
            if is_caption or folded(typed) in NOTE_ROWS:
                sheet.remark(place, " ".join(str(v) for v in row.cells if not is_blank(v)))
                continue
        name = resolve("" if typed is None else typed, week.employees, "person", place)
        sheet.add_row(row.number, week.employees[name], typed, place)
        for column in range(max(len(row.cells), len(top.cells))):
            kind = column_kind(cell(top, column))
            if kind == "sent":
                sheet.sent[row.number] = cell(row, column)
            elif column != names and column not in header.days and kind not in ("plain", "name"):
                sheet.remark(place, cell(row, column))
        sheet.entries += _entries(week, name, row, columns, place)


def _entries(week: Week, name: str, row: Row, columns: Columns, place: str) -> Iterator[Entry]:
    for (date, part), column in columns.items():
        value, where = cell(row, column), f"{place}, {name} on {week.day(date)}"
        if part == "start":
            with at(where):
                value, part = hours_between(value, cell(row, columns[date, "end"])), ""
        if part != "end":
            yield Entry(name, date, value, where, row.number, part)
