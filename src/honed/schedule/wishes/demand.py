"""The two measures that ask for more people than the shop's own head counts."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from honed.schedule.clock import Window
from honed.schedule.rules.rule import Rule
from honed.schedule.week import Seat, Shift, Week

EXTRA_SHIFT = "Extra"
Crews = Mapping[tuple[dt.date, str], int]


def extra_slots(week: Week, rule: Rule) -> Crews:
    """The head counts that a rule asks for."""
    dates = filter(rule.is_on, week.dates)
    slots = [(date, shift) for date in dates for shift in _targets(week, rule, date)]
    return {
        (date, name): int(rule.at_least or 0)
        + (week.shifts[name].heads(date)[0] if name in week.shifts else 0)
        for date, name in slots
    }


def needing(week: Week, heads: Crews) -> Week:
    shifts = dict(week.shifts)
    for (date, name), count in heads.items():
        shifts[name] = replace(shifts[name], need={**shifts[name].need, date: count})
    return replace(week, shifts=shifts)


def with_room(week: Week, wanted: Week) -> Week:
    """Each head count as a range, from the week's own up to what is `wanted`."""
    shifts = {}
    for name, shift in week.shifts.items():
        tops = {date: wanted.shifts[name].heads(date)[1] for date in week.dates}
        more = {date: top for date, top in tops.items() if top > shift.heads(date)[1]}
        shifts[name] = replace(shift, most={**shift.most, **more})
    return replace(week, shifts=shifts)


def as_staffed(week: Week, wanted: Week, roster: Iterable[Seat]) -> Week:
    """With as many of the `wanted` people as the roster has."""
    crews = Counter(seat.slot for seat in set(roster))
    heads = {(d, s.name): min(s.heads(d)[0], crews[d, s.name]) for d, s in wanted.slots}
    more = {(d, s): n for (d, s), n in heads.items() if n > week.shifts[s].heads(d)[0]}
    return needing(week, more)


def with_extra_shift(week: Week, hours: Window | None = None) -> Week:
    """The week with a shift named Extra that needs nobody yet.

    Unless its `hours` are given, it is of a usual length, around midday.
    """
    if EXTRA_SHIFT in week.shifts:
        return week
    usual = min(_daytime(list(week.shifts.values())), key=lambda s: s.window.end - s.window.start)
    length = usual.window.end - usual.window.start
    start = max(0, (_midday(list(week.shifts.values())) - length // 2) // 30 * 30)
    hours = hours or Window(start, start + length)
    unpaid = usual.unpaid_break_minutes if hours.end - hours.start >= length else 0
    extra = Shift(name=EXTRA_SHIFT, window=hours, need={}, unpaid_break_minutes=unpaid)
    return replace(week, shifts={**week.shifts, EXTRA_SHIFT: extra})


def _targets(week: Week, rule: Rule, date: dt.date) -> Sequence[str]:
    running = [shift for day, shift in week.slots if day == date]
    if rule.shifts and (rule.days or rule.dates):
        return rule.shifts
    if rule.shifts:
        return [shift.name for shift in running if shift.name in rule.shifts]
    if rule.measure == "extra_shift":
        hours = with_extra_shift(week, rule.window).shifts[EXTRA_SHIFT].window
        return [EXTRA_SHIFT] if rule.window in (None, hours) else []
    by_distance = sorted(running, key=lambda s: abs(sum(s.window) / 2 - _midday(running)))
    return [shift.name for shift in by_distance[:1]]


def _daytime(shifts: list[Shift]) -> list[Shift]:
    return [shift for shift in shifts if shift.window.end <= 24 * 60] or shifts


def _midday(shifts: list[Shift]) -> int:
    windows = [shift.window for shift in _daytime(shifts)]
    return (min(window.start for window in windows) + max(window.end for window in windows)) // 2
