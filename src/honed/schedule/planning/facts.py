"""A plan as separate facts, so that a change is the few that it sets.

A fact's key begins with its kind, which says how far it reaches: to its own week, to that week
and those after it, or to all of a shop's weeks. People and shifts stand in it by their keys.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from honed.schedule.planning.plan import Advice, Duty, Plan, Usual, turn, with_heads
from honed.schedule.rules.rule import Remedy, Rule
from honed.schedule.week import Absence, Availability, Leave, Seat, Times, Week
from honed.schedule.wishes.wish import Wish
from honed.support.identity import digest
from honed.support.records import dump, load

Key = tuple[str, ...]
Facts = dict[Key, Any]
T = TypeVar("T")

ALWAYS = ("store", "currency", "name", "leave", "absence")
ONWARD = (
    *("setting", "limit", "staff", "person", "shifts", "shift"),
    *("usual availability", "usual heads", "usual rule", "usual wish"),
)
_ANY = "any"
_RESULTS = ("seat", "pin", "solved", "told", "published", "advice", "notes", "exception", "name")
_SETTINGS = ("timezone", "budget", "premiums", "times", "usual", "habits_off")
_CARRIED = ("last_shift_end", "days_worked_before")
_KEPT_APART = ("name", "availability", "leave", "need", "most")
_NAMING_FIELDS = {
    **dict.fromkeys(("who", "than", "employee"), "person"),
    **dict.fromkeys(("shifts", "then", "shift", "worked"), "shift"),
}


def changed_facts(before: Plan | None, after: Plan) -> Facts:
    """None takes a fact away. Whoever goes keeps their leave, for the weeks that they worked."""
    old, new = to_facts(before) if before else {}, to_facts(after)
    gone = (k for k in old if k not in new and (k[0] != "leave" or ("staff", k[1]) in new))
    return dict.fromkeys(gone) | {key: value for key, value in new.items() if old.get(key) != value}


def basis(plan: Plan) -> str:
    """A digest of all that a search is given, but for the roster and the accepted exceptions."""
    facts = (fact for fact in to_facts(plan).items() if fact[0][0] not in _RESULTS)
    return digest(sorted((key, key[0] == "absence" or value) for key, value in facts))


def renamed(plan: Plan, kind: str, old: str, new: str) -> Plan:
    facts = to_facts(plan) | {("name", kind, plan.key_of(kind, old)): new}
    return from_facts(facts, plan.week.start, plan.week.days)


def named_as(plan: Plan, other: Plan) -> Plan:
    """With the names that people and shifts have in another version of it."""
    for (kind, key), name in other.names.items():
        if (old := plan.names.get((kind, key), name)) != name:
            plan = renamed(plan, kind, old, name)
    return plan


def with_facts(facts: Facts, changes: Iterable[tuple[Key, Any]]) -> Facts:
    merged = dict(facts)
    for key, value in changes:
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def to_facts(plan: Plan) -> Facts:
    facts = {**dict(_of_shop(plan)), **dict(_of_staff(plan)), **dict(_of_roster(plan))}
    return {key: value for key, value in facts.items() if value is not None}


def _translated(record: Any, translate: Callable[[str, str], str], kind: str | None = None) -> Any:
    if isinstance(record, dict):
        return {k: _translated(v, translate, _NAMING_FIELDS.get(k)) for k, v in record.items()}
    if isinstance(record, list):
        return [_translated(value, translate, kind) for value in record]
    return translate(kind, record) if kind and isinstance(record, str) else record


def _keyed(plan: Plan, value: object) -> Any:
    return _translated(dump(value), plan.key_of)


def _of_shop(plan: Plan) -> Iterator[tuple[Key, Any]]:
    week, usual = plan.week, plan.usual
    yield ("store",), plan.shop_name
    yield ("currency",), plan.currency or None
    yield from ((("name", *key), name) for key, name in plan.names.items())
    settings = _keyed(plan, replace(week, shifts={}, employees={}))
    yield from ((("setting", name), settings[name]) for name in _SETTINGS)
    yield from ((("limit", name), value) for name, value in usual.limits.items())
    lists: dict[str, tuple[object, ...]] = {
        "usual rule": usual.rules,
        "usual wish": usual.wishes,
        "rule": week.rules,
        "wish": plan.wishes,
        "exception": week.exceptions,
    }
    for kind, items in lists.items():
        yield from (((kind, digest(r)), r) for r in (_keyed(plan, item) for item in items))
    for name, shift in week.shifts.items():
        key = plan.key_of("shift", name)
        yield from ((("name", "shift", key), name), (("shifts", key), True))
        yield from ((("shift", key, k), v) for k, v in dump(shift, *_KEPT_APART).items())
        for date in week.dates:
            heads = usual.heads.get((name, turn(week, date)), (0, 0))
            yield ("usual heads", key, turn(week, date)), list(heads)
            if shift.heads(date) != heads:
                yield ("heads", key, str(date)), list(shift.heads(date))


def _of_staff(plan: Plan) -> Iterator[tuple[Key, Any]]:
    week = plan.week
    for name, person in week.employees.items():
        key = plan.key_of("person", name)
        yield from ((("name", "person", key), name), (("staff", key), True))
        for field, value in dump(person, *_KEPT_APART).items():
            yield ("carried" if field in _CARRIED else "person", key, field), value
        for leave in person.leave:
            yield ("leave", key, digest(leave)), dump(leave)
        for date in week.dates:
            usual = plan.usual.availability.get((name, turn(week, date)))
            yield ("usual availability", key, turn(week, date)), usual and _keyed(plan, usual)
            if (free := person.availability.get(date)) != usual:
                yield ("availability", key, str(date)), _keyed(plan, free) if free else _ANY
    for absence in plan.absences:
        record = _keyed(plan, absence)
        yield ("absence", record["employee"], record["date"]), record


def _of_roster(plan: Plan) -> Iterator[tuple[Key, Any]]:
    keys = plan.keys_of
    yield from ((("seat", *keys(seat)), True) for seat in plan.seats)
    yield from ((("pin", *keys(seat)), True) for seat in plan.pinned)
    yield from ((("times", *keys(seat)), _keyed(plan, t)) for seat, t in plan.own_times.items())
    yield ("solved",), None if plan.solved is None else sorted(map(keys, plan.solved))
    yield ("published",), plan.told is not None or None
    for name, duties in (plan.told or {}).items():
        yield ("told", plan.key_of("person", name)), [_keyed(plan, duty) for duty in duties] or None
    yield ("advice",), _keyed(plan, plan.advice) if plan.advice != Advice() else None
    yield ("notes",), list(plan.notes) or None


def from_facts(facts: Mapping[Key, Any], start: dt.date, days: int) -> Plan:
    return _Reader(facts).plan(start, days)


class _Reader:
    """Passes over whatever is about a person or a shift that the week no longer has."""

    def __init__(self, facts: Mapping[Key, Any]) -> None:
        self.of: dict[str, dict[Key, Any]] = defaultdict(dict)
        for key, value in facts.items():
            self.of[key[0]][key[1:]] = value
        self.names: dict[tuple[str, str], str] = {
            (kind, key): name for (kind, key), name in self.of["name"].items()
        }
        self.gone = {
            (kind, key)
            for kind, key in self.names
            if (key,) not in self.of["staff" if kind == "person" else "shifts"]
        }
        self.has_renamed = any(key != name for (_, key), name in self.names.items())
        self.left_out: list[str] = []

    def name(self, kind: str, key: str) -> str:
        return self.names.get((kind, key), key)

    def load(self, kind: type[T], record: Any) -> T:
        return load(kind, _translated(record, self.name) if self.has_renamed else record)

    def plan(self, start: dt.date, days: int) -> Plan:
        of = self.of
        usual = Usual(
            availability={
                (self.name("person", key), day): self._availability(record)
                for (key, day), record in of["usual availability"].items()
            },
            heads={(self.name("shift", k), d): (*n,) for (k, d), n in of["usual heads"].items()},
            rules=self._current(Rule, "usual rule"),
            wishes=self._current(Wish, "usual wish"),
            limits={name: value for (name,), value in of["limit"].items()},
        )
        told = {
            self.name("person", key): self.load(tuple[Duty, ...], duties)
            for (key,), duties in of["told"].items()
        }
        week, seats = self._week(start, days, usual), self._seats(of["seat"])
        plan = Plan(
            shop_name=of["store"][()],
            currency=of["currency"].get((), ""),
            week=week,
            usual=usual,
            wishes=self._current(Wish, "wish"),
            absences=tuple(self.load(Absence, record) for record in of["absence"].values()),
            pinned=self._seats(of["pin"]),
            solved=self._seats(of["solved"][()]) if of["solved"] else None,
            told=told if of["published"] else None,
            advice=self.load(Advice, of["advice"].get((), {})),
            notes=tuple(of["notes"].get((), ())),
            names=self.names,
            left_out=tuple(self.left_out),
        )
        times = (self.load(Times, record) for record in of["times"].values())
        return plan.with_own_times(times).with_seats(seats)

    def _week(self, start: dt.date, days: int, usual: Usual) -> Week:
        settings = {name: value for (name,), value in self.of["setting"].items()}
        record = _translated(settings, self.name) | {"start": start, "days": days}
        record["shifts"] = self._records("shifts", "shift", ["shift"], need={})
        record["employees"] = self._records("staff", "person", ["person", "carried"])
        week = load(Week, record)
        turns = {date: turn(week, date) for date in week.dates}
        shifts, people, leave = {}, {}, defaultdict(list)
        for (key,), (name, shift) in zip(self.of["shifts"], week.shifts.items(), strict=True):
            heads = {
                date: self.of["heads"].get((key, str(date))) or usual.heads.get((name, day), (0, 0))
                for date, day in turns.items()
            }
            shifts[name] = with_heads(shift, heads)
        for (key, _), spell in self.of["leave"].items():
            leave[key].append(load(Leave, spell))
        for (key,), (name, person) in zip(self.of["staff"], week.employees.items(), strict=True):
            free = {date: usual.availability.get((name, day)) for date, day in turns.items()}
            for date in week.dates:
                if own := self.of["availability"].get((key, str(date))):
                    free[date] = None if own == _ANY else self._availability(own)
            people[name] = replace(
                person,
                availability={date: hours for date, hours in free.items() if hours},
                leave=tuple(sorted(leave[key], key=lambda spell: spell.first)),
            )
        exceptions = tuple(self.load(Remedy, record) for record in self.of["exception"].values())
        rules = self._current(Rule, "rule")
        return replace(week, shifts=shifts, employees=people, rules=rules, exceptions=exceptions)

    def _records(self, members: str, kind: str, sources: list[str], **more: Any) -> dict[str, Any]:
        records = {key: {"name": self.name(kind, key), **more} for (key,) in self.of[members]}
        for source in sources:
            for (key, field), value in self.of[source].items():
                records.get(key, {})[field] = value
        return {record["name"]: record for record in records.values()}

    def _availability(self, record: Any) -> Availability:
        shifts = [key for key in record["shifts"] if ("shift", key) not in self.gone]
        return self.load(Availability, record | {"shifts": shifts})

    def _seats(self, keys: Any) -> tuple[Seat, ...]:
        return tuple(
            Seat(self.name("person", who), dt.date.fromisoformat(date), self.name("shift", shift))
            for who, date, shift in keys
            if self.gone.isdisjoint({("person", who), ("shift", shift)})
        )

    def _current(self, kind: type[T], source: str) -> tuple[T, ...]:
        kept = []
        for record in self.of[source].values():
            item: Any = self.load(kind, record)
            if _translated(record, lambda *key: "" if key in self.gone else key[1]) == record:
                kept.append(item)
            else:
                self.left_out.append(item.text or item.sentence)
        return tuple(kept)
