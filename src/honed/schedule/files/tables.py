"""A manager's CSV file or sheet as rows, and errors that say where in it."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from honed import InputError
from honed.schedule.files.names import find, folded
from honed.support.files import SEPARATORS, read_sheets, read_text, split_rows
from honed.support.files import Row as Row

warn = logging.getLogger("honed").warning
NOT_APPLIED = "is not applied. If it matters, make it a limit or a wish."
_FIRST_NAMES = ("first name", "firstname", "forename", "given name", "name", "имя")
_SURNAMES = ("surname", "last name", "lastname", "family name", "фамилия")


class WrongTableError(InputError):
    """It lists no days, or those of another week. Another tab may be the one."""


@dataclass(frozen=True)
class Tab:
    """A workbook's sheet, or a text file, which has no `name`. `source` is for messages."""

    source: str
    rows: Sequence[Row]
    name: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    is_hidden: bool = False

    def show_notes(self) -> None:
        for address, note in self.notes.items():
            warn("%s, cell %s: the note %r %s", self.source, address, note, NOT_APPLIED)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_tabs(path: Path) -> list[Tab]:
    if is_workbook(path):
        sheets = read_sheets(path)
        is_alone = sum(bool(sheet.rows) for sheet in sheets.values()) < 2
        return [
            Tab(str(path) if is_alone else f"{path}, {name}", rows, name, notes, is_hidden)
            for name, (rows, notes, is_hidden) in sheets.items()
        ]
    text, tables = re.sub(r"\Asep=.\n", "\n", read_text(path)), []  # Excel's hint is no title.
    for separator in SEPARATORS:
        with suppress(InputError):
            tables.append(list(split_rows(path, text, separator)))
    rows = max(tables, key=_regular_cells) if tables else list(split_rows(path, text, ","))
    return [Tab(str(path), rows)]


def tab_named(name: str, tabs: Sequence[Tab]) -> Tab | None:
    return next((tab for tab in tabs if find(name, [tab.name])), None)


def read_table(path: Path, sheet: str) -> Sequence[Row]:
    """A workbook's sheet of that name, or else its first; or a text file's rows."""
    tabs = read_tabs(path)
    return (tab_named(sheet, tabs) or tabs[0]).rows


def _regular_cells(rows: list[Row]) -> tuple[int, int]:
    """The right separator splits the most rows, and most of them alike."""
    widths = [len(row.cells) for row in rows if len(row.cells) > 1]
    return len(widths), max(map(widths.count, set(widths)), default=0)


def cell(row: Row, column: int | None) -> Any:
    return row.cells[column] if column is not None and column < len(row.cells) else None


def is_blank(value: object) -> bool:
    return value is None or not str(value).strip()


def filled(row: Row) -> list[str]:
    return [str(value).strip() for value in row.cells if not is_blank(value)]


def column_named(row: Row, names: Collection[str]) -> int | None:
    return next((at for at, heading in enumerate(row.cells) if folded(heading) in names), None)


def with_full_names(rows: Sequence[Row], people: Collection[str] = ()) -> list[Row]:
    """A first name and a surname become one `Name`, unless the shop knows only the first."""
    joined, pair = [], None
    for row in rows:
        first, last = column_named(row, _FIRST_NAMES), column_named(row, _SURNAMES)
        if first is not None and last is not None:
            pair, name = (first, last), "Name"
        elif pair:
            parts = [str(v).strip() for c in pair if not is_blank(v := cell(row.spread(pair), c))]
            spellings = (" ".join(parts), " ".join(reversed(parts)), *parts[:1])
            name = next((text for text in spellings if find(text, people)), spellings[0])
        if pair:
            own = {pair[0]: name or None, pair[1]: None}
            cells = [own.get(c, cell(row, c)) for c in range(max(len(row.cells), max(pair) + 1))]
            row = Row(row.number, cells, tuple(m for m in row.merged if m[0] not in pair))
        joined.append(row)
    return joined


@contextmanager
def at(place: str) -> Iterator[None]:
    """Give a bad value's error its place."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from None
