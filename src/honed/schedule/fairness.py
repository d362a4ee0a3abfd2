"""What a fair share of the work is."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable

from honed.schedule.clock import MINUTES_A_DAY
from honed.schedule.hours import paid_hours
from honed.schedule.rules.openings import open_seats
from honed.schedule.rules.owed import minimum_hours
from honed.schedule.week import Seat, Week

Burden = Callable[[Week, dt.date, str], bool]
FULL_WEEK_HOURS = 40
WEEKS_REMEMBERED = 8


def is_weekend(week: Week, date: dt.date, shift: str) -> bool:
    return date.weekday() >= 5


def is_night(week: Week, date: dt.date, shift: str) -> bool:
    return week.shifts[shift].window.end > MINUTES_A_DAY


BURDENS: tuple[Burden, ...] = (is_weekend, is_night)


def hour_ranges(week: Week) -> dict[str, tuple[float, float]]:
    """The least and the most that each person can work over all the days."""
    ranges = {}
    for name, person in week.employees.items():
        longest: dict[object, float] = defaultdict(float)
        for seat in open_seats(week, name):
            longest[seat.date] = max(longest[seat.date], paid_hours(week, [seat]))
        weekly = FULL_WEEK_HOURS if person.max_hours is None else person.max_hours
        most = sum(min(weekly, sum(longest[d] for d in dates)) for dates in week.pay_weeks)
        least = sum(minimum_hours(week, person, dates) for dates in week.pay_weeks)
        ranges[name] = (least, max(least, most))
    return ranges


def fair_hours(week: Week) -> dict[str, float]:
    """Everyone gets their minimum, and the same share of the way from there to their most."""
    ranges = hour_ranges(week)
    demand = sum(s.heads(d)[0] * paid_hours(week, [Seat("", d, s.name)]) for d, s in week.slots)
    spare = max(0, demand - sum(least for least, _ in ranges.values()))
    share = spare / (sum(most - least for least, most in ranges.values()) or 1)
    return {name: least + share * (most - least) for name, (least, most) in ranges.items()}


def fair_counts(week: Week, is_burden: Burden) -> dict[str, float]:
    """An even share of such shifts, less what each has lately done beyond the others.

    Only the weeks in which someone worked count, so nobody pays for being new or away.
    """
    need = sum(s.heads(date)[0] for date, s in week.slots if is_burden(week, date, s.name))
    shares = dict.fromkeys(week.employees, need / len(week.employees)) if need else {}
    done: dict[int, Counter[str]] = defaultdict(Counter)
    for name, date, shift in week.earlier:
        if (ago := ((week.start - date).days - 1) // 7) < WEEKS_REMEMBERED and name in shares:
            done[ago][name] += is_burden(week, date, shift)
    for counts in done.values():
        for name, count in counts.items():
            shares[name] -= count - counts.total() / len(counts)
    return shares
