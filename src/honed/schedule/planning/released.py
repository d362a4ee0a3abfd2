"""Tells whether a week that format 0002 saved was valid then, when time was counted by days."""

from dataclasses import replace

from honed.schedule.clock import MINUTES_A_DAY, WHOLE_DAY, Window, overlap
from honed.schedule.rules.checker import Checker
from honed.schedule.rules.counting import Count, Tally
from honed.schedule.rules.owed import WORKING_DAYS, most_hours
from honed.schedule.rules.quotas import Quota
from honed.schedule.rules.rule import OF_FREE_DAYS, RUNS
from honed.schedule.week import Seat, Week


def was_valid(checker: Checker, roster: tuple[Seat, ...]) -> bool:
    week = checker.week
    return all(_is_new(week, roster, miss) for miss in Tally(week, roster).misses(checker.quotas))


def _is_new(week: Week, roster: tuple[Seat, ...], miss: Count) -> bool:
    quota, rule = miss.quota, miss.quota.rule
    match rule.name:
        case "unbroken_hours":
            return True
        case "max_hours":
            return miss.value <= 60 * (week.employees[quota.people[0]].max_hours or 0)
        case "min_hours":
            return miss.value >= round(60 * _hours_owed(week, quota), 4)
    if rule.measure == "rest":
        return len(miss.seats) > 1  # A split day.
    if rule.per == "moment":
        return quota.period.date < week.start
    if rule.measure in OF_FREE_DAYS:
        week = _without_mornings(week)
    return all(
        rule.measure in RUNS and old.excess < 0 and old.dates[0] <= week.start
        for old in Tally(week, roster).misses([_by_days(week, quota)])
    )


def _hours_owed(week: Week, quota: Quota) -> float:
    """Every date of leave counted."""
    person, dates = week.employees[quota.people[0]], list(quota.slots)
    employed = list(filter(person.is_employed, dates))
    leave = filter(None, map(person.leave_on, employed))
    days = sum(1 if WHOLE_DAY in hours else 0.5 for hours in leave)
    if not days:
        return (quota.low or 0) / 60
    day = person.leave_day_hours
    day = person.min_hours / WORKING_DAYS if day is None else day
    owed = person.min_hours * len(employed) / (7 if week.days > 7 else len(dates)) - days * day
    owed -= sum(a.hours or 0 for d in dates if (a := week.absent.get((person.name, d))))
    return min(owed, most_hours(week, replace(person, leave_day_hours=0), dates))


def _without_mornings(week: Week) -> Week:
    """No night took the next day."""
    shifts = {
        name: replace(s, window=Window(s.window.start, min(s.window.end, MINUTES_A_DAY)))
        for name, s in week.shifts.items()
    }
    people = {name: replace(p, last_shift_end=None) for name, p in week.employees.items()}
    return replace(week, shifts=shifts, employees=people, times=())


def _by_days(week: Week, quota: Quota) -> Quota:
    """A window picked whole shifts of its own day, and a weekend was Saturday and Sunday."""
    rule, window = quota.rule, quota.rule.window
    inside = [name for name, s in week.shifts.items() if not window or overlap(window, s.window)]
    slots = {
        date: [shift for shift in shifts if shift in inside]
        for date, shifts in quota.slots.items()
        if rule.is_on(date) and (rule.measure != "weekends" or date.weekday() >= 5)
    }
    condition = quota.condition and _by_days(week, quota.condition)
    return quota._replace(rule=replace(rule, window=None), slots=slots, condition=condition)
