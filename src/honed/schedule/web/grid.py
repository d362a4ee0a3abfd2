"""What each cell of a week's grid shows."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from honed.schedule import Breach, Employee, Shift, Week
from honed.schedule.clock import WHOLE_DAY
from honed.schedule.hours import over_by, paid_hours
from honed.schedule.rules.openings import fitting_shifts
from honed.schedule.rules.owed import maximum_hours, minimum_hours
from honed.schedule.web.saved import Rota
from honed.schedule.words import head_count

COLOURS = 6
_SHORT_FOR = {
    "afternoon": "Aft",
    "closing": "Close",
    "evening": "Eve",
    "midday": "Mid",
    "nights": "Night",
}


class Cell(NamedTuple):
    """With no `shifts`, `note` says why not, or what else the person could work."""

    id: str
    shifts: list[Shift]
    note: str
    short_note: str
    marks: list[str]


class Crew(NamedTuple):
    size: int
    needed: str
    state: str


def anchor(week: Week, name: str, date: dt.date) -> str:
    return f"day-{list(week.employees).index(name)}-{date}"


def _shortened(shift: str) -> str:
    word = shift.split()[0]
    return _SHORT_FOR.get(word.casefold(), word if len(word) <= 5 else word[:4])


def free_note(week: Week, name: str, date: dt.date) -> tuple[str, str]:
    """In a word or two, and as a mark: `closed`, `limited`, `leave`, `absent`, or nothing."""
    person, fits = week.employees[name], fitting_shifts(week, name, date)
    if (name, date) in week.absent:
        return "Absent", "absent"
    if leave := person.leave_on(date):
        return "Leave" if WHOLE_DAY in leave else f"Leave {leave[0]}", "leave"
    if not person.is_employed(date):
        return "Not on staff", "closed"
    if not fits and (week.shifts or date in person.availability):
        return "Can't work", "closed"
    others = [shift for shift in week.shifts if shift not in fits]
    word, named = ("Not", others) if len(others) < len(fits) else ("Only", fits)
    return (f"{word} {', '.join(named)}", "limited") if others else ("", "")


@dataclass(frozen=True)
class Grid:
    rota: Rota

    @property
    def week(self) -> Week:
        return self.rota.schedule.week

    @property
    def shifts(self) -> list[Shift]:
        return self.week.shifts_by_time

    @cached_property
    def people(self) -> list[Employee]:
        """Without those who have left, or have yet to start."""
        working = {seat.employee for seat in self.rota.plan.seats}
        staff, dates = self.week.employees.values(), self.week.dates
        return [p for p in staff if p.name in working or any(map(p.is_employed, dates))]

    @cached_property
    def faults(self) -> list[Breach]:
        return list(self.rota.schedule.violations) if self.rota.plan.has_roster else []

    @cached_property
    def moved(self) -> set[tuple[str, dt.date]]:
        """The days that differ from what people were told, or else from what was first solved."""
        plan = self.rota.plan
        if plan.told is None:
            before = set(plan.seats if plan.solved is None else plan.solved)
            return {seat.day for seat in before ^ set(plan.seats)}
        heard = {(name, d.date, d.shift) for name, duties in plan.told.items() for d in duties}
        return {(name, date) for name, date, _ in heard ^ set(plan.seats)}

    @cached_property
    def _held(self) -> dict[tuple[str, dt.date], list[Shift]]:
        held = defaultdict(list)
        for seat in self.rota.schedule.seats:
            held[seat.day].append(self.week.shift_of(*seat))
        return held

    @property
    def total_hours(self) -> float:
        return paid_hours(self.week, self.rota.plan.seats)

    @property
    def can_be_mended(self) -> bool:
        """Only a hand changes a shift that has begun."""
        return any(map(self.is_to_come, self.faults))

    def is_to_come(self, breach: Breach) -> bool:
        left = self.rota.days_left
        has_begun = (breach.date, breach.shift) in over_by(self.week, self.rota.now)
        return bool(left) and (breach.date or left[0]) >= left[0] and not has_begun

    def reasons(self, name: str | None, date: dt.date, shift: str | None = None) -> list[str]:
        """Why someone's day is red, or else a shift's head count."""
        own = (b for b in self.faults if (b.employee, b.date) == (name, date))
        return [breach.evidence for breach in own if name or breach.shift == shift]

    def short_name(self, shift: str) -> str:
        """For a narrow screen: its first word, or its initials if another's is the same."""
        is_shared = sum(_shortened(name) == _shortened(shift) for name in self.week.shifts) > 1
        initials = "".join(word[0] for word in shift.split())
        return initials if is_shared and initials[1:] else _shortened(shift)

    def short_note(self, note: str, mark: str) -> str:
        if mark == "limited":
            word, _, shifts = note.partition(" ")
            return " ".join([word, *map(self.short_name, shifts.split(", "))]).removeprefix("Only ")
        return {"leave": "Leave", "absent": "Away"}.get(mark, "")

    def colour(self, shift: str) -> str:
        names = [one.name for one in self.shifts]
        return f"s{names.index(shift) % COLOURS}" if shift in names else ""

    def cell(self, name: str, date: dt.date) -> Cell:
        shifts, (note, mark) = self._held[name, date], free_note(self.week, name, date)
        short = self.short_note(note, mark) if mark != "limited" else ""
        marks = {
            mark: mark and not shifts,
            "fault": self.reasons(name, date),
            "moved": (name, date) in self.moved,
            "pinned": date >= self.rota.today and self.rota.plan.is_pinned(name, date),
            "own": any(seat.day == (name, date) for seat in self.rota.plan.own_times),
        }
        shown = list(filter(marks.get, marks))
        return Cell(anchor(self.week, name, date), shifts, note, short, shown)

    def crew(self, shift: Shift, date: dt.date) -> Crew:
        size = sum(seat.slot == (date, shift.name) for seat in self.rota.plan.seats)
        is_wrong = self.reasons(None, date, shift.name)
        is_open = self.rota.plan.has_roster and size < shift.heads(date)[0]
        state = "fault" if is_wrong else "open" if is_open else ""
        return Crew(size, head_count(shift.heads(date)), state)

    def gaps(self, date: dt.date) -> list[str]:
        """The shifts that lack people or a role, whether or not that was allowed."""
        short = (s.name for s in self.shifts if self.crew(s, date).size < s.heads(date)[0])
        return list(dict.fromkeys([*short, *self.rota.schedule.gaps(date)]))

    def has_gaps(self, dates: list[dt.date]) -> bool:
        return self.rota.plan.has_roster and any(map(self.gaps, dates))

    def owed(self, person: Employee, dates: list[dt.date]) -> str:
        least = round(minimum_hours(self.week, person, dates), 1)
        if (most := maximum_hours(self.week, person, dates)) is None:
            return f"{least:g}+" if least else ""
        return f"{least:g}–{round(most, 1):g}"

    def has_wrong_hours(self, name: str) -> bool:
        return any(b.employee == name and b.date is None for b in self.faults)
