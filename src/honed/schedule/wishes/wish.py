"""A manager's wish, and how it was read."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal, get_args

from honed.schedule.clock import DAY_NAMES, WEEKDAYS, Window
from honed.schedule.rules.rule import Rule
from honed.schedule.rules.sentences import date_ranges
from honed.schedule.words import amount, listed

Kind = Literal[
    "apart",
    "together",
    "day_off",
    "prefer_shift",
    "avoid_shift",
    "extra_shift",
    "extra_staff",
    "more_hours",
    "fewer_hours",
    "fair_weekends",
    "free_text",
    "rule",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Wish:
    """Of the kind `rule`, it holds its `rules`. The other kinds are shorthands for some.

    Empty `days`, `dates` or `shifts` mean all. `count` is how many people an `extra_` wish adds,
    and `window` an extra shift's hours. `question` says why it was left as prose. Only a person
    makes a wish a `must`, or gives it a higher `priority`.
    """

    text: str
    kind: Kind = "free_text"
    employees: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    shifts: tuple[str, ...] = ()
    count: int = field(default=1, kw_only=True)
    read_by: Literal["model", "person", "playbook"] = field(default="person", kw_only=True)
    rules: tuple[Rule, ...] = field(default=(), kw_only=True)
    dates: tuple[dt.date, ...] = field(default=(), kw_only=True)
    window: Window | None = field(default=None, kw_only=True)
    must: bool = field(default=False, kw_only=True)
    priority: int = field(default=1, kw_only=True)
    question: str = field(default="", kw_only=True)

    def is_on(self, date: dt.date) -> bool:
        on_day = not self.days or WEEKDAYS[date.weekday()] in self.days
        return on_day and (not self.dates or date in self.dates)

    def is_about(self, shift: str) -> bool:
        return not self.shifts or shift in self.shifts

    @property
    def lacks(self) -> str:
        """What its kind needs before code can check it. Empty if nothing."""
        if self.kind == "rule":
            return "" if self.rules else "a rule"
        needs_people = self.kind not in ("extra_shift", "extra_staff", "fair_weekends", "free_text")
        if self.kind in ("apart", "together") and len(self.employees) < 2:
            return "two people"
        if needs_people and not self.employees:
            return "a person"
        if self.kind in ("day_off", "extra_shift") and not (self.days or self.dates):
            return "a day"
        if self.kind in ("prefer_shift", "avoid_shift", "extra_staff"):
            return "" if self.days or self.dates or self.shifts else "a day or a shift"
        return ""

    @property
    def reading(self) -> str:
        if self.kind == "rule":
            return ". ".join(rule.sentence for rule in self.rules)
        who, shifts = listed(self.employees), listed(self.shifts, "or")
        days = listed(
            [*(DAY_NAMES[WEEKDAYS.index(d)] for d in self.days), *date_ranges(self.dates)]
        )
        on = f" on {days}" if days else ""
        during = f" on {shifts}" if shifts else ""
        hours = f"of {self.window}" if self.window else "in the middle of the day"
        people = amount(self.count, "person")
        return {
            "apart": f"keep {who} on different shifts{during}{on}, with no overlap",
            "together": f"put {who} on the same shifts{during}{on}",
            "day_off": f"give {who} {days} off",
            "prefer_shift": f"give {who} {shifts or 'work'}{on}",
            "avoid_shift": f"keep {who} off {shifts or 'work'}{on}",
            "extra_shift": f"add {shifts or f'a shift {hours}'}{on}",
            "extra_staff": f"add {people} to {shifts or 'the midday shift'}{on}",
            "more_hours": f"give {who} more hours",
            "fewer_hours": f"give {who} fewer hours",
            "fair_weekends": f"share weekend shifts evenly{who and f' among {who}'}",
            "free_text": "nothing that code can check",
        }[self.kind]
