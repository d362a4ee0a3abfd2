"""The forms about the shop itself: its shifts, limits, budget and premiums."""

from dataclasses import replace
from typing import Any

from honed import InputError
from honed.schedule import Shift
from honed.schedule.clock import WEEKDAYS
from honed.schedule.files.tables import at
from honed.schedule.files.times import some_hours
from honed.schedule.files.values import a_number, a_range, a_sum, a_whole_number, a_zone
from honed.schedule.planning.differences import premium as premium_in_words
from honed.schedule.planning.plan import Plan, turn, with_heads
from honed.schedule.web.actions.by_hand import unpaid_break
from honed.schedule.web.actions.people import vet_new_name, with_name, with_new_people
from honed.schedule.web.forms import Done, Form, a_currency, a_day, a_name
from honed.schedule.week import Premium

SET_UP_ROWS = 3


def set_up(form: Form) -> Done:
    """The shifts, the people and their limits at once. Each shift is the same every day."""
    plan = _with_limits(form)
    for row in (row for row in range(SET_UP_ROWS) if form[f"hours-{row}"]):
        name = a_name(form[f"shift-{row}"])
        vet_new_name(name, plan.week.shifts)
        with at(f"The hours of {name}"):
            new = Shift(name=name, window=some_hours(form[f"hours-{row}"]), need={})
        heads = form.value(f"people-{row}", f"People on {name}", a_range) or (1, 1)
        usual = {(name, turn(plan.week, date)): heads for date in plan.week.dates}
        plan = plan.with_usual(heads={**plan.usual.heads, **usual})
        plan = plan.with_shift(with_heads(new, dict.fromkeys(plan.week.dates, heads)))
    if not plan.week.shifts:
        raise InputError("Give the hours of at least one shift, such as 06:00-14:00.")
    if form["names"] or not plan.week.employees:
        plan = with_new_people(form, plan).plan
    return Done(plan, "Added the shifts and the people")


def shift(form: Form) -> Done:
    before, name, hours = form.plan, a_name(form["name"]), form.hours()
    old = form.one_of("shift", before.week.shifts, "shifts") if form["shift"] else None
    if old:
        before = with_name(before, "shift", old, name)
    else:
        vet_new_name(name, before.week.shifts)
    if hours is None:
        raise InputError("Give the shift's start and end.")
    unpaid, every = unpaid_break(form, hours), form.value("every", "People every day", a_range)
    week, usual, own = before.week, dict(before.usual.heads), {}
    for date in week.dates:
        key, label = (name, turn(week, date)), f"People on {week.day(date)}"
        if f"usual-{date}" in form.visit.form:
            usual[key] = form.value(f"usual-{date}", label, a_range) or every or (0, 0)
        own[date] = form.value(f"own-{date}", label, a_range) or usual.get(key, (0, 0))
    new = Shift(name=name, window=hours, need={}, unpaid_break_minutes=unpaid, **_roles(form))
    after = before.with_usual(heads=usual).with_shift(with_heads(new, own))
    return Done(after, f"{'Changed' if old else 'Added'} the shift {name}", "shifts")


def remove_shift(form: Form) -> Done:
    plan = form.plan
    name = form.one_of("shift", plan.week.shifts, "shifts")
    if any(seat.shift == name for seat in plan.begun(form.rota.now)):
        raise InputError(
            f"{name} has been worked this week. Set it to 0 people here, and remove it next week."
        )
    others = {other: shift for other, shift in plan.week.shifts.items() if other != name}
    plan = plan.with_week(shifts=others).with_seats(s for s in plan.seats if s.shift != name)
    return Done(plan, f"Removed the shift {name}", "shifts")


def limits(form: Form) -> Done:
    return Done(_with_limits(form), "Changed the limits for everyone", "rules")


def _with_limits(form: Form) -> Plan:
    """They go to everyone who has no limit of their own."""
    plan = form.plan
    new: dict[str, Any] = {
        "max_hours": form.value("max_hours", "Most hours a week", a_number),
        "min_rest_hours": form.value("min_rest_hours", "Hours of rest", a_number) or 0,
        "max_consecutive_days": form.value("max_consecutive_days", "Days in a row", a_whole_number),
    }
    for person in plan.week.employees.values():
        usual = [n for n in new if (getattr(person, n) or 0) == (plan.usual.limits.get(n) or 0)]
        if "max_hours" in usual and person.min_hours > (new["max_hours"] or person.min_hours):
            usual.remove("max_hours")
        plan = plan.with_person(replace(person, **{name: new[name] for name in usual}))
    return plan.with_usual(limits=new)


def settings(form: Form) -> Done:
    budget = form.value("budget", "Budget", a_sum)
    plan = form.plan.with_week(timezone=a_zone(form["timezone"], "The shop"), budget=budget)
    currency = form.value("currency", "Currency", a_currency) or ""
    plan = replace(plan, shop_name=a_name(form["name"]), currency=currency)
    return Done(plan, "Changed the settings", "settings")


def premium(form: Form) -> Done:
    week, date = form.plan.week, form.value("date", "Date", a_day)
    new = Premium(
        times=form.value("times", "Times the wage", a_number) or 1,
        plus=form.value("plus", "More an hour", a_number) or 0,
        days=form.some_of("days", WEEKDAYS),
        dates=(date,) if date else (),
        shifts=form.some_of("shifts", week.shifts),
        window=form.hours(),
    )
    if (new.times, new.plus) == (1, 0):
        raise InputError("Say how much more these hours pay.")
    plan = form.plan.with_week(premiums=tuple(dict.fromkeys((*week.premiums, new))))
    return Done(plan, f"Added a premium: {premium_in_words(new)}", "settings")


def remove_premium(form: Form) -> Done:
    ended, others = form.pick("premium", form.plan.week.premiums, "premiums")
    plan = form.plan.with_week(premiums=others)
    return Done(plan, f"Removed a premium: {premium_in_words(ended)}", "settings")


def _roles(form: Form) -> dict[str, Any]:
    """The `roles` that anyone on the shift may bring, and the `seats` that each take a person."""
    needs: dict[str, dict[str, int]] = {"roles": {}, "seats": {}}
    for row in range(len(form.visit.form)):
        if role := form[f"role-{row}"].casefold():
            with at(f"How many of {role}"):
                if count := a_whole_number(form[f"count-{row}"] or 1):
                    needs["seats" if form[f"seat-{row}"] else "roles"][a_name(role)] = count
    return needs
