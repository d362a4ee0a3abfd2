"""Turns a shop's settings, from TOML or a workbook, into a week. Every fault gets its place."""

import datetime as dt
import difflib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from honed import InputError
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.cells import read_cell
from honed.schedule.files.dates import Calendar, UnclearOrderError
from honed.schedule.files.details import DETAILS, RULES
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.rules import RuleReader
from honed.schedule.files.tables import at, warn
from honed.schedule.files.times import LONGEST_GUESS, window
from honed.schedule.files.values import (
    HOURS_KEYS,
    Readers,
    a_date,
    a_list,
    a_moment,
    a_range,
    a_start,
    a_sum,
    a_table,
    a_whole_number,
    a_zone,
    read_keys,
    some_leave,
    some_words,
    vet_break,
    yes_or_no,
)
from honed.schedule.habits import HABITS
from honed.schedule.week import Employee, Shift, UsualShift, Week
from honed.schedule.words import amount, listed

MAX_DAYS = 366
MOST_KINDS_OF_SEAT = 8
LONGEST_PATTERN_WEEKS = 4
_DATE_KEYS = ("time_off", "leave", "first_day", "last_day", "dates", "if_dates")
_TOP_KEYS: Readers = {
    **dict.fromkeys(("start", "usual_from"), a_start),
    **dict.fromkeys(("rules", "habits"), a_table),
    **dict.fromkeys(("shift", "employee", "rule", "premium", "times"), a_list),
    "days": a_whole_number,
    "timezone": str,
    "budget": a_sum,
}


def build_week(settings: Mapping[str, Any], source: str) -> Week:
    top = read_keys(settings, source, _TOP_KEYS, required=("start", "shift", "employee"))
    days = top.get("days", 7)
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"{source}, days: give a number from 1 to {MAX_DAYS}, not {days}.")
    zone = a_zone(top.get("timezone", "UTC"), source)
    week = Week(start=top["start"], days=days, timezone=zone, shifts={}, employees={})
    calendar = _calendar(top, week, source)
    rules = read_keys(top.get("rules", {}), f"{source}, rules", RULES)
    week = replace(week, shifts=_by_name(top, "shift", source, partial(_shift, week)))
    people = _by_name(top, "employee", source, partial(_person, week, calendar, rules))
    _vet_roles(week.shifts, people, source)
    week = replace(week, employees=people, budget=top.get("budget"))

    def each(noun: str, read: Callable[[RuleReader, Any], Any]) -> tuple[Any, ...]:
        tables = _numbered(top, noun, source)
        return tuple(read(RuleReader(week, place, calendar), table) for table, place in tables)

    habits = read_keys(top.get("habits", {}), f"{source}, habits", dict.fromkeys(HABITS, yes_or_no))
    week = replace(
        week,
        rules=each("rule", RuleReader.rule),
        premiums=each("premium", RuleReader.premium),
        times=each("times", RuleReader.times),
        usual=tuple(_usual(week, top, source)),
        habits_off=tuple(name for name, is_on in habits.items() if not is_on),
    )
    _vet_wages(week, source)
    return week


def _usual(week: Week, top: Mapping[str, Any], source: str) -> Iterator[UsualShift]:
    """A person's `usual` is a table of shifts by weekday, or one for each week of a cycle."""
    for name, table in zip(week.employees, top["employee"], strict=True):
        place = f"{source}, employee {name!r}, usual"
        weeks = [one for key in table if find(key, ["usual"]) for one in a_list(table[key])]
        if len(weeks) > LONGEST_PATTERN_WEEKS:
            raise InputError(f"{place}: give at most {LONGEST_PATTERN_WEEKS} weeks.")
        if len(weeks) > 1 and "usual_from" not in top:
            raise InputError(f"{place}: give usual_from, a date on which its first week starts.")
        for number, days in enumerate(weeks):
            first = top.get("usual_from", week.start) + dt.timedelta(weeks=number)
            with at(place):
                cells = _by_date(replace(week, start=first, days=7), a_table(days), place, a_list)
            for date, shift in ((day, one) for day, own in cells.items() for one in own):
                if find(shift, week.shifts) or folded(shift) not in ("off", "-"):
                    shift = resolve(shift, week.shifts, "shift", place)
                    yield UsualShift(name, date, shift, len(weeks))


def _calendar(top: Mapping[str, Any], week: Week, source: str) -> Calendar:
    """All of a file's dates are read with the day first, or all with the month first."""
    cells = [
        (item, f"{place}, {key}")
        for noun in ("employee", "rule", "premium", "times")
        for table, place in _numbered(top, noun, source)
        for key in table
        if find(key, _DATE_KEYS)
        for item in a_list(table[key])
    ]
    try:
        return Calendar(week.dates).settled((item for item, _ in cells), week)
    except UnclearOrderError as error:
        place = next(place for item, place in cells if item == error.value)
        raise InputError(f"{place}: {error}, so that it reads only one way.") from None


def _numbered(top: Mapping[str, Any], noun: str, source: str) -> Iterator[tuple[Any, str]]:
    for number, table in enumerate(top.get(noun, ()), start=1):
        with at(place := f"{source}, {noun} {number}"):
            table = a_table(table)
        yield table, place


def _by_name(
    top: Mapping[str, Any], noun: str, source: str, build: Callable[[Any, str], Any]
) -> dict[str, Any]:
    built: dict[str, Any] = {}
    for table, place in _numbered(top, noun, source):
        named = (f"{source}, {noun} {table[key]!r}" for key in table if find(key, ["name"]))
        item = build(table, next(named, place))
        if item.name.casefold() in map(str.casefold, built):
            raise InputError(f"{source}: {item.name!r} is the name of two {noun}s. Rename one.")
        built[item.name] = item
    return built


def _by_date(
    week: Week, table: Mapping[str, Any], place: str, read: Callable[[Any], Any]
) -> dict[dt.date, Any]:
    """Keys are weekdays or dates, and a date overrides its weekday."""
    values: dict[dt.date, Any] = {}
    calendar = Calendar([week.start + dt.timedelta(n) for n in range(max(7, week.days))])
    for key in sorted(table, key=lambda key: any(map(str.isdigit, key))):
        with at(f"{place}, {key}"):
            if not (dates := calendar.day(key)):
                resolve(key, WEEKDAYS, "day", place)
            values |= {date: read(table[key]) for date in dates if date in week.dates}
    return values


def _shift(week: Week, table: Mapping[str, Any], place: str) -> Shift:
    def need(value: Any) -> dict[dt.date, tuple[int, int]]:
        if isinstance(value, dict):
            return _by_date(week, value, f"{place}, need", a_range)
        return dict.fromkeys(week.dates, a_range(value))

    def roles(value: Any) -> dict[str, int]:
        return {
            some_words(role).casefold(): a_whole_number(n) for role, n in a_table(value).items()
        }

    readers = {"name": some_words, "need": need, "roles": roles, "seats": roles} | HOURS_KEYS
    values = read_keys(table, place, readers, required=("name", "start", "end", "need"))
    hours = window(values.pop("start"), values.pop("end"))
    heads = values.pop("need").items()
    most = {date: top for date, (least, top) in heads if top > least}
    shift = Shift(window=hours, need={date: n for date, (n, _) in heads}, most=most, **values)
    if len(shift.seats) > MOST_KINDS_OF_SEAT:
        raise InputError(f"{place}: give at most {MOST_KINDS_OF_SEAT} kinds of seat, or use roles.")
    with at(place):
        vet_break(shift.unpaid_break_minutes, hours)
    if hours.end - hours.start > LONGEST_GUESS:
        length = amount((hours.end - hours.start) / 60, "hour")
        warn("%s runs %s, which is %s. If that is a slip, check am and pm.", place, hours, length)
    return shift


def _person(
    week: Week, calendar: Calendar, rules: Mapping[str, Any], table: Mapping[str, Any], place: str
) -> Employee:
    def availability(value: Any) -> dict[dt.date, Any]:
        read = partial(read_cell, shifts=week.shifts)
        days = _by_date(week, a_table(value), f"{place}, availability", read)
        return {date: free for date, free in days.items() if free}

    readers: Readers = {
        **{key: detail.read for key, detail in DETAILS.items()},
        "name": some_words,
        "usual": a_list,
        "availability": availability,
        **dict.fromkeys(("time_off", "leave"), lambda value: [*some_leave(value, calendar)]),
        **dict.fromkeys(("first_day", "last_day"), lambda value: a_date(value, calendar)),
        "last_shift_end": lambda value: a_moment(value, week.timezone),
        "days_worked_before": a_whole_number,
    }
    values = {**rules, **read_keys(table, place, readers, required=("name",))}
    leave = (*values.pop("time_off", ()), *values.pop("leave", ()))
    values.pop("usual", None)
    person = Employee(leave=leave, **values)
    if person.first_day and person.last_day and person.last_day < person.first_day:
        raise InputError(f"{place}: last_day is before first_day. Correct one of them.")
    if person.min_hours > (math.inf if person.max_hours is None else person.max_hours):
        raise InputError(f"{place}: min_hours is above max_hours. Correct one of them.")
    for date in sorted({one.first for one in leave if one.first == one.last} - {*week.dates}):
        if meant := next((day for day in week.dates if _is_slip(date, day)), None):
            warn(
                "%s: the time off on %s is outside this week. %s",
                place,
                date,
                f"Did you mean {meant}?",
            )
    return person


def _is_slip(typed: dt.date, meant: dt.date) -> bool:
    """In another year, or with day and month swapped."""
    return (typed.month, typed.day) in ((meant.month, meant.day), (meant.day, meant.month))


def _vet_wages(week: Week, source: str) -> None:
    unpaid = [person.name for person in week.employees.values() if person.wage is None]
    limited = week.budget is not None or any(rule.measure == "cost" for rule in week.rules)
    if unpaid and limited:
        raise InputError(f"{source}: wages are limited, but {unpaid[0]} has no wage. Give one.")
    if 0 < len(unpaid) < len(week.employees):
        warn("%s: the cost leaves out %s, for want of a wage.", source, listed(unpaid))


def _vet_roles(shifts: Mapping[str, Shift], people: Mapping[str, Employee], source: str) -> None:
    """A role that is nearly, but not quite, one that a shift needs is a slip of the keys."""
    needed = {role for shift in shifts.values() for role in (*shift.roles, *shift.seats)}
    for person in people.values():
        for role in (role for role in person.roles if role not in needed):
            numbered = any(map(str.isdigit, role))  # Level 1 is no slip for level 2.
            if not numbered and difflib.get_close_matches(role, needed, n=1, cutoff=0.85):
                resolve(role, needed, "role", f"{source}, employee {person.name!r}")
