"""Multiple choice, as MMLU, ARC and their kin lay it out."""

import re
import string
from collections.abc import Iterable
from typing import Any

from honed.core.errors import InputError
from honed.tasks.text import as_text


def with_lettered_choices(place: str, row: dict[str, Any], answer: str | None) -> dict[str, Any]:
    """A choice on each line, with letters if the reference is a letter or an index from 0."""
    name = next((name for name in ("choices", "options") if name in row), "")
    choices, right = row.get(name), row.get(answer or "")
    if isinstance(choices, dict):
        if {"label", "text"} <= set(choices):
            choices = dict(zip(choices["label"], choices["text"], strict=False))
        return row | {name: _lines(choices.items())}
    if not isinstance(choices, list):
        return row
    texts = list(map(as_text, choices))
    lettered = dict(zip(string.ascii_uppercase, texts, strict=False))
    if answer and type(right) is int and right not in choices:
        if not 0 <= right < len(lettered):
            raise InputError(
                f"{place}: {answer!r} is {right}, but the choices count from 0 to "
                f"{len(lettered) - 1}. Correct it."
            )
        right = list(lettered)[right]
        row = row | {answer: right}
    has_letters = all(re.match(rf"\(?{letter}[.):]", text) for letter, text in lettered.items())
    needs_letters = as_text(right) in lettered and len(lettered) == len(texts) and not has_letters
    return row | {name: _lines(lettered.items()) if needs_letters else "\n".join(texts)}


def _lines(choices: Iterable[tuple[object, object]]) -> str:
    return "\n".join(f"{label}. {as_text(text)}" for label, text in choices)
