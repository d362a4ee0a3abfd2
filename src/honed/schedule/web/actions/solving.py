"""The forms that call on the solver: solving, mending and remedies."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from honed import InputError
from honed.schedule import Schedule, Seat, Week
from honed.schedule.hours import over_by
from honed.schedule.planning.plan import OFF, Plan, with_heads
from honed.schedule.planning.settling import with_absences
from honed.schedule.rules.rule import Remedy, Rule
from honed.schedule.web.forms import Done, Form
from honed.schedule.web.saved import Rota
from honed.schedule.wishes.brief import Brief
from honed.schedule.words import listed
from honed.support.identity import digest


def solve(form: Form) -> Done:
    rota, plan = form.rota, form.plan
    if not rota.is_set_up:
        raise InputError("Add a shift and a person first.")
    day = form.day("since") if form["since"] else plan.week.start
    since = _not_before_now(rota, day) if plan.has_roster else day
    over = over_by(rota.schedule.week, since)
    if form["unpin"]:
        plan = replace(plan, pinned=tuple(s for s in plan.pinned if s.date < day or s.slot in over))
    start_from = [seat for seat in plan.seats if not form["afresh"] or seat.slot in over]
    if form["like_last_week"] and rota.earlier and not plan.seats:
        start_from = list(rota.earlier[-1].seats)
    week, pinned = _around_pins(rota, plan, since)

    def search(judge: bool) -> Schedule:
        return rota.scheduler.solve(
            week, plan.all_wishes, pinned=pinned, start_from=start_from, since=since, judge=judge
        )

    result = search(judge=True)
    if result.run and result.run.stop == "error":  # The model is down; prose stays unchecked.
        result = search(judge=False)
    tried = replace(plan.advice, tried=tuple(outcome.wish.text for outcome in result.wishes))
    after = _with_result(rota, replace(plan, advice=tried), result)
    if plan.solved is None or form["afresh"]:
        return Done(replace(after, solved=result.seats), "Solved the week")
    return Done(after, f"Solved again from {week.day(max(day, rota.today))}{_kept(rota, after)}")


def mend(form: Form) -> Done:
    """It may first give up one day that was set by hand."""
    plan = form.plan.unpinned(form.person(), form.day()) if form["name"] else form.plan
    plan = mended(form.rota, plan)
    return Done(plan, f"Mended the week with the fewest moves{_kept(form.rota, plan)}")


def accept(form: Form) -> Done:
    offers = [o for o in form.rota.advice.offers if form["offer"] in ("all", digest(o.says))]
    if not offers:
        raise InputError("That remedy no longer applies. Solve again for new ones.")
    plan = form.plan.allowing(offer for offer in offers if offer.rule != "pinned")
    for offer in (offer for offer in offers if offer.rule == "pinned"):
        plan = plan.unpinned(offer.employee, offer.date)
    return Done(mended(form.rota, plan), f"Agreed to {listed([offer.says for offer in offers])}")


def mended(rota: Rota, plan: Plan, day: dt.date | None = None) -> Plan:
    since = _not_before_now(rota, day or plan.week.start)
    week, pinned = _around_pins(rota, plan, since)
    result = rota.scheduler.repair(
        week, plan.seats, plan.all_wishes, since=since, pinned=pinned, judge=False
    )
    return _with_result(rota, plan, result)


def _not_before_now(rota: Rota, day: dt.date) -> dt.date:
    if not rota.days_left:
        raise InputError("This week is over, so it changes only by hand. Choose a day in the rota.")
    return day if day > rota.today else rota.now


def _around_pins(rota: Rota, plan: Plan, since: dt.date) -> tuple[Week, list[Seat]]:
    """The week to search, and its pinned seats. What a pin breaks by itself stops no search."""
    over = over_by(plan.real_week, since)
    pins = [seat for seat in plan.pinned if seat.shift != OFF and seat.slot not in over]
    for (date, name), count in Counter(seat.slot for seat in pins).items():
        if (shift := plan.week.shifts.get(name)) and count > shift.heads(date)[1]:
            plan = plan.with_shift(with_heads(shift, {date: (shift.heads(date)[0], count)}))
    week = rota.week_of(plan)
    past = [seat for seat in plan.seats if seat.slot in over]
    excused = _broken_by(pins, past, Brief(week, plan.all_wishes, plan.seats), plan) if pins else ()
    days_off = (_kept_off(week, seat) for seat in plan.pinned if seat.shift == OFF)
    rules, exceptions = (*week.rules, *days_off), (*week.exceptions, *excused)
    return replace(week, rules=rules, exceptions=exceptions), pins


def _broken_by(pins: list[Seat], past: list[Seat], brief: Brief, plan: Plan) -> Iterator[Remedy]:
    """Whatever the others work. A role that is missing can still be brought by someone else."""
    broken = {(breach.rule, breach.employee) for breach in brief.checker.breaches(plan.seats)}
    for breach in brief.checker.caused(past, [*past, *pins]):
        if breach.remedy and breach.rule != "role" and (breach.rule, breach.employee) in broken:
            yield breach.remedy


def _kept_off(week: Week, seat: Seat) -> Rule:
    text = f"You set {seat.employee} to off on {week.day(seat.date)}"
    rule = Rule(who=(seat.employee,), dates=(seat.date,), per="day", at_most=0)
    return replace(rule, must=True, name="pinned", text=text)


def _kept(rota: Rota, plan: Plan) -> str:
    days = {seat.day for seat in plan.pinned if seat.date >= rota.today}
    return ". What you set by hand stays" if days else ""


def _with_result(rota: Rota, plan: Plan, result: Schedule) -> Plan:
    for seat in plan.pinned:
        if seat.shift != OFF and seat not in result.seats:
            raise InputError(
                f"{seat.employee} is pinned to {plan.week.slot(*seat.slot)}, and can't stay on it. "
                "Unpin that shift, and try again."
            )
    plan = with_absences(plan, result.week).with_seats(result.seats)
    advice = replace(
        plan.advice,
        revision=rota.saved.revision,
        conflicts=result.conflicts,
        offers=result.offers,
        opinions=tuple(o for o in result.wishes if o.judged_by == "model" and o.met is not None),
    )
    return replace(plan, advice=advice)
