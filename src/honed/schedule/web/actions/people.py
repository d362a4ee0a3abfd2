"""The forms about people: who they are, when they can work, and their leave."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from honed import InputError
from honed.schedule import Availability, Employee
from honed.schedule.files.cells import LEAVE_WORDS, read_cell
from honed.schedule.files.details import DETAILS
from honed.schedule.files.names import find, folded
from honed.schedule.files.tables import at
from honed.schedule.files.values import a_list, a_sum
from honed.schedule.planning.differences import spell
from honed.schedule.planning.facts import renamed
from honed.schedule.planning.plan import Plan, turn
from honed.schedule.web.forms import Done, Form, a_day, a_name
from honed.schedule.week import Leave
from honed.schedule.words import listed

_FIELDS: dict[str, tuple[str, Any]] = {
    key: (label.capitalize(), a_day if key.endswith("_day") else read)
    for key, (label, read, _) in DETAILS.items()
}
_NOT_TYPED = ("roles", "split_shifts")
_IF_BLANK = {"min_hours": 0, "min_rest_hours": 0, "overtime_times": 1, "sick_pay_times": 0}
_WITH_A_WAGE = re.compile(r"(.*?[^\s,;])[\s,;]+([$£€₽]?\s?\d+(?:[.,]\d\d?)?\s?[$£€₽]?)")
_MOST_AT_ONCE = 200


def add_people(form: Form) -> Done:
    return with_new_people(form, form.plan)


def with_new_people(form: Form, plan: Plan) -> Done:
    lines = list(_lines(form.visit["names"]))
    names = [name for name, _ in lines]
    if not 0 < len(names) <= _MOST_AT_ONCE:
        raise InputError(f"Give from 1 to {_MOST_AT_ONCE} names, one on each line.")
    shared: dict[str, Any] = {name: value for name, value in plan.usual.limits.items() if value}
    shared |= {field: value for field, value in _details(form).items() if value}
    known = {(kind, name) for (kind, _), name in plan.names.items()}
    if shared.get("min_hours", 0) > shared.get("max_hours", math.inf):
        raise InputError("The fewest hours are above the shop's most. Give their most hours too.")
    for name, own in lines:
        vet_new_name(name, plan.week.employees)
        plan = plan.with_person(Employee(name=name, **shared | own))
    said = f"Added {listed(names)}"
    if back := [name for name in names if ("person", name) in known]:
        said += (
            f". The leave and link of the earlier {listed(back)} apply again: "
            "for someone new, undo this and give another name"
        )
    return Done(plan, said, "people")


def _lines(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A name on each line, and maybe a wage. One comma is part of a name, as in `Smith, John`."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) == 1 and len(parts := a_list(text)) > 2 and not re.search(r"\d", text):
        lines = parts
    for line in lines:
        if match := _WITH_A_WAGE.fullmatch(line):
            with at(f"{match[1]}'s wage"):
                yield a_name(match[1]), {"wage": a_sum(match[2])}
        else:
            yield a_name(line), {}


def wages(form: Form) -> Done:
    plan = form.plan
    for name, one in plan.week.employees.items():
        if (field := f"wage-{name}") in form.visit.form:
            plan = plan.with_person(replace(one, wage=form.value(field, f"{name}'s wage", a_sum)))
    return Done(plan, "Changed the wages", "people")


def person(form: Form) -> Done:
    plan, old, name = form.plan, form.person("person"), a_name(form["name"])
    plan = with_name(plan, "person", old, name)
    changed = replace(plan.week.employees[name], **_details(form))
    return Done(plan.with_person(changed), f"Changed {name}'s details", "people")


def remove_person(form: Form) -> Done:
    """Someone who has worked this week stays in it, with a last day."""
    plan, name = form.plan, form.person("person")
    worked = [seat for seat in plan.begun(form.rota.now) if seat.employee == name]
    plan = plan.with_seats(seat for seat in plan.seats if seat.employee != name or seat in worked)
    if worked:
        leaver = replace(plan.week.employees[name], last_day=max(seat.date for seat in worked))
        return Done(plan.with_person(leaver), f"{name} has left", "people")
    staff = {other: p for other, p in plan.week.employees.items() if other != name}
    return Done(plan.with_week(employees=staff), f"Removed {name}", "people")


def availability(form: Form) -> Done:
    plan, week, name = form.plan, form.plan.week, form.person("person")
    usual, own = dict(plan.usual.availability), {}
    for date in week.dates:
        key, label = (name, turn(week, date)), week.day(date)
        read = partial(_hours, plan, [usual.get(key), week.employees[name].availability.get(date)])
        if f"usual-{date}" in form.visit.form:
            usual.pop(key, None)
            usual |= {key: free} if (free := form.value(f"usual-{date}", label, read)) else {}
        is_own = bool(form[f"own-{date}"])
        own[date] = form.value(f"own-{date}", label, read) if is_own else usual.get(key)
    free_days = {date: hours for date, hours in own.items() if hours}
    after = plan.with_usual(availability=usual)
    after = after.with_person(replace(week.employees[name], availability=free_days))
    return Done(after, f"Changed when {name} can work", "availability")


def leave(form: Form) -> Done:
    one = form.plan.week.employees[form.person()]
    first = form.value("first", "First day", a_day)
    last = form.value("last", "Last day", a_day) or first
    if not (first and last) or last < first:
        raise InputError("Give the first day of the leave, and a last day that is not before it.")
    new = Leave(first, last, form.hours())
    plan = form.plan.with_person(replace(one, leave=(*one.leave, new)))
    return Done(plan, f"{one.name} has leave, {spell(new)}", "availability")


def cancel_leave(form: Form) -> Done:
    one = form.plan.week.employees[form.person()]
    ended, others = form.pick("leave", one.leave, "spells of leave")
    plan = form.plan.with_person(replace(one, leave=others))
    return Done(plan, f"Cancelled {one.name}'s leave, {spell(ended)}", "availability")


def with_name(plan: Plan, kind: str, old: str, new: str) -> Plan:
    """Rename a person or a shift, unless another has ever had that name."""
    if old == new:
        return plan
    vet_new_name(
        new, [name for (own, _), name in plan.names.items() if own == kind and name != old]
    )
    return renamed(plan, kind, old, new)


def vet_new_name(name: str, taken: Iterable[str]) -> None:
    if folded(name) in map(folded, taken):
        raise InputError(f"There is already a {name}. Give another name, such as with an initial.")


def _details(form: Form) -> dict[str, Any]:
    typed = (field for field in _FIELDS if field not in _NOT_TYPED)
    own: dict[str, Any] = {field: form.value(field, *_FIELDS[field]) for field in typed}
    own |= {field: value for field, value in _IF_BLANK.items() if own[field] is None}
    if own["max_hours"] is not None and own["min_hours"] > own["max_hours"]:
        raise InputError("The fewest hours are above the most. Correct one of them.")
    if own["first_day"] and own["last_day"] and own["last_day"] < own["first_day"]:
        raise InputError("The last day is before the first. Correct one of them.")
    roles = (a_name(r).casefold() for r in (*form.visit.all("roles"), *a_list(form["new_roles"])))
    return own | {"roles": tuple(dict.fromkeys(roles)), "split_shifts": bool(form["split_shifts"])}


def _hours(plan: Plan, shown: list[Availability | None], text: str) -> Availability | None:
    """What the form showed stands as it was, even where its words are not exact."""
    if unchanged := next((free for free in shown if free and str(free) == text), None):
        return unchanged
    if folded(text) in LEAVE_WORDS and not find(text, plan.week.shifts):
        raise ValueError("leave has dates, so add it under Leave. Or write off")
    return read_cell(text, plan.week.shifts)
