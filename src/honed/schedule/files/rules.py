"""The one schema of a rule, as a shop's file, a form and a model all give it."""

import datetime as dt
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from honed import InputError
from honed.schedule.clock import MINUTES_A_DAY, OPEN_END, WEEKDAYS, Window
from honed.schedule.files.dates import Calendar
from honed.schedule.files.names import find, folded, resolve
from honed.schedule.files.tables import at
from honed.schedule.files.times import minutes, some_hours, window
from honed.schedule.files.values import (
    HOURS_KEYS,
    a_list,
    a_number,
    a_sum,
    a_table,
    a_whole_number,
    read_keys,
    some_words,
    vet_break,
    yes_or_no,
)
from honed.schedule.rules.rule import MEASURES, PERIODS, Rule
from honed.schedule.week import Premium, Times, Week
from honed.support.toml_values import parse_toml

_EVERYONE = ("everyone", "everybody", "all")


@dataclass(frozen=True)
class RuleReader:
    """Reads tables about one week. `place` is for errors. `calendar` has a file's date order."""

    week: Week
    place: str
    calendar: Calendar | None = None

    def fields(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """A blank is unset. Where a table can't be nested, a condition's keys start with `if`."""
        given = {folded(k): value for k, value in table.items() if value not in (None, "", [], ())}
        flat = {key[3:]: given.pop(key) for key in list(given) if key.startswith("if ")}
        if condition := given.pop("if", flat):
            given["only_if"] = condition
        return self._with_window(read_keys(given, self.place, self._readers(*KEYS)), OPEN_END)

    def rule(self, table: Mapping[str, Any]) -> Rule:
        values, staff = self.fields(table), self.week.employees
        named = values.pop("who", [])
        values["roles"] = (*values.get("roles", ()), *(name for name in named if name not in staff))
        try:
            return Rule(who=tuple(name for name in named if name in staff), **values)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None

    def rule_in_toml(self, keys: str) -> Rule:
        """From one line, such as `who="Ana", at_most=2`."""
        try:
            table = parse_toml(f"rule = {{ {keys} }}")["rule"]
        except ValueError:
            cure = f'write {keys!r} as TOML, like who="Ana", at_most=2'
            raise InputError(f"{self.place}: {cure}.") from None
        return self.rule(table)

    def premium(self, table: Mapping[str, Any]) -> Premium:
        when = self._readers("shifts", "days", "dates", "window", "after", "before")
        values = read_keys(table, self.place, when | {"times": a_number, "plus": a_sum})
        if not values.keys() & {"times", "plus"}:
            cure = "give times, such as 1.5, or plus, an amount for each hour"
            raise InputError(f"{self.place}: {cure}.")
        return Premium(**self._with_window(values, MINUTES_A_DAY))

    def times(self, table: Mapping[str, Any]) -> Times:
        readers = self._readers("shifts", "days", "dates") | {"who": self.people} | HOURS_KEYS
        values = read_keys(table, self.place, readers, required=("shifts", "start", "end"))
        times = Times(window=window(values.pop("start"), values.pop("end")), **values)
        usual = max((self.week.shifts[s].unpaid_break_minutes for s in times.shifts), default=0)
        with at(self.place):
            vet_break(values.get("unpaid_break_minutes", usual), times.window)
        return times

    @property
    def roles(self) -> list[str]:
        return sorted({role for person in self.week.employees.values() for role in person.roles})

    def among(self, value: object, known: Collection[str], noun: str) -> tuple[str, ...]:
        return tuple(resolve(item, known, noun, self.place) for item in a_list(value))

    def people(self, value: object) -> tuple[str, ...]:
        return self.among(value, self.week.employees, "person")

    def shifts(self, value: object) -> tuple[str, ...]:
        return self.among(value, self.week.shifts, "shift")

    def _readers(self, *names: str) -> dict[str, Callable[[Any], Any]]:
        return {name: partial(KEYS[name].read, self) for name in names}

    def _with_window(self, values: dict[str, Any], open_end: int) -> dict[str, Any]:
        """`after` and `before` are windows with one open end."""
        if not values.keys() & {"after", "before"}:
            return values
        if "window" in values:
            raise InputError(f"{self.place}: give a window, or else after and before.")
        start, end = values.pop("after", 0), values.pop("before", open_end)
        return values | {"window": Window(start, end if end > start else end + MINUTES_A_DAY)}


def _who(reader: RuleReader, value: object) -> tuple[str, ...]:
    staff = reader.week.employees
    named = [name for name in a_list(value) if find(name, staff) or folded(name) not in _EVERYONE]
    return reader.among(named, [*reader.roles, *staff], "person or role")


def _days(reader: RuleReader, value: object) -> tuple[str, ...]:
    named: list[str] = []
    for item in a_list(value):
        found = [day for days in Calendar(reader.week.dates).read(item) for day in days.days]
        named += found or reader.among(item, WEEKDAYS, "day")
    return tuple(day for day in WEEKDAYS if day in named)


def _dates(reader: RuleReader, value: object) -> tuple[dt.date, ...]:
    week, items = reader.week, a_list(value)
    calendar = reader.calendar or Calendar(week.dates).settled(items, week)
    return tuple(sorted({date for item in items for date in calendar.certain(item)}))


def _bound(_: RuleReader, value: object) -> float:
    """Below 0, it is a difference from other people."""
    text = str(value).strip()
    return -a_sum(text[1:]) if text.startswith("-") else a_sum(text)


def _condition(reader: RuleReader, value: object) -> Rule:
    return replace(reader, place=f"{reader.place}, if").rule(a_table(value))


class RuleKey(NamedTuple):
    """One key of a rule. It `holds` a JSON type, and any text among its `choices`."""

    holds: str
    read: Callable[[RuleReader, Any], Any]
    choices: Collection[str] = ()


KEYS = {
    "measure": RuleKey("string", lambda r, v: resolve(v, MEASURES, "measure", r.place), MEASURES),
    "who": RuleKey("array", _who),
    "roles": RuleKey("array", lambda r, v: r.among(v, r.roles, "role")),
    "shifts": RuleKey("array", RuleReader.shifts),
    "days": RuleKey("array", _days, WEEKDAYS),
    "dates": RuleKey("array", _dates),
    **dict.fromkeys(("after", "before"), RuleKey("string", lambda _, v: minutes(v))),
    **dict.fromkeys(("at_least", "at_most"), RuleKey("number", _bound)),
    "per": RuleKey("string", lambda r, v: resolve(v, PERIODS, "period", r.place), PERIODS),
    "span": RuleKey("integer", lambda _, v: a_whole_number(v)),
    **dict.fromkeys(("average", "together"), RuleKey("boolean", lambda _, v: yes_or_no(v))),
    "within": RuleKey("number", _bound),
    "than": RuleKey("array", RuleReader.people),
    "then": RuleKey("array", RuleReader.shifts),
    "only_if": RuleKey("object", _condition),
    "window": RuleKey("string", lambda _, v: some_hours(v)),
    "must": RuleKey("boolean", lambda _, v: yes_or_no(v)),
    "priority": RuleKey("integer", lambda _, v: a_whole_number(v)),
    "text": RuleKey("string", lambda _, v: some_words(v)),
}


def spelled(week: Week, rule: Rule, place: str) -> Rule:
    """A rule that was made in Python, with its names checked and spelled as the shop does."""

    def among(names: Sequence[str], known: Collection[str], noun: str) -> tuple[str, ...]:
        return tuple(name if name in known else resolve(name, known, noun, place) for name in names)

    return replace(
        rule,
        who=among(rule.who, week.employees, "person"),
        than=among(rule.than, week.employees, "person"),
        shifts=among(rule.shifts, week.shifts, "shift"),
        then=among(rule.then, week.shifts, "shift"),
        only_if=rule.only_if and spelled(week, rule.only_if, place),
    )
