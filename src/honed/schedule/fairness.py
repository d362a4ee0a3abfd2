"""What a fair share of the work is, and how far from it each person has lately been."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from honed.schedule.clock import MINUTES_A_DAY, weekend_of
from honed.schedule.hours import paid_hours
from honed.schedule.rules.openings import is_away, open_seats
from honed.schedule.rules.owed import maximum_hours, minimum_hours
from honed.schedule.rules.quotas import WEEKS_REMEMBERED
from honed.schedule.week import Employee, Seat, Week, by_person
from honed.schedule.words import amount

# The least and the most that each person can take.
Ranges = Mapping[str, tuple[float, float]]
FULL_WEEK_HOURS = 40


class Burden(NamedTuple):
    """Something to share out. It is fair while people are at most `apart`, or else two shifts."""

    unit: str
    load: Callable[[Week, Sequence[Seat]], float]
    apart: float | None = None


def _weekends(week: Week, seats: Sequence[Seat]) -> float:
    return len({weekend_of(seat.date) for seat in seats if seat.date.weekday() >= 5})


def _nights(week: Week, seats: Sequence[Seat]) -> float:
    return sum(week.shift_of(*seat).window.end > MINUTES_A_DAY for seat in seats)


HOURS = Burden("hour", paid_hours)
WEEKENDS = Burden("weekend", _weekends, 1)
NIGHTS = Burden("night", _nights, 4)


def ranges_of(week: Week, burden: Burden = HOURS) -> Ranges:
    """Weekends and nights are shared evenly among those who can take any."""
    ranges = {}
    for name, person in week.employees.items():
        seats = open_seats(week, name)
        if burden is HOURS:
            ranges[name] = _hour_range(week, person, seats)
        else:
            ranges[name] = (0, min(1, burden.load(week, seats)))
    return ranges


def _hour_range(week: Week, person: Employee, seats: Iterable[Seat]) -> tuple[float, float]:
    longest: dict[dt.date, float] = defaultdict(float)
    for seat in seats:
        longest[seat.date] = max(longest[seat.date], paid_hours(week, [seat]))
    least = most = 0.0
    for dates in week.pay_weeks:
        cap = maximum_hours(week, person, dates)
        most += min(FULL_WEEK_HOURS if cap is None else cap, sum(longest[d] for d in dates))
        least += minimum_hours(week, person, dates)
    return least, max(least, most)


def shares(ranges: Ranges, total: float) -> dict[str, float]:
    """Everyone gets their least, and the same part of the way from there to their most."""
    spare = max(0, total - sum(least for least, _ in ranges.values()))
    part = spare / (sum(most - least for least, most in ranges.values()) or 1)
    return {name: least + part * (most - least) for name, (least, most) in ranges.items()}


def fair_shares(week: Week, burden: Burden = HOURS) -> dict[str, float]:
    """Of what the shifts need."""
    need = (s.heads(d)[0] * burden.load(week, [Seat("", d, s.name)]) for d, s in week.slots)
    return shares(ranges_of(week, burden), sum(need))


def surplus(week: Week, burden: Burden) -> dict[str, float]:
    """What each person has had beyond their share, in the weeks before this rota."""
    found = dict.fromkeys(week.employees, 0.0)
    weeks = [
        (dates, by_person(seat for seat in week.earlier if dates[0] <= seat.date <= dates[-1]))
        for dates in week.earlier_weeks[-WEEKS_REMEMBERED:]
    ]
    loads = [{name: burden.load(week, seats[name]) for name in found} for _, seats in weeks]
    usual = _usual_ranges(week, burden, loads) if weeks else {}
    for (dates, seats), load in zip(weeks, loads, strict=True):
        if not any(load.values()):
            continue
        # Where most had several shifts, someone with none was away, or had yet to join.
        was_busy, ranges = sum(map(len, seats.values())) >= 2 * len(found), {}
        for name in (name for name in found if seats[name] or not was_busy):
            present = sum(not is_away(week, name, date) for date in dates) / 7
            ranges[name] = (usual[name][0] * present, usual[name][1] * present)
        for name, share in shares(ranges, sum(load.values())).items():
            found[name] += load[name] - share
    return found


def _usual_ranges(week: Week, burden: Burden, loads: Sequence[Mapping[str, float]]) -> Ranges:
    """For a week with no leave. What someone did lately, they could do then."""
    people = {
        name: replace(person, leave=(), first_day=None, last_day=None)
        for name, person in week.employees.items()
    }
    plain, ranges = replace(week, days=min(7, week.days), employees=people, absences=()), {}
    for name, (least, most) in ranges_of(plain, burden).items():
        cap = (people[name].max_hours or FULL_WEEK_HOURS) if burden is HOURS else 1
        ranges[name] = (least, max(most, min(cap, max(load[name] for load in loads))))
    return ranges


def unfairness(week: Week, burden: Burden, roster: Iterable[Seat]) -> list[str]:
    """Evidence that it is not shared fairly, over this rota and the weeks before it."""
    seats, before = by_person(roster), surplus(week, burden)
    ranges = {name: own for name, own in ranges_of(week, burden).items() if own[1]}
    loads = {name: burden.load(week, seats[name]) for name in ranges}
    due = shares(ranges, sum(loads.values()))
    over = {name: before[name] + loads[name] - due[name] for name in ranges}
    longest = max((paid_hours(week, [Seat("", d, s.name)]) for d, s in week.slots), default=0)
    order = sorted(over, key=over.__getitem__)
    gap = round(over[order[-1]] - over[order[0]]) if order else 0
    if gap <= (burden.apart or 2 * longest):
        return []
    first = min([week.start, *(dates[0] for dates in week.earlier_weeks[-WEEKS_REMEMBERED:])])
    when = week.period(week.dates if first == week.start else [first, week.dates[-1]])
    return [
        f"for their shares, {order[-1]} is {amount(gap, burden.unit)} ahead of {order[0]} {when}"
    ]
