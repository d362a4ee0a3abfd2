"""Finds every hard violation in a roster. It shares no logic with the solver that it checks."""

import datetime as dt
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from honed.schedule.clock import clock, later, overlap
from honed.schedule.hours import HOUR, paid_hours, span
from honed.schedule.rules.rule import Remedy
from honed.schedule.week import Employee, Seat, Week
from honed.schedule.words import amount, listed

DAY = dt.timedelta(days=1)


@dataclass(frozen=True)
class Breach:
    """A broken rule, and the person, day and shift that it concerns, as far as it has them."""

    rule: str
    evidence: str
    employee: str | None = None
    date: dt.date | None = None
    shift: str | None = None
    remedy: Remedy | None = field(default=None, compare=False, kw_only=True)


def breaches(week: Week, roster: Iterable[Seat]) -> list[Breach]:
    crews, own = defaultdict(list), defaultdict(list)
    for seat in roster:
        crews[seat.date, seat.shift].append(seat.employee)
        own[seat.employee].append(seat)
    found: list[Breach] = []
    for date, shift in itertools.product(week.dates, week.shifts):
        found += crew_breaches(week, date, shift, crews[date, shift])
    for person in week.employees.values():
        found += person_breaches(week, person, own[person.name])
    return found


def fitting_shifts(week: Week, name: str, date: dt.date) -> list[str]:
    return [shift for shift in week.shifts if not any(seat_breaches(week, Seat(name, date, shift)))]


def crew_breaches(
    week: Week, date: dt.date, shift: str, names: Collection[str]
) -> Iterator[Breach]:
    crew, need = sorted(set(names)), week.shifts[shift].need.get(date, 0)
    who = f" ({listed(crew)})" if crew else ""
    if len(crew) != need:
        has = f"has {amount(len(crew), 'person')}{who}, {need} needed"
        yield Breach("headcount", f"{week.slot(date, shift)} {has}", None, date, shift)
    for role, wanted in week.shifts[shift].roles.items():
        holders = sum(role in week.employees[name].roles for name in crew)
        if need and holders < wanted:
            has = f"has {amount(holders, role) if holders else f'no {role}'}{who}, {wanted} needed"
            yield Breach("role", f"{week.slot(date, shift)} {has}", None, date, shift)


def person_breaches(week: Week, person: Employee, seats: Collection[Seat]) -> Iterator[Breach]:
    in_order = sorted(set(seats), key=lambda seat: span(week, seat.date, seat.shift))
    for seat in in_order:
        yield from seat_breaches(week, seat)
    for seat, times in Counter(seats).items():
        if times > 1:
            yield _at(seat, "shifts_per_day", f"is listed twice for {week.slot(*seat[1:])}")
    yield from _days(week, person, in_order)
    yield from _weekly_hours(week, person, in_order)
    yield from _rest(week, person, in_order)
    yield from _runs(week, person, in_order)


def seat_breaches(week: Week, seat: Seat) -> Iterator[Breach]:
    """What is wrong with this seat, whatever else the person works."""
    person, window = week.employees[seat.employee], week.shifts[seat.shift].window
    works = f"is on {week.slot(seat.date, seat.shift)} ({window})"
    free = person.availability.get(seat.date)
    holds = free and any(w.start <= window.start and window.end <= w.end for w in free.windows)
    if free and not holds and seat.shift not in free.shifts:
        can = f"can only work {free}" if free.windows or free.shifts else "is off"
        yield _at(seat, "availability", f"{works} but {can} that day")
    days = (seat.date + n * DAY for n in range(2))
    if away := [
        d for n, d in enumerate(days) for w in person.leave_on(d) if overlap(later(w, n), window)
    ]:
        yield _at(seat, "time_off", f"{works} but has time off on {week.day(min(away))}")
    if person.latest_finish is not None and window.end > person.latest_finish:
        yield _at(
            seat, "latest_finish", f"{works} but must finish by {clock(person.latest_finish)}"
        )


def _days(week: Week, person: Employee, seats: list[Seat]) -> Iterator[Breach]:
    for date, group in itertools.groupby(seats, key=lambda seat: seat.date):
        today = list(group)
        works = f"works {listed([seat.shift for seat in today])} on {week.day(date)}"
        spans = [span(week, date, seat.shift) for seat in today]
        if len(today) > 1 and not person.split_shifts:
            yield _at(today[-1], "shifts_per_day", f"{works}: one shift a day is allowed")
        elif any(later[0] < earlier[1] for earlier, later in itertools.pairwise(spans)):
            yield _at(today[-1], "shifts_per_day", f"{works}, which overlap")
        hours, most = paid_hours(week, today), person.max_daily_hours
        if most is not None and hours > most:
            yield _at(
                today[-1], "max_daily_hours", f"{works}: {amount(hours, 'hour')}, {most:g} allowed"
            )


def _weekly_hours(week: Week, person: Employee, seats: list[Seat]) -> Iterator[Breach]:
    for dates in week.pay_weeks:
        hours = paid_hours(week, (seat for seat in seats if seat.date in dates))
        when = f" in the week from {week.day(dates[0])}" if week.days > 7 else ""
        has = f"{person.name} has {amount(hours, 'paid hour')}{when}"
        # Days left over after whole weeks owe their share of the minimum.
        least = person.min_hours * (len(dates) / 7 if week.days > 7 else 1)
        if round(hours - least, 6) < 0:
            yield Breach("min_hours", f"{has}, at least {round(least, 2):g} needed", person.name)
        if person.max_hours is not None and round(hours - person.max_hours, 6) > 0:
            yield Breach("max_hours", f"{has}, at most {person.max_hours:g} allowed", person.name)


def _rest(week: Week, person: Employee, seats: list[Seat]) -> Iterator[Breach]:
    def at(moment: dt.datetime) -> str:
        local = moment.astimezone(week.timezone)
        return f"{week.day(local.date())} at {local:%H:%M}"

    free_from, last_date = person.last_shift_end, None
    for seat in seats:
        start, end = span(week, seat.date, seat.shift)
        if free_from and not (person.split_shifts and seat.date == last_date):
            rest = (start - free_from) / HOUR
            if rest < person.min_rest_hours:
                had = f"{round(rest, 2):g} hours' rest" if rest > 0 else "no rest"
                times = f"finishes {at(free_from)} and starts {at(start)}"
                yield _at(seat, "rest", f"{times}: {had}, {person.min_rest_hours:g} needed")
        free_from, last_date = max(end, free_from or end), seat.date


def _runs(week: Week, person: Employee, seats: list[Seat]) -> Iterator[Breach]:
    most, worked = person.max_consecutive_days, {seat.date for seat in seats}
    run = person.days_worked_before
    for date in week.dates:
        run = run + 1 if date in worked else 0
        if most is not None and run > most and date + DAY not in worked:
            days = f"{week.day(date - (run - 1) * DAY)} to {week.day(date)}"
            evidence = f"{person.name} works {run} days in a row, {days}: {most} allowed"
            yield Breach("consecutive_days", evidence, person.name, date)


def _at(seat: Seat, rule: str, evidence: str) -> Breach:
    return Breach(rule, f"{seat.employee} {evidence}", *seat)
