"""Spells a rule out: one quota for each person and period that it is about.

The checker and the solver both start from these quotas, and each does its own counting.
"""

import datetime as dt
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from honed.schedule.clock import DAY, MINUTES_A_DAY, OPEN_END, Window, cut, later, merged, overlap
from honed.schedule.hours import falls_in
from honed.schedule.rules.openings import fitting_shifts, is_away
from honed.schedule.rules.rule import ALONG, OF_FREE_DAYS, Rule, is_shared
from honed.schedule.week import Seat, Week

WEEKS_REMEMBERED = 8
Slots = Mapping[dt.date, Sequence[str]]


class Period(NamedTuple):
    """`slots` are all the shifts in it. `part` names the shift or the `hours`, if it is no day."""

    slots: Slots
    date: dt.date
    part: str | None = None
    times: float = 1
    is_whole: bool = True
    hours: Window | None = None


class Quota(NamedTuple):
    """`slots` are the shifts that may count, by date. `low` and `high` are scaled."""

    rule: Rule
    people: tuple[str, ...]
    slots: Slots
    period: Period
    low: int | None
    high: int | None
    condition: "Quota | None" = None

    def takes(self, week: Week, seat: Seat) -> bool:
        """Whether a seat in one of its slots counts, at the times that this person works it."""
        if hours := self.period.hours:
            days = (seat.date - self.period.date).days
            if not overlap(hours, later(week.shift_of(*seat).window, days)):
                return False
        return not self.rule.window or falls_in(week, seat, self.rule)

    @property
    def weekend_days(self) -> list[dt.date]:
        """The days that the rule names are its weekend."""
        return [date for date in self.slots if self.rule.days or date.weekday() >= 5]


def quotas(week: Week, rules: Iterable[Rule]) -> list[Quota]:
    found = [quota for rule in rules for quota in _quotas(week, rule)]
    return [_excepted(week, quota) for quota in found] if week.exceptions else found


def identity(quota: Quota) -> tuple[str, str | None, dt.date, str | None]:
    """What an exception knows a quota by. It outlives a change of a built-in limit."""
    rule = quota.rule
    name = " ".join([rule.name, *rule.roles]) if rule.name else rule.sentence
    # Two people on one shift overlap in all of its stretches, and one exception covers them.
    part = None if rule.per == "moment" and rule.at_least is None else quota.period.part
    return name, None if is_shared(rule) else quota.people[0], quota.period.date, part


def is_ahead(week: Week, quota: Quota) -> bool:
    """Whether it is one of the next week's."""
    return max(quota.period.slots) > week.dates[-1]


def _quotas(week: Week, rule: Rule) -> Iterator[Quota]:
    everyone = _people(week, rule)
    for period in _periods(week, rule):
        if not (slots := _slots(week, rule, period)):
            continue
        low, high = _bounds(rule, period.times)
        # A minimum is not owed where the shop is shut, or where the days aren't all known.
        shut = rule.per in ("shift", "day") and not _runs_any(week, slots)
        is_of_rest = rule.measure in ("days_off", "shared_days_off", "longest_rest", "rest", *ALONG)
        is_named = rule.per != "day" or not rule.window or any(map(rule.is_on, slots))
        if not (period.is_whole and is_named) or (shut and not is_of_rest):
            low = low if rule.than else None
        if low is None and high is None:
            continue
        people = everyone if rule.within is None else _able(week, everyone, slots)
        for group in [people] if is_shared(rule) else [(name,) for name in people]:
            away = not rule.who and not is_shared(rule) and low and _is_away(week, group[0], slots)
            condition = _condition(week, rule, group, period)
            yield Quota(rule, group, slots, period, None if away else low, high, condition)


def _condition(week: Week, rule: Rule, group: tuple[str, ...], period: Period) -> Quota | None:
    if not (asked := rule.only_if):
        return None
    same = not (asked.who or asked.roles or is_shared(asked) or is_shared(rule))
    people = group if same else _people(week, asked)
    asked = replace(asked, per="rota", span=1, average=False)
    return Quota(asked, people, _slots(week, asked, period), period, *_bounds(asked, 1))


def _people(week: Week, rule: Rule) -> tuple[str, ...]:
    if not rule.roles:
        return tuple(n for n in dict.fromkeys(rule.who or week.employees) if n in week.employees)
    staff = week.employees.values()
    return tuple(p.name for p in staff if p.name in rule.who or {*rule.roles} & {*p.roles})


def _able(week: Week, people: Iterable[str], slots: Slots) -> tuple[str, ...]:
    """Work is shared evenly among those who can take any of it."""
    now = {date: {*shifts} for date, shifts in slots.items() if date >= week.start}
    return tuple(
        n for n in people if any(s & {*fitting_shifts(week, n, d)} for d, s in now.items())
    )


def _is_away(week: Week, name: str, slots: Slots) -> bool:
    return all(is_away(week, name, date) for date in slots)


def _runs_any(week: Week, slots: Slots) -> bool:
    return any(week.shifts[s].heads(date)[1] for date, shifts in slots.items() for s in shifts)


def _bounds(rule: Rule, times: float) -> tuple[int | None, int | None]:
    scale = rule.counts.scale * times
    least, most = rule.at_least, rule.at_most if rule.within is None else rule.within
    return (
        None if least is None else math.ceil(round(least * scale, 4)),
        None if most is None else math.floor(round(most * scale, 4)),
    )


def _slots(week: Week, rule: Rule, period: Period) -> Slots:
    slots = {}
    for day, shifts in period.slots.items():
        # A sequence belongs to the period of its second day, and is picked out by its first.
        date = day - DAY if rule.measure == "sequence" else day
        counted = [shift for shift in shifts if shift in rule.shifts] if rule.shifts else shifts
        if rule.window:
            counted = [
                s for s in counted if any(rule.touches(date, w) for w in week.windows(date, s))
            ]
        reaches_in = rule.window and counted and rule.measure not in OF_FREE_DAYS
        if rule.per == "moment" or rule.is_on(date) or reaches_in:
            slots[date] = counted
    return {} if rule.per == "shift" and period.part and not any(slots.values()) else slots


def _periods(week: Week, rule: Rule) -> Iterator[Period]:
    per = "rota" if rule.measure in ALONG else "day" if rule.measure == "rest" else rule.per
    every = tuple(week.shifts)
    if per == "moment":
        for date in filter(rule.is_on, [week.start - DAY, *week.dates]):
            yield from _moments(week, rule, date)
    elif per == "shift":
        named = [d for d in sorted({*rule.dates}) if week.start <= d <= week.dates[-1]]
        dates = named if rule.dates and not rule.window else week.dates
        for date in dates:
            yield from (Period({date: (s,)}, date, s) for s in rule.shifts or every)
    elif per == "rota":
        yield Period(dict.fromkeys([*_compared_before(week, rule), *week.dates], every), week.start)
    else:
        size = 7 if per == "week" else 1
        for dates in _spans(week, size, rule.span):
            # The built-in minimum names its dates, and has already allowed for a short week.
            is_whole = len(dates) == size * rule.span or rule.average or bool(rule.dates)
            if week.days < size and rule.span == 1 and rule.measure != "longest_rest":
                is_whole = True
            times = len(dates) / size if rule.average else 1
            yield Period(dict.fromkeys(dates, every), dates[0], None, times, is_whole)


def _compared_before(week: Week, rule: Rule) -> Iterator[dt.date]:
    """A wish for fairness also counts the earlier weeks in which all of its people worked."""
    if rule.within is not None and not rule.must:
        people = _able(week, _people(week, rule), dict.fromkeys(week.dates, tuple(week.shifts)))
        for dates in week.earlier_weeks[-WEEKS_REMEMBERED:]:
            if all(any(seat.date in dates for seat in week.history[name]) for name in people):
                yield from dates


def _spans(week: Week, size: int, span: int) -> Iterator[list[dt.date]]:
    """Each run of `span` periods that ends in this week, or else all the days that are known."""
    known = week.start - 7 * len(week.earlier_weeks) * DAY if span > 1 else week.start
    firsts = [week.start + (n - size * (span - 1)) * DAY for n in range(0, week.days, size)]
    for first in [first for first in firsts if first >= known] or [known]:
        yield [d for n in range(size * span) if (d := first + n * DAY) <= week.dates[-1]]


def _moments(week: Week, rule: Rule, date: dt.date) -> Iterator[Period]:
    """The stretches of that day in which no shift starts or ends."""
    near = [
        (date + n * DAY, shift, later(window, n))
        for n, shift in itertools.product((-1, 0, 1), week.shifts)
        for window in week.windows(date + n * DAY, shift)
    ]
    for hours in _hours_watched(week, rule, date):
        for part in cut(hours, [window for _, _, window in near]):
            slots: dict[dt.date, list[str]] = {date: []}
            for day, shift in dict.fromkeys((d, s) for d, s, w in near if overlap(part, w)):
                slots.setdefault(day, []).append(shift)
            if max(slots) >= week.start:
                known = min(slots) >= week.start and max(slots) <= week.dates[-1]
                so_far = {day: own for day, own in slots.items() if day <= week.dates[-1]}
                yield Period(so_far, date, str(part), is_whole=known, hours=part)


def _hours_watched(week: Week, rule: Rule, date: dt.date) -> Sequence[Window]:
    """The rule's window, or else the hours of that day's shifts. Cover is owed on open days."""
    shifts = [s for s in week.shifts.values() if rule.has_shift(s.name)]
    running = [s.name for s in shifts if s.heads(date)[1] or not rule.at_least]
    hours = merged(window for shift in running for window in week.windows(date, shift))
    if not (rule.window and hours):
        return hours if date >= week.start else []
    start, end = rule.window
    if end >= OPEN_END:
        end = max(start, hours[-1].end)
    if date < week.start:
        start = MINUTES_A_DAY
    return [Window(start, end)] if start < end else []


def _excepted(week: Week, quota: Quota) -> Quota:
    for remedy in week.exceptions:
        key = remedy.rule, remedy.employee, remedy.date, remedy.shift
        if remedy.date == quota.period.date and key == identity(quota):
            value = round(remedy.value * quota.rule.counts.scale)
            quota = quota._replace(
                low=None if quota.low is None else min(quota.low, value),
                high=None if quota.high is None else max(quota.high, value),
            )
    return quota
