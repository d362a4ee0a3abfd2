"""A store's standing wishes and corrected readings, kept as examples in its playbook."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from honed import Agent, Entry, InputError, Model, Playbook, Usage
from honed.core.entry import plain
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.names import resolve
from honed.schedule.week import Week
from honed.schedule.wishes.reader import READINGS, WishReader, as_answer, from_answer
from honed.schedule.wishes.wish import KINDS, Kind, Wish

CORRECTED, STANDING = READINGS


async def gather(
    week: Week,
    wishes: Iterable[Wish | str],
    playbook: Playbook,
    model: Model | str | None,
    remember: bool,
) -> tuple[list[Wish], Usage]:
    """The standing wishes and the given ones, read. A known wording needs no model."""
    known, usage = _entries(playbook), Usage()
    found = {key: _recalled(entry) for key, entry in known.items() if entry.section == STANDING}
    for wish in wishes:
        if isinstance(wish, Wish):
            wish = vetted(week, wish)
        elif not wish.strip():
            raise InputError("A wish is empty. Write what you would like, or leave it out.")
        elif plain(wish) in known:
            wish = replace(_recalled(known[plain(wish)]), text=wish)
        else:
            reader = Agent(
                "", choices=(), playbook=playbook, model=model, generator=WishReader(week)
            )
            run = await reader.arun(wish)
            wish, usage = replace(from_answer(wish, run.answer), read_by="model"), usage + run.usage
        found[plain(wish.text)] = wish
        if remember:
            _keep(playbook, wish, STANDING)
    return [wish for wish in found.values() if _still_applies(week, wish)], usage


def correct(week: Week, wish: Wish, playbook: Playbook) -> Wish:
    wish = vetted(week, wish)
    earlier = _entries(playbook).get(plain(wish.text))
    _keep(playbook, wish, earlier.section if earlier else CORRECTED)
    return wish


def forget(text: str, playbook: Playbook) -> None:
    if (entry := _entries(playbook).get(plain(text))) and entry.section == STANDING:
        playbook.retire(entry.id)


def vetted(week: Week, wish: Wish) -> Wish:
    """A person's reading, with names spelled as the store spells them."""
    place = f"The wish {wish.text!r}"
    wish = replace(
        wish,
        kind=cast(Kind, resolve(wish.kind, KINDS, "kind", place)),
        employees=tuple(resolve(name, week.employees, "person", place) for name in wish.employees),
        days=tuple(resolve(day[:3], WEEKDAYS, "day", place) for day in wish.days),
        shifts=tuple(resolve(name, week.shifts, "shift", place) for name in wish.shifts),
    )
    if wish.lacks:
        raise InputError(f"{place}: the kind {wish.kind} needs {wish.lacks}.")
    return wish


def _keep(playbook: Playbook, wish: Wish, section: str) -> None:
    earlier, answer = _entries(playbook).get(plain(wish.text)), as_answer(wish)
    if earlier:
        playbook.edit(earlier.id, answer=answer, section=section)
    else:
        playbook.add(wish.text, answer=answer, section=section)


def _entries(playbook: Playbook) -> dict[str, Entry]:
    entries = playbook.snapshot().entries
    return {plain(e.text): e for e in entries if e.in_use and e.section in READINGS and e.answer}


def _recalled(entry: Entry) -> Wish:
    try:
        return replace(from_answer(entry.text, entry.answer or ""), read_by="playbook")
    except ValueError:
        raise InputError(
            f"The playbook's entry {entry.id} is no reading of a wish. "
            f"Remove it with `honed playbook retire {entry.id}`."
        ) from None


def _still_applies(week: Week, wish: Wish) -> bool:
    gone = [name for name in wish.employees if name not in week.employees]
    gone += [name for name in wish.shifts if name not in week.shifts]
    if gone:
        logging.getLogger("honed").warning("Left out %r: this week has no %r.", wish.text, gone[0])
    return not gone
