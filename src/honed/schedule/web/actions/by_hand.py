"""The forms that change a roster by hand: a day, its times, a pin, cover, an exception.

Each day that they change is pinned, so that no search moves it.
"""

import json
from dataclasses import replace
from typing import NamedTuple

from honed import InputError
from honed.schedule import Seat, Window
from honed.schedule.files.tables import at
from honed.schedule.files.values import a_whole_number, vet_break
from honed.schedule.hours import is_running, own_times, split_at
from honed.schedule.planning.cover import Cover
from honed.schedule.planning.plan import Plan, with_heads
from honed.schedule.web.forms import Done, Form
from honed.schedule.web.grid import anchor
from honed.schedule.wishes.brief import Brief
from honed.schedule.words import listed
from honed.support.identity import digest


class Vacancy(NamedTuple):
    """Of a running shift only the `rest` is to be had. In `plan`, its holder has stopped."""

    plan: Plan
    cover: Cover
    holder: str | None
    rest: Window | None = None


def day(form: Form) -> Done:
    plan, name, date = form.plan, form.person(), form.day()
    shifts = _shifts(form, "shifts")
    others = (seat for seat in plan.seats if seat.day != (name, date))
    seats = [*others, *(Seat(name, date, shift) for shift in shifts)]
    says = f"{name}, {plan.week.day(date)}: {listed(shifts) or 'off'}"
    return _in_place(form, plan.by_hand(seats, (name, date)), says)


def times(form: Form) -> Done:
    """One person's, on one date. With none, they are the shift's again."""
    plan, seat = form.plan, Seat(form.person(), form.day(), form.visit["shift"])
    if seat not in plan.seats:
        raise InputError(f"{seat.employee} is not on that shift any more.")
    plan = replace(plan, own_times={s: own for s, own in plan.own_times.items() if s != seat})
    if not form["usual"] and (hours := form.hours()):
        plan = plan.with_own_times([own_times(seat, hours, unpaid_break(form, hours))])
    says = f"{seat.employee}, {plan.week.slot(*seat.slot)}: {plan.real_week.shift_of(*seat).window}"
    return _in_place(form, plan.by_hand(plan.seats, seat.day), says)


def unpaid_break(form: Form, hours: Window) -> int:
    with at("Unpaid break"):
        return vet_break(a_whole_number(form["break"] or 0), hours)


def pin(form: Form) -> Done:
    plan, name, date = form.plan, form.person(), form.day()
    plan = plan.by_hand(plan.seats, (name, date)) if form["pinned"] else plan.unpinned(name, date)
    says = f"{'Pinned' if form['pinned'] else 'Unpinned'} {name} on {plan.week.day(date)}"
    return _in_place(form, plan, says)


def give(form: Form) -> Done:
    (plan, cover, holder, rest), taker = vacancy_in(form), form.person("taker")
    gives = None
    if form["gives"]:
        theirs = {f"{s.date} {s.shift}": s for s in plan.seats if s.employee == taker}
        gives = theirs[form.one_of("gives", theirs, "shifts")]
    option, slot = cover.option(taker, gives), plan.week.slot(cover.date, cover.shift)
    if rest and gives:
        raise InputError(f"{slot} has begun, so it can't be swapped. Find cover for the rest.")
    if option.breaks and not (form["anyway"] and option.can_be_allowed):
        raise InputError(f"{taker} can't take {slot}: {option.breaks[0].evidence}.")
    plan = plan.by_hand(option.seats)
    plan = plan.allowing(breach.remedy for breach in (*option.breaks, *option.losses))
    if gives:
        says = f"{holder} swapped {slot} for {taker}'s {plan.week.slot(*gives.slot)}"
    elif rest:
        plan = form.rota.excusing_hours(plan, holder) if holder else plan
        says = f"{taker} takes the rest of {slot}, {rest}"
    else:
        says = f"{taker} takes {slot}" + (f" from {holder}" if holder else "")
    return Done(plan, says, by_hand=True)


def leave_open(form: Form) -> Done:
    plan, cover, *_ = vacancy_in(form)
    roster, gaps = cover.left_open()
    plan = plan.by_hand(roster).allowing(gap.remedy for gap in gaps)
    return Done(plan, f"Left {plan.week.slot(cover.date, cover.shift)} open", by_hand=True)


def allow(form: Form) -> Done:
    for breach in form.rota.schedule.violations:
        if breach.remedy and digest(breach.evidence) == form["breach"]:
            return Done(form.plan.allowing([breach.remedy]), f"Agreed to {breach.remedy.says}")
    raise InputError("That rule is no longer broken.")


def disallow(form: Form) -> Done:
    allowed = {digest(remedy.says): remedy for remedy in form.plan.week.exceptions}
    ended = allowed.pop(form.one_of("exception", allowed, "exceptions"))
    plan = form.plan.with_week(exceptions=tuple(allowed.values()))
    return Done(plan, f"Withdrew the exception to {ended.says}")


def vacancy_in(form: Form) -> Vacancy:
    rota, plan, date = form.rota, form.plan, form.day()
    shift = form.one_of("shift", rota.brief.week.shifts, "shifts")
    holder = form.person() if form["name"] else None
    if holder and (holder, date, shift) not in plan.seats:
        raise InputError(f"{holder} is not on {rota.week.slot(date, shift)} any more.")
    if not is_running(plan.real_week, seat := Seat(holder or "", date, shift), rota.now):
        return Vacancy(plan, Cover(rota.brief, plan.seats, date, shift, holder), holder)

    worked, rest = split_at(plan.real_week, seat, rota.now)
    crew = [seat for seat in plan.seats if seat.slot == (date, shift)]
    others = (name for name in plan.week.employees if (name, date, shift) not in crew)
    plan = plan.with_own_times([replace(rest, who=(name,)) for name in others])
    plan = plan.with_own_times([worked] if holder else [])
    least, most = plan.real_week.shifts[shift].heads(date)
    at_work = sum(is_running(plan.real_week, seat, rota.now) for seat in crew)
    if at_work < most <= len(crew) and shift in plan.week.shifts:  # Two people share one place.
        plan = plan.with_shift(with_heads(plan.week.shifts[shift], {date: (least, len(crew) + 1)}))
    brief = Brief(rota.week_of(plan), rota.brief.wishes, plan.seats)
    return Vacancy(plan, Cover(brief, plan.seats, date, shift), holder, rest.window)


def _in_place(form: Form, plan: Plan, says: str) -> Done:
    return Done(plan, says, f"#{anchor(plan.week, form.person(), form.day())}", by_hand=True)


def _shifts(form: Form, field: str) -> list[str]:
    try:
        shifts = list(dict.fromkeys(map(str, json.loads(form.visit[field]))))
    except (TypeError, ValueError):
        raise InputError("The form did not arrive whole. Nothing was changed.") from None
    if unknown := [shift for shift in shifts if shift not in form.rota.brief.week.shifts]:
        raise InputError(f"This week has no shift {unknown[0]!r}.")
    return shifts
