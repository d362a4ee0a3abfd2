"""Says how two plans of a week differ, a line for each thing."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from honed.schedule.clock import WHOLE_DAY, When
from honed.schedule.files.details import DETAILS, Detail
from honed.schedule.planning.facts import named_as
from honed.schedule.planning.plan import Plan
from honed.schedule.sick_call import moves
from honed.schedule.week import Leave, Premium, Times, Week
from honed.schedule.words import listed, money, short_date

# Says what holds on a date, and what usually does on its weekday.
Days = Callable[[dt.date], tuple[str, str]]


def counted(roles: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {role}" for role, count in roles.items())


def spell(leave: Leave) -> str:
    first, last = (f"{short_date(date)} {date.year}" for date in (leave.first, leave.last))
    days = last if first == last else f"{first.removesuffix(f' {leave.last.year}')} to {last}"
    return days if leave.window in (None, WHOLE_DAY) else f"{days}, {leave.window}"


def other_times(times: Times) -> str:
    return " ".join([listed(times.shifts), str(times.window), *_on_and_for(times, times.who)])


def _on_and_for(when: When, names: Sequence[str]) -> Iterator[str]:
    if days := listed([*map(str.capitalize, when.days), *map(short_date, when.dates)]):
        yield f"on {days}"
    if names:
        yield f"for {listed(names)}"


def usual_patterns(week: Week) -> list[str]:
    """Each person's, on this rota's days."""
    lines = []
    for name in dict.fromkeys(usual.employee for usual in week.usual):
        own = [f"{d:%a} {s}" for d in week.dates for s in week.usual_shifts(name, d)]
        lines.append(f"{name}: {', '.join(own) or 'off'}")
    return lines


def premium(extra: Premium) -> str:
    pay = [f"{extra.times:g} times the wage"] * (extra.times != 1)
    pay += [f"{money(extra.plus)} more an hour"] * bool(extra.plus)
    when = _on_and_for(extra, extra.shifts)
    return " ".join([listed(pay) or "The usual wage", *when, str(extra.window or "")]).strip()


_SHIFT = {
    "window": Detail("hours", show=str),
    "unpaid_break_minutes": Detail("minutes of unpaid break"),
    "roles": Detail("roles", show=counted),
    "seats": Detail("seats", show=counted),
}
_WEEK = {
    "timezone": Detail("time zone", show=str),
    "budget": Detail("weekly budget", show=money),
    "habits_off": Detail("habits turned off", show=listed),
}


def differences(before: Plan, after: Plan) -> list[str]:
    names = ((before.names.get(key, name), name) for key, name in after.names.items())
    lines = [f"{old} is now called {name}" for old, name in names if old != name]
    before = named_as(before, after)
    lines += _fields("The shop", before.week, after.week, _WEEK)
    lines += [*_shifts(before, after), *_people(before, after)]
    old, new = _items(before), _items(after)
    for noun in old:
        lines += _added_and_removed(noun, old[noun], new[noun])
    return lines + [move.describe(after.week) for move in moves(before.seats, after.seats)]


def _items(plan: Plan) -> dict[str, list[str]]:
    return {
        "Rule": [rule.sentence for rule in plan.usual.rules + plan.week.rules],
        "Wish": [wish.text for wish in plan.all_wishes],
        "Premium": list(map(premium, plan.week.premiums)),
        "Other times": list(map(other_times, (*plan.week.times, *plan.own_times.values()))),
        "Usual pattern": usual_patterns(plan.week),
        "Exception": [remedy.says for remedy in plan.week.exceptions],
    }


def _added_and_removed(noun: str, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    yield from (f"{noun} added: {item}" for item in after if item not in before)
    yield from (f"{noun} removed: {item}" for item in before if item not in after)


def _fields(
    name: str, before: object, after: object, fields: Mapping[str, Detail]
) -> Iterator[str]:
    for field, (label, _, show) in fields.items():
        values = getattr(before, field), getattr(after, field)
        old, new = ((value is not None and show(value)) or "none" for value in values)
        if old != new:
            yield f"{name}, {label}: {old} → {new}"


def _days(name: str, dates: Sequence[dt.date], before: Days, after: Days) -> Iterator[str]:
    for date in dates:
        (old, usual_old), (new, usual_new) = before(date), after(date)
        if usual_old != usual_new:
            yield f"{name}, every {date:%A}: {usual_old} → {usual_new}"
        if old != new and (old, new) != (usual_old, usual_new):
            yield f"{name}, {short_date(date)}: {old} → {new}"


def _shifts(before: Plan, after: Plan) -> Iterator[str]:
    old, new = before.week.shifts, after.week.shifts
    yield from _added_and_removed("Shift", [*old], [*new])
    for name in (name for name in new if name in old):
        yield from _fields(name, old[name], new[name], _SHIFT)
        heads = (partial(plan.heads_in_words, name) for plan in (before, after))
        yield from _days(f"People on {name}", after.week.dates, *heads)


def _people(before: Plan, after: Plan) -> Iterator[str]:
    plans, old, new = (before, after), before.week.employees, after.week.employees
    yield from _added_and_removed("Person", [*old], [*new])
    for name in (name for name in new if name in old):
        yield from _fields(name, old[name], new[name], DETAILS)
        yield from _days(name, after.week.dates, *(partial(p.hours_in_words, name) for p in plans))
        leave = ([*map(spell, people[name].leave)] for people in (old, new))
        yield from _added_and_removed(f"{name}'s leave", *leave)
        absent = ([short_date(a.date) for a in p.absences if a.employee == name] for p in plans)
        yield from _added_and_removed(f"{name}'s absence", *absent)
