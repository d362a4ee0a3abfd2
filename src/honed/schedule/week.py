"""A shop's week as plain data: its shifts, its people and their limits."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from honed.schedule.clock import DAY_NAMES, WHOLE_DAY, When, Window, holds, merged
from honed.schedule.rules.rule import Remedy, Rule
from honed.schedule.words import head_count

# A shift on the date that it starts.
Slot = tuple[dt.date, str]
# A person on a date.
Day = tuple[str, dt.date]


class Seat(NamedTuple):
    """One person on one shift. `date` is the day that the shift starts."""

    employee: str
    date: dt.date
    shift: str

    @property
    def day(self) -> Day:
        return self[:2]

    @property
    def slot(self) -> Slot:
        return self[1:]


@dataclass(frozen=True, kw_only=True)
class Shift:
    """`need` is the head count by date, and `most` its top where that is a range.

    A date that is missing needs nobody. One person may bring several `roles`, while `seats` are
    each filled by someone else.
    """

    name: str
    window: Window
    need: Mapping[dt.date, int]
    roles: Mapping[str, int] = field(default_factory=dict)
    unpaid_break_minutes: int = 0
    most: Mapping[dt.date, int] = field(default_factory=dict)
    seats: Mapping[str, int] = field(default_factory=dict)

    def heads(self, date: dt.date) -> tuple[int, int]:
        """The fewest and the most people that it takes."""
        need = self.need.get(date, 0)
        return need, max(need, self.most.get(date, 0))

    def headcount(self, date: dt.date) -> str:
        """`2`, or `2-3`."""
        return head_count(self.heads(date), "-")


@dataclass(frozen=True)
class Availability:
    """A day on which someone can work only within `windows`, or only the named `shifts`."""

    windows: tuple[Window, ...] = ()
    shifts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join([*map(str, self.windows), *self.shifts]) or "off"

    def allows(self, shift: Shift) -> bool:
        return shift.name in self.shifts or any(holds(w, shift.window) for w in self.windows)


@dataclass(frozen=True)
class Leave:
    """From the `first` date to the `last`: whole days, or half days with a `window`."""

    first: dt.date
    last: dt.date
    window: Window | None = None


@dataclass(frozen=True)
class Absence:
    """A day on which someone can't come after all, and the paid `hours` that they miss.

    `worked` are any shifts that they had already finished that day.
    """

    employee: str
    date: dt.date
    hours: float | None = None
    worked: tuple[str, ...] = ()

    @property
    def day(self) -> Day:
        return self.employee, self.date


@dataclass(frozen=True, kw_only=True)
class Premium(When):
    """In these hours the wage is `times` as high, `plus` an amount. Empty fields mean all."""

    times: float = 1
    plus: float = 0
    days: tuple[str, ...] = ()
    dates: tuple[dt.date, ...] = ()
    shifts: tuple[str, ...] = ()
    window: Window | None = None


@dataclass(frozen=True, kw_only=True)
class Times(When):
    """On these days, these shifts run in this `window`: for the people in `who`, or for all.

    A person's own times come before a date's, and a date's before a weekday's.
    """

    shifts: tuple[str, ...]
    window: Window
    days: tuple[str, ...] = ()
    dates: tuple[dt.date, ...] = ()
    who: tuple[str, ...] = ()
    unpaid_break_minutes: int | None = None


@dataclass(frozen=True)
class UsualShift:
    """Someone usually works this shift on that `date`, and every so many `weeks` from it."""

    employee: str
    date: dt.date
    shift: str
    weeks: int = 1


@dataclass(frozen=True, kw_only=True)
class Employee:
    """A date that is missing from `availability` is free all day.

    `wage` is for an hour. Hours past `overtime_after` in a week pay `overtime_times` as much, and
    sick hours `sick_pay_times`.
    """

    name: str
    roles: tuple[str, ...] = ()
    min_hours: float = 0
    max_hours: float | None = None
    availability: Mapping[dt.date, Availability] = field(default_factory=dict)
    last_shift_end: dt.datetime | None = None
    days_worked_before: int = 0
    min_rest_hours: float = 0
    max_consecutive_days: int | None = None
    split_shifts: bool = False
    latest_finish: int | None = None
    max_daily_hours: float | None = None
    leave: tuple[Leave, ...] = ()
    leave_day_hours: float | None = None
    first_day: dt.date | None = None
    last_day: dt.date | None = None
    wage: float | None = None
    overtime_after: float | None = None
    overtime_times: float = 1
    sick_pay_times: float = 0

    def leave_on(self, date: dt.date) -> tuple[Window, ...]:
        """The hours of that date that are leave."""
        hours = [x.window or WHOLE_DAY for x in self.leave if x.first <= date <= x.last]
        return (WHOLE_DAY,) if WHOLE_DAY in hours else merged(hours)

    def is_employed(self, date: dt.date) -> bool:
        return (self.first_day or date) <= date <= (self.last_day or date)

    def may_work_in_a_row(self, days: int) -> bool:
        return self.max_consecutive_days is None or days <= self.max_consecutive_days


@dataclass(frozen=True, kw_only=True)
class Week:
    """The days to be scheduled: usually seven, but any number will do.

    `budget` caps each week's wages. `exceptions` are the remedies that the manager has accepted.
    `earlier` holds the seats of the weeks before, for fairness and for rules that reach back.
    `usual` is the pattern to keep to, and `habits_off` names the habits that don't apply.
    """

    start: dt.date
    days: int
    timezone: ZoneInfo
    shifts: Mapping[str, Shift]
    employees: Mapping[str, Employee]
    rules: tuple[Rule, ...] = ()
    premiums: tuple[Premium, ...] = ()
    budget: float | None = None
    absences: tuple[Absence, ...] = ()
    exceptions: tuple[Remedy, ...] = ()
    earlier: tuple[Seat, ...] = ()
    times: tuple[Times, ...] = ()
    usual: tuple[UsualShift, ...] = ()
    habits_off: tuple[str, ...] = ()

    @cached_property
    def dates(self) -> list[dt.date]:
        return [self.start + dt.timedelta(days=n) for n in range(self.days)]

    @cached_property
    def pay_weeks(self) -> list[list[dt.date]]:
        """Hours are counted over each seven days from `start`."""
        return [self.dates[first : first + 7] for first in range(0, self.days, 7)]

    def pay_week(self, date: dt.date) -> list[dt.date]:
        return self.pay_weeks[(date - self.start).days // 7]

    @cached_property
    def shifts_by_time(self) -> list[Shift]:
        return sorted(self.shifts.values(), key=lambda shift: shift.window)

    @cached_property
    def slots(self) -> list[tuple[dt.date, Shift]]:
        """The shifts that take anybody, in order of time."""
        return [(date, s) for date in self.dates for s in self.shifts_by_time if s.heads(date)[1]]

    @cached_property
    def absent(self) -> dict[Day, Absence]:
        return {absence.day: absence for absence in self.absences}

    @cached_property
    def history(self) -> dict[str, list[Seat]]:
        """Each person's `earlier` seats."""
        return by_person(self.earlier)

    @cached_property
    def earlier_weeks(self) -> list[list[dt.date]]:
        """The whole weeks that `earlier` tells of, oldest first."""
        first = min((seat.date for seat in self.earlier), default=self.start)
        starts = range(-7 * math.ceil((self.start - first).days / 7), 0, 7)
        return [[self.start + dt.timedelta(start + n) for n in range(7)] for start in starts]

    @cached_property
    def _shifts_as_worked(self) -> dict[tuple[str, dt.date, str], Shift]:
        return {}

    def shift_of(self, name: str, date: dt.date, shift: str) -> Shift:
        """With the times that it has on that date, for that person."""
        found = self.shifts[shift]
        if self.times and (name, date, shift) not in self._shifts_as_worked:
            own = (t for t in self.times if shift in t.shifts and name in (t.who or [name]))
            for times in sorted(own, key=lambda t: (bool(t.who), bool(t.dates), bool(t.days))):
                if times.is_on(date):
                    found = replace(found, window=times.window)
                    if times.unpaid_break_minutes is not None:
                        found = replace(found, unpaid_break_minutes=times.unpaid_break_minutes)
            self._shifts_as_worked[name, date, shift] = found
        return self._shifts_as_worked.get((name, date, shift), found)

    def windows(self, date: dt.date, shift: str) -> set[Window]:
        """All the times that anyone has for that shift."""
        named = (name for times in self.times if times.is_on(date) for name in times.who)
        return {self.shift_of(name, date, shift).window for name in ("", *named)}

    @cached_property
    def usual_seats(self) -> dict[Seat, None]:
        """The usual pattern on these dates, as an ordered set."""
        known = (u for u in self.usual if u.employee in self.employees and u.shift in self.shifts)
        due = ((u, d) for u in known for d in self.dates if (d - u.date).days % (7 * u.weeks) == 0)
        return dict.fromkeys(Seat(usual.employee, date, usual.shift) for usual, date in due)

    def usual_shifts(self, name: str, date: dt.date) -> list[str]:
        return [shift for shift in self.shifts if (name, date, shift) in self.usual_seats]

    def day(self, date: dt.date) -> str:
        """As a manager says it: `Monday`, or `Monday 4 Jan` where there is more than one."""
        name = DAY_NAMES[date.weekday()]
        return name if self.days <= 7 and date in self.dates else f"{name} {date.day} {date:%b}"

    def slot(self, date: dt.date, shift: str) -> str:
        return f"{self.day(date)}'s {shift}"

    def period(self, dates: Sequence[dt.date]) -> str:
        """`on Monday`, `this week`, `in the week from Monday 4 Jan`, or from one day to another."""
        if list(dates) in self.pay_weeks:
            return f"in the week from {self.day(dates[0])}" if self.days > 7 else "this week"
        if len(dates) == 1:
            return f"on {self.day(dates[0])}"
        return f"from {self.day(dates[0])} to {self.day(dates[-1])}"


@dataclass(frozen=True, kw_only=True)
class Followed(Week):
    """A week before one that is settled: the `following`, whose seats are the `later` ones."""

    following: Week
    later: tuple[Seat, ...]

    def shift_of(self, name: str, date: dt.date, shift: str) -> Shift:
        if date >= self.following.start and shift in self.following.shifts:
            return self.following.shift_of(name, date, shift)
        return super().shift_of(name, date, shift)

    def next_seat(self, name: str) -> Seat | None:
        own = (seat for seat in self.later if seat.employee == name)
        return min(own, key=lambda seat: (seat.date, self.shift_of(*seat).window), default=None)


class Roster(list[Seat]):
    """The seats in a rota's file, with its `absences` and any `times` that are not the shop's."""

    absences: tuple[Absence, ...] = ()
    times: tuple[Times, ...] = ()


def as_filed(week: Week, seats: Iterable[Seat]) -> Week:
    """Add what a rota's file holds besides its seats."""
    if not isinstance(seats, Roster):
        return week
    return replace(week, absences=seats.absences + week.absences, times=week.times + seats.times)


def in_order(week: Week, seats: Iterable[Seat]) -> tuple[Seat, ...]:
    return tuple(sorted(seats, key=lambda s: (s.date, week.shifts[s.shift].window, s.employee)))


def by_person(seats: Iterable[Seat]) -> dict[str, list[Seat]]:
    """Whoever has none gets an empty list."""
    own = defaultdict(list)
    for seat in seats:
        own[seat.employee].append(seat)
    return own


def settled_seats(week: Week) -> tuple[Seat, ...]:
    """Those of the weeks around it."""
    return week.earlier + week.later if isinstance(week, Followed) else week.earlier
