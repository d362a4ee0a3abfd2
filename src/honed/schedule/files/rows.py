"""Gives each cell its who, when and what: from its row, from its headings, and from itself."""

import datetime as dt
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from honed import InputError
from honed.schedule.files.boxes import ALL_DAY, Box, Sheet, as_one, sent_last, until_next
from honed.schedule.files.cells import OFF, WORDS
from honed.schedule.files.clues import COUNTS, TOTAL, Clue, Clues, column_kind, is_number, senses
from honed.schedule.files.layout import Layout
from honed.schedule.files.marks import WHAT, Marks
from honed.schedule.files.names import folded, resembles, resolve
from honed.schedule.files.spells import Spells
from honed.schedule.files.tables import NOT_APPLIED, Row, at, cell, filled, is_blank
from honed.schedule.files.week_titles import titled_days

Purpose = Literal["availability", "roster", "earlier roster"]
_REFUSED = r"rejected|denied|declined|refused|cancell?ed|withdrawn|not approved|отклон\w+"


class RowReader:
    """Reads a sheet's tables in turn. `weeks` are the titles of undated rows, each with a place."""

    def __init__(self, sheet: Sheet, clues: Clues, marks: Marks, purpose: Purpose) -> None:
        self._sheet, self._clues, self._marks, self._purpose = sheet, clues, marks, purpose
        self._week, self._is_roster = clues.week, purpose != "availability"
        self._first: dict[tuple[object, ...], tuple[int, list[str]]] = {}
        self._line = 0
        self.weeks: dict[str, str] = {}

    def read(self, layout: Layout, title: str) -> None:
        sheet, self._layout = self._sheet, layout
        self._spells = Spells(sheet, layout, self._clues, self._marks, self._is_roster)
        self._cells: dict[Box, list[tuple[str, Any]]] = defaultdict(list)
        self._in_notes = False
        sheet.is_grid |= layout.is_grid
        for column in (*layout.keys, *layout.what, *layout.status):
            sheet.senses |= senses(layout.headings[column].text)
        if layout.headed("reason") and not (layout.marked or "cannot" in sheet.senses):
            sheet.senses.add("leave")  # Nobody is asked for a reason to be at work.
        for row in self._latest([row for row in layout.rows if not self._is_aside(row)]):
            place = self._place(row)
            self._title = "" if layout.is_dated else layout.week_of(row) or title
            self._titled = titled_days(self._title, self._week)
            if not layout.is_dated:
                self.weeks.setdefault(self._title, place)
            with at(place):
                self._read_row(row, place)
        boxes = list(self._boxes())
        has_shifts = layout.what or any(box.part or box.value != ALL_DAY for box in boxes)
        if self._is_roster and boxes and not has_shifts and len(self._week.shifts) > 1:
            layout.ask(WHAT, "no column names shifts or hours")
        sheet.boxes += boxes

    def _place(self, row: Row) -> str:
        return f"{self._sheet.source}, row {row.number}"

    def _is_aside(self, row: Row) -> bool:
        """A total, a spare row, or a caption or note, which is passed on."""
        layout = self._layout
        keys = [cell(row, c) or "" for c in layout.keys if c not in layout.slots]
        said = [v for c in {*layout.slots, *layout.what} if not _is_empty(v := cell(row, c))]
        labels = [folded(key) for key in keys if not any(self._clues.cell(key))]
        is_count = said and all(map(is_number, said)) and COUNTS.search(" ".join(labels))
        if is_count or any(map(TOTAL.fullmatch, labels)):
            return True
        if len(labels) < len(keys) or any(resembles(key, self._week.employees) for key in labels):
            self._in_notes = False
            return False
        is_note = "note" in map(column_kind, labels)
        self._in_notes |= is_note
        if said and not is_note and not (self._in_notes and len(said) == 1):
            return False
        self._remark(self._place(row), " ".join(t for t in filled(row) if re.search(r"[^\W\d]", t)))
        return True

    def _latest(self, rows: list[Row]) -> list[Row]:
        """Of someone's answers to a form, only the last counts. Requests for leave add up."""
        layout, sent, answers = self._layout, self._layout.headed("sent"), defaultdict(list)
        is_offer = self._sheet.senses == {"can"} and not layout.is_dated
        is_whole = layout.days_across or (not layout.what and (layout.slots or is_offer))
        if not (sent and is_whole) or layout.names_in_slots:
            return rows
        stamps = {row.number: cell(row, sent[0]) for row in rows}
        for row in rows:
            name = self._people(row)[0].name
            about = (layout.week_of(row), *(cell(row, column) for column in layout.part))
            answers[self._clues.cell(name).name or name, about].append(row.number)
        older = set()
        for (name, _), numbers in answers.items():
            if len(numbers) > 1 and (latest := sent_last(stamps, numbers)):
                for number in sorted(set(numbers) - {latest}):
                    older.add(number)
                    passed = f"row {number} is passed over: {name} sent row {latest} later."
                    self._sheet.warnings.append(f"{self._sheet.source}, {passed}")
        return [row for row in rows if row.number not in older]

    def _read_row(self, row: Row, place: str) -> None:
        layout, sheet = self._layout, self._sheet
        status = layout.status_of(row)
        if any(re.fullmatch(_REFUSED, word) for word in status):
            sheet.warnings.append(f"{place} is passed over: it is {', '.join(status)}.")
            return
        reason = " ".join(str(cell(row, column) or "") for column in layout.headed("reason"))
        label = cell(row, layout.part[0]) if layout.part else None
        own = self._clues.cell(label)._replace(name="", days=())
        if not any(own) and not is_blank(label):
            own = Clue(hours=str(label))
        spells = list(self._spells.read(row, place)) if layout.when else [Clue()]
        for column in layout.days_across:  # Even if nobody is named under it.
            sheet.days.update(self._dates(layout.headings[column].clue))
        if own.edge != "end":  # A row of ends belongs with the starts above it.
            self._line = row.number
        said, is_read = layout.said(row), not spells
        words = [folded(value or "") for *_, value in said]
        for who, spell, (kind, above, value) in itertools.product(self._people(row), spells, said):
            clue = who.plus(spell).plus(above).plus(own)
            dates, part = self._dates(clue), until_next(clue.part, layout.times_beside(clue))
            if not (name := self._person(clue.name, dates, place)):
                continue
            for date in dates:
                is_read = True
                if layout.is_grid and layout.marked and not (self._is_roster and is_blank(value)):
                    self._vet_twice(row, name, (date, part, own.edge), words)
                where = f"{sheet.source}, row {self._line}, {name} on {self._week.day(date)}"
                box = Box(name, date, where, part, clue.sense, status, reason)
                self._cells[box] += [(clue.edge or kind, value), ("hours", clue.hours)]
        if is_read:
            is_leave = "leave" in senses(reason) and OFF in map(WORDS.get, words)
            self._pass_on(layout.unread(row, "can" in sheet.senses and not is_leave), place)

    def _pass_on(self, unread: list[Any], place: str) -> None:
        """In a list of times to work, a `no` that is left over may be the answer itself."""
        layout, may_offer = self._layout, not (self._is_roster or self._sheet.senses - {"can"})
        for value in unread:
            self._remark(place, value)
            is_no = folded(value) in ("no", "n", "false", "off", "нет")
            if may_offer and is_no and not (layout.marked or layout.headed("start")):
                layout.ask(WHAT, f"no heading says what {str(value)!r} is about")

    def _vet_twice(self, row: Row, name: str, when: object, cells: list[str]) -> None:
        number, first = self._first.setdefault((name, when), (row.number, cells))
        if first != cells:
            raise InputError(
                f"{self._sheet.source}: {name} has rows {number} and {row.number}, and nothing "
                "says which is the newer. Delete one, or make them one."
            )

    def _boxes(self) -> Iterator[Box]:
        for box, cells in self._cells.items():
            with at(box.place):
                value, part = as_one(cells, self._clues)
            if is_blank(value) and not self._layout.marked:
                value = ALL_DAY
            self._sheet.days.update({box.date}.intersection(self._week.dates))
            yield box._replace(value=value, part=part or box.part)

    def _warn(self, text: str) -> None:
        self._sheet.warnings.append(f"{self._sheet.source}: {text}")

    def _remark(self, place: str, text: object) -> None:
        if not is_blank(text):
            self._sheet.remarks.append(f"{place}: {str(text).strip()!r} {NOT_APPLIED}")

    def _people(self, row: Row) -> list[Clue]:
        """Under a day or a shift, a name may have its own hours."""
        found, in_slots = [], self._layout.names_in_slots
        for column in self._layout.who:
            for typed in self._clues.names(cell(row, column)):
                clue = self._clues.cell(typed)
                if not (in_slots and clue.name and clue.part):
                    clue = Clue(typed.strip())
                if not (in_slots and _is_empty(typed)):
                    found.append(clue.plus(self._layout.headings[column].clue._replace(edge="")))
        return found if found or in_slots else [Clue()]

    def _person(self, typed: str, dates: list[dt.date], place: str) -> str:
        """Nothing for a stranger in another week, or for someone who has since left."""
        people, name = self._week.employees, self._clues.cell(typed).name
        if not name and {*dates}.isdisjoint(self._week.dates):
            return ""
        if not name and self._purpose == "earlier roster":
            self._warn(f"{typed!r} is not on this week's staff.")
            return ""
        if folded(typed) != folded(name) or not name:
            name = resolve(typed, people, "person", place)
            aside = re.search(r"\(([^()]*)\)$", typed)
            if aside and folded(aside[1]) not in people[name].roles:
                self._remark(place, aside[1])  # It may hold a limit.
        return name

    def _dates(self, clue: Clue) -> list[dt.date]:
        """A list may reach beyond the week, but not a grid."""
        each, week = [set(self._spells.dates(day)) for day in clue.days], set(self._week.dates)
        dates = set.intersection(*each)
        if not dates and all(each) and set.union(*each) <= week:
            raise ValueError(f"one column is headed both {' and '.join(clue.days)}. Correct it")
        if self._titled & week and dates and dates.isdisjoint(self._titled) and len(week) >= 7:
            fault = "some of these days are in another week, and are passed over."
            self._warn(f"by its title, {self._title!r}, {fault}")
        dates &= self._titled or dates
        return sorted(dates & week if self._layout.is_grid else dates)


def _is_empty(value: object) -> bool:
    return is_blank(value) or folded(value) in ("-", "–", "—", "0")
