"""Reads a user's file as text or as rows of cells, and writes one whole."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from honed.core.errors import InputError

SEPARATORS = ",;\t|"
csv.field_size_limit(10_000_000)


class Row(NamedTuple):
    number: int
    cells: list[Any]


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


def read_text(path: Path) -> str:
    """A guessed encoding would silently garble short files, so only UTF-8 is read."""
    try:
        with opening(path):
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8 "
            '(in Excel, "CSV UTF-8").'
        ) from None


def write_whole(path: Path, content: bytes) -> None:
    """By rename, so that a failure leaves an earlier file whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} can't be written: {error.strerror}. Name another place."
        ) from None


def split_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, numbered by the line that they start on."""
    lines, start = io.StringIO(text, newline=""), 1
    tabs = separator == "\t"
    # Tab-separated files are often written with no quoting, and a quote is then only a character.
    quoting: Any = csv.QUOTE_NONE if tabs and not _is_well_quoted(text) else csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=not tabs, strict=True, quoting=quoting
    )
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, row {start}: {error}. Close the quote, and write a quote inside a cell as "".'
        ) from None


def _is_well_quoted(text: str) -> bool:
    try:
        list(csv.reader(io.StringIO(text, newline=""), delimiter="\t", strict=True))
    except csv.Error:
        return False
    return True


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """A workbook's rows that hold anything, by sheet."""
    import openpyxl

    with opening(path):
        content = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which we don't read.
            workbook = openpyxl.load_workbook(content, data_only=True)
    except Exception as error:  # A damaged archive fails in any of a dozen ways.
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx."
        ) from None
    return {
        sheet.title: [
            Row(number, list(cells))
            for number, cells in enumerate(sheet.iter_rows(values_only=True), start=1)
            if any(cell is not None and str(cell).strip() for cell in cells)
        ]
        for sheet in workbook.worksheets
    }
