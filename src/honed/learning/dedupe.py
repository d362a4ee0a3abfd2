"""Merges entries that say the same. Similarity nominates; words, a model and trials can veto."""

from collections.abc import Iterator

from honed.core.entry import Entry, number_of, plain
from honed.core.model import Ask, Request
from honed.core.prompts import as_data, render
from honed.learning.disputes import sources
from honed.learning.teacher import RESEMBLING, Shelf
from honed.learning.trials import Hearing, standing
from honed.learning.wording import contradict, difference

RELATIONS = ("same", "different", "opposite")
_WORKED = (
    ("Give prices in euros.", "State every price in euros.", "same"),
    ("Retry a failed upload.", "Report a failed upload to the owner.", "different"),
    ("Use the shipping address for tax.", "Tax goes by the billing address.", "opposite"),
    ("If the list is empty, say so.", "Tell the user when nothing was found.", "same"),
    ("When a parcel is late, apologise.", "When a parcel is damaged, say sorry.", "different"),
)


async def dedupe(hearing: Hearing, shelf: Shelf, ask: Ask) -> None:
    """Of two repeats, the later or less trusted is retired. No text is rewritten."""
    for kept, repeat in _nominees(hearing, shelf):
        if not (hearing.entries[kept.id].in_use and hearing.entries[repeat.id].in_use):
            continue
        relation = await _relation(kept, repeat, ask)
        if relation == "opposite":
            hearing.decide((), f"{kept.id} and {repeat.id} contradict each other; retire one.")
        elif relation == "same" and not repeat.pinned:
            await _merge(hearing, kept, repeat)


def _nominees(hearing: Hearing, shelf: Shelf) -> Iterator[tuple[Entry, Entry]]:
    firsts: dict[tuple[str, str], Entry] = {}
    for entry in sorted((e for e in hearing.entries.values() if e.in_use), key=_rank):
        first = firsts.setdefault((entry.kind, plain(entry.text)), entry)
        near = shelf.rules_like(entry.text, RESEMBLING) if entry.kind == "rule" else ()
        yield from ((other, entry) for other in (first, *near) if _rank(other) < _rank(entry))


def _rank(entry: Entry) -> tuple[bool, bool, bool, int]:
    return not entry.pinned, entry.status != "active", entry.scope != "always", number_of(entry.id)


async def _relation(one: Entry, other: Entry, ask: Ask) -> str:
    if plain(one.text) == plain(other.text):
        return "same" if one.answer == other.answer else "opposite"
    if contradict(one.text, other.text):
        return "opposite"
    if difference(one.text, other.text):
        return "different"
    request = Request(
        "curator",
        render("learning/dedupe.md"),
        _pair(one.text, other.text),
        examples=tuple((_pair(a, b), relation) for a, b, relation in _WORKED),
        choices=RELATIONS,
    )
    return await ask(request, _read)


async def _merge(hearing: Hearing, kept: Entry, repeat: Entry) -> None:
    tasks = sources(hearing, [kept, repeat]) if kept.kind == "rule" else []
    merged = standing("retired", [repeat])
    for task, step in zip(tasks, await hearing.answer(tasks, merged), strict=True):
        if not (step and step.passed):
            finding = f"Kept {kept.id} and {repeat.id} apart: merged, they don't pass {task.place}."
            return hearing.decide((), finding)
    return hearing.decide(merged, f"Merged {repeat.id} into {kept.id}.")


def _pair(one: str, other: str) -> str:
    return f"A: {as_data(one)}\nB: {as_data(other)}"


def _read(reply: str) -> str:
    word = reply.strip("\"'`. ").casefold()
    if word not in RELATIONS:
        raise ValueError(f"say one of {', '.join(RELATIONS)}")
    return word
