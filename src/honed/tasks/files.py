"""Makes cases of a task file, or of what a program hands over."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.core.task import Case
from honed.support.files import FilePath, read_text
from honed.support.json_values import values_in
from honed.support.tables import is_table, read_table
from honed.tasks import layouts, promptfoo
from honed.tasks.columns import (
    INPUT_NAMES,
    REFERENCE_NAMES,
    NamedColumns,
    Record,
    as_name,
    cell_text,
    columns_of,
    filled,
    read_columns,
)
from honed.tasks.text import TaskLike, as_conversation, as_task, as_text

Cases = FilePath | Iterable[Case | tuple[TaskLike, object] | TaskLike]


def read_tasks(
    path: FilePath,
    *,
    input_column: str | None = None,
    reference_column: str | None = None,
    show_columns: Sequence[str] = (),
) -> list[Case]:
    """Columns are found by their names, in any letter case, unless given.

    The model also sees `show_columns`. With `reference_column="none"`, there are no references.
    """
    path, wanted = Path(path), NamedColumns(input_column, reference_column, show_columns)

    def is_header(names: list[str]) -> bool:
        return promptfoo.fits(names) or not {*wanted.inputs, "messages"}.isdisjoint(names)

    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        records = list(_json_records(path))
    elif is_table(path) or path.suffix.lower() == ".txt":
        records = [(f"{path}, row {number}", row) for number, row in read_table(path, is_header)]
    else:
        raise InputError(f"{path}: its name must end in .csv, .tsv, .json, .jsonl or .xlsx.")
    if not records:
        raise InputError(f"{path} holds no tasks. Add a row for each.")
    return _cases(str(path), records, wanted)


def as_cases(tasks: Cases) -> list[Case]:
    """From a task file, its rows as dicts, or cases, (task, reference) pairs or bare tasks."""
    if isinstance(tasks, str | os.PathLike):
        return read_tasks(tasks)
    if not (items := [(f"task {number}", item) for number, item in enumerate(tasks, start=1)]):
        raise InputError("There are no tasks. Give at least one.")
    rows = [
        (place, {as_name(key): value for key, value in item.items()})
        for place, item in items
        if isinstance(item, Mapping)
    ]
    if len(rows) == len(items) and _has_references(columns_of(rows)):
        return _cases("The tasks", rows, NamedColumns())
    return [_case(place, item) for place, item in items]


def _json_records(path: Path) -> Iterator[Record]:
    """One array of objects, or one object after another."""
    values = [(f"{path}, line {line}", value) for line, value in values_in(read_text(path))]
    if len(values) == 1 and isinstance(items := _unwrapped(values[0][1]), list):
        values = [(f"{path}, item {number}", item) for number, item in enumerate(items, start=1)]
    for place, value in values:
        if isinstance(value, InputError):
            raise InputError(f"{place}: {value}")
        if not isinstance(value, dict):
            raise InputError(f'{place} is not an object. Write {{"input": "…", "answer": "…"}}.')
        yield place, {as_name(key): cell for key, cell in value.items()}


def _unwrapped(value: Any) -> Any:
    """What an object such as {"tasks": […]}, or a page of an API, holds."""
    if not isinstance(value, dict):
        return value
    inner = [own for key, own in value.items() if key not in ("meta", "metadata")]
    is_a_task = as_name(next(iter(value), "")).startswith(("messages", "input"))
    return inner[0] if len(inner) == 1 and not is_a_task else value


def _cases(source: str, records: Sequence[Record], wanted: NamedColumns) -> list[Case]:
    columns = columns_of(records)
    named = as_name(wanted.reference or "__expected")
    if promptfoo.fits(columns) and named.startswith("__expected"):
        return promptfoo.read(source, records)
    if "input" in columns and not {"datasetid", "dataset_id"}.isdisjoint(columns):
        records = layouts.from_langfuse(records)
    elif "messages" in columns and set(wanted.inputs).isdisjoint(columns):
        records = [layouts.from_chat(place, row) for place, row in records]
    return read_columns(source, records, wanted)


def _has_references(columns: list[str]) -> bool:
    task = next((name for name in INPUT_NAMES if name in columns), None)
    has_pair = task and any(name in REFERENCE_NAMES for name in columns if name != task)
    return bool(has_pair or "answer" in columns or "messages" in columns or promptfoo.fits(columns))


def _case(place: str, item: object) -> Case:
    if isinstance(item, Case):
        return replace(item, task=as_task(item.task, place), place=item.place or place)
    if not isinstance(item, tuple | list) or as_conversation(item, place):
        return Case(as_task(item, place), place=place)
    if len(item) != 2:
        raise InputError(f"{place} is {item!r}. Give a task, a (task, reference) pair or a Case.")
    is_cell = isinstance(item[0], str | int | float | None)
    task = cell_text(place, item[0]) if is_cell else as_task(item[0], place)
    reference = filled(place, "reference", as_text(item[1]))
    return Case(filled(place, "task", task), reference, place=place)
