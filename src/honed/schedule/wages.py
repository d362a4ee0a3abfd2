"""What work costs, and what payroll needs to know of it."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from honed.schedule.clock import cut
from honed.schedule.hours import paid_hours, paid_minutes, real_minutes, span
from honed.schedule.rules.owed import leave_hours
from honed.schedule.week import Employee, Followed, Seat, Week, by_person


@dataclass(frozen=True)
class Payslip:
    """Each hour worked is basic, overtime or premium. With no wage, `pay` is None."""

    employee: str
    basic_hours: float
    overtime_hours: float
    premium_hours: float
    leave_hours: float
    sick_hours: float
    pay: float | None


def cost(week: Week, seats: Iterable[Seat]) -> float:
    """With the overtime that these seats come to."""
    total = 0
    for name, own in by_person(seats).items():
        total += sum(cents(week, seat) for seat in own)
        for dates in week.pay_weeks:
            minutes = sum(paid_minutes(week, seat) for seat in own if seat.date in dates)
            threshold, rate = overtime_terms(week.employees[name])
            total += math.ceil(rate * max(0, minutes - threshold) / 1000)
    return total / 100


def cents(week: Week, seat: Seat) -> int:
    """Without overtime. The next week may give someone another wage."""
    if isinstance(week, Followed) and seat.date >= week.following.start:
        week = week.following
    return round(sum(minutes * rate for minutes, rate, _ in _stretches(week, seat)) / 60 * 100)


def overtime_terms(person: Employee) -> tuple[int, int]:
    """The minutes of a week after which overtime starts, and the cents that 1,000 more add."""
    if person.overtime_after is None:
        return 0, 0
    more = (person.wage or 0) * max(0, person.overtime_times - 1)
    return round(person.overtime_after * 60), round(more * 100 * 1000 / 60)


def payslips(week: Week, roster: Iterable[Seat]) -> Iterator[Payslip]:
    seats = by_person(sorted(set(roster), key=lambda seat: span(week, seat)))
    for name, person in week.employees.items():
        leave = sum(leave_hours(week, person, dates) for dates in week.pay_weeks)
        sick = sum(a.hours or 0 for a in week.absences if a.employee == name)
        weekly = [_extra_hours(week, person, seats[name], dates) for dates in week.pay_weeks]
        overtime, premium = map(sum, zip(*weekly, strict=True))
        basic = paid_hours(week, seats[name]) - overtime - premium
        away = (person.wage or 0) * (leave + sick * person.sick_pay_times)
        # Not `cost`, which rounds overtime up as the solver does.
        earned = sum(cents(week, seat) for seat in seats[name]) / 100
        earned += overtime * (person.wage or 0) * max(0, person.overtime_times - 1)
        pay = None if person.wage is None else round(earned + away, 2)
        hours = (round(abs(number), 2) for number in (basic, overtime, premium, leave, sick))
        yield Payslip(name, *hours, pay=pay)  # type: ignore[misc]


def _extra_hours(
    week: Week, person: Employee, seats: Iterable[Seat], dates: list[dt.date]
) -> tuple[float, float]:
    """One week's overtime, which is its last hours, and the premium hours before those."""
    threshold = math.inf if person.overtime_after is None else person.overtime_after * 60
    worked = premium = 0.0
    for seat in (seat for seat in seats if seat.date in dates):
        for minutes, _, is_premium in _stretches(week, seat):
            if is_premium:
                premium += max(0, min(minutes, threshold - worked))
            worked += minutes
    return max(0, worked - threshold) / 60, premium / 60


def _stretches(week: Week, seat: Seat) -> Iterator[tuple[float, float, bool]]:
    """Paid minutes, their best rate, and whether that is a premium. The break is spread on all."""
    wage, hours = week.employees[seat.employee].wage, week.shift_of(*seat).window
    premiums = [premium for premium in week.premiums if premium.has_shift(seat.shift)]
    paid = paid_minutes(week, seat) / real_minutes(week, seat.date, hours)
    edges = [w for premium in premiums for w in premium.hours_around(seat.date)]
    for part in cut(hours, edges):
        due = [premium for premium in premiums if premium.touches(seat.date, part)]
        rate = 0 if wage is None else max((wage * p.times + p.plus for p in due), default=wage)
        yield paid * real_minutes(week, seat.date, part), rate, bool(due)
