"""Finds a task and its reference among named columns, and accounts for all the others."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from honed.core.errors import InputError
from honed.core.task import Case
from honed.support.tables import listed
from honed.tasks.choices import with_lettered_choices
from honed.tasks.text import as_task, as_text

INPUT_NAMES = (
    *("input", "question", "text", "prompt", "context"),
    *("task", "instruction", "problem", "query", "inputs"),
)
# Spider's `query` is the reference, and its `sql` a parse tree. BIRD's `SQL` is the reference.
REFERENCE_NAMES = (
    *("answer", "target", "ideal", "expected_output", "expectedoutput", "ground_truth"),
    *("label", "category", "expected", "reference", "answers", "answerkey", "gold"),
    *("query", "sql", "solution", "completion", "output", "outputs"),
)
# What a task can't be answered without, before and after its question.
BEFORE = ("instruction", "context", "passage")
AFTER = ("evidence", "hint", "choices", "options")
MEDIA = ("image", "images", "image_url", "audio", "video")
NO_REFERENCE = "none"

Record = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user has named."""

    input: str | None = None
    reference: str | None = None
    shown: Sequence[str] = ()

    @property
    def inputs(self) -> Sequence[str]:
        return (as_name(self.input),) if self.input else INPUT_NAMES


def read_columns(source: str, records: Sequence[Record], wanted: NamedColumns) -> list[Case]:
    columns, first = columns_of(records), records[0][0]
    task = next((name for name in wanted.inputs if name in columns), None)
    if task is None:
        raise no_column(first, wanted.inputs, columns, "--input-column")
    asked = list(map(as_name, wanted.shown))
    if missing := [name for name in asked if name not in columns]:
        raise no_column(first, missing[:1], columns, "--show-column")
    others = [name for name in columns if name != task and name not in asked]
    reference = _reference_column(first, others, wanted)
    known = [name for name in (*BEFORE, *AFTER) if name in others and name != reference]
    shown = list(dict.fromkeys(name for name in (*known, *asked) if name != task))
    rest = [name for name in others if name not in (reference, *shown, "id")]
    if media := [name for name in rest if name in MEDIA and any(r.get(name) for _, r in records)]:
        raise InputError(
            f"{source}: Honed reads only text, not the column {media[0]!r}. Remove it."
        )
    if rest and reference is None and not wanted.reference:
        raise InputError(
            f"{source}: no column is known to hold the references. If it is "
            f"{listed(rest, ' or ')}, name it with --reference-column. If only checks are to "
            f"judge the answers, give --reference-column {NO_REFERENCE}."
        )
    also = f", and the reference in {reference!r}" if reference else ""
    say_unused(source, rest, f"The task is in {task!r}{also}")
    return [_case(place, row, task, shown, reference) for place, row in records]


def columns_of(records: Sequence[Record]) -> list[str]:
    """A column with no name counts only if it holds something."""
    names = (name for _, row in records for name, cell in row.items() if name or as_text(cell))
    return list(dict.fromkeys(names))


def say_unused(source: str, columns: Sequence[str], used: str) -> None:
    if columns:
        message = "%s: %s. Not used: %s. To show one to the model, give --show-column."
        logging.getLogger("honed").warning(message, source, used, listed(columns))


def as_name(cell: Any) -> str:
    return as_text(cell).casefold()


def no_column(place: str, wanted: Sequence[str], found: Sequence[str], flag: str) -> InputError:
    return InputError(
        f"{place}: no column is named {' or '.join(wanted)}; there are {listed(found)}. "
        f"Rename one, or name it with {flag}."
    )


def filled(place: str, column: str, text: str) -> str:
    if not text:
        raise InputError(f"{place}: {column!r} is empty. Fill it in, or delete the task.")
    return text


def cell_text(place: str, value: Any) -> str:
    return as_text(as_task(value, place) if isinstance(value, str | list | dict) else value)


def _reference_column(place: str, columns: list[str], wanted: NamedColumns) -> str | None:
    if not wanted.reference:
        return next((name for name in REFERENCE_NAMES if name in columns), None)
    if (name := as_name(wanted.reference)) not in (*columns, NO_REFERENCE):
        raise no_column(place, [name], columns, "--reference-column")
    return name if name in columns else None


def _case(place: str, row: dict[str, Any], task: str, shown: list[str], answer: str | None) -> Case:
    row, question = with_lettered_choices(place, row, answer), cell_text(place, row.get(task))
    extra = {name: text for name in shown if (text := cell_text(place, row.get(name)))}
    if not (task == "input" and "instruction" in extra):  # Alpaca's input may be empty.
        filled(place, task, question)
    parts = {
        name: name.capitalize() + (":\n" if "\n" in text else ": ") + text
        for name, text in extra.items()
    }
    before = [parts.pop(name) for name in BEFORE if name in parts]
    text = "\n\n".join(filter(None, [*before, question, *parts.values()]))
    if answer is None:
        return Case(text, place=place)
    value = row.get(answer)
    if answer == "answers" and isinstance(value, dict):  # As in SQuAD.
        value = value.get("text", value)
    values = value if answer in ("ideal", "answers") and isinstance(value, list) else [value]
    first, *more = dict.fromkeys(filled(place, answer, as_text(v)) for v in values or [None])
    return Case(text, first, also_right=tuple(more), place=place)
