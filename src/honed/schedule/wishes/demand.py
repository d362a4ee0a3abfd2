"""The two kinds of wish that change how many people a week needs."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from honed.schedule.clock import Window
from honed.schedule.week import Seat, Shift, Week
from honed.schedule.wishes.wish import Wish

EXTRA_SHIFT = "Extra"


def grant_extras(
    week: Week, wishes: Sequence[Wish], works: Callable[[Week], bool]
) -> tuple[Week, list[Wish]]:
    """Amend the week for each wish in turn, where `works` accepts the result.

    A wish that can't be granted whole still gets the days that can be.
    """
    granted = []
    for wish in wishes:
        if wish.kind in ("extra_shift", "extra_staff"):
            amended = _amend(week, wish, week.dates)
            if amended != week and works(amended):
                week = amended
                granted.append(wish)
                continue
            for date in week.dates if sum(map(wish.is_on, week.dates)) > 1 else ():
                amended = _amend(week, wish, [date])
                week = amended if amended.slots != week.slots and works(amended) else week
    return week, granted


def is_staffed(week: Week, roster: Sequence[Seat], amended: Week) -> bool:
    """Whether the roster has the people for all that `amended` adds to the week."""
    before = {(date, shift.name): shift.need[date] for date, shift in week.slots}
    present = Counter(seat[1:] for seat in set(roster))
    return all(
        present[date, shift.name] >= shift.need[date]
        for date, shift in amended.slots
        if shift.need[date] > before.get((date, shift.name), 0)
    )


def with_extra_shift(week: Week) -> Week:
    """The week with a shift named Extra that needs nobody yet: a usual length, around midday."""
    if EXTRA_SHIFT in week.shifts:
        return week
    usual = min(_daytime(list(week.shifts.values())), key=lambda s: s.window.end - s.window.start)
    length = usual.window.end - usual.window.start
    start = max(0, (_midday(list(week.shifts.values())) - length // 2) // 30 * 30)
    extra = replace(
        usual, name=EXTRA_SHIFT, window=Window(start, start + length), need={}, roles={}
    )
    return replace(week, shifts={**week.shifts, EXTRA_SHIFT: extra})


def _amend(week: Week, wish: Wish, dates: Sequence[dt.date]) -> Week:
    if wish.kind == "extra_shift" and not wish.shifts:
        week = with_extra_shift(week)
    shifts = dict(week.shifts)
    for date in filter(wish.is_on, dates):
        for name in _targets(week, wish, date):
            need = {**shifts[name].need, date: shifts[name].need.get(date, 0) + wish.count}
            shifts[name] = replace(shifts[name], need=need)
    return replace(week, shifts=shifts)


def _targets(week: Week, wish: Wish, date: dt.date) -> Sequence[str]:
    running = [shift for day, shift in week.slots if day == date]
    if wish.shifts:
        return wish.shifts if wish.days else [s.name for s in running if s.name in wish.shifts]
    if wish.kind == "extra_shift":
        return [EXTRA_SHIFT]
    by_distance = sorted(running, key=lambda s: abs(sum(s.window) / 2 - _midday(running)))
    return [shift.name for shift in by_distance[:1]]


def _daytime(shifts: list[Shift]) -> list[Shift]:
    return [shift for shift in shifts if shift.window.end <= 24 * 60] or shifts


def _midday(shifts: list[Shift]) -> int:
    windows = [shift.window for shift in _daytime(shifts)]
    return (min(window.start for window in windows) + max(window.end for window in windows)) // 2
