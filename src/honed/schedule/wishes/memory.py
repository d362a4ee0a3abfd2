"""A shop's standing wishes and corrected readings, kept as examples in its playbook."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from honed import Agent, Entry, InputError, Model, Playbook, Usage
from honed.core.words import shared_words
from honed.schedule.files.rules import spelled
from honed.schedule.files.tables import warn
from honed.schedule.week import Week
from honed.schedule.wishes.wish import Wish, as_answer, from_answer
from honed.support.identity import plain

READINGS = CORRECTED, STANDING = "wish readings", "standing wishes"
EXAMPLES = 4


async def gather(
    week: Week,
    wishes: Iterable[Wish | str],
    playbook: Playbook,
    model: Model | str | None,
    remember: bool,
    standing: bool = True,
    admit: Callable[[Wish], Wish] = lambda wish: wish,
) -> tuple[list[Wish], Usage]:
    """The standing wishes and the given ones, read. A known wording needs no model.

    `admit` may change or refuse each. They are remembered as they were read, unless it refuses.
    """
    known, usage, new = _entries(playbook), Usage(), []
    kept = {key: entry for key, entry in known.items() if standing and entry.section == STANDING}
    found = {key: _recalled(entry) for key, entry in kept.items()}
    for given in wishes:
        wish = Wish(given) if isinstance(given, str) else given
        # A must that nobody has read yet is read like any wish, since code has to check it.
        if not isinstance(given, str) and (wish.rules or not wish.must or not wish.confirmed):
            wish = vetted(week, wish)
        elif not wish.text.strip():
            raise InputError("A wish is empty. Write what you would like, or leave it out.")
        else:
            read, used = await _read(week, wish.text, known, playbook, model)
            wish = _checkable(replace(read, must=read.must or wish.must))
            usage += used
        found[plain(wish.text)] = wish
        new.append(wish)
    # Only a standing wish can be left out here. A given one was read for this week, or refused.
    admitted = [admit(wish) for wish in found.values() if _still_applies(week, wish)]
    if remember:
        for wish in new:
            _keep(playbook, wish, STANDING)
    return admitted, usage


async def _read(
    week: Week, text: str, known: Mapping[str, Entry], playbook: Playbook, model: Model | str | None
) -> tuple[Wish, Usage]:
    if (entry := known.get(plain(text))) and not _gone(week, wish := _recalled(entry)):
        return replace(wish, text=text), Usage()
    from honed.schedule.wishes.reader import WishReader  # Most weeks have no new wish.

    read = WishReader(week, _examples(text, known))
    reader = Agent(
        "", choices=(), playbook=playbook, model=model, recall=0, generator=read, exempt=True
    )
    run = await reader.arun(text, teaches=False)
    wish = replace(from_answer(text, run.answer), read_by="model")
    if gone := _gone(week, wish):
        raise InputError(f"The wish {text!r}: this week has no {gone[0]!r}. Say it another way.")
    return wish, run.usage


def _examples(text: str, known: Mapping[str, Entry]) -> list[Wish]:
    """The readings of the wishes that are worded most like this one, the nearest last."""
    others, found = [entry for key, entry in known.items() if key != plain(text)], []
    scores = shared_words(text, [entry.text for entry in others])
    for score, entry in sorted(zip(scores, others, strict=True), key=lambda pair: pair[0]):
        with suppress(ValueError):  # It is reported where its own wording is used.
            found += [from_answer(entry.text, entry.answer or "")] if score else []
    return [wish for wish in found if wish.confirmed][-EXAMPLES:]


def as_confirmed(wish: Wish) -> Wish:
    return _checkable(replace(wish, confirmed=True, readings=()))


def no_unconfirmed_must(wish: Wish) -> Wish:
    if wish.must and not wish.confirmed:
        read = f"A small model read it as “{wish.reading}”." if wish.rules else wish.question
        raise InputError(
            f"{wish.text!r} can't be a must until its reading is confirmed. {read} "
            "Confirm it at a terminal, with --yes, or with confirm_wish in Python."
        )
    return wish


def _checkable(wish: Wish) -> Wish:
    if wish.must and wish.confirmed and not wish.rules:
        raise InputError(
            f"{wish.text!r} can't be a must, since code can't check it. "
            f"{wish.question or 'Say it another way, or write it as a rule.'}"
        )
    return wish


def correct(week: Week, wish: Wish, playbook: Playbook) -> Wish:
    wish = as_confirmed(vetted(week, wish))
    earlier = _entries(playbook).get(plain(wish.text))
    _keep(playbook, wish, earlier.section if earlier else CORRECTED)
    return wish


def confirm(week: Week, reading: Wish, playbook: Playbook) -> Wish:
    """Keeps what the wording means. Whether it is a must stays as the playbook had it."""
    wish, earlier = as_confirmed(reading), _entries(playbook).get(plain(reading.text))
    kept = correct(week, replace(wish, must=bool(earlier and _recalled(earlier).must)), playbook)
    return replace(kept, must=wish.must)


def forget(text: str, playbook: Playbook) -> None:
    if (entry := _entries(playbook).get(plain(text))) and entry.section == STANDING:
        playbook.retire(entry.id)


def vetted(week: Week, wish: Wish) -> Wish:
    """A person's reading, with names spelled as the shop spells them."""
    place = f"The wish {wish.text!r}"
    wish = replace(wish, rules=tuple(spelled(week, rule, place) for rule in wish.rules))
    if wish.lacks:
        raise InputError(f"{place}: the kind {wish.kind} needs {wish.lacks}.")
    return wish


def _keep(playbook: Playbook, wish: Wish, section: str) -> None:
    earlier, answer = _entries(playbook).get(plain(wish.text)), as_answer(wish)
    if earlier:
        playbook.edit(earlier.id, answer=answer, section=section, scope="never")
    else:
        playbook.add(wish.text, answer=answer, section=section, scope="never")


def _entries(playbook: Playbook) -> dict[str, Entry]:
    entries = playbook.snapshot().entries
    return {plain(e.text): e for e in entries if e.in_use and e.section in READINGS and e.answer}


def _recalled(entry: Entry) -> Wish:
    try:
        return replace(from_answer(entry.text, entry.answer or ""), read_by="playbook")
    except ValueError:
        raise InputError(
            f"The playbook's entry {entry.id} is no reading of a wish. Retire it."
        ) from None


def _still_applies(week: Week, wish: Wish) -> bool:
    if gone := _gone(week, wish):
        warn("Left out %r: this week has no %r.", wish.text, gone[0])
    return not gone


def _gone(week: Week, wish: Wish) -> list[str]:
    named = [rule.names for rule in wish.rules]
    gone = [name for people, _ in named for name in people if name not in week.employees]
    return gone + [name for _, shifts in named for name in shifts if name not in week.shifts]
