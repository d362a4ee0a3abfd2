"""Matches a name as someone typed it to the one that is meant."""

import difflib
import re
import unicodedata
from collections.abc import Collection

from honed import InputError

NAMES_LISTED = 20


def folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().replace("_", " ").split())


def find(typed: object, known: Collection[str]) -> str | None:
    """Letter case, spacing and a remark in brackets, as in `Ana (Team Leader)`, don't count."""
    spellings = {folded(name): name for name in known}
    text = folded(typed).removeprefix("'")
    return spellings.get(text) or spellings.get(re.sub(r"\s*\([^()]*\)$", "", text))


def resembles(typed: object, known: Collection[str]) -> bool:
    return bool(difflib.get_close_matches(folded(typed), [*map(folded, known)], n=1, cutoff=0.7))


def resolve(typed: object, known: Collection[str], noun: str, place: str) -> str:
    if name := find(typed, known):
        return name
    spellings = {folded(name): name for name in known}
    nearest = difflib.get_close_matches(folded(typed), spellings, n=NAMES_LISTED, cutoff=0)
    if difflib.get_close_matches(folded(typed), spellings, n=1, cutoff=0.5):
        cure = f"Did you mean {spellings[nearest[0]]!r}?"
    else:
        cure = f"Use one of: {', '.join(spellings[name] for name in nearest)}."
    raise InputError(f"{place}: unknown {noun} {str(typed).strip()!r}. {cure}")
