"""A model reads a wish into a kind that code can check, and code vets the reading."""

import difflib
import re
from dataclasses import replace
from typing import Any

from honed import Attempt, Draft, Request
from honed.core.prompts import closed_object, render
from honed.schedule.clock import WEEKDAYS
from honed.schedule.week import Week
from honed.schedule.wishes.answers import as_answer, from_answer
from honed.schedule.wishes.wish import KINDS, Kind, Wish

STRANGER = "someone else"
READINGS = ("wish readings", "standing wishes")
_DAY_WORD = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun|weekend|weekday|midweek"
    r"|понед|вторн|сред[аеуы]|четверг|пятниц|суббот|воскрес|выходны|будн|пн|вт|ср|чт|пт|сб|вс\b)"
)
_NUMBERS = {"two": 2, "three": 3, "four": 4, "два": 2, "двое": 2, "двух": 2, "три": 3, "трое": 3}
_NUMBER = "|".join([r"\d", *_NUMBERS])
_HOW_MANY_MORE = re.compile(
    rf"\b({_NUMBER}) (?:more|extra|additional)|(?:another|ещ[её]) ({_NUMBER})\b"
)

# About other people than any store's, so that the model can't answer by copying a name.
_WORKED: tuple[tuple[str, Kind, list[str], list[str], list[str]], ...] = (
    ("Ines and Bruno keep arguing", "apart", ["Ines", "Bruno"], [], []),
    ("Kofi has a wedding on Saturday", "day_off", ["Kofi"], ["sat"], []),
    ("Марте удобнее работать по утрам", "prefer_shift", ["Marta"], [], ["{first}"]),
    ("Bruno is new, so he should shadow Marta", "together", ["Bruno", "Marta"], [], []),
    ("Ines can't close on Tuesdays", "avoid_shift", ["Ines"], ["tue"], ["{last}"]),
    ("Make sure the till is never left to a beginner", "free_text", [], [], []),
    ("В четверг добавьте ещё одну смену", "extra_shift", [], ["thu"], []),
    (
        "Monday morning will be busy, we need another pair of hands",
        "extra_staff",
        [],
        ["mon"],
        ["{first}"],
    ),
    ("Kofi is short of money and would take any work", "more_hours", ["Kofi"], [], []),
    ("Give Marta a lighter week", "fewer_hours", ["Marta"], [], []),
    ("Инес просит не ставить её в выходные", "day_off", ["Ines"], ["sat", "sun"], []),
    ("Bruno would like his shifts spread out", "free_text", [], [], []),
)


class WishReader:
    """The generator of an agent whose task is the wish's text."""

    def __init__(self, week: Week) -> None:
        self._week = week

    async def __call__(self, attempt: Attempt) -> Draft:
        week, text = self._week, attempt.task.text
        corrected = [
            (e.text, e.answer)
            for e in attempt.recalled.similar
            if e.section in READINGS and e.answer
        ]
        shifts = ", ".join(f"{shift.name} ({shift.window})" for shift in week.shifts.values())
        request = Request(
            "generator",
            f"{render('schedule/wishes/reader.md')}\n\nShifts: {shifts}",
            text,
            examples=(*self._worked(), *corrected),
            schema=self._schema(),
        )
        wish = await attempt.ask(request, lambda reply: from_answer(text, reply))
        return Draft(
            as_answer(self._vet(Wish(text, wish.kind, wish.employees, wish.days, wish.shifts)))
        )

    def _worked(self) -> list[tuple[str, str]]:
        by_day = sorted(
            self._week.shifts.values(), key=lambda s: (s.window.end <= 24 * 60, s.window)
        )
        daytime = [s.name for s in by_day if s.window.end <= 24 * 60] or [by_day[0].name]
        names = {"{first}": daytime[0], "{last}": daytime[-1]}
        return [
            (text, as_answer(Wish(text, kind, (*who,), (*days,), (*(names[s] for s in shifts),))))
            for text, kind, who, days, shifts in _WORKED
        ]

    def _schema(self) -> dict[str, Any]:
        def some_of(values: list[str]) -> dict[str, Any]:
            return {"type": "array", "items": {"type": "string", "enum": values}}

        return closed_object(
            kind={"type": "string", "enum": list(KINDS[:-1])},
            employees=some_of([*self._week.employees, STRANGER]),
            days=some_of(list(WEEKDAYS)),
            shifts=some_of(list(self._week.shifts)),
        )

    def _vet(self, wish: Wish) -> Wish:
        """Drop what the words don't bear out. A reading that is then in doubt stays prose."""
        text = wish.text.casefold()
        known = {*wish.employees} <= {*self._week.employees} and {*wish.shifts} <= {
            *self._week.shifts
        }
        if wish.kind == "free_text" or not known:
            return Wish(wish.text)
        if wish.kind == "fair_weekends":
            return Wish(wish.text, wish.kind)
        wish = replace(wish, employees=tuple(name for name in wish.employees if _names(text, name)))
        if not _DAY_WORD.search(text):
            wish = replace(wish, days=())
        if wish.kind == "day_off" and wish.shifts:
            wish = replace(wish, kind="avoid_shift")
        if wish.kind == "avoid_shift" and not wish.shifts:
            wish = replace(wish, kind="day_off")
        if wish.kind not in ("prefer_shift", "avoid_shift", "extra_staff"):
            wish = replace(wish, shifts=tuple(s for s in wish.shifts if s.casefold() in text))
        if wish.kind.startswith("extra_") and (match := _HOW_MANY_MORE.search(text)):
            number = match[1] or match[2]
            wish = replace(wish, count=_NUMBERS.get(number) or int(number))
        return Wish(wish.text) if wish.lacks else wish


def _names(text: str, name: str) -> bool:
    """Whether the text can be naming this person. Across alphabets, only the model can tell."""
    words = re.findall(r"[^\W\d]+", text)
    if any(word.isascii() != name.isascii() for word in words):
        return True
    return any(difflib.get_close_matches(part, words, 1, 0.7) for part in name.casefold().split())
