"""What an absence does to a week, and what changed because of it."""

import datetime as dt
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from honed import InputError
from honed.schedule.files.names import resolve
from honed.schedule.result import Change
from honed.schedule.rules.checker import Breach, crew_breaches, person_breaches
from honed.schedule.week import Availability, Seat, Week


def vetted(week: Week, absent: Iterable[tuple[str, dt.date]]) -> list[tuple[str, dt.date]]:
    absences = [(resolve(name, week.employees, "person", "absent"), date) for name, date in absent]
    for name, date in absences:
        if date not in week.dates:
            raise InputError(f"{name}'s absence on {date} is outside the week. Check the date.")
    return absences


def without(week: Week, absent: Sequence[tuple[str, dt.date]]) -> Week:
    """Someone absent starts no shift that day, and is owed no minimum."""
    people = dict(week.employees)
    for name, date in absent:
        availability = {**people[name].availability, date: Availability()}
        people[name] = replace(people[name], min_hours=0, availability=availability)
    return replace(week, employees=people)


def changes(week: Week, before: Collection[Seat], after: Collection[Seat]) -> Iterator[Change]:
    gone, new = set(before) - set(after), set(after) - set(before)
    slots = {seat[1:] for seat in gone | new}
    for slot in sorted(slots, key=lambda slot: (slot[0], week.shifts[slot[1]].window)):
        removed, added = (
            sorted(s.employee for s in seats if s[1:] == slot) for seats in (gone, new)
        )
        for old, taker in itertools.zip_longest(removed, added):
            others = (name for name in week.employees if name not in (old, taker))
            cover = (name for name in others if _can_take(week, after, Seat(name, *slot), taker))
            yield Change(*slot, old, taker, tuple(cover))


def _can_take(week: Week, roster: Collection[Seat], seat: Seat, instead_of: str | None) -> bool:
    """Whether handing this person the seat breaks nothing that was whole."""
    swapped = [other for other in roster if other != (instead_of, *seat[1:])] + [seat]

    def faults(seats: Collection[Seat]) -> set[Breach]:
        crew = [other.employee for other in seats if other[1:] == seat[1:]]
        found = set(crew_breaches(week, seat.date, seat.shift, crew))
        for name in filter(None, (seat.employee, instead_of)):
            own = [other for other in seats if other.employee == name]
            found |= set(person_breaches(week, week.employees[name], own))
        return found

    return seat not in roster and faults(swapped) <= faults(roster)
