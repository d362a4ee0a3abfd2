"""Reads task files: CSV, TSV, JSON, JSON Lines and xlsx."""

import datetime
import itertools
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.core.task import Case
from honed.formats.files import SEPARATORS, Row, read_sheets, read_text, split_rows

INPUT_NAMES = ("input", "question", "text", "prompt", "context", "task")
REFERENCE_NAMES = ("answer", "target", "label", "category", "expected", "reference")
ROWS_ABOVE_A_HEADER = 20

Record = tuple[str, dict[str, Any]]
Cases = str | os.PathLike[str] | Iterable[Case | tuple[str, str] | str]


def as_cases(tasks: Cases) -> list[Case]:
    """From a task file, or from cases, (task, reference) pairs or bare tasks."""
    if isinstance(tasks, str | os.PathLike):
        return read_tasks(tasks)
    cases = []
    for number, item in enumerate(tasks, start=1):
        place = f"task {number}"
        if isinstance(item, Case):
            cases.append(replace(item, place=item.place or place))
        elif isinstance(item, str):
            cases.append(Case(item, place=place))
        elif isinstance(item, tuple | list) and len(item) == 2:
            pair = dict(zip(("task", "reference"), item, strict=True))
            cases.append(Case(*(_cell(place, pair, name) for name in pair), place=place))
        else:
            raise InputError(
                f"{place} is {item!r}. Give a text, a (task, reference) pair or a Case."
            )
    if not cases:
        raise InputError("There are no tasks. Give at least one.")
    return cases


def read_tasks(
    path: str | os.PathLike[str],
    *,
    input_column: str | None = None,
    reference_column: str | None = None,
) -> list[Case]:
    """Columns are found by their names, in any letter case, unless given."""
    path = Path(path)
    inputs = (_name(input_column),) if input_column else INPUT_NAMES
    records = list(_records(path, inputs))
    if not records:
        raise InputError(f"{path} holds no tasks. Add a row for each.")
    columns = list(dict.fromkeys(name for _, record in records for name in record))
    source = _pick(path, inputs, columns, "--input-column")
    if source is None:
        raise _no_column(records[0][0], inputs, columns, "--input-column")
    references = (_name(reference_column),) if reference_column else REFERENCE_NAMES
    others = [name for name in columns if name and name != source]
    target = _pick(path, references, others, "--reference-column")
    if target is None and reference_column:
        raise _no_column(records[0][0], references, columns, "--reference-column")
    if target is None and others:
        logging.getLogger("honed").warning(
            "%s has no answer column, so only the checks can tell right from wrong. "
            "If the answers are in %s, name it with --reference-column.",
            path,
            _listed(others, " or "),
        )
    return [
        Case(
            _cell(place, record, source),
            _cell(place, record, target) if target else None,
            place=place,
        )
        for place, record in records
    ]


def _pick(path: Path, wanted: Sequence[str], columns: Sequence[str], flag: str) -> str | None:
    found = [name for name in wanted if name in columns]
    if found[1:]:
        logging.getLogger("honed").warning(
            "%s: the column %r is read, and not %s. To choose, give %s.",
            path,
            found[0],
            _listed(found[1:], " or "),
            flag,
        )
    return found[0] if found else None


def _records(path: Path, inputs: Sequence[str]) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _json_records(path)
    if suffix in (".xlsx", ".xlsm"):
        return _table_records(path, list(read_sheets(path).values()), inputs)
    if suffix in (".csv", ".tsv", ".txt"):
        text = read_text(path)
        return _table_records(
            path, [split_rows(path, text, _separator(path, text, inputs))], inputs
        )
    raise InputError(f"{path}: a task file's name must end in .csv, .tsv, .json, .jsonl or .xlsx.")


def _separator(path: Path, text: str, inputs: Sequence[str]) -> str:
    """The one that splits the header into the most columns."""
    widths = dict.fromkeys("\t" + SEPARATORS if path.suffix.lower() == ".tsv" else SEPARATORS, 0)
    for separator in widths:
        with suppress(InputError):
            rows = itertools.islice(split_rows(path, text, separator), ROWS_ABOVE_A_HEADER)
            widths[separator] = len(next((r.cells for r in rows if _is_header(r, inputs)), []))
    return max(widths, key=lambda separator: widths[separator])


def _is_header(row: Row, inputs: Sequence[str]) -> bool:
    return any(_name(cell) in inputs for cell in row.cells)


def _table_records(
    path: Path, tables: Sequence[Iterable[Row]], inputs: Sequence[str]
) -> Iterator[Record]:
    sheets = [list(table) for table in tables]
    for rows in sheets:
        if header := next((r for r in rows[:ROWS_ABOVE_A_HEADER] if _is_header(r, inputs)), None):
            yield from _below(path, header, rows)
            return
    if first := next((rows[0] for rows in sheets if rows), None):
        found = [_name(cell) for cell in first.cells]
        raise _no_column(f"{path}, row {first.number}", inputs, found, "--input-column")


def _below(path: Path, header: Row, rows: list[Row]) -> Iterator[Record]:
    names = [_name(cell) for cell in header.cells]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(
            f"{path}, row {header.number}: two columns are named {twice!r}. Rename one."
        )
    for row in rows:
        if row.number <= header.number or row.cells == header.cells:
            continue
        place = f"{path}, row {row.number}"
        if any(map(_text, row.cells[len(names) :])):
            raise InputError(
                f"{place} has {len(row.cells)} cells, but the header has {len(names)}. "
                "Put a text that holds the separator in double quotes."
            )
        yield place, dict(itertools.zip_longest(names, row.cells[: len(names)]))


def _json_records(path: Path) -> Iterator[Record]:
    """One array of objects, or one object after another."""
    text, decoder, values = read_text(path), json.JSONDecoder(), []
    position, line, counted = 0, 1, 0
    while found := re.compile(r"\S").search(text, position):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, position = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            at = error.lineno if path.suffix.lower() == ".json" else line
            raise InputError(
                f"{path}, line {at}: not valid JSON ({error.msg}). Correct it."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: nested too deeply. Flatten it.") from None
        except ValueError:
            raise InputError(f"{path}, line {line}: a number is too long. Quote it.") from None
        values.append((f"{path}, line {line}", value))
    if len(values) == 1 and (items := _task_list(values[0][1])) is not None:
        values = [(f"{path}, item {number}", item) for number, item in enumerate(items, start=1)]
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(f'{place} is not an object. Write {{"input": "…", "answer": "…"}}.')
        yield place, {_name(key): cell for key, cell in value.items()}


def _task_list(value: Any) -> list[Any] | None:
    """The array, also where an object such as {"tasks": […]} wraps it."""
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    return value if isinstance(value, list) else None


def _cell(place: str, record: dict[str, Any], column: str) -> str:
    text = _text(record.get(column))
    if not text:
        raise InputError(f"{place}: {column!r} is empty. Fill it in, or delete the task.")
    return text


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime | datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if value is not None and not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # Half a surrogate pair is legal in JSON, but can't be stored or sent.
    text: str = (value or "").encode(errors="replace").decode()
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _name(cell: Any) -> str:
    return _text(cell).casefold()


def _listed(names: Sequence[str], joint: str = ", ") -> str:
    return joint.join(repr(name[:40]) for name in names[:12])


def _no_column(place: str, wanted: Sequence[str], found: Sequence[str], flag: str) -> InputError:
    return InputError(
        f"{place}: no column is named {' or '.join(wanted)}; there are {_listed(found)}. "
        f"Rename one, or name it with {flag}."
    )
