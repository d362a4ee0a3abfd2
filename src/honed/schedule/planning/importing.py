"""Brings an upload into a plan, in parts that the manager can take or leave."""

import datetime as dt
import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from honed import InputError
from honed.schedule.files.availability import with_availability, with_own_sheets
from honed.schedule.files.names import find, folded
from honed.schedule.files.rosters import ROSTER_SHEET, read_roster
from honed.schedule.files.settings import build_week
from honed.schedule.files.shop import read_settings
from honed.schedule.files.tables import filled, read_tabs
from honed.schedule.planning.differences import differences
from honed.schedule.planning.facts import Facts, Key, changed_facts, from_facts, with_facts
from honed.schedule.planning.history import RotaHistory
from honed.schedule.planning.plan import Plan, next_start, pattern_of, turn
from honed.schedule.planning.settling import settled
from honed.schedule.week import Availability, Leave, Week
from honed.support.identity import digest

Pattern = Mapping[tuple[str, str], Availability]
_FAR_AHEAD, _ALIKE, _TITLE_ROWS = 21, 0.6, 5
_DAYS_OF = {"person": ("availability", "usual availability"), "shift": ("heads", "usual heads")}
_PARTS_OF = {
    "staff": ("person", "carried", "leave", *_DAYS_OF["person"]),
    "shifts": ("shift", *_DAYS_OF["shift"]),
}


def read_plan(path: Path, meanings: Mapping[str, str], alone: bool, dates: Week | None) -> Plan:
    """Laid on the `dates` of another week, if one is given. A date's own entries are not usual."""
    settings, tabs = read_settings(path)
    own = build_week(settings, str(path))
    if dates and (own.start, own.days) != (dates.start, dates.days):
        rest = {key: value for key, value in settings.items() if not find(key, ("start", "days"))}
        settings = {**rest, "start": dates.start, "days": dates.days}
    weeks = (build_week(kept, str(path)) for kept in (settings, _undated(settings)))
    week, usual = (with_own_sheets(one, tabs, meanings, alone) for one in weeks)
    if week.start != own.start:
        people = week.employees.values()
        fresh = {p.name: replace(p, last_shift_end=None, days_worked_before=0) for p in people}
        week = replace(week, employees=fresh)
    return Plan(shop_name=path.stem, week=replace(week, rules=()), usual=pattern_of(usual))


def _undated(value: Any, key: object = "") -> Any:
    if isinstance(value, list):
        return list(map(_undated, value))
    if not isinstance(value, dict):
        return value
    by_day = find(key, ("need", "availability"))
    return {k: _undated(v, k) for k, v in value.items() if not by_day or str(k).isalpha()}


def is_roster(path: Path) -> bool:
    """Whether it is laid out as a week's download is."""
    try:
        tabs = read_tabs(path) if path.suffix.lower() in (".csv", ".xlsx") else []
    except InputError:  # Its own reader will say why.
        return False
    rows = ([*map(folded, filled(row))] for tab in tabs[:1] for row in tab.rows[:_TITLE_ROWS])
    is_workbook = {ROSTER_SHEET, "Hours"} <= {tab.name for tab in tabs}
    return is_workbook or any({"employee", "date", "shift"} <= {*row} for row in rows)


def with_roster(plan: Plan, path: Path, meanings: Mapping[str, str]) -> Plan:
    """What was edited in it counts as set by hand."""
    roster = read_roster(path, plan.real_week, meanings=meanings)
    retimed = ((times.who[0], times.dates[0]) for times in roster.times)
    return plan.by_hand(roster, *retimed).with_own_times(roster.times)


def sheets_pattern(plan: Plan, path: Path, meanings: Mapping[str, str]) -> Pattern | None:
    """The usual availability after a sheet that has no dates: it says the same of any week."""
    patterns, week = [], plan.week
    for start in (week.start, week.start + _FAR_AHEAD * (next_start(week) - week.start)):
        other = replace(week, start=start)
        days = {date: turn(other, date) for date in other.dates}
        people = {}
        for name, person in week.employees.items():
            usual = {date: plan.usual.availability.get((name, day)) for date, day in days.items()}
            people[name] = replace(person, availability={d: a for d, a in usual.items() if a})
        try:
            read = with_availability(replace(other, employees=people), path, meanings)
        except InputError:
            return None
        patterns.append(pattern_of(read).availability)
    return patterns[0] if patterns[0] == patterns[1] else None


def updated(plan: Plan, file: Plan, filed: Facts, now: dt.datetime) -> Plan:
    """The file's people and shifts, with whatever only the plan has.

    Those that earlier files had, as `filed`, and that this one lacks, go.
    """
    old, new, worked = plan.week, file.week, plan.begun(now)
    people, shifts = dict(new.employees), dict(new.shifts)
    free, heads = dict(file.usual.availability), dict(file.usual.heads)
    for name, was in old.employees.items():
        if person := people.get(name):
            wage = was.wage if person.wage is None else person.wage
            people[name] = replace(person, wage=wage, leave=(*was.leave, *person.leave))
        elif ("staff", plan.key_of("person", name)) not in filed:
            people[name] = was
            free |= {key: hours for key, hours in plan.usual.availability.items() if key[0] == name}
        elif own := [seat.date for seat in worked if seat.employee == name]:
            people[name] = replace(was, last_day=max(own))
    for name in (name for name in old.shifts if name not in shifts):
        if ("shifts", plan.key_of("shift", name)) not in filed:
            shifts[name] = old.shifts[name]
            heads |= {key: count for key, count in plan.usual.heads.items() if key[0] == name}
        elif any(seat.shift == name for seat in worked):
            shifts[name] = replace(old.shifts[name], need={}, most={})
    week = replace(
        new,
        employees=people,
        shifts=shifts,
        rules=old.rules,
        exceptions=old.exceptions,
        premiums=new.premiums or old.premiums,
        budget=old.budget if new.budget is None else new.budget,
    )
    rules = tuple(dict.fromkeys((*plan.usual.rules, *file.usual.rules)))
    limits = {**plan.usual.limits, **file.usual.limits}
    return replace(plan, week=week).with_usual(
        availability=free, heads=heads, rules=rules, limits=limits
    )


def respelt(plan: Plan, file: Plan, filed: Facts) -> Iterator[tuple[str, str, str]]:
    """The kind, the old name and the new, where a file lacks one and has another much like it.

    It may also still have the name that was changed on the page.
    """
    kinds: dict[str, tuple[Collection[str], Collection[str]]] = {
        "person": (plan.week.employees, file.week.employees),
        "shift": (plan.week.shifts, file.week.shifts),
    }
    for kind, (ours, theirs) in kinds.items():
        known = {name for (own, _), name in plan.names.items() if own == kind}
        new = {folded(name): name for name in theirs if name not in known}
        for old in (name for name in ours if name not in theirs):
            was = folded(filed.get(("name", kind, plan.key_of(kind, old)), old))
            sought = was if was in new else folded(old)
            for near in difflib.get_close_matches(sought, new, 1, _ALIKE):
                yield kind, old, new.pop(near)


@dataclass(frozen=True)
class Choice:
    """It `overrides` what was set on the page, or worked, so it is taken only if asked for."""

    facts: Facts
    lines: tuple[str, ...]
    overrides: bool

    @property
    def id(self) -> str:
        return digest(self.lines, list(self.facts))


def filed(history: RotaHistory) -> Facts:
    """What uploads alone have said of this week."""
    return replace(history, edits=[e for e in history.standing if e.sheet is not None]).facts


def without_filed_leave(history: RotaHistory, plan: Plan, sheet: str) -> Plan:
    """Less the leave that an earlier version of this upload gave, as far as it is still to come."""
    uploads = (edit for edit in history.standing if edit.sheet == sheet)
    own = (edit for edit in uploads if edit.rota == history.rota or not sheet)
    keys = {key for edit in own for key, value in edit.facts if key[0] == "leave" and value}

    def stays(name: str, leave: Leave) -> bool:
        is_filed = ("leave", plan.key_of("person", name), digest(leave)) in keys
        return not is_filed or leave.last < plan.week.start

    for name, person in plan.week.employees.items():
        kept = tuple(leave for leave in person.leave if stays(name, leave))
        plan = plan.with_person(replace(person, leave=kept))
    return plan


def choices_for(history: RotaHistory, after: Plan, now: dt.datetime) -> list[Choice]:
    """For a shop's file or a sheet. Where it only repeats an earlier upload, the page is newer."""
    before, said = history.plan, filed(history)
    changes = changed_facts(before, settled(before, after, now))
    groups: dict[tuple[Key, bool], Facts] = defaultdict(dict)
    for key, value in changes.items():
        if key[0] not in ("seat", "pin", "times"):
            subject = _subject(key, changes)
            told = subject if subject[0] in _PARTS_OF else key
            is_stale = (changes[told] or None) == (said.get(told) or None)
            groups[subject, is_stale][key] = value
    return [_choice(history, facts, is_stale) for (_, is_stale), facts in groups.items()]


def roster_choices(history: RotaHistory, after: Plan, now: dt.datetime) -> list[Choice]:
    """One for each person's day."""
    before = history.plan
    kept = (*before.pinned, *before.begun(now), *after.begun(now))
    days = {tuple(before.keys_of(seat)[:2]) for seat in kept}
    groups: dict[Key, Facts] = defaultdict(dict)
    for key, value in changed_facts(before, after).items():
        groups[key[1:3]][key] = value
    return [_choice(history, groups[day], day in days) for day in sorted(groups)]


def chosen(history: RotaHistory, choices: Iterable[Choice]) -> Plan:
    facts = with_facts(history.facts, (fact for one in choices for fact in one.facts.items()))
    return from_facts(facts, history.start, history.days)


def _choice(history: RotaHistory, facts: Facts, overrides: bool) -> Choice:
    after = chosen(history, [Choice(facts, (), overrides)])
    return Choice(facts, tuple(differences(history.plan, after)), overrides)


def _subject(key: Key, changes: Facts) -> Key:
    """Someone who joins or goes is one choice, and so are a person's or a shift's days."""
    for members, kinds in _PARTS_OF.items():
        is_name = key[:2] == ("name", kinds[0])
        if (is_name or key[0] in kinds) and (own := (members, key[1 + is_name])) in changes:
            return own
    for kind, kinds in _DAYS_OF.items():
        if key[0] in kinds:
            return "days", kind, key[1]
    return key
