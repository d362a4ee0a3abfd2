"""A model reads a wish, and code holds the reading against the wish's own words."""

from collections.abc import Sequence
from dataclasses import replace

from honed import Attempt, Draft, InputError
from honed.schedule.files.values import a_list
from honed.schedule.rules.rule import Rule
from honed.schedule.week import Week
from honed.schedule.wishes import paraphrase, record
from honed.schedule.wishes.answers import as_answer
from honed.schedule.wishes.cues import contradicts, ignored_cue
from honed.schedule.wishes.doubts import Part, doubt, left_out
from honed.schedule.wishes.mentions import Mentions
from honed.schedule.wishes.shorthands import as_shorthand, rules_of
from honed.schedule.wishes.wish import Wish

TRIES = 2
_CURE = "Say it another way, or correct the reading."


class WishReader:
    """The generator of an agent whose task is the wish's text. `examples` end with the nearest."""

    def __init__(self, week: Week, examples: Sequence[Wish]) -> None:
        self._week, self._examples = week, examples

    async def __call__(self, attempt: Attempt) -> Draft:
        is_small = attempt.ask.budget_for("generator").is_small
        read = self._by_paraphrase if is_small else self._by_record
        return Draft(as_answer(await read(attempt, self._examples)))

    async def _by_paraphrase(self, attempt: Attempt, corrected: Sequence[Wish]) -> Wish:
        """A phrase that doesn't fit the wish's words is struck out, and the model tries again."""
        mentions, reply, doubted = Mentions(attempt.task.text, self._week), "", Wish("")
        parts: list[Part] = []
        for _ in range(TRIES):
            earlier = parts
            reply = await attempt.ask(paraphrase.request(mentions, corrected, but=reply), str)
            try:
                parts = paraphrase.parts_in(reply, mentions)
            except InputError:
                parts = []
            wish = _vetted(parts, mentions)
            if wish.kind != "free_text" and not contradicts(earlier, parts):
                fault = ignored_cue(parts, mentions.text)
                return _question(wish.reading, fault) if fault else wish
            doubted = doubted if doubted.question else wish
            if reply == paraphrase.UNCLEAR or (parts and not left_out(parts, mentions)):
                break
        return doubted

    async def _by_record(self, attempt: Attempt, corrected: Sequence[Wish]) -> Wish:
        """A reading that is in doubt goes back once, with the reason."""
        text = attempt.task.text
        request = asked = record.request(text, self._week, corrected)
        for _ in range(TRIES):
            filled = await attempt.ask(asked, record.read)
            mentions = Mentions(text, self._week)
            mentions.set_aside(map(str, a_list(filled.get("aside") or [])))
            try:
                if not (parts := record.parts_in(filled, self._week)):
                    return Wish("", question=str(filled.get("question") or ""))
                wish = _vetted(parts, mentions)
            except InputError as error:
                wish = Wish("", question=f"{error} {_CURE}")
            if not wish.question:
                break
            asked = replace(
                request, prompt=f"{text}\n\nAn earlier record was refused. {wish.question}"
            )
        return wish


def _question(reading: str, fault: str) -> Wish:
    return Wish("", question=f"Does it mean “{reading}”? {fault}. {_CURE}")


def _vetted(parts: Sequence[Part], mentions: Mentions) -> Wish:
    """All the parts as one wish or, in any doubt, prose with a question."""
    week = mentions.week
    wishes = [as_shorthand(part) if isinstance(part, Rule) else part for part in parts]
    rules = [
        rule for wish in wishes for rule in (*wish.rules, *(r.only_if for r in wish.rules)) if rule
    ]
    people = [
        *(n for w in wishes for n in w.employees),
        *(n for r in rules for n in r.who + r.than),
    ]
    if stranger := next((name for name in people if name not in week.employees), None):
        who = f"Who is {stranger}?" if stranger in mentions.text else "Whom is it about?"
        return Wish("", question=f"{who} Name them as the store does.")
    if lacking := next((wish.lacks for wish in wishes if wish.lacks), None):
        return Wish("", question=f"It seems to need {lacking}. {_CURE}")
    if not wishes:
        return Wish("")
    if fault := doubt(parts, mentions):
        return _question("; ".join(wish.reading for wish in wishes), fault)
    if len(wishes) == 1:
        return wishes[0]
    if any(wish.kind.startswith("extra_") for wish in wishes):
        return Wish(
            "", question="It asks for more people, and for something else. Make it two wishes."
        )
    return Wish("", "rule", rules=tuple(rule for wish in wishes for rule in rules_of(week, wish)))
