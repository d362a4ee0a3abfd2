"""Says what a roster does against a rule, and what an exception for it would allow."""

import datetime as dt
from collections.abc import Sequence

from honed.schedule.clock import DAY
from honed.schedule.hours import MINUTE, span
from honed.schedule.rules.builtin import BESIDES_LEAVE
from honed.schedule.rules.counting import Count, Tally
from honed.schedule.rules.quotas import Quota, identity
from honed.schedule.rules.rule import OF_FREE_DAYS, Remedy
from honed.schedule.rules.sentences import counted, hours_of, quantity
from honed.schedule.week import Seat, Week
from honed.schedule.words import amount, listed

# Not the manager's to bend.
FIXED = ("absent", "employment", "overlap")
CLOSED = ("absent", "employment", "availability", "time_off", "latest_finish")
AHEAD = "counting next week's published shifts"


def evidence(tally: Tally, miss: Count) -> str:
    week, quota = tally.week, miss.quota
    if quota.rule.name in CLOSED:
        name, date, shift = miss.seats[0]
        reason = quota.rule.text.removeprefix(name)
        hours = week.shift_of(name, date, shift).window
        return f"{name} is on {week.slot(date, shift)} ({hours}) but{reason}"
    fact = _fact(tally, miss)
    if quota.rule.name == "max_hours" and quota.rule.text.endswith(BESIDES_LEAVE):
        fact += BESIDES_LEAVE
    cause = tally.seats(quota.condition, quota.condition.people) if quota.condition else []
    return f"{_on(week, cause)}, and {fact}" if cause and not quota.rule.name else fact


def remedy(tally: Tally, miss: Count) -> Remedy | None:
    week, quota, rule = tally.week, miss.quota, miss.quota.rule
    if rule.name in FIXED or (rule.measure in ("rest", "rest_after") and miss.value < 0):
        return None
    key, name, date, part = identity(quota)
    when, by = week.period([*quota.period.slots]), _size(quota, abs(miss.excess))
    place = week.slot(date, miss.seats[-1].shift if rule.measure == "rest" else part or "")
    role = amount(abs(miss.excess), listed(rule.roles, "or"))
    says = {
        "headcount": f"staff {place} with {by} {'more' if miss.excess > 0 else 'fewer'}",
        "role": f"run {place} short of {role}",
        "min_hours": f"let {name} fall short by {by} {when}",
        "max_hours": f"let {name} work {by} more {when}",
        "max_daily_hours": f"let {name} work {by} more on {week.day(date)}",
        "unbroken_hours": f"let {name} work {by} more without a stop, into {week.day(date)}",
        "shifts_per_day": f"give {name} {miss.value} shifts on {week.day(date)}",
        "rest": f"shorten {name}'s rest before {place} by {by}",
        "consecutive_days": f"let {name} work {miss.value} days in a row",
        "budget": f"go {by} over the budget {when}",
        "pinned": f"unpin {name} from {place if part else f'being off on {week.day(date)}'}",
    }.get(rule.name, f"allow that {evidence(tally, miss)}")
    if rule.name in CLOSED:
        says = f"have {name} work {place}, although {rule.text}"
    return Remedy(says, key, name, date, part, miss.value / rule.counts.scale)


def _fact(tally: Tally, miss: Count) -> str:
    week, quota, rule = tally.week, miss.quota, miss.quota.rule
    who, bound = _who(week, quota), _bound(miss)
    days = [*quota.slots] if rule.days and len(quota.slots) < (5 if rule.span == 1 else 2) else []
    when = f"on {listed([*map(week.day, days)])}" if days else week.period([*quota.period.slots])
    if rule.within is not None:
        totals = tally.totals(quota, quota.people)
        least, *_, most = sorted(totals, key=totals.__getitem__)
        fewest = f"{totals[least] / rule.counts.scale:g}"
        return f"{most} has {_size(quota, totals[most])} {when}, and {least} has {fewest}"
    if rule.than:
        totals_of = (sum(tally.totals(quota, p).values()) for p in (quota.people, rule.than))
        own, others = (_size(quota, total) for total in totals_of)
        return f"{who} has {own} {when}, against {others} for {listed(rule.than)}"
    if quota.high == 0 and miss.seats and rule.measure in ("shifts", "days", "hours"):
        return _on(week, miss.seats)
    if rule.per == "moment":
        return _moment(week, miss)
    match rule.measure:
        case "people" if rule.per == "shift":
            return _crew(tally, miss)
        case "people":
            names = listed([*dict.fromkeys(seat.employee for seat in miss.seats)])
            work = "works" if miss.value == 1 else "work"
            there = f"{names} {work}" if names else f"{who} has nobody in"
            return f"{there} {when}: {_size(quota, miss.value)}, {bound}"
        case "rest" | "rest_after":
            return _rest(week, miss)
        case "days" if days and not (miss.value or rule.shifts or rule.window or rule.together):
            return f"{who} is off {when}"
        case "longest_rest":
            return f"{who}'s longest rest {when} is {amount(miss.value / 60, 'hour')}, {bound}"
        case "unbroken_hours":
            return f"{_on(week, miss.seats)}: {_size(quota, miss.value)} without a stop, {bound}"
        case "shared_shifts" | "shared_days_off":
            return f"{who} have {_size(quota, miss.value)} in common {when}, {bound}"
        case "days_in_a_row" | "days_off_in_a_row":
            does = "works" if rule.measure == "days_in_a_row" else "is off"
            does += f" {listed(rule.shifts, 'or')}" if rule.shifts else ""
            run = " to ".join(dict.fromkeys(map(week.day, (miss.dates[0], miss.dates[-1]))))
            return f"{who} {does} {amount(miss.value, 'day')} in a row, {run}: {bound}"
        case "longest_break":
            return f"{who}'s longest break {when} is {amount(miss.value, 'day')}, {bound}"
        case "shifts_apart":
            absent = [name for name in quota.people if name != miss.seats[0].employee]
            return f"{_on(week, miss.seats)} without {listed(absent)}"
        case "sequence" if pairs := _pairs(tally, miss):
            return "; ".join(pairs) + ("" if quota.high == 0 else f": {bound}")
        case "shifts" | "hours" if rule.per == "day" and rule.span == 1 and len(quota.people) == 1:
            shifts = listed([seat.shift for seat in miss.seats]) or "nothing"
            day = week.day(quota.period.date)
            return f"{who} works {shifts} on {day}: {_size(quota, miss.value)}, {bound}"
    has = "has" if len(quota.people) == 1 else "have"
    fact = f"{who} {has} {_size(quota, miss.value)}{hours_of(rule)} {when}, {bound}"
    if rule.measure in OF_FREE_DAYS:
        nights = [s for name in quota.people for s in tally.nights_before(quota, name, quota.slots)]
        worked = {seat.day for seat in miss.seats}
        for name, date, shift in (s for s in nights if (s.employee, s.date + DAY) not in worked):
            fact += f"; {name} works into {week.day(date + DAY)}, on {week.slot(date, shift)}"
    return fact


def _size(quota: Quota, value: int) -> str:
    rule, number = quota.rule, value / quota.rule.counts.scale
    if rule.measure == "cost":
        return f"{quantity(rule, number)} in wages"
    return quantity(rule, number) if rule.name else counted(rule, number)


def _bound(miss: Count) -> str:
    low, high = miss.quota.low, miss.quota.high
    limit = (miss.value - miss.excess) / miss.quota.rule.counts.scale
    exact = low == high or miss.quota.rule.name in ("role", "rest", "consecutive_days")
    side = "" if exact else "at most " if miss.excess > 0 else "at least "
    verdict = "allowed" if miss.excess > 0 and low != high else "needed"
    return f"{side}{round(limit, 2):,g} {verdict}"


def _who(week: Week, quota: Quota) -> str:
    if len(quota.people) == len(week.employees) > 1:
        return "The staff"
    return listed(quota.people, "or" if quota.rule.measure == "people" else "and") or "Nobody"


def _on(week: Week, seats: Sequence[Seat]) -> str:
    people = dict.fromkeys(seat.employee for seat in seats)
    places = {n: [week.slot(*seat.slot) for seat in seats if seat.employee == n] for n in people}
    return listed([f"{name} is on {listed(own)}" for name, own in places.items()])


def _crew(tally: Tally, miss: Count) -> str:
    rule, date, shift = miss.quota.rule, miss.quota.period.date, miss.quota.period.part or ""
    crew = listed([seat.employee for seat in tally.crew(date, shift)])
    has = amount(miss.value, "person")
    if rule.who:
        has = f"{miss.value or 'none'} of {listed([*rule.who, *rule.roles])}"
    elif len(rule.roles) > 1:
        has = f"{has} for {listed(rule.roles)}"
    elif rule.roles:
        has = amount(miss.value, rule.roles[0]) if miss.value else f"no {rule.roles[0]}"
    return f"{tally.week.slot(date, shift)} has {has}{crew and f' ({crew})'}, {_bound(miss)}"


def _moment(week: Week, miss: Count) -> str:
    period, names = miss.quota.period, [*dict.fromkeys(seat.employee for seat in miss.seats)]
    when = f"{week.day(period.date)}, {period.part}"
    if miss.quota.rule.name == "overlap":
        shifts = listed([week.slot(*seat.slot) for seat in miss.seats])
        return f"{names[0]} works {shifts}, which overlap"
    if miss.excess < 0 or miss.quota.high != 1:
        there = f" ({listed(names)})" if names else ""
        return f"{when} has {_size(miss.quota, miss.value)}{there}, {_bound(miss)}"
    if len({seat.slot for seat in miss.seats}) == 1:
        return f"{listed(names)} share {week.slot(*miss.seats[0].slot)}"
    return f"{listed([f'{s.employee} ({s.shift})' for s in miss.seats])} overlap on {when}"


def _rest(week: Week, miss: Count) -> str:
    def at(moment: dt.datetime) -> str:
        local = moment.astimezone(week.timezone)
        return f"{week.day(local.date())} at {local:%H:%M}"

    name, (start, _) = miss.seats[0].employee, span(week, miss.seats[0])
    had = f"{round(miss.value / 60, 2):g} hours' rest" if miss.value > 0 else "no rest"
    if len(miss.seats) > 1:
        return f"{_on(week, miss.seats)}: {had} in those 24 hours, {_bound(miss)}"
    times = f"finishes {at(start - miss.value * MINUTE)} and starts {at(start)}"
    return f"{name} {times}: {had}, {_bound(miss)}"


def _pairs(tally: Tally, miss: Count) -> list[str]:
    week = tally.week
    return [
        f"{name} has {week.slot(date, shift)}, then {week.slot(after, then)}"
        for name, date, shift in miss.seats
        for after in [date + DAY]
        for then in miss.quota.rule.then
        if (name, after, then) in tally.crew(after, then)
    ]
