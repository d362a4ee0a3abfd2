"""The one record that holds any rule: a wish, a shop's own, or a built-in limit."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from honed import InputError
from honed.schedule.clock import WEEKDAYS, When, Window

Per = Literal["moment", "shift", "day", "week", "rota"]
# What only a total can do, since other measures can't be added up or compared.
_OF_TOTALS = ("together", "within", "than", "average")
_DATES = ("days", "dates", "span")


class Measure(NamedTuple):
    """What a rule can count, in whole parts of which `scale` make a `unit`.

    It makes no sense with the keys that it `refuses`, or `per` moment or shift unless it says so.
    If it `is_joint`, its people are counted as one.
    """

    label: str
    unit: str
    scale: int = 1
    refuses: tuple[str, ...] = ()
    per: tuple[str, ...] = ()
    is_joint: bool = False


def _stretch(label: str, unit: str, *refuses: str, per: tuple[str, ...] = ()) -> Measure:
    """A length of time in one person's rota."""
    return Measure(label, unit, 60 if unit == "hour" else 1, (*_OF_TOTALS, *refuses), per)


def _joint(label: str, unit: str, *refuses: str) -> Measure:
    return Measure(label, unit, refuses=(*_OF_TOTALS, *refuses), is_joint=True)


_ANY, _SHIFT = ("moment", "shift"), ("shift",)
MEASURES = {
    "shifts": Measure("Shifts", "shift", per=_ANY),
    "hours": Measure("Paid hours", "hour", 60, per=_SHIFT),
    "days": Measure("Days worked", "day"),
    "days_off": Measure("Days off", "day off"),
    "weekends": Measure("Weekends worked", "weekend"),
    "cost": Measure("Wages", "", 100, per=_SHIFT),
    "people": Measure("People at work", "person", 1, ("within", "than", "average"), _ANY, True),
    "kinds_of_shift": Measure("Different kinds of shift", "kind of shift", refuses=("average",)),
    "sequence": Measure("One shift the day after another", "time"),
    "days_in_a_row": _stretch("Days worked in a row", "day", *_DATES, per=_SHIFT),
    "days_off_in_a_row": _stretch("Days off in a row, every time", "day", *_DATES, per=_SHIFT),
    "longest_break": _stretch("Days off in a row, at least once", "day off", "at_most"),
    "rest": _stretch(
        "Hours of rest between shifts", "hour", "at_most", "shifts", "window", "span", per=_SHIFT
    ),
    "rest_after": _stretch("Hours of rest after a block of shifts", "hour", "at_most", *_DATES),
    "longest_rest": _stretch(
        "Hours of unbroken rest, at least once", "hour", "at_most", "shifts", "window", *_DATES[:2]
    ),
    "shifts_apart": _joint("Shifts not worked together", "shift", "at_least"),
    "shared_shifts": _joint("Shifts worked together", "shift"),
    "shared_days_off": _joint("Days off in common", "day off"),
}
# Only `max_daily_hours` has this: the hours of shifts that join across midnight.
_UNBROKEN = _stretch("Paid hours without a stop", "hour", "at_least")
# A pause shorter than this is no stop.
SHORTEST_STOP = dt.timedelta(hours=1)
# Only a wish has these. Each depends on the week, and `Brief` turns it into those above.
RELATIVE = {
    "other_shifts": Measure("other than", "shift"),
    "hours_above_share": Measure("above a fair share", "hour"),
    "hours_below_share": Measure("below a fair share", "hour"),
    "extra_people": Measure("the midday shift", "person"),
    "extra_shift": Measure("a new shift", "person"),
}
PERIODS: dict[Per, str] = {
    "moment": "At any one time",
    "shift": "On each shift",
    "day": "Each day",
    "week": "Each week",
    "rota": "Over the whole rota",
}
RUNS = ("days_in_a_row", "days_off_in_a_row")
# These are measured along the whole rota, whatever `per` says.
ALONG = (*RUNS, "rest_after")
# These count dates that are free, or not, so last night's shift bears on them.
OF_FREE_DAYS = ("days_off", "weekends", "days_off_in_a_row", "longest_break", "shared_days_off")
_KNOWN = {**MEASURES, **RELATIVE, "unbroken_hours": _UNBROKEN}
HIGHEST_PRIORITY = 10_000


@dataclass(frozen=True, kw_only=True)
class Rule(When):
    """For these people, in each period, the `measure` of these shifts stays within the bounds.

    The people are `who` and the holders of `roles`, or else everyone: each for themselves, or
    added up `together`. The shifts are those that `shifts`, `window`, `days` and `dates` all
    allow. A period is one `per`, or any `span` of them in a row, in total or on `average`.

    `within` bounds how far people differ, and `than` makes the bounds about the difference from
    those people. A `sequence` counts the days on which one of `then` follows one of `shifts`.
    `only_if` is counted over the same period; if it names nobody, it is about the same person.

    A rule that is no `must` is a wish, weighed by `priority`. `name` is what a breach of it is
    called, and `text` says it in someone's own words.
    """

    measure: str = "shifts"
    who: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    together: bool = False
    shifts: tuple[str, ...] = ()
    window: Window | None = None
    days: tuple[str, ...] = ()
    dates: tuple[dt.date, ...] = ()
    per: Per = "week"
    span: int = 1
    average: bool = False
    at_least: float | None = None
    at_most: float | None = None
    within: float | None = None
    than: tuple[str, ...] = ()
    then: tuple[str, ...] = ()
    only_if: "Rule | None" = None
    must: bool = False
    priority: int = 1
    name: str = ""
    text: str = ""

    def __post_init__(self) -> None:
        if fault := next(_faults(self), ""):
            raise InputError(f"This rule makes no sense: {fault}.")

    @property
    def counts(self) -> Measure:
        return _KNOWN[self.measure]

    @property
    def names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The people and the shifts that it names, in its condition too."""
        people, shifts = self.only_if.names if self.only_if else ((), ())
        return (*self.who, *self.than, *people), (*self.shifts, *self.then, *shifts)

    @property
    def sentence(self) -> str:
        """The rule told back in plain words."""
        from honed.schedule.rules.sentences import sentence

        return sentence(self)


@dataclass(frozen=True)
class Remedy:
    """An exception to one rule, for one person and period: the measure may be `value` there."""

    says: str
    rule: str
    employee: str | None
    date: dt.date | None
    shift: str | None
    value: float


def crew_rule(date: dt.date, shift: str, **fields: Any) -> Rule:
    """A rule about how many people work one shift."""
    return Rule(measure="people", per="shift", shifts=(shift,), dates=(date,), **fields)


def is_shared(rule: Rule) -> bool:
    """Whether its people are counted as one."""
    return rule.together or rule.within is not None or rule.counts.is_joint


def _faults(rule: Rule) -> Iterator[str]:
    if rule.measure not in _KNOWN:
        yield f"measure is one of {', '.join(MEASURES)}"
    periods = (*rule.counts.per, "day", "week", "rota")
    if rule.per not in periods:
        yield f"for {rule.measure}, per is one of {', '.join(periods)}"
    for key in rule.counts.refuses:
        if getattr(rule, key) != getattr(Rule, key):
            yield f"{rule.measure} takes no {key}"
    if (rule.measure == "sequence") != bool(rule.then):
        yield "only a sequence names the shifts that follow, and it must name some"
    if not {*rule.days} <= {*WEEKDAYS}:
        yield f"days are among {', '.join(WEEKDAYS)}"
    if rule.span < 1 + rule.average or (rule.span > 1 and rule.per not in ("day", "week")):
        yield "span counts days or weeks, from 1, and an average needs more than one"
    if not 1 <= rule.priority <= HIGHEST_PRIORITY:
        yield f"priority is from 1 to {HIGHEST_PRIORITY}"
    if (asked := rule.only_if) and not _is_plain_total(asked):
        yield "a condition is one plain total with its bounds"
    bounds = [bound for bound in (rule.at_least, rule.at_most) if bound is not None]
    if rule.within is None and not bounds:
        yield "give at_least, at_most or within"
    if rule.within is not None and (bounds or rule.than or rule.together):
        yield "within stands alone, without at_least, at_most, than or together"
    if bounds != sorted(bounds):
        yield "at_least is above at_most"
    if not rule.than and min([*bounds, rule.within or 0]) < 0:
        yield "a bound is below 0"


def _is_plain_total(rule: Rule) -> bool:
    is_total = "together" not in rule.counts.refuses
    return is_total and not rule.only_if and not rule.than and rule.within is None
