"""A shop as the list of its changes. Any week, at any time, is what they add up to."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from honed import InputError
from honed.schedule.hours import span
from honed.schedule.planning.differences import differences
from honed.schedule.planning.facts import (
    ALWAYS,
    ONWARD,
    Facts,
    Key,
    changed_facts,
    from_facts,
    with_facts,
)
from honed.schedule.planning.plan import Plan
from honed.schedule.week import Seat
from honed.schedule.wishes.wish import Wish, with_rules
from honed.support.identity import digest
from honed.support.records import dump, load

Kind = Literal["start", "change", "telling", "undo", "download"]
_OF_A_SEAT = ("seat", "times", "pin")


@dataclass(frozen=True, kw_only=True)
class RotaEdit:
    """One change, made in the week `rota`, which begins on `start`.

    It sets `facts`, and those `elsewhere` in the weeks that they name, and cancels the edits that
    it `undoes`. `at` is by the shop's clock. If it came from an upload, `sheet` names the sheet of
    availability, or is empty for the shop's own file. It `is_old` if format 0001 or 0002 saved it.
    """

    number: int = 0
    rota: str
    start: dt.date
    at: dt.datetime
    says: str
    details: tuple[str, ...] = ()
    kind: Kind = "change"
    facts: tuple[tuple[Key, Any], ...] = ()
    elsewhere: tuple[tuple[str, Key, Any], ...] = ()
    undoes: tuple[int, ...] = ()
    sheet: str | None = None
    is_old: bool = False

    @property
    def is_lasting(self) -> bool:
        """Whether it bears on other weeks than its own."""
        reaches_on = any(key[0] in ALWAYS + ONWARD for key, _ in self.facts)
        return bool(reaches_on or self.undoes or self.elsewhere)

    @property
    def touches(self) -> set[Key]:
        """A roster is one thing: a later move builds on all the earlier ones."""
        return {("seat",) if key[0] in _OF_A_SEAT else key for key, _ in self.facts}


@dataclass(frozen=True)
class RotaHistory:
    """One week's view of its shop's `edits`."""

    edits: Sequence[RotaEdit]
    rota: str
    start: dt.date
    days: int

    @cached_property
    def standing(self) -> list[RotaEdit]:
        """Those that are not undone. To undo an undo is to redo."""
        kept, undone = [], set[int]()
        for edit in reversed(self.edits):
            if edit.number not in undone:
                kept.append(edit)
                undone.update(edit.undoes)
        return kept[::-1]

    @cached_property
    def own(self) -> list[RotaEdit]:
        return [edit for edit in self.edits if edit.rota == self.rota and edit.kind != "download"]

    @cached_property
    def facts(self) -> Facts:
        """What is set from a later week on outlasts what is set from an earlier one."""
        earlier = sorted((e for e in self.standing if e.start <= self.start), key=lambda e: e.start)
        settings = [fact for edit in earlier for fact in edit.facts if fact[0][0] in ONWARD]
        return with_facts({}, (*settings, *self._other_facts()))

    def _other_facts(self) -> Iterator[tuple[Key, Any]]:
        for edit in self.standing:
            for key, value in edit.facts:
                if key[0] in ALWAYS or (key[0] not in ONWARD and edit.rota == self.rota):
                    yield key, value
            yield from ((key, value) for rota, key, value in edit.elsewhere if rota == self.rota)

    @cached_property
    def plan(self) -> Plan:
        return from_facts(self.facts, self.start, self.days)

    @property
    def last_change(self) -> RotaEdit | None:
        """What Undo undoes. People stay told of what they were told."""
        changes = (e for e in reversed(self.standing) if e.rota == self.rota and e.kind == "change")
        return next(changes, None)

    @property
    def is_downloaded(self) -> bool:
        """Whether its calendar has been, since anything last changed."""
        return (self.edits[-1].kind, self.edits[-1].rota) == ("download", self.rota)

    def plan_when_set(self, key: Key) -> Plan:
        """As it stood when that fact of this week got its present value."""
        last = max(e.number for e in self.standing if e.rota == self.rota and key in e.touches)
        return replace(self, edits=[edit for edit in self.edits if edit.number <= last]).plan

    def lost_seats(self, in_a_link: bool = False) -> list[Seat]:
        """A seat for each that a calendar was once given for a day, beyond those that it has now.

        A link gave out every published version. Earlier formats kept no record of downloads.
        """
        most: dict[tuple[str, str], list[str]] = {}
        for count, edit in enumerate(self.edits, start=1):
            if edit.rota != self.rota or not (in_a_link or edit.is_old or edit.kind == "download"):
                continue
            facts, held = replace(self, edits=self.edits[:count]).facts, defaultdict(list)
            if ("published",) in facts or not in_a_link:
                for _, person, date, shift in (key for key in facts if key[0] == "seat"):
                    held[person, date].append(shift)
            most |= {day: own for day, own in held.items() if len(own) >= len(most.get(day, ()))}
        names, now = self.plan.names, Counter((s.employee, str(s.date)) for s in self.plan.seats)
        return [
            Seat(name, dt.date.fromisoformat(date), names.get(("shift", shift), shift))
            for (person, date), shifts in most.items()
            for name in [names.get(("person", person), person)]
            for shift in shifts[now[name, date] :]
        ]

    def edit(self, plan: Plan, says: str, at: dt.datetime, kind: Kind = "change") -> RotaEdit:
        """The edit that makes the week this plan."""
        facts = tuple(changed_facts(self.plan if self.edits else None, plan).items())
        edit = RotaEdit(rota=self.rota, start=self.start, at=at, says=says, kind=kind, facts=facts)
        return edit if kind == "start" else self.with_details(edit)

    def with_details(self, edit: RotaEdit) -> RotaEdit:
        return replace(edit, details=tuple(differences(self.plan, self.then(edit).plan)))

    def then(self, edit: RotaEdit) -> "RotaHistory":
        number = max((other.number for other in self.edits), default=0) + 1
        return replace(self, edits=[*self.edits, replace(edit, number=number)])

    def built_on(self, edit: RotaEdit) -> list[RotaEdit]:
        """The edit, and the later ones of this week that would make no sense without it."""
        found, touched = [edit], edit.touches
        for later in self.standing:
            is_later = later.rota == self.rota and later.number > edit.number
            if is_later and later.kind != "undo" and later.touches & touched:
                found.append(later)
                touched = touched | later.touches
        return found

    def can_undo(self, edit: RotaEdit) -> bool:
        is_latest = edit.number == self.own[-1].number
        is_standing = any(other.number == edit.number for other in self.standing)
        return is_standing and edit.kind != "start" and (edit.kind != "undo" or is_latest)

    def undo(self, number: int, at: dt.datetime) -> RotaEdit:
        """Shifts that have begun or ended since a change was made stay as they were worked."""
        edit = next((edit for edit in self.own if edit.number == number), None)
        if edit is None or not self.can_undo(edit):
            raise InputError("That change can't be undone. It may have been undone already.")
        undone = self.built_on(edit)
        says = f"Undid: {edit.says}"
        if edit.kind == "undo":
            says = ("Undid" if edit.says.startswith("Redid") else "Redid") + edit.says[5:]
        numbers = tuple(other.number for other in undone)
        undo = RotaEdit(rota=self.rota, start=self.start, at=at, says=says, kind="undo")
        undo = replace(undo, undoes=numbers)
        undo = replace(undo, facts=tuple(self._worked(self.then(undo), edit, at).items()))
        after = self.then(undo)
        shown = {("seat", *after.plan.keys_of(seat)) for seat in after.plan.seats}
        for seat in self.plan.begun(at):
            if (key := ("seat", *self.plan.keys_of(seat))) in after.facts and key not in shown:
                worked = f"{seat.employee} has worked {self.plan.week.slot(seat.date, seat.shift)}"
                raise InputError(f"That can't be undone now that {worked}.")
        return self.with_details(undo)

    def _worked(self, without: "RotaHistory", edit: RotaEdit, until: dt.datetime) -> Facts:
        """What `without` would rewrite of the past, other than this edit's own corrections."""
        since, touched = edit.at, {key[2:] for key, _ in edit.facts if key[0] in _OF_A_SEAT}
        passed = set()
        for plan in (self.plan, without.plan):
            for seat in plan.begun(until):
                slot, (start, end) = tuple(plan.keys_of(seat)[1:]), span(plan.real_week, seat)
                is_own = slot in touched or edit.kind == "undo"
                if not is_own or since <= start or since < end <= until:
                    passed.add(slot)
        now, then = self.facts, without.facts
        differing = [key for key in {**now, **then} if now.get(key) != then.get(key)]
        seats = [key for key in differing if key[0] in _OF_A_SEAT and key[2:] in passed]

        def is_past(key: Key) -> bool:
            if key[0] == "absence":
                was_missed = any(seat[1:3] == key[1:] for seat in seats)
                return was_missed or str(since.date()) <= key[2] < str(until.date())
            if key[0] == "heads":
                return (key[2], key[1]) in passed
            record = key[0] == "exception" and (now.get(key) or then[key])
            if not record:
                return key in seats
            is_agreed_late = key in dict(edit.facts) and record["date"] <= str(since.date())
            return (record["date"], record["shift"]) in passed and not is_agreed_late

        return {key: now.get(key) for key in filter(is_past, differing)}


def upgraded(edits: Sequence[RotaEdit]) -> list[RotaEdit]:
    """With each wish in today's form. Its key is a digest of that form, so the key changes too."""
    wishes = {
        key: dump(load(Wish, with_rules(record)))
        for edit in edits
        for key, record in edit.facts
        if key[0] in ("wish", "usual wish") and record
    }

    def fact(key: Key, value: Any) -> tuple[Key, Any]:
        if key not in wishes:
            return key, value
        return (key[0], digest(wishes[key])), value and wishes[key]

    def sheet(edit: RotaEdit) -> str | None:
        """Only its words tell that an old edit came from the shop's file alone."""
        is_file = edit.is_old and edit.says.startswith("Made from") and " and " not in edit.says
        return "" if is_file else edit.sheet

    return [replace(e, facts=tuple(fact(*one) for one in e.facts), sheet=sheet(e)) for e in edits]
