"""What any change comes to in a week: the past stays, and whoever is now away leaves the roster."""

import datetime as dt
from dataclasses import replace

from honed.schedule.hours import over_by, own_times
from honed.schedule.planning.facts import named_as
from honed.schedule.planning.plan import Plan, with_heads
from honed.schedule.rules.openings import closures
from honed.schedule.sick_call import without
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.demand import EXTRA_SHIFT

_AWAY = ("absent", "employment", "time_off")


def settled(before: Plan, after: Plan, now: dt.datetime, by_hand: bool = False) -> Plan:
    """Only a change `by_hand` may alter the seats of shifts that have begun."""
    if not (before.has_roster and after.week.shifts):
        return after
    before = named_as(before, after)
    if not by_hand:
        after = _with_past_needs(before, _with_worked(before, after, now), now)
    if {a.day for a in after.absences} - {a.day for a in before.absences}:
        after = with_missed_hours(after, now)
    begun = {*after.begun(now)}
    ended = (s for s in after.seats if s not in begun and _is_void(after, s))
    gone = {seat for seat in ended if not _is_void(before, seat)}
    return after.with_seats(seat for seat in after.seats if seat not in gone)


def with_missed_hours(plan: Plan, now: dt.datetime | None) -> Plan:
    """With the hours of each new absence. A shift that is running `now` is cut short."""
    week = without(plan.real_week, (), plan.seats, now)
    return with_absences(plan, week).with_own_times(week.times[len(plan.real_week.times) :])


def with_absences(plan: Plan, week: Week) -> Plan:
    """As that week has counted them."""
    return replace(plan, absences=tuple(week.absent.get(a.day, a) for a in plan.absences))


def without_latecomers(before: Plan, after: Plan) -> Plan:
    """Nobody comes back to a shift that has been given to someone else meanwhile."""
    before = named_as(before, after)

    def has_room(seat: Seat) -> bool:
        shift = after.real_week.shifts.get(seat.shift)
        crew = sum(other.slot == seat.slot for other in before.seats)
        return shift is not None and crew < shift.heads(seat.date)[1]

    return after.with_seats(s for s in after.seats if s in before.seats or has_room(s))


def _is_void(plan: Plan, seat: Seat) -> bool:
    """Whether its holder is away, or it is on an extra shift that no wish asks for."""
    week = plan.real_week
    if seat.employee not in week.employees:
        return False
    if seat.shift not in plan.week.shifts:
        return seat.shift not in week.shifts or not week.shifts[seat.shift].heads(seat.date)[1]
    reasons = closures(week, week.employees[seat.employee], seat.date)
    return any(reason.rule in _AWAY and seat.shift in reason.shifts for reason in reasons)


def _with_worked(before: Plan, after: Plan, now: dt.datetime) -> Plan:
    shifts = (*after.week.shifts, EXTRA_SHIFT)
    begun = before.begun(now)
    worked = [s for s in begun if s.employee in after.week.employees and s.shift in shifts]
    invented = {*after.begun(now)} - {*before.seats}
    times = {seat: own for seat, own in after.own_times.items() if seat not in worked}
    times |= {seat: own for seat, own in before.own_times.items() if seat in worked}
    seats = [*(seat for seat in after.seats if seat not in invented), *worked]
    after = replace(after, own_times=times).with_seats(seats)
    for seat in (seat for seat in worked if seat.shift not in after.week.shifts):
        was = before.real_week.shift_of(*seat)  # A wish gave it its times, and may have gone.
        if after.real_week.shift_of(*seat).window != was.window:
            after = after.with_own_times([own_times(seat, was.window, was.unpaid_break_minutes)])
    return after


def _with_past_needs(before: Plan, after: Plan, now: dt.datetime) -> Plan:
    """Shifts that have begun keep their head counts, and days that were worked, availability."""
    over = over_by(after.week, now)
    for name, shift in after.week.shifts.items():
        was = before.week.shifts.get(name)
        heads = {d: was.heads(d) if was else (0, 0) for d, own in over if own == name}
        after = after.with_shift(with_heads(shift, heads))
    worked = {seat.day for seat in before.begun(now)}
    for name in before.week.employees.keys() & after.week.employees.keys():
        old, person = before.week.employees[name].availability, after.week.employees[name]
        passed = [d for d in after.week.dates if d < now.date() or (name, d) in worked]
        free = {date: hours for date, hours in person.availability.items() if date not in passed}
        free |= {date: hours for date, hours in old.items() if date in passed}
        after = after.with_person(replace(person, availability=free))
    return after
