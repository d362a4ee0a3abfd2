"""Makes cases of a task file, or of what a program hands over."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from honed.core.errors import InputError
from honed.core.task import Case
from honed.tasks import chat, langfuse, promptfoo
from honed.tasks.columns import (
    INPUT_NAMES,
    REFERENCE_NAMES,
    Record,
    Wanted,
    as_name,
    cell_text,
    columns_of,
    filled,
    read_columns,
)
from honed.tasks.rows import read_rows
from honed.tasks.text import TaskLike, as_conversation, as_task, as_text

Cases = str | os.PathLike[str] | Iterable[Case | tuple[TaskLike, object] | TaskLike]


def read_tasks(
    path: str | os.PathLike[str],
    *,
    input_column: str | None = None,
    reference_column: str | None = None,
    show_columns: Sequence[str] = (),
) -> list[Case]:
    """Columns are found by their names, in any letter case, unless given.

    The model also sees `show_columns`. With `reference_column="none"`, there are no references.
    """
    path, wanted = Path(path), Wanted(input_column, reference_column, show_columns)
    if not (records := list(read_rows(path, (*wanted.inputs, "messages")))):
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
        return _cases("The tasks", rows, Wanted())
    return [_case(place, item) for place, item in items]


def _cases(source: str, records: Sequence[Record], wanted: Wanted) -> list[Case]:
    columns = columns_of(records)
    named = as_name(wanted.reference or "__expected")
    if promptfoo.fits(columns) and named.startswith("__expected"):
        return promptfoo.read(source, records)
    if langfuse.fits(columns):
        records = langfuse.as_columns(records)
    elif chat.fits(columns) and set(wanted.inputs).isdisjoint(columns):
        records = chat.as_columns(records)
    return read_columns(source, records, wanted)


def _has_references(columns: list[str]) -> bool:
    task = next((name for name in INPUT_NAMES if name in columns), None)
    has_pair = task and any(name in REFERENCE_NAMES for name in columns if name != task)
    return bool(has_pair or "answer" in columns or chat.fits(columns) or promptfoo.fits(columns))


def _case(place: str, item: object) -> Case:
    if isinstance(item, Case):
        return replace(item, task=as_task(item.task, place), place=item.place or place)
    if not isinstance(item, tuple | list) or as_conversation(item, place):
        return Case(as_task(item, place), place=place)
    if len(item) != 2:
        raise InputError(f"{place} is {item!r}. Give a task, a (task, reference) pair or a Case.")
    is_cell = isinstance(item[0], str | int | float | None)
    task = cell_text(place, item[0]) if is_cell else as_task(item[0], place)
    return Case(
        filled(place, "task", task), filled(place, "reference", as_text(item[1])), place=place
    )
