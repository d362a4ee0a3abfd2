"""A manager's CSV file or sheet as rows, and errors that say where in it."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from honed import InputError
from honed.formats.files import SEPARATORS, Row, read_sheets, read_text, split_rows
from honed.schedule.files.names import find

__all__ = ["Row", "at", "cell", "is_blank", "is_workbook", "read_sheets", "read_table", "titles"]


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_table(path: Path, sheet: str) -> list[Row]:
    """A workbook's sheet of that name, or else its first; or a text file's rows."""
    if is_workbook(path):
        sheets = read_sheets(path)
        return sheets[find(sheet, sheets) or next(iter(sheets))]
    text, tables = re.sub(r"\Asep=.\n", "\n", read_text(path)), []  # Excel's hint is no title.
    for separator in SEPARATORS:
        with suppress(InputError):
            tables.append(list(split_rows(path, text, separator)))
    return max(tables, key=_regular_cells) if tables else list(split_rows(path, text, ","))


def _regular_cells(rows: list[Row]) -> tuple[int, int]:
    """The right separator splits the most rows, and most of them alike."""
    widths = [len(row.cells) for row in rows if len(row.cells) > 1]
    return len(widths), max(map(widths.count, set(widths)), default=0)


def cell(row: Row, column: int | None) -> Any:
    return row.cells[column] if column is not None and column < len(row.cells) else None


def is_blank(value: object) -> bool:
    return value is None or not str(value).strip()


def titles(rows: Sequence[Row], people: Collection[str]) -> list[str]:
    """The lines above a table: each has one cell, or two over a table that is much wider."""
    widest = max((sum(not is_blank(value) for value in row.cells) for row in rows), default=0)
    found = []
    for row in rows:
        filled = [str(value) for value in row.cells if not is_blank(value)]
        if len(filled) > (2 if widest > 4 else 1) or any(find(text, people) for text in filled):
            break
        found.append(" ".join(filled))
    return found


@contextmanager
def at(place: str) -> Iterator[None]:
    """Give a bad value's error its place."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from None
