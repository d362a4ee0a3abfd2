"""What a wish's own words name: people, roles, shifts, days, times and numbers."""

import datetime as dt
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from honed.schedule.clock import MINUTES_A_DAY, Window, overlap
from honed.schedule.files.dates import Calendar, Days, UnclearOrderError
from honed.schedule.files.names import folded
from honed.schedule.files.times import HALF_A_DAY, certain_time, minutes
from honed.schedule.files.values import a_sum, some_words
from honed.schedule.week import Week

Sort = Literal["person", "role", "shift", "day", "date", "time", "number"]
Fact = tuple[Sort, str | float | dt.date]

_UNITS = (
    "one|once|single|один|одн(?:а|у|ой|ого)",
    "two|twice|couple|fortnight|every other|alternate|дв(?:а|е|ух|ое|оих|ажды)",
    "three|thrice|тр(?:и|[её]х|ое|оих|ижды)",
    "four|(?:a|per|each|every) month|в месяц|четыр(?:е|[её]х)|четверо",
    "five|пят[ьи]",
    "six|шест[ьи]",
    "seven|сем[ьи]",
    "eight|вос(?:емь|ьми)",
    "nine|девят[ьи]",
    "ten|десят[ьи]",
    "eleven",
    "twelve|dozen",
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty|двадцат[ьи]", "thirty|тридцат[ьи]", "forty|сорока?", "fifty", "sixty")
_NUMBER = re.compile(
    rf"(?<!\w)(?:(?P<tens>{'|'.join(_TENS)})(?:[- ](?P<more>{'|'.join(_UNITS[:9])}))?\b"
    rf"|(?P<units>{'|'.join(_UNITS)})\b"
    r"|(?P<digits>(?>\d+(?:[.,]\d+)*))(?!st|nd|rd|th)(?P<thousands>k\b)?)"
)
_TIME = re.compile(r"\b(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?:\d\d\b|noon\b|midday\b|midnight\b)")
_PREPOSITIONS = "by|at|before|after|past|until|till|from|between|до|после|с|к"
_BEFORE_A_TIME = rf"(?:\b(?:{_PREPOSITIONS})|[\d\0] ?(?:-|–|to|and)) ?$"
_AFTER_A_TIME = r" ?(?:o'clock|(?:-|–|to |till |until )\s*[\d\0])"
_UNIT = r" ?(?:h\b|hrs?\b|hours?|shifts|days?|times|weeks?|people|час|смен|дн)"
# Numbers that set no limit: an age, "the three of them", "all seven days".
_NO_AMOUNT = re.compile(
    rf"(?:\0|\bs?he|\bwho)(?:['’]s| is) (?:only |just )?1\d\b(?!{_UNIT})"
    r"|\b(?:the|these|those|all) (?:two|three|four|five)(?= of| \0)|\ball (?:seven|7)(?= days)"
    r"|\b(?:no|any) two(?= people| of)|\b(?:seven|7)(?= days a week)"
)
# Words that often stand for no amount: "no one", "a couple", "those two".
_IDLE = r"(?:one|once|single|один|одн\w+|couple|(?:the|these|those|no|any) two)$"
_NO_APOSTROPHE = re.compile(
    r"(?i)\b(?:(?:ca|do|does|did|wo|is|are|was|were|has|have|had|need|must|sha|[cw]ould|should)n"
    r"(?=t\b)|(?:s?he|who|that|there)(?=s\b)|they(?=re\b))"
)
# Words for a part of the day, and the hours that a shift then reaches into.
_PARTS_OF_THE_DAY = {
    r"mornings?|open(?:s|ed|ers?|ings?)?|earl(?:y|ies)|breakfasts?|утр\w+|откры\w+": (0, 11),
    r"afternoons?|lunch\w*|middle of the day|дн[её]м|дневн\w+|обед\w*": (12, 17),
    r"evenings?|nights?|clos(?:e[sd]?|ers?|ings?)|lock(?:s|ing)?[ -]up|lates?|dinners?"
    r"|вечер\w*|ноч\w+|закры\w+": (18, 48),
    r"clopen\w*": (0, 48),
}
# A wish may be read on any day, so these name no date.
_RELATIVE = r"\b(?:today|tonight|tomorrow|сегодня|(?:после)?завтра)\b"
_OPEN_ENDS = {
    r"\b(?:from|starting|as of|начиная с)(?: the)? $": (0, None),
    r"\b(?:until|till|up to|through)(?: the)? $": (None, 0),
    r"(?<!day )(?<!morning )\b(?:after|после)(?: the)? $": (1, None),
    r"(?<!day )(?<!night )\bbefore(?: the)? $": (None, -1),
}


class Mention(NamedTuple):
    """Some words, and what they may mean. A reading must use those that are `needed`."""

    words: str
    start: int
    meanings: frozenset[Fact]
    needed: bool = True

    @property
    def end(self) -> int:
        return self.start + len(self.words)

    def of(self, sort: Sort) -> list[Any]:
        return sorted(value for kind, value in self.meanings if kind == sort)


class Mentions:
    """Each word is taken once, so that the 8 of `8 March` is no amount."""

    def __init__(self, text: str, week: Week) -> None:
        self.week, self.text = week, _spelt_out(text)
        self._left = "".join(letter.lower()[0] for letter in self.text)
        self.all = [*self._days(), *self._people()]
        self.all += [*self._roles_and_shifts(), *self._parts_of_the_day()]
        self.all += [*self._times(), *self._numbers()]
        words = re.finditer(r"\b[^\W\d]+", self._left)
        self.other_words = [self._take(word.span(), self._alike(word), False) for word in words]
        self.all += [word for word in self.other_words if word.meanings]
        self.all.sort(key=lambda mention: mention.start)

    def of(self, sort: Sort) -> list[Any]:
        return list(dict.fromkeys(value for mention in self.all for value in mention.of(sort)))

    def set_aside(self, passages: Iterable[str]) -> None:
        """What only gives a reason needs no place in the reading."""
        rest = self.text
        for passage in passages:
            rest = rest.replace(_spelt_out(passage), " ") if passage.strip() else rest
        kept = {mention.words for mention in Mentions(rest, self.week).all}
        self.all = [m if m.words in kept else m._replace(needed=False) for m in self.all]

    def _take(self, span: tuple[int, int], facts: Iterable[Fact], needed: bool = True) -> Mention:
        start, end = span
        self._left = self._left[:start] + "\0" * (end - start) + self._left[end:]
        return Mention(self.text[start:end], start, frozenset(facts), needed)

    def _days(self) -> Iterator[Mention]:
        for start, end, days, dates, _ in list(days_named(self._left, self.week)):
            yield from (self._take((start, end), [("day", day)]) for day in days)
            yield from (self._take((start, end), [("date", date)]) for date in dates)
            if not days and not dates:
                yield self._take((start, end), ())

    def _people(self) -> Iterator[Mention]:
        """By the whole name or a part of it, which several may share."""
        called: dict[str, set[str]] = {}
        for name in self.week.employees:
            for part in re.findall(r"[^\W\d]{3,}", folded(name)):
                called.setdefault(part, set()).add(name)
        called |= {folded(name): {name} for name in self.week.employees}
        found = [
            self._take(match.span(), (("person", name) for name in called[spelling]))
            for spelling in sorted(called, key=len, reverse=True)
            for match in re.finditer(rf"(?<!\w){re.escape(spelling)}(?!\w)", self._left)
        ]
        # Where names have their capitals, "will" is no Will.
        careful = any(mention.words[0].isupper() for mention in found)
        yield from (m._replace(needed=m.words[0].isupper() or not careful) for m in found)

    def _alike(self, match: re.Match[str]) -> Iterator[Fact]:
        """Names that may be misspelt or declined. Across alphabets, only a model can tell."""
        word = self.text[slice(*match.span())]
        yield from (("person", name) for name in self.week.employees if _may_name(word, name))
        yield from (("shift", shift) for shift in self.week.shifts if _is_like(word, shift))

    def _roles_and_shifts(self) -> Iterator[Mention]:
        roles = sorted({role for person in self.week.employees.values() for role in person.roles})
        facts: list[tuple[Sort, str]] = [("role", role) for role in roles]
        facts += [("shift", shift) for shift in self.week.shifts]
        for sort, name in sorted(facts, key=lambda fact: -len(fact[1])):
            spelling = re.sub("y$", "(?:y|ie)", re.escape(folded(name)))
            for match in re.finditer(rf"(?<!\w){spelling}s?(?!\w)", self._left):
                # A role may only describe someone, and a shift may be called Day or A.
                is_a_word = len(name) < 3 or spelling == "da(?:y|ie)"
                idle = self.of("person") if sort == "role" else is_a_word
                yield self._take(match.span(), [(sort, name)], not idle)

    def _parts_of_the_day(self) -> Iterator[Mention]:
        for words, (start, end) in _PARTS_OF_THE_DAY.items():
            hours = Window(60 * start, 60 * end)
            shifts = [name for name, s in self.week.shifts.items() if overlap(s.window, hours)]
            for match in re.finditer(rf"\b(?:{words})\b", self._left):
                if shifts:
                    yield self._take(match.span(), (("shift", shift) for shift in shifts))

    def _times(self) -> Iterator[Mention]:
        for match in _TIME.finditer(self._left):
            times: list[int] = []
            with suppress(ValueError):
                certain = 0 if match[0] == "midnight" else certain_time(match[0])
                times = self._likely(minutes(match[0])) if certain is None else [certain]
            yield self._take(match.span(), (("time", time % MINUTES_A_DAY) for time in times))

    def _numbers(self) -> Iterator[Mention]:
        for match in _NUMBER.finditer(text := self._left):
            before, after = text[: match.start()], text[match.end() :]
            if any(idle.end() == match.end() for idle in _NO_AMOUNT.finditer(text)):
                continue
            meanings: set[Fact] = set()
            with suppress(ValueError):
                meanings.add(("number", number := _value(match)))
                placed = re.search(_BEFORE_A_TIME, before) or re.match(_AFTER_A_TIME, after)
                has_unit = re.match(rf"(?:\D{{1,5}}\d+)?{_UNIT}", after)
                if placed and match[0] != "once" and not has_unit:
                    time = minutes(match["digits"] or f"{number:g}")
                    meanings |= {("time", t) for t in self._likely(time)}
            idle = re.search(rf"\b{_IDLE}", text[: match.end()])
            counts = re.match(r"one (?:shift|\0)", text[match.start() :])
            needed = not idle or bool(counts and not re.search(r"\bno[ -]$", before))
            yield self._take(match.span(), meanings, needed)

    def _likely(self, time: int) -> list[int]:
        """`4` is whichever of 04:00 and 16:00 the shop is open at."""
        if time > HALF_A_DAY + 59:
            return [time % MINUTES_A_DAY]
        both = [time % HALF_A_DAY, time % HALF_A_DAY + HALF_A_DAY]
        hours = [shift.window for shift in self.week.shifts.values()]
        open_at = [t for t in both if any((t - a) % MINUTES_A_DAY <= z - a for a, z in hours)]
        return open_at or both


def _spelt_out(text: str) -> str:
    """With single spaces, and the apostrophes that people leave out of `cant` and `shes`."""
    return _NO_APOSTROPHE.sub(r"\g<0>'", some_words(unicodedata.normalize("NFKC", text)))


def _value(match: re.Match[str]) -> float:
    def place(words: tuple[str, ...], word: str | None) -> int:
        return next((n for n, known in enumerate(words, 1) if re.fullmatch(known, word or "")), 0)

    if match["digits"]:
        return a_sum(match["digits"]) * (1000 if match["thousands"] else 1)
    tens = 10 * (place(_TENS, match["tens"]) + 1) if match["tens"] else 0
    return tens + place(_UNITS, match["units"] or match["more"])


def _may_name(word: str, name: str) -> bool:
    return _script(word) != _script(name) or _is_like(word, name)


def _is_like(word: str, name: str) -> bool:
    parts = [part for part in folded(name).split() if part[0] == folded(word)[0]]
    return bool(difflib.get_close_matches(folded(word), parts, 1, 0.7 if word.istitle() else 0.85))


def _script(word: str) -> str:
    return unicodedata.name(next(filter(str.isalpha, word), "a"), "").partition(" ")[0]


def days_named(text: str, week: Week) -> Iterator[Days]:
    """`text` is in lower case. What is in doubt has neither weekdays nor dates."""
    calendar = Calendar(week.dates, in_prose=True)
    with suppress(UnclearOrderError):
        calendar = calendar.settled([text], week)
    for named in calendar.find(text):
        yield Days(named.start, named.end) if named.doubt else _open_ended(text, named, calendar)
    yield from (Days(*word.span()) for word in re.finditer(_RELATIVE, text))


def _open_ended(text: str, named: Days, calendar: Calendar) -> Days:
    """From a day to the end of the rota, or from its start up to a day."""
    if len(named.days + named.dates) != 1 or not (dates := calendar.dates_of(named)):
        return named
    before = text[: named.start]
    if re.match(r" on(wards?)?\b(?! \w)| onwards?\b", text[named.end :]):
        before = "from "
    for pattern, (since, until) in _OPEN_ENDS.items():
        if re.search(pattern, before) and not re.match("['’]s", text[named.end :]):
            away = ((date, (date - dates[0]).days) for date in calendar.near)
            kept = (d for d, n in away if (n <= until if until is not None else n >= (since or 0)))
            return Days(named.start, named.end, dates=tuple(kept))
    return named
