"""The likeliest readings of a wish, by how like its words are to wordings whose form is known."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from honed import InputError
from honed.schedule.rules.rule import Rule
from honed.schedule.wishes.doubts import left_out
from honed.schedule.wishes.forms import forms_of
from honed.schedule.wishes.mentions import Mention, Mentions
from honed.schedule.wishes.parts import Parts
from honed.schedule.wishes.wish import Wish, recognised
from honed.schedule.wishes.wordings import Classifier, Taught, known_wordings

MOST = 5
# What a reading loses for each name, day or number of the wish that it doesn't use.
LEAVING_OUT = 2.5
MOST_MENTIONS = 20
_PEOPLE = ("Ana", "Ben", "Cy")
_STAND_INS = {"role": "keyholder", "shift": "lates", "time": "4pm"}


class Proposal(NamedTuple):
    """With no `rules`, it is to leave the wish as prose."""

    score: float
    form: str
    rules: tuple[Rule, ...]

    @property
    def wish(self) -> Wish:
        return recognised(self.rules) if self.rules else Wish("")


def proposals(mentions: Mentions, corrected: Sequence[Wish] = ()) -> list[Proposal]:
    """The best first, each with another reading."""
    if len({mention.start for mention in mentions.all if mention.needed}) > MOST_MENTIONS:
        raise InputError(
            f"The wish that begins {mentions.text[:40]!r} names more than {MOST_MENTIONS} people, "
            "days and numbers, which is too many for a small model. Make it several wishes."
        )
    taught = list(known_wordings())
    for wish in corrected:
        own = Mentions(wish.text, mentions.week)
        forms = (p.form for p in _possible(own) if p.wish.rules == wish.rules)
        taught += [(form, _masked(own)) for form in itertools.islice(forms, 1)]
    found: dict[str, Proposal] = {}
    for proposal in _ranked(mentions, tuple(taught), may_split=True):
        found.setdefault(proposal.wish.reading, proposal)
        if len(found) == MOST:
            break
    return list(found.values())


def stranger(mentions: Mentions) -> str:
    """A word that stands where a name would, and is neither the staff's nor a common one."""
    parts, text = Parts.of_wish(mentions), mentions.text
    known = set(re.findall(r"\w+", " ".join(wording for _, wording in known_wordings()).lower()))
    named = "|".join(re.escape(m.words) for m in parts.used if m.of("person"))
    for word, start, *_ in mentions.other_words:
        if word.istitle() and word.lower() not in known | {m.words.lower() for m in parts.used}:
            beside = f"{word} (?:and|or|with) (?:{named})|(?:{named}) (?:and|or|with) {word}"
            subject = rf"{word}(?:['’]s| (?:\w+s|can\w*|w[io]\w+|should\w*|must\w*))\b"
            if re.search(beside, text) if named else start or re.match(subject, text):
                return word
    return ""


def _ranked(mentions: Mentions, taught: Taught, may_split: bool = False) -> list[Proposal]:
    possible = [*_possible(mentions), *(_in_two(mentions, taught) if may_split else ())]
    scores = Classifier(taught).scores(_masked(mentions), sorted({p.form for p in possible}))
    scored = (p._replace(score=p.score + scores[p.form]) for p in possible)
    return sorted(scored, key=lambda proposal: -proposal.score)


def _possible(mentions: Mentions) -> list[Proposal]:
    parts = Parts.of_wish(mentions)
    made: dict[tuple[str, tuple[Rule, ...]], Parts] = {}
    for variant in parts.variants():
        for form, rules in forms_of(variant):
            made.setdefault((form.strip(), tuple(rules)), variant)
    found = (Proposal(-_loss(key[1], parts, variant), *key) for key, variant in made.items())
    return [*(p for p in found if p.rules), Proposal(-LEAVING_OUT / 2, "prose", ())]


def _loss(rules: Sequence[Rule], whole: Parts, variant: Parts) -> float:
    """A person counts twice, since a name is seldom only part of a reason."""
    kept = {mention.start for mention in variant.used}
    dropped = [mention for mention in whole.used if mention.needed and mention.start not in kept]
    unused = {m.start: m for m in (*dropped, *left_out(rules, whole.mentions, whole.used))}
    return LEAVING_OUT * sum(1 + bool(mention.of("person")) for mention in unused.values())


def _in_two(mentions: Mentions, taught: Taught) -> Iterator[Proposal]:
    """Each half read alone. The second is about the same people, unless it names its own."""
    parts, text = Parts.of_wish(mentions), mentions.text
    for joint in itertools.islice(re.finditer(r"[.;] |,? (?:and|but|и|но|а) |, ", text), 4):
        first = Mentions(text[: joint.start()], mentions.week)
        second = Mentions(text[joint.end() :], mentions.week)
        if all(any(m.needed and not m.of("person") for m in half.all) for half in (first, second)):
            if not Parts.of_wish(second).of("person"):
                people = " and ".join(Parts.of_wish(first).of("person"))
                second = Mentions(f"{people} {second.text}", mentions.week)
            one, other = _ranked(first, taught)[0], _ranked(second, taught)[0]
            if one.rules and other.rules:
                rules = one.rules + other.rules
                yield Proposal(-_loss(rules, parts, parts), "two", rules)


def _masked(mentions: Mentions) -> str:
    """With the stand-ins of `wordings.toml`, so that only the wording counts."""
    parts, text = Parts.of_wish(mentions), mentions.text
    for mention in reversed({m.start: m for m in parts.used}.values()):
        text = text[: mention.start] + _stand_in(mention, parts) + text[mention.end :]
    return text


def _stand_in(mention: Mention, parts: Parts) -> str:
    sort, value = min(mention.meanings)
    if sort == "person":
        return _PEOPLE[min(parts.of("person").index(value), len(_PEOPLE) - 1)]
    if sort == "number" and (value == 1 or " " in mention.words):  # "Once", "every other".
        return mention.words
    if sort == "number":
        return "20" if mention.of("number")[0] > (12 if mention.of("time") else 7) else "3"
    if len(mention.of("shift")) == len(parts.mentions.week.shifts) > 1:  # "Clopen".
        return mention.words
    return "weekend" if "weekend" in mention.words.lower() else _STAND_INS.get(sort, "Monday")
