"""Compiles a rule's quota into linear limits.

This is the solver's own way of counting. It must not import the checker's, so that a mistake in
one shows up in the other.
"""

import datetime as dt
import itertools
from collections.abc import Callable, Iterator, Sequence

from honed.schedule.clock import DAY, weekend_of
from honed.schedule.hours import paid_minutes
from honed.schedule.rules.quotas import Quota, is_ahead
from honed.schedule.solver import stretches
from honed.schedule.solver.formula import ONE, TRUE, Formula, Limit, Sum, added, minus, times
from honed.schedule.wages import cents, overtime_terms
from honed.schedule.week import Seat


def limits_of(formula: Formula, quota: Quota) -> list[Limit]:
    """Those that could fail. They all hold exactly when the quota does."""
    limits = list(_limits(formula, quota))
    if asked := quota.condition:
        total = Limit(_total(formula, asked, asked.people), asked.low, asked.high)
        holds = minus(TRUE, formula.broken(total))
        limits = [relaxed for limit in limits for relaxed in formula.only_if(holds, limit)]
    slots = ((date, shift) for date, shifts in quota.slots.items() for shift in shifts)
    if formula.over and (is_ahead(formula.week, quota) or not formula.over.isdisjoint(slots)):
        limits = [rest for limit in limits if (rest := _still_open(formula, limit))]
    return [limit for limit in limits if any(map(limit.excess, formula.range(limit.terms)))]


def _still_open(formula: Formula, limit: Limit) -> Limit | None:
    """What the past has broken stays broken, and is made no worse."""
    least, most = formula.range(limit.terms)
    high = None if limit.high is None else max(limit.high, least)
    return None if least == most else limit._replace(high=high)


def _limits(formula: Formula, quota: Quota) -> Iterator[Limit]:
    rule, (low, high) = quota.rule, (quota.low, quota.high)
    if limits := stretches.LIMITS.get(rule.measure):
        yield from limits(formula, quota)
    elif rule.measure == "shifts_apart":
        yield from _shifts_apart(formula, quota)
    elif rule.within is not None:
        totals = [_total(formula, quota, [name]) for name in quota.people]
        floor = formula.level(max((formula.range(total)[1] for total in totals), default=0))
        yield from (Limit(minus(total, floor), 0, high) for total in totals)
    elif rule.measure == "sequence" and high == 0 and not rule.than:
        for name in quota.people:
            for date, pair in _pairs(formula, quota, name):
                yield Limit(minus(pair, _works_either(formula, name, date)), high=0)
    elif rule.name == "shifts_per_day" and formula.is_single(quota.people[0], quota.period.date):
        formula.works(quota.people[0], quota.period.date, formula.week.shifts)  # Defined as one.
    else:
        own = _total(formula, quota, quota.people)
        yield Limit(minus(own, _total(formula, quota, rule.than)) if rule.than else own, low, high)


def overtime(formula: Formula, name: str, dates: Sequence[dt.date]) -> tuple[Sum, int]:
    """The minutes by which someone is past their threshold that week, and their rate."""
    threshold, rate = overtime_terms(formula.week.employees[name])
    seats = [Seat(name, date, shift) for date in dates for shift in formula.day(name, date)]
    minutes = formula.weighted(seats if rate else (), lambda s: paid_minutes(formula.week, s))
    return minus(minutes, {ONE: threshold}), rate


def _overtime_cents(formula: Formula, quota: Quota, name: str) -> Sum:
    """No less than they are, which is all that a budget needs."""
    minutes, rate = overtime(formula, name, list(quota.slots))
    if (most := formula.range(minutes)[1] * rate) <= 0:
        return {}
    extra = formula.level(most // 1000 + 1)
    formula.definitions.append(Limit(minus(times(1000, extra), times(rate, minutes)), low=0))
    return extra


def _total(formula: Formula, quota: Quota, people: Sequence[str]) -> Sum:
    week, slots, rule = formula.week, quota.slots, quota.rule

    def weighted(weight: Callable[[Seat], int]) -> Sum:
        days = itertools.product(people, slots)
        seats = (Seat(n, date, s) for n, date in days for s in formula.counted(quota, n, date))
        return formula.weighted(seats, weight)

    def days(name: str, kind: str = "") -> Sum:
        counted = ((date, formula.counted(quota, name, date)) for date in slots)
        return added(*(formula.works(name, d, {kind} & {*s} if kind else s) for d, s in counted))

    def busy(date: dt.date) -> Sum:
        return added(*(stretches.busy(formula, quota, name, date) for name in people))

    match rule.measure:
        case "hours":
            return weighted(lambda seat: paid_minutes(week, seat, rule))
        case "cost":
            extra = [_overtime_cents(formula, quota, n) for n in people if rule.name == "budget"]
            return added(weighted(lambda seat: cents(week, seat)), *extra)
        case "days":
            return added(*map(days, people))
        case "days_off":
            return minus({ONE: len(slots) * len(people)}, *map(busy, slots))
        case "shared_days_off":
            return minus({ONE: len(slots)}, *(formula.at_least(busy(date), 1) for date in slots))
        case "shared_shifts":
            return _shared_shifts(formula, quota)
        case "people" if rule.per != "shift":
            return added(*(formula.at_least(days(name), 1) for name in people))
        case "kinds_of_shift":
            kinds = itertools.product(people, dict.fromkeys(itertools.chain(*slots.values())))
            return added(*(formula.at_least(days(name, kind), 1) for name, kind in kinds))
        case "weekends":
            return added(*(part for name in people for part in _weekends(formula, quota, name)))
        case "sequence":
            pairs = (pair for name in people for _, pair in _pairs(formula, quota, name))
            return added(*(formula.at_least(pair, 2) for pair in pairs))
    return weighted(lambda _: 1)


def _weekends(formula: Formula, quota: Quota, name: str) -> Iterator[Sum]:
    """Each day of a weekend on which its work starts."""
    for _, dates in itertools.groupby(quota.weekend_days, weekend_of):
        days = [stretches.busy(formula, quota, name, date) for date in dates]
        yield days[0]
        yield from (formula.at_least(minus(days[n], *days[:n]), 1) for n in range(1, len(days)))


def _pairs(formula: Formula, quota: Quota, name: str) -> Iterator[tuple[dt.date, Sum]]:
    """For each day, a sum that is 2 if the sequence is worked."""
    for date in quota.slots:
        if (first := formula.works(name, date, formula.counted(quota, name, date))) and (
            then := formula.works(name, date + DAY, quota.rule.then)
        ):
            yield date, added(first, then)


def _works_either(formula: Formula, name: str, date: dt.date) -> Sum:
    """1 if the person works that day or the next. It bounds a pair more tightly than 1 does."""
    first, then = (formula.works(name, day, formula.week.shifts) for day in (date, date + DAY))
    return added(first, formula.at_least(minus(then, first), 1))


def _shared_shifts(formula: Formula, quota: Quota) -> Sum:
    crews: dict[tuple[dt.date, str], list[Seat]] = {}
    for name, date in itertools.product(quota.people, quota.slots):
        for shift in formula.counted(quota, name, date):
            crews.setdefault((date, shift), []).append(Seat(name, date, shift))
    return added(*(formula.at_least(formula.count(c), len(quota.people)) for c in crews.values()))


def _shifts_apart(formula: Formula, quota: Quota) -> Iterator[Limit]:
    """The solver chooses who it is that works least."""
    shared, chosen = _shared_shifts(formula, quota), [formula.level(1) for _ in quota.people[1:]]
    formula.definitions.append(Limit(added(*chosen), high=1))
    for name, is_least in zip(quota.people, [minus(TRUE, *chosen), *chosen], strict=False):
        apart = minus(_total(formula, quota, [name]), shared)
        yield from formula.only_if(is_least, Limit(apart, high=quota.high))
