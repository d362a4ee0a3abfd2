"""The common kinds of wish. Each builds rules from a few blanks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from honed.schedule.clock import DAY_NAMES, WEEKDAYS
from honed.schedule.rules.rule import Rule
from honed.schedule.rules.sentences import date_ranges
from honed.schedule.words import amount, listed

_WHEN = ("days", "dates", "shifts")


@dataclass(frozen=True)
class Preset:
    """Its `rules` take the fields that are its `blanks`. It names at least so many `people`, and
    fills one of the blanks that it `needs`.
    """

    label: str
    reading: str
    rules: tuple[Rule, ...]
    blanks: tuple[str, ...] = ("who", *_WHEN)
    people: int = 1
    needs: tuple[str, ...] = ()

    def build(self, fields: Mapping[str, Any]) -> tuple[Rule, ...]:
        own = {name: fields[name] for name in self.blanks if fields.get(name)}
        rules = (replace(rule, **own) for rule in self.rules)
        return tuple(rule for rule in rules if rule.shifts or rule.measure != "other_shifts")

    def lacks(self, rule: Rule) -> str:
        """What its first rule still needs. Empty if nothing."""
        if len(rule.who) < self.people:
            return "two people" if self.people == 2 else "a person"
        if self.needs and not any(getattr(rule, name) for name in self.needs):
            return "a day or a shift" if "shifts" in self.needs else "a day"
        return ""

    def read(self, rule: Rule) -> str:
        """In a manager's words, from its first rule."""
        who, shifts = listed(rule.who), listed(rule.shifts, "or")
        weekdays = (DAY_NAMES[WEEKDAYS.index(day)] for day in rule.days)
        days = listed([*weekdays, *date_ranges(rule.dates)])
        hours = f"of {rule.window}" if rule.window else "in the middle of the day"
        return self.reading.format(
            who=who,
            among=who and f" among {who}",
            days=days,
            on=days and f" on {days}",
            during=shifts and f" on {shifts}",
            work=shifts or "work",
            midday=shifts or "the midday shift",
            new=shifts or f"a shift {hours}",
            people=amount(rule.at_least or 1, "person"),
        )


_NEVER, _ONCE = Rule(per="rota", at_most=0), Rule(per="rota", at_least=1)
PRESETS = {
    "day_off": Preset("A day off", "give {who} {days} off", (_NEVER,), needs=("days", "dates")),
    "prefer_shift": Preset(
        "Prefers a shift",
        "give {who} {work}{on}",
        (_ONCE, replace(_NEVER, measure="other_shifts")),
        needs=_WHEN,
    ),
    "avoid_shift": Preset("Avoids a shift", "keep {who} off {work}{on}", (_NEVER,), needs=_WHEN),
    "apart": Preset(
        "Keep people apart",
        "keep {who} on different shifts{during}{on}, with no overlap",
        (Rule(measure="people", per="moment", at_most=1),),
        people=2,
    ),
    "together": Preset(
        "Put people together",
        "put {who} on the same shifts{during}{on}",
        (replace(_NEVER, measure="shifts_apart"), _ONCE),
        people=2,
    ),
    "more_hours": Preset(
        "More hours",
        "give {who} more hours",
        (replace(_ONCE, measure="hours_above_share"),),
        ("who",),
    ),
    "fewer_hours": Preset(
        "Fewer hours",
        "give {who} fewer hours",
        (replace(_ONCE, measure="hours_below_share"),),
        ("who",),
    ),
    "fair_weekends": Preset(
        "Share weekends fairly",
        "share weekend shifts evenly{among}",
        (Rule(days=("sat", "sun"), per="rota", within=1),),
        ("who",),
        people=0,
    ),
    "extra_staff": Preset(
        "Extra people on a shift",
        "add {people} to {midday}{on}",
        (replace(_ONCE, measure="extra_people"),),
        (*_WHEN, "at_least"),
        people=0,
        needs=_WHEN,
    ),
    "extra_shift": Preset(
        "An extra shift",
        "add {new}{on}",
        (replace(_ONCE, measure="extra_shift"),),
        (*_WHEN, "at_least", "window"),
        people=0,
        needs=("days", "dates"),
    ),
}
KINDS = (*PRESETS, "free_text", "rule")
