"""What a wish names, as the fields of a rule."""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from honed.schedule.clock import MINUTES_A_DAY, OPEN_END, WEEKDAYS, Window
from honed.schedule.files.times import window
from honed.schedule.wishes.mentions import Mention, Mentions, Sort

Fields = dict[str, Any]
_SMALL_HOURS = 6 * 60
_JOINT = re.compile(r"(?i)[\s,/&]*(?:and|or|nor|и|или)?\s*")
_LATIN = str.maketrans("абвгдеёжзийклмнопрстуфхцчшщыэюя", "abvgdeejziiklmnoprstufhccssyeua", "ъь")


@dataclass(frozen=True)
class Parts:
    """`used` are the mentions that a reading is built from, in the order of the wish."""

    mentions: Mentions
    used: Sequence[Mention]

    @classmethod
    def of_wish(cls, mentions: Mentions) -> "Parts":
        at = Counter(mention.start for mention in mentions.all if mention.of("day"))
        narrowing = (m for m in mentions.all if at[m.start] < len(WEEKDAYS))  # Unlike "all week".
        return cls(mentions, [m for m in map(_settled, narrowing) if m.meanings])

    def variants(self) -> Iterator["Parts"]:
        """Itself; then without each mention, which may only give a reason; then with a word such
        as "evening" taken for just one of the shifts that it may mean.
        """
        yield self
        for start in dict.fromkeys(mention.start for mention in self.used):
            yield replace(self, used=[m for m in self.used if m.start != start])
        for vague in (mention for mention in self.used if len(mention.of("shift")) > 1):
            for fact in sorted(vague.meanings):
                one = vague._replace(meanings=frozenset([fact]))
                yield replace(self, used=[one if m is vague else m for m in self.used])

    def of(self, sort: Sort) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(value for mention in self.used for value in mention.of(sort)))

    def says(self, words: str) -> bool:
        return bool(re.search(rf"(?i)\b(?:{words})\b", self.mentions.text))

    @property
    def who(self) -> Fields:
        return {"who": self.of("person")} if self.of("person") else {"roles": self.of("role")}

    @property
    def shifts(self) -> tuple[str, ...]:
        return self.of("shift") if len(self.of("shift")) < len(self.mentions.week.shifts) else ()

    @property
    def when(self) -> Fields:
        days, dates = self.of("day"), self.of("date")
        if not dates:
            return {"days": tuple(day for day in WEEKDAYS if day in days)} if days else {}
        named = (date for date in self.mentions.week.dates if WEEKDAYS[date.weekday()] in days)
        return {"dates": tuple(sorted({*dates, *named}))}

    @property
    def other_days(self) -> Fields:
        [(key, named)] = self.when.items()
        every = WEEKDAYS if key == "days" else self.mentions.week.dates
        return {key: tuple(day for day in every if day not in named)}

    @property
    def day_count(self) -> int:
        return sum(map(len, self.when.values()))

    @property
    def numbers(self) -> list[float]:
        """Without the "one" of "no one", unless there is no other."""
        stated = replace(self, used=[mention for mention in self.used if mention.needed])
        return list(stated.of("number") or self.of("number"))

    def windows(self) -> Iterator[tuple[str, Window]]:
        times = [mention.of("time") for mention in self.used if mention.of("time")]
        if len(times) == 1:  # Where 8 may be either, nobody leaves by 08:00 or starts at 20:00.
            early, late = min(times[0]), max(times[0])
            yield "after", Window(late + MINUTES_A_DAY * (late <= _SMALL_HOURS), OPEN_END)
            yield "before", Window(0, early or MINUTES_A_DAY)
        if len(times) == 2:
            yield from (("between", window(*ends)) for ends in itertools.product(*times))

    def parties(self) -> tuple["Parts", "Parts"]:
        """The people named first, and the others."""
        named = [m for m in self.used if m.of("person") or m.of("role")]
        named = [m for n, m in enumerate(named) if all(m.meanings != e.meanings for e in named[:n])]
        cut = next((n for n in range(1, len(named)) if not self._is_listed(named, n)), 1)
        return replace(self, used=named[:cut]), replace(self, used=named[cut:])

    def clauses(self) -> tuple["Parts", "Parts"] | None:
        """Two clauses, if a second list of people, days or shifts begins."""
        used, seen = self.used, dict[str, int]()
        for n, mention in enumerate(used):
            sort = min(mention.meanings)[0].replace("date", "day")
            if sort in seen and sort != "number" and not self._is_listed(used, n):
                cuts = [n] if sort == "person" else range(seen[sort] + 1, n + 1)
                cut = max(cuts, key=lambda at: ("," in (gap := self._gap(used, at)), len(gap)))
                return replace(self, used=used[:cut]), replace(self, used=used[cut:])
            seen[sort] = n
        return None

    def _gap(self, mentions: Sequence[Mention], n: int) -> str:
        return self.mentions.text[mentions[n - 1].end : mentions[n].start]

    def _is_listed(self, mentions: Sequence[Mention], n: int) -> bool:
        sorts = {min(m.meanings)[0].replace("date", "day") for m in mentions[n - 1 : n + 1]}
        return len(sorts) == 1 and bool(_JOINT.fullmatch(self._gap(mentions, n)))


def _settled(mention: Mention) -> Mention:
    """A word that is only like some names stands for the likest, if it has a name's capital."""
    if mention.needed or not mention.of("person"):
        return mention
    word, names = mention.words, mention.of("person")
    called = {part: name for name in names for part in name.lower().translate(_LATIN).split()}
    cutoff = 0.8 if word.isascii() else 0.55
    near = difflib.get_close_matches(word.lower().translate(_LATIN), called, 1, cutoff)
    if not near or not word.istitle() or (word.isascii() and len(word) < 4):
        return mention._replace(meanings=frozenset())
    return mention._replace(meanings=frozenset([("person", called[near[0]])]), needed=True)
