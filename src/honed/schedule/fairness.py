"""What a fair share of the work is."""

from collections import defaultdict
from collections.abc import Iterable

from honed.schedule.hours import paid_hours
from honed.schedule.rules.checker import seat_breaches
from honed.schedule.week import Seat, Week

FULL_WEEK_HOURS = 40


def open_seats(week: Week, name: str) -> list[Seat]:
    seats = (Seat(name, date, shift.name) for date, shift in week.slots)
    return [seat for seat in seats if not any(seat_breaches(week, seat))]


def at_weekends(seats: Iterable[Seat]) -> list[Seat]:
    return [seat for seat in seats if seat.date.weekday() >= 5]


def hour_ranges(week: Week) -> dict[str, tuple[float, float]]:
    """The least and the most that each person can work over all the days."""
    ranges = {}
    for name, person in week.employees.items():
        longest: dict[object, float] = defaultdict(float)
        for seat in open_seats(week, name):
            longest[seat.date] = max(longest[seat.date], paid_hours(week, [seat]))
        weekly = FULL_WEEK_HOURS if person.max_hours is None else person.max_hours
        most = sum(min(weekly, sum(longest[d] for d in dates)) for dates in week.pay_weeks)
        least = person.min_hours * max(1, week.days / 7)
        ranges[name] = (least, max(least, most))
    return ranges


def fair_hours(week: Week) -> dict[str, float]:
    """Everyone gets their minimum, and the same share of the way from there to their most."""
    ranges = hour_ranges(week)
    demand = sum(s.need[d] * paid_hours(week, [Seat("", d, s.name)]) for d, s in week.slots)
    spare = demand - sum(least for least, _ in ranges.values())
    share = spare / (sum(most - least for least, most in ranges.values()) or 1)
    return {name: least + share * (most - least) for name, (least, most) in ranges.items()}


def wanted_hours(week: Week, name: str, more: bool) -> tuple[float, float]:
    """The hours that grant a wish for more, or fewer: past the fair share, or at the limit."""
    fair, (least, most) = fair_hours(week)[name], hour_ranges(week)[name]
    return (min(fair + 1, most), 24 * week.days) if more else (0, max(fair - 1, least))
