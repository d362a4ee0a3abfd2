"""Matches a name as someone typed it to the one that is meant."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from honed import InputError

NAMES_LISTED = 20
_PLAIN = str.maketrans("łøđı’‘", "lodi''")  # These don't come apart into a letter and an accent.


def folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().replace("_", " ").split())


def find(typed: object, known: Collection[str]) -> str | None:
    """Letter case, spacing and a remark in brackets, as in `Ana (Team Leader)`, don't count.

    Nor do accents, unless they tell two names apart.
    """
    spellings = {folded(name): name for name in known}
    text = folded(typed).removeprefix("'")
    bare = re.sub(r"\s*\([^()]*\)$", "", text)
    if name := spellings.get(text) or spellings.get(bare):
        return name
    plain = _unaccented(bare)
    alike = [name for spelling, name in spellings.items() if _unaccented(spelling) == plain]
    return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=4096)
def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.translate(_PLAIN))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def resembles(typed: object, known: Collection[str]) -> bool:
    return bool(difflib.get_close_matches(folded(typed), [*map(folded, known)], n=1, cutoff=0.7))


def resolve(typed: object, known: Collection[str], noun: str, place: str) -> str:
    if name := find(typed, known):
        return name
    if typed is None or not folded(typed):
        raise InputError(f"{place}: the {noun} is missing. Fill it in.")
    spellings = {folded(name): name for name in known}
    nearest = difflib.get_close_matches(folded(typed), spellings, n=NAMES_LISTED, cutoff=0)
    if difflib.get_close_matches(folded(typed), spellings, n=1, cutoff=0.5):
        cure = f"Did you mean {spellings[nearest[0]]!r}?"
    else:
        cure = f"Use one of: {', '.join(spellings[name] for name in nearest)}."
    raise InputError(f"{place}: unknown {noun} {str(typed).strip()!r}. {cure}")
