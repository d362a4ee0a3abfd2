"""A week's head counts, roles, availability and limits, as rules."""

import datetime as dt
import itertools
from collections.abc import Iterator
from functools import partial

from honed.schedule.clock import MINUTES_A_DAY
from honed.schedule.rules.openings import closures
from honed.schedule.rules.owed import maximum_hours, minimum_hours
from honed.schedule.rules.rule import Rule, crew_rule
from honed.schedule.week import Employee, Shift, Week
from honed.schedule.words import amount, listed, money

BESIDES_LEAVE = ", besides paid leave"


def musts(week: Week) -> list[Rule]:
    """All that a valid roster keeps."""
    rules = [r for date in week.dates for s in week.shifts_by_time for r in _crew(week, date, s)]
    for person in week.employees.values():
        rules += (*_closed(week, person), *_limits(week, person))
    if week.budget is not None:
        text = f"Wages may come to at most {money(week.budget)} a week"
        budget = partial(Rule, measure="cost", together=True, must=True, name="budget")
        rules.append(budget(at_most=week.budget, text=text))
    return rules + [rule for rule in week.rules if rule.must]


def no_overlap(name: str) -> Rule:
    text = f"{name} can't be on two shifts at once"
    return Rule(who=(name,), per="moment", at_most=1, must=True, name="overlap", text=text)


def works_one_shift_a_day(week: Week, person: Employee) -> bool:
    excepted = ((e.rule, e.employee) == ("shifts_per_day", person.name) for e in week.exceptions)
    return not person.split_shifts and not any(excepted)


def has_nights(week: Week) -> bool:
    """Whether any shift runs up to midnight, or past it."""
    windows = [*(s.window for s in week.shifts.values()), *(times.window for times in week.times)]
    return any(window.end >= MINUTES_A_DAY for window in windows)


def _crew(week: Week, date: dt.date, shift: Shift) -> Iterator[Rule]:
    (least, most), place = shift.heads(date), week.slot(date, shift.name)
    crew = partial(crew_rule, date, shift.name, must=True)
    if least or most < len(week.employees):
        size = f"{'exactly' if least == most else f'{least} to'} {amount(most, 'person')}"
        yield crew(name="headcount", at_least=least, at_most=most, text=f"{place} needs {size}")
    if not most:
        return
    needs = [((role,), count) for role, count in shift.roles.items()] + _seats(week, shift)
    for roles, count in dict.fromkeys(needs):
        anybody = None if least else Rule(measure="people", at_least=1)
        wanted = amount(count, roles[0])
        if len(roles) > 1:
            wanted = f"{count} different people for {listed(roles)}"
        text = f"{place} needs {wanted}"
        yield crew(name="role", roles=roles, at_least=count, only_if=anybody, text=text)


def _seats(week: Week, shift: Shift) -> list[tuple[tuple[str, ...], int]]:
    """Hall's theorem: the seats can be filled if each set of them has that many candidates."""

    def is_linked(roles: tuple[str, ...]) -> bool:
        """If not, the set's parts say it all."""
        held = [{*person.roles} & {*roles} for person in week.employees.values()]
        reached = {roles[0]}
        for _ in roles:
            reached = reached.union(*(own for own in held if own & reached))
        return len(reached) == len(roles)

    sets = (itertools.combinations(shift.seats, n + 1) for n in range(len(shift.seats)))
    linked = filter(is_linked, itertools.chain(*sets))
    return [(roles, sum(shift.seats[role] for role in roles)) for roles in linked]


def _closed(week: Week, person: Employee) -> Iterator[Rule]:
    off = partial(Rule, who=(person.name,), per="shift", at_most=0, must=True)
    for date in week.dates:
        for name, reason, shifts in closures(week, person, date):
            text = f"{person.name} {reason}"
            yield off(name=name, shifts=tuple(shifts), dates=(date,), text=text)


def _limits(week: Week, person: Employee) -> Iterator[Rule]:
    name, limit = person.name, partial(Rule, who=(person.name,), must=True)
    if not person.split_shifts:
        text = f"{name} works one shift a day"
        yield limit(name="shifts_per_day", per="day", at_most=1, text=text)
    if not works_one_shift_a_day(week, person):
        yield no_overlap(name)
    if (hours := person.max_daily_hours) is not None:
        text = f"{name} may work at most {amount(hours, 'hour')} a day"
        yield limit(name="max_daily_hours", measure="hours", per="day", at_most=hours, text=text)
        if has_nights(week):
            text = f"{name} may work at most {amount(hours, 'hour')} without a stop"
            unbroken = partial(limit, name="unbroken_hours", measure="unbroken_hours", per="day")
            yield unbroken(at_most=hours, text=text)
    for dates in week.pay_weeks:
        weekly = partial(limit, measure="hours", dates=tuple(dates))
        if hours := minimum_hours(week, person, dates):
            text = f"{name} must get at least {amount(hours, 'hour')} {week.period(dates)}"
            yield weekly(name="min_hours", at_least=hours, text=text)
        if (hours := maximum_hours(week, person, dates)) is not None:
            text = f"{name} may work at most {amount(hours, 'hour')} {week.period(dates)}"
            text += BESIDES_LEAVE * (hours != person.max_hours)
            yield weekly(name="max_hours", at_most=hours, text=text)
    if (hours := person.min_rest_hours) or has_nights(week) or person.last_shift_end:
        text = f"{name} needs {hours:g} hours' rest between shifts"
        yield limit(name="rest", measure="rest", at_least=hours, text=text)
    if (days := person.max_consecutive_days) is not None:
        text = f"{name} may work at most {amount(days, 'day')} in a row"
        text += f", and has already worked {n}" if (n := person.days_worked_before) else ""
        yield limit(name="consecutive_days", measure="days_in_a_row", at_most=days, text=text)
