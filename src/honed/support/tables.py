"""Reads a table with named columns, as people save it: CSV, TSV or a workbook's sheet."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.support.cells import as_shown
from honed.support.files import SEPARATORS, Row, read_sheets, read_text, split_rows

ROWS_ABOVE_A_HEADER = 20
_WORKBOOK = re.compile(r"(?i)(.+\.xls[xm])(?:#(.+))?")
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|average|mean|summe|gesamt|totale|totaal|suma|razem|итого|всего)"
    r"[\s:]*"
)
# Whether a row is the header, by its cells in lower case.
IsHeader = Callable[[list[str]], bool]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") or bool(_WORKBOOK.fullmatch(str(path)))


def read_table(path: Path, is_header: IsHeader) -> list[tuple[int, dict[str, Any]]]:
    """The rows below the header, each with its number. `book.xlsx#Sheet` names one sheet.

    With no header, it gives only the first row's names, for the caller to say which it lacks.
    """
    if found := _WORKBOOK.fullmatch(str(path)):
        rows = _sheet(Path(found[1]), found[2], is_header)
    else:
        text = read_text(path)
        rows = list(split_rows(path, text, _separator(path, text, is_header)))
    if not (header := _header(rows, is_header)):
        return [(row.number, dict.fromkeys(_names(row))) for row in rows[:1]]
    while rows[-1] is not header and _is_total(rows[-1]):
        place = f"{path}, row {rows.pop().number}"
        logging.getLogger("honed").warning("%s is a total, and so is left out.", place)
    names = _names(header)
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        cause = f"two columns are named {twice!r}"
        raise InputError(f"{path}, row {header.number}: {cause}. Rename one.")
    below = (row for row in rows if row.number > header.number and row.cells != header.cells)
    body = [row for row in below if _names(row) != ["```"]]  # As when it was pasted from a chat.
    if wide := next((row for row in body if any(_names(row, len(names)))), None):
        raise InputError(
            f"{path}, row {wide.number} has {len(wide.cells)} cells, but the header has "
            f"{len(names)}. Put a text that holds the separator in double quotes."
        )
    cells = ((row.number, row.under(header).cells[: len(names)]) for row in body)
    return [(number, dict(zip_longest(names, own))) for number, own in cells]


def listed(names: Sequence[str], joint: str = ", ") -> str:
    more = f" and {len(names) - 12} more" if names[12:] else ""
    return joint.join(repr(name[:40]) for name in names[:12]) + more


def _names(row: Row, start: int = 0) -> list[str]:
    return ["" if cell is None else str(cell).strip().casefold() for cell in row.cells[start:]]


def _header(rows: Iterable[Row], is_header: IsHeader) -> Row | None:
    return next((row for row in islice(rows, ROWS_ABOVE_A_HEADER) if is_header(_names(row))), None)


def _separator(path: Path, text: str, is_header: IsHeader) -> str:
    """The one that splits the header into the most columns."""
    widths = dict.fromkeys("\t" + SEPARATORS if path.suffix.lower() == ".tsv" else SEPARATORS, 0)
    for separator in widths:
        with suppress(InputError):
            header = _header(split_rows(path, text, separator), is_header)
            widths[separator] = len(header.cells) if header else 0
    return max(widths, key=lambda separator: widths[separator])


def _sheet(path: Path, wanted: str | None, is_header: IsHeader) -> list[Row]:
    sheets = {name: sheet for name, sheet in read_sheets(path, as_shown).items() if sheet.rows}
    names = [name for name in sheets if not wanted or name.casefold() == wanted.casefold()]
    if wanted and not names:
        raise InputError(f"{path} has no sheet {wanted!r}. Name one of {listed(list(sheets))}.")
    headed = [name for name in names if _header(sheets[name].rows[:-1], is_header)]
    shown = [name for name in headed if not sheets[name].is_hidden]
    if len(shown) > 1:  # One may be a test set or an old copy, so they are not joined.
        cure = f"Name one, as in {path}#{shown[0]}."
        raise InputError(f"{path} has such a table on the sheets {listed(shown)}. {cure}")
    return next((sheets[name].rows for name in (*headed, *names)), [])


def _is_total(row: Row) -> bool:
    """Its only word is a label such as "Total". The rest is numbers or formulas."""
    label, *rest = [name for name in _names(row) if name] or [""]
    has_words = any(re.search(r"[^\W\d]", cell) and not cell.startswith("=") for cell in rest)
    return bool(_TOTAL.fullmatch(label)) and not has_words
