"""Finds which of a table's columns say who, when and what, or asks."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from honed import InputError
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.cells import WORDS
from honed.schedule.files.clues import (
    COLUMNS,
    COUNTS,
    TOTAL,
    Clue,
    Clues,
    column_kind,
    is_number,
    senses,
)
from honed.schedule.files.headers import Table
from honed.schedule.files.marks import WHAT, WHEN, WHO, Marks, layout_question, pointed_columns
from honed.schedule.files.names import folded
from honed.schedule.files.tables import Row, Tab, cell, is_blank

_ASIDES = ("sent", "week", "note", "reason")
_TICKS = ("y", "yes", "x", "✓", "✔", "true", "1", "да", "n", "no", "false", "0", "нет")


class Heading(NamedTuple):
    """All that stands above a column."""

    text: str
    kind: str
    clue: Clue


class Layout:
    """The columns of a table, by what their cells say. A heading's own clue holds for its column.

    `slots` are the columns headed by a day, a person or a part of the day. Their cells say whatever
    the row doesn't. `ends` pair with `when`, for ranges. `part` divides a day between rows.
    """

    def __init__(self, table: Table, tab: Tab, clues: Clues, marks: Marks) -> None:
        self._tab, self._clues, self._marks = tab, clues, marks
        self.headings = _headings(table, clues)
        headed = {0, *self._where(lambda h: h.text or any(h.clue))}
        self.rows = [row.spread(headed) for row in table.rows]
        self.days_across = self._where(lambda h: h.clue.days)
        self.people_across = [] if self.days_across else self._across("name")
        self.slots = self.days_across or self.people_across or self._across("part")
        self.when, self.ends = ([], []) if self.days_across else self._when()
        self.who = [] if self.people_across else self._who()
        self.names_in_slots = bool(self.slots) and self.who == self.slots
        self.is_grid = bool(self.days_across or self.people_across or self.names_in_slots)
        self.marked = self._free(self.slots) or self._pointed(WHAT) or self._ticked()
        self.part = self._part() if self.marked or self.names_in_slots else []
        self.what = self.marked + self._what()
        self.keys = [*self.who, *self.when, *self.ends, *self.part]
        status = [c for c in self.headed("status") if c not in self.keys + self.what]
        self.status = [] if self.is_grid else status
        typed = map(clues.cell, self.values(*self.keys))
        self.clues = {*(heading.clue for heading in self.headings), *typed}
        self.is_dated = any(re.search(r"\d", day) for clue in self.clues for day in clue.days)
        self._fill_down()
        self._vet(table)

    def headed(self, *kinds: str) -> list[int]:
        return [c for c in self._where(lambda h: h.kind in kinds) if c not in self.slots]

    def values(self, *columns: int) -> list[Any]:
        return [v for row in self.rows for c in columns if not is_blank(v := cell(row, c))]

    def said(self, row: Row) -> list[tuple[str, Clue, Any]]:
        """Each cell that says what, after its heading's kind and clue."""
        cells = [(self.headings[c].kind, self.headings[c].clue, cell(row, c)) for c in self.what]
        return cells or [("", Clue(), None)]

    def unread(self, row: Row, with_reasons: bool) -> list[Any]:
        read = {*self.keys, *self.what, *self.status, *self.headed("sent", "plain", "name", "week")}
        read.update(() if with_reasons or self.is_grid else self.headed("reason"))
        read.update(self._where(lambda heading: TOTAL.fullmatch(folded(heading.text))))
        read.update(c for c in self.headed("day") if self._is_day(cell(row, c)))
        return [value for column, value in enumerate(row.cells) if column not in read]

    def status_of(self, row: Row) -> tuple[str, ...]:
        words = []
        for column in self.status:
            word = folded(cell(row, column) or "")
            if word in WORDS and "approved" in self.headings[column].text.lower():
                word = "not approved" if WORDS[word] else "approved"
            words.append(word)
        return tuple(filter(None, words))

    def week_of(self, row: Row) -> str:
        """A title, from a column such as `Week commencing`."""
        for column in self.headed("week"):
            if not is_blank(value := cell(row, column)):
                is_end = re.search(r"(?i)end|w/?e\b", self.headings[column].text)
                return f"Week ending {value}" if is_end else f"Week {value}"
        return ""

    def times_beside(self, clue: Clue) -> Iterator[str]:
        for other in self.clues:
            if not self.days_across or {*other.days} <= {*clue.days}:
                yield other.part

    def ask(self, mark: str, doubt: str) -> list[int]:
        """The manager's answer, if there is one."""
        if columns := self._pointed(mark):
            return columns
        raise layout_question(self._tab, mark, doubt)

    def _pointed(self, mark: str) -> list[int]:
        return [c for c in pointed_columns(self._marks, mark) if c < len(self.headings)]

    def _where(self, test: Callable[[Heading], object]) -> list[int]:
        return [column for column, heading in enumerate(self.headings) if test(heading)]

    def _holding(self, test: Callable[[Any], object], columns: Iterable[int] = ()) -> list[int]:
        return [c for c in columns or range(len(self.headings)) if any(map(test, self.values(c)))]

    def _mostly(self, test: Callable[[Any], object], *columns: int) -> bool:
        values = self.values(*columns)
        return 2 * sum(bool(test(value)) for value in values) > len(values)

    def _free(self, columns: Iterable[int]) -> list[int]:
        return [c for c in columns if c not in (*self.who, *self.when, *self.ends)]

    def _is_day(self, value: object) -> bool:
        return bool(self._clues.cell(value).days)

    def _is_part(self, value: object) -> bool:
        clue = self._clues.cell(value)
        return bool(clue.part or clue.edge) and not clue.days

    def _is_said(self, value: object) -> bool:
        return folded(value) in (*WORDS, "x") or self._is_part(value)

    def _across(self, field: str) -> list[int]:
        """The columns headed by a `name` or a `part`. One like them has one that is misspelt."""
        known = self._where(lambda heading: getattr(heading.clue, field))
        if not known:
            return []
        for column, (text, kind, clue) in enumerate(self.headings):
            tests = (self._is_said, self._clues.is_people, self._is_day)
            is_like = any(self._holding(t, [column]) and self._holding(t, known) for t in tests)
            if field == "name":
                is_like = bool(self._holding(self._is_said, [column]))
            if is_like and text and not kind and column not in known:
                own = Clue(name=text) if field == "name" else Clue(part=folded(text))
                self.headings[column] = Heading(text, kind, own.plus(clue))
        return self._where(lambda heading: getattr(heading.clue, field))

    def _one(self, mark: str, columns: list[int], doubt: str) -> list[int]:
        """One column, or neighbours such as `Staff 1` and `Staff 2`."""
        columns = list({str(self.values(c)): c for c in reversed(columns)}.values())[::-1]
        words = {re.sub(r"[\d\s]", "", self.headings[c].text) for c in columns} - {""}
        if columns and len(words) < 2 and max(columns) - min(columns) < len(columns):
            return columns
        return self.ask(mark, "several columns could be meant" if columns else doubt)

    def _who(self) -> list[int]:
        named = self._holding(self._clues.is_people)
        labelled = [column for column in self.headed("name") if column in named]
        is_only_there = named and set(named) <= set(self.slots) and not self.headed("name")
        if is_only_there or (not labelled and self._mostly(self._clues.is_people, *self.slots)):
            return self.slots
        others = [c for c in self._holding(bool) if c not in (*self.slots, *self.when, *self.ends)]
        found = labelled or [c for c in others if c in named] or self.headed("name")[:1]
        return self._one(WHO, found or (others if len(others) == 1 else []), "no column has names")

    def _when(self) -> tuple[list[int], list[int]]:
        dated = self._holding(self._is_day)
        dated = [c for c in dated if self.headings[c].kind not in (*_ASIDES, "plain")]
        if not self.people_across and set(dated) & set(self.slots):
            return self.slots, []
        if set(dated) & set(self.headed("day")):  # Then `9.30` is a time.
            dated = [c for c in dated if not self._mostly(_is_time, c) or c in self.headed("day")]
        starts, ends = ([c for c in self.headed(kind) if c in dated] for kind in ("start", "end"))
        if starts and not self.headed("end"):
            raise InputError(
                f"{self._tab.source}: no column gives the last day. Head one 'End date'."
            )
        if starts:
            return starts, ends or self.headed("end")[: len(starts) == len(self.headed("start"))]
        dated = [column for column in dated if column not in (*ends, *self.slots)]
        if told := [column for column in dated if senses(self.headings[column].text)]:
            return told, ends
        labelled = [c for c in self.headed("day") if c in dated or not self._mostly(is_number, c)]
        by_date = [c for c in dated if self._mostly(lambda value: re.search(r"\d", str(value)), c)]
        found = [c for c in by_date if c in labelled] or by_date or dated or labelled[:1]
        plain = [c for c in found if re.fullmatch(COLUMNS["day"], self.headings[c].text.lower())]
        return self._one(WHEN, plain or found, "no row or column lists the days"), ends

    def _ticked(self) -> list[int]:
        """As a list's `Available` is, with yes and no."""
        columns = self._free(self._where(lambda h: senses(h.text) and h.kind not in _ASIDES))
        return [c for c in columns if self._mostly(lambda v: folded(v) in _TICKS, c)]

    def _part(self) -> list[int]:
        """Beside a column of names, `Preferred shift` is only a remark."""
        columns = [c for c in self._free(self.headed("", "hours", "status")) if self.values(c)]
        if self.who and not self.names_in_slots:
            label = rf"(?:{COLUMNS['hours']}|type|am/pm)?"
            columns = [c for c in columns if re.fullmatch(label, self.headings[c].text.lower())]
        parts = [c for c in columns if self._mostly(self._is_part, c)]
        return parts[:1] or columns[: len(columns) == 1 and self.names_in_slots]

    def _what(self) -> list[int]:
        if self._free(self.slots) or (self.names_in_slots and self.part):
            return []
        others = self._free(self._where(lambda h: h.kind not in _ASIDES))
        others = [column for column in others if column not in self.marked + self.part]
        labelled = [c for c in others if c in self.headed("hours", "start", "end")]
        shifts = [c for c in others if self._mostly(self._is_part, c)]
        known = [*self._holding(self._is_said), *self.headed("start", "end")]
        sure = [c for c in labelled if c in known or senses(self.headings[c].text)]
        return sorted({*sure, *shifts}) or labelled

    def _fill_down(self) -> None:
        """A name, day or shift that is written once holds for the rows below it."""
        keys = [c for c in self.keys if c not in self.slots + self.ends]
        if not keys or (len(keys) == 1 and not self.names_in_slots):
            return
        first, values = min(keys), self.values(min(keys))
        if len(set(values)) == len(values) <= 0.75 * len(self.rows):
            for above, row in itertools.pairwise(self.rows):
                if is_blank(cell(row, first)):
                    row.cells[first : first + 1] = [cell(above, first)]

    def _vet(self, table: Table) -> None:
        place = f"{self._tab.source}, row {table.header[0].number if table.header else 1}"
        own = [self.headings[c] for c in self._free(self.slots) if self.headings[c].text]
        if any(own.count(heading) > 1 for heading in own if not heading.clue.edge):
            raise InputError(f"{place}: a day has two columns. Give each one, headed by its date.")
        if 0 < len({self.headings[c].clue.days for c in self.days_across}) < 7:
            for text in (self.headings[c].text.lower() for c in self._free(self.headed(""))):
                if get_close_matches(text[:3], WEEKDAYS, cutoff=0.6):
                    raise InputError(
                        f"{place}: which day is {text!r}? Write only its name or date."
                    )


def _is_time(value: object) -> bool:
    return bool(re.fullmatch(r"\d\d?(?:[.:]\d\d?)?(?::00)?", folded(value)))


def _headings(table: Table, clues: Clues) -> list[Heading]:
    width = range(max((len(row.cells) for row in (*table.header, *table.rows)), default=0))
    header = table.header
    lines = [_reaching(row, header[n + 1 :], width, clues) for n, row in enumerate(header)]
    headings = []
    for column in width:
        texts = [str(v).strip() for row in table.header if not is_blank(v := cell(row, column))]
        clue, kind = Clue(), next(filter(None, map(column_kind, reversed(texts))), "")
        for line in reversed(lines):
            clue = clue.plus(line[column])
        if kind in ("start", "end") and not clue.part:
            clue = clue._replace(edge=kind)
        below = folded(cell(header[-1], column) or "") if len(header) > 1 else ""
        is_strange = below and kind in ("", "day") and not any(clues.heading(below))
        if is_strange and (clue.days or clue.name) and not COUNTS.search(below):
            clue = clue._replace(part=below)  # Such as Lunch, under a day.
        headings.append(Heading(" ".join(texts), kind, Clue() if kind == "note" else clue))
    texts = [heading.text.lower() for heading in headings]
    if {"start time", "completion time"} <= set(texts):  # Microsoft Forms times each answer.
        headings[texts.index("start time")] = Heading("", "plain", Clue())
    parts = [column for column in width if headings[column].clue.part]
    if len(parts) == 1 and column_kind(headings[parts[0]].clue.part):  # A shift is named Day.
        headings[parts[0]] = headings[parts[0]]._replace(clue=Clue())
    return headings


def _reaching(row: Row, below: Sequence[Row], width: range, clues: Clues) -> list[Clue]:
    """A heading reaches over the blanks beside it, if all do so or a row below divides it."""
    found = [clues.heading(cell(row, column) or "") for column in width]
    headed = [column for column in width if any(found[column])]
    step = min((b - a for a, b in itertools.pairwise(headed)), default=1)
    for column in width[1:]:
        is_within = any(0 < column - first < step for first in headed)
        is_divided = any(any(clues.heading(cell(other, column) or "")) for other in below)
        if is_blank(cell(row, column)) and (is_within or is_divided):
            found[column] = found[column - 1]
    return found
