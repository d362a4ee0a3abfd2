"""A capable model writes a wish's rules. A small one picks among those that code proposes."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from honed import Attempt, Draft, InputError, Request
from honed.schedule.files.values import a_list
from honed.schedule.week import Week
from honed.schedule.wishes import record
from honed.schedule.wishes.doubts import doubt
from honed.schedule.wishes.mentions import Mentions
from honed.schedule.wishes.proposals import proposals, stranger
from honed.schedule.wishes.wish import Wish, as_answer

TRIES = 2
READINGS = 3
# A small model is asked only about the proposals that score within this of the best.
CLOSE = 2
# Unless the best scores this, the wish stays prose until a person picks a reading.
LIKELY = 2
_CURE = "Say it another way, or correct the reading."
_PICK = (
    "A manager has a wish about the staff rota. Which rule means the same? Reply with its letter."
)


class WishReader:
    """The generator of an agent whose task is the wish's text. `examples` end with the nearest."""

    def __init__(self, week: Week, examples: Sequence[Wish]) -> None:
        self._week, self._examples = week, examples

    async def __call__(self, attempt: Attempt) -> Draft:
        is_small = attempt.ask.budget_for("generator").is_small
        return Draft(as_answer(await (self._proposed if is_small else self._written)(attempt)))

    async def _proposed(self, attempt: Attempt) -> Wish:
        mentions = Mentions(attempt.task.text, self._week)
        found = await asyncio.to_thread(proposals, mentions, self._examples)
        readings = [proposal.wish for proposal in found if proposal.rules]
        close = sum(p.score > found[0].score - CLOSE for p in found if p.rules)
        if close > 1:
            readings.insert(0, readings.pop(await _pick(attempt, readings[:close])))
        wish = _vetted(readings[0], mentions)
        if name := stranger(mentions):
            wish = Wish("", question=f"Who is {name}? Name them as the shop does.")
        elif not found[0].rules or found[0].score < LIKELY:
            wish = Wish("", question=wish.question)
        return replace(wish, confirmed=False, readings=tuple(readings[:READINGS]))

    async def _written(self, attempt: Attempt) -> Wish:
        """A reading that is in doubt goes back once, with the reason."""
        text = attempt.task.text
        request = asked = record.request(text, self._week, self._examples)
        for _ in range(TRIES):
            filled = await attempt.ask(asked, record.read)
            mentions = Mentions(text, self._week)
            mentions.set_aside(map(str, a_list(filled.get("aside") or [])))
            try:
                if not (read := record.wish_in(filled, self._week)).rules:
                    return Wish("", question=str(filled.get("question") or ""))
                wish = _vetted(read, mentions)
            except InputError as error:
                wish = Wish("", question=f"{error} {_CURE}")
            if not wish.question:
                break
            again = f"{text}\n\nAn earlier record was refused. {wish.question}"
            asked = replace(request, prompt=again)
        return wish


async def _pick(attempt: Attempt, readings: Sequence[Wish]) -> int:
    letters = tuple(chr(ord("A") + n) for n in range(len(readings)))
    options = (f"{letter}. {wish.reading}" for letter, wish in zip(letters, readings, strict=True))
    prompt = "\n".join([f"Wish: {' '.join(attempt.task.text.split())}", *options])
    request = Request("generator", _PICK, prompt, choices=letters)
    # A model that can't be held to the letters may say anything. Then code's order stands.
    letter = (await attempt.ask(request, str)).split()[0].strip("*.):")
    return letters.index(letter) if letter in letters else 0


def _vetted(wish: Wish, mentions: Mentions) -> Wish:
    """The wish or, in any doubt, prose with a question."""
    if wish.lacks:
        return Wish("", question=f"It seems to need {wish.lacks}. {_CURE}")
    if fault := doubt(wish.rules, mentions):
        return Wish("", question=f"Does it mean “{wish.reading}”? {fault}. {_CURE}")
    return wish
