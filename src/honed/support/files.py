"""Reads a user's file as text or as rows of cells, and writes one whole."""

import bisect
import csv
import io
import logging
import os
import shutil
import warnings
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from honed.core.errors import InputError
from honed.support.archives import check_archive
from honed.support.worksheets import cell_notes, merged_ranges

SEPARATORS = ",;\t|"

FilePath = str | os.PathLike[str]
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
MAX_CELLS_WITH_EMPTY = 20_000_000
_MEGABYTE = 1024 * 1024
MAX_SIZE = 200 * _MEGABYTE
csv.field_size_limit(10_000_000)


class Row(NamedTuple):
    """A merged value stands in its first cell. `merged` has it for each further column."""

    number: int
    cells: list[Any]
    merged: tuple[tuple[int, Any], ...] = ()

    def spread(self, columns: Container[int]) -> "Row":
        """With merged values in all of these columns, as a table's body means them."""
        lent = {column: value for column, value in self.merged if column in columns}
        return Row(self.number, [lent.get(at, value) for at, value in enumerate(self.cells)])

    def under(self, header: "Row") -> "Row":
        headed = {at for at, _ in self.merged if header.cells[at] is not None}
        return self.spread(headed) if headed else self


class Worksheet(NamedTuple):
    rows: list[Row]
    notes: dict[str, str]
    is_hidden: bool


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


def read_text(path: Path) -> str:
    content = _read_bytes(path)
    try:
        text = content.decode(_encoding(path, content))
    except UnicodeDecodeError:
        raise _not_text(path) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> Iterator[str]:
    """One at a time, from a file of any length. Bytes that are not text come as surrogates."""
    with opening(path), path.open("rb", buffering=_MEGABYTE) as file:
        sample = file.peek(_MEGABYTE)  # type: ignore[attr-defined]
        text = io.TextIOWrapper(file, _encoding(path, sample), errors="surrogateescape")
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_SIZE + 1), ""), start=1):
                if len(line) > MAX_SIZE:
                    raise too_large(f"{path}, line {number},")
                yield line
        except UnicodeError:
            raise _not_text(path) from None


def _encoding(path: Path, content: bytes) -> str:
    if content.isascii():  # Asking takes a tenth of a second.
        return "utf-8"
    import chardet

    # UTF-8 with a `+`, a `~{` or a NUL can pass for one of these.
    lookalikes = ("utf-7", "hz", "utf-16-be", "utf-16-le")
    found = chardet.detect(content, max_bytes=len(content), exclude_encodings=lookalikes)
    name = (found["encoding"] or "utf-8").lower()
    if not name.startswith("utf"):
        logging.getLogger("honed").warning(
            "%s was read as %s. If letters look wrong, save it as UTF-8.", path, name
        )
    return name


def _not_text(path: Path) -> InputError:
    return InputError(f'{path} is not a text file. Save it as UTF-8 (in Excel, "CSV UTF-8").')


def too_large(place: object) -> InputError:
    return InputError(f"{place} is over {MAX_SIZE // _MEGABYTE} MB. Split it.")


def _read_bytes(path: Path) -> bytes:
    with opening(path), path.open("rb") as file:
        content = file.read(MAX_SIZE + 1)
    if len(content) > MAX_SIZE:
        raise too_large(path)
    return content


def write_whole(path: Path, content: bytes) -> None:
    """By rename, so that a failure leaves an earlier file whole."""
    target = Path(os.path.realpath(path))  # A link stays a link.
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(
            f"{path} can't be written: {error.strerror}. Name another place."
        ) from None


def split_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, numbered by the line that they start on."""
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} lines. Split it.")
    lines, start = io.StringIO(text, newline=""), 1
    tabs = separator == "\t"
    # Tab-separated files are often written with no quoting, and a quote is then only a character.
    quoting: Any = csv.QUOTE_NONE if tabs and not _is_well_quoted(text) else csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=not tabs, strict=True, quoting=quoting
    )
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS and any(cells[MAX_COLUMNS:]):
                raise InputError(f"{path}, row {start}: over {MAX_COLUMNS:,} columns. Remove some.")
            if any(cell.strip() for cell in cells):
                yield Row(start, cells[:MAX_COLUMNS])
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


def read_sheets(
    path: Path, value: Callable[[Any], Any] = lambda cell: cell.value
) -> dict[str, Worksheet]:
    """A workbook's rows that hold anything, by sheet. Hidden sheets come last."""
    import openpyxl

    content = io.BytesIO(_read_bytes(path))
    try:
        check_archive(path, content)
        with warnings.catch_warnings(action="ignore"):  # About styles, which we don't read.
            workbook = openpyxl.load_workbook(content, data_only=True, read_only=True)
            sheets = sorted(workbook.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            found, room = {}, MAX_CELLS_WITH_EMPTY
            for sheet in sheets:
                rows, room = _sheet_rows(path, sheet, room, value)
                rows = _with_merges(rows, merged_ranges(sheet))
                hidden = sheet.sheet_state != "visible"
                found[sheet.title] = Worksheet(rows, cell_notes(sheet), hidden)
            return found
    except InputError:
        raise
    except Exception as error:  # A damaged archive fails in any of a dozen ways.
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx."
        ) from None


def _sheet_rows(
    path: Path, sheet: Any, room: int, value: Callable[[Any], Any]
) -> tuple[list[Row], int]:
    """Also what is left of `room`, the cells that may yet be read, empty ones included."""
    sheet.reset_dimensions()  # One formatted cell far away makes a sheet claim billions.
    rows, width = [], 0
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [None if cell.value is None else value(cell) for cell in row]
        room -= max(len(cells), 10)  # A row that is missing takes time too.
        filled = [at for at, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if filled:
            rows.append(Row(number, cells[: filled[-1] + 1]))
            width = max(width, filled[-1] + 1)
        if width > MAX_COLUMNS or len(rows) * width > MAX_CELLS or room < 0:
            raise InputError(
                f"{path}, {sheet.title}, row {number}: a sheet may have {MAX_COLUMNS:,} columns "
                f"and {MAX_CELLS:,} cells. Delete the rows and columns outside your table, even "
                "if they look empty."
            )
    padded = [Row(number, cells + [None] * (width - len(cells))) for number, cells, _ in rows]
    return padded, room - sum(width - len(cells) for _, cells, _ in rows)


def _with_merges(rows: list[Row], ranges: list[tuple[range, range]]) -> list[Row]:
    numbers, room = [row.number for row in rows], MAX_CELLS_WITH_EMPTY
    lent: dict[int, dict[int, Any]] = {}
    for down, across in sorted(ranges, key=lambda r: (r[0].start, r[1].start)):
        first, end = (bisect.bisect_left(numbers, n) for n in (down.start, down.stop))
        if first == end or numbers[first] != down.start:
            continue
        cells = rows[first].cells
        columns = range(across.start, min(across.stop, len(cells)))
        if (room := room - len(cells) - (end - first) * len(columns)) < 0:
            raise ValueError("it has too many merged cells")
        if not columns or cells[across.start] is None:
            continue
        if first not in lent and sum(cell is not None for cell in cells) == 1:
            columns = columns[:1]  # Alone on its row, it is a title.
        for at in range(first, end):
            lent.setdefault(at, {}).update(dict.fromkeys(columns, cells[across.start]))
    return [
        row._replace(merged=tuple(lent[at].items())) if at in lent else row
        for at, row in enumerate(rows)
    ]
