"""The forms for a sick call, and for its end."""

import datetime as dt
from dataclasses import replace

from honed import InputError
from honed.schedule import OutOfTimeError
from honed.schedule.clock import DAY
from honed.schedule.hours import is_running, span
from honed.schedule.planning.differences import spell
from honed.schedule.planning.settling import settled, with_missed_hours
from honed.schedule.web.actions.solving import mended
from honed.schedule.web.forms import Done, Form, a_day
from honed.schedule.web.saved import Rota
from honed.schedule.week import Absence, Leave

LONGEST_ABSENCE = 60


def sick(form: Form) -> Done:
    """Only the record of what `happened` takes from someone a shift that has begun."""
    rota, name, days = form.rota, form.person(), _days(form)
    known = {absence.day for absence in form.plan.absences}
    new = [Absence(name, day) for day in days if (name, day) not in known]
    plan = replace(form.plan, absences=(*form.plan.absences, *new))
    says = f"{name} is absent, {spell(Leave(days[0], days[-1]))}"
    if form["happened"]:
        plan = with_missed_hours(plan, None)
        plan = plan.with_seats(s for s in plan.seats if s.employee != name or s.date not in days)
    elif _at_work_since(rota, name) in days:
        says += f", and worked until {rota.now:%H:%M}"
    plan = settled(form.plan, plan, rota.now, by_hand=True)
    to_cover = {*form.plan.seats} - {*plan.seats} - {*form.plan.begun(rota.now)}
    if to_cover and not form["by_hand"]:
        try:
            plan = mended(rota, plan, days[0])
        except InputError as error:  # The call itself is never lost.
            says += f". No cover was found: {str(error).rstrip('.')}"
        except OutOfTimeError:
            says += ". No cover was found in time"
    return Done(plan, says, by_hand=True)


def back(form: Form) -> Done:
    """The shifts that were covered stay covered, so their hours are not owed again."""
    rota, plan, name = form.rota, form.plan, form.person()
    since = form.value("date", "Back on", a_day) or max(rota.today, rota.week.start)
    until = since if form["only"] else dt.date.max
    ended = [a for a in plan.absences if a.employee == name and since <= a.date <= until]
    if not ended:
        raise InputError(f"{name} has no absence left to end. Days that have passed stay.")
    plan = replace(plan, absences=tuple(a for a in plan.absences if a not in ended))
    first = rota.week.day(min(absence.date for absence in ended))
    return Done(rota.excusing_hours(plan, name), f"{name} is back on {first}")


def is_over_for(rota: Rota, name: str, day: dt.date) -> bool:
    ends = [span(rota.plan.real_week, s)[1] for s in rota.plan.seats if s.day == (name, day)]
    return max(ends) <= rota.now if ends else day < rota.today


def _days(form: Form) -> list[dt.date]:
    """A night shift that is still running is one of today's."""
    rota, name, first = form.rota, form.person(), form.day("first")
    last = form.value("last", "Until", a_day) or first
    if not 0 <= (last - first).days < LONGEST_ABSENCE:
        raise InputError("The last day of an absence is on or after its first, within two months.")
    days = [first + n * DAY for n in range((last - first).days + 1)]
    if form["happened"]:
        return days
    days = [day for day in days if not is_over_for(rota, name, day)]
    if first == rota.today and _at_work_since(rota, name) == first - DAY:
        days.insert(0, first - DAY)
    if not days:
        raise InputError(
            f"{rota.week.day(first)} is over for {name}. To record an absence on it, "
            "choose that day in the rota."
        )
    return days


def _at_work_since(rota: Rota, name: str) -> dt.date | None:
    """The date of the shift that they are on right now, which may be last week's."""
    for plan in (*rota.earlier[-1:], rota.plan):
        for seat in plan.seats:
            if seat.employee == name and is_running(plan.real_week, seat, rota.now):
                return seat.date
    return None
