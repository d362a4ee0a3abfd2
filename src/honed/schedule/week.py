"""A store's week as plain data: its shifts, its people and their limits."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MINUTES_A_DAY = 24 * 60


class Seat(NamedTuple):
    """One person on one shift. `date` is the day that the shift starts."""

    employee: str
    date: dt.date
    shift: str


class Window(NamedTuple):
    """Minutes on the wall clock from a day's midnight. `end` is past 24:00 for a night."""

    start: int
    end: int

    def __str__(self) -> str:
        return f"{clock(self.start)}–{clock(self.end)}"


@dataclass(frozen=True, kw_only=True)
class Shift:
    """`need` is the head count by date; a date that is missing needs nobody."""

    name: str
    window: Window
    need: Mapping[dt.date, int]
    roles: Mapping[str, int] = field(default_factory=dict)
    unpaid_break_minutes: int = 0


@dataclass(frozen=True)
class Availability:
    """A day on which someone can work only within `windows`, or only the named `shifts`."""

    windows: tuple[Window, ...] = ()
    shifts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join([*map(str, self.windows), *self.shifts]) or "off"


@dataclass(frozen=True, kw_only=True)
class Employee:
    """A date that is missing from `availability` is free all day."""

    name: str
    roles: tuple[str, ...] = ()
    min_hours: float = 0
    max_hours: float | None = None
    availability: Mapping[dt.date, Availability] = field(default_factory=dict)
    time_off: frozenset[dt.date] = frozenset()
    last_shift_end: dt.datetime | None = None
    days_worked_before: int = 0
    min_rest_hours: float = 0
    max_consecutive_days: int | None = None
    split_shifts: bool = False
    latest_finish: int | None = None
    max_daily_hours: float | None = None


@dataclass(frozen=True, kw_only=True)
class Week:
    """The days to be scheduled: usually seven, but any number will do."""

    start: dt.date
    days: int
    timezone: ZoneInfo
    shifts: Mapping[str, Shift]
    employees: Mapping[str, Employee]

    @cached_property
    def dates(self) -> list[dt.date]:
        return [self.start + dt.timedelta(days=n) for n in range(self.days)]

    @cached_property
    def pay_weeks(self) -> list[list[dt.date]]:
        """Hours are counted over each seven days from `start`."""
        return [self.dates[first : first + 7] for first in range(0, self.days, 7)]

    @cached_property
    def slots(self) -> list[tuple[dt.date, Shift]]:
        """The shifts that need anybody, in order of time."""
        by_start = sorted(self.shifts.values(), key=lambda shift: shift.window)
        return [(date, s) for date in self.dates for s in by_start if s.need.get(date)]

    def day(self, date: dt.date) -> str:
        """As a manager says it: `Monday`, or `Monday 4 Jan` where there is more than one."""
        name = DAY_NAMES[date.weekday()]
        return name if self.days <= 7 and date in self.dates else f"{name} {date.day} {date:%b}"

    def slot(self, date: dt.date, shift: str) -> str:
        return f"{self.day(date)}'s {shift}"

    def describe(self, person: Employee) -> str:
        """Someone's roles and limits, without their availability."""
        most = "any number of" if person.max_hours is None else f"{person.max_hours:g}"
        closed = person.last_shift_end and person.last_shift_end.astimezone(self.timezone)
        away = listed([self.day(date) for date in self.dates if date in person.time_off])
        facts = {
            f"{person.min_hours:g} to {most} hours a week": True,
            f"at most {person.max_daily_hours or 0:g} a day": person.max_daily_hours is not None,
            f"done by {clock(person.latest_finish or 0)}": person.latest_finish,
            f"{person.min_rest_hours:g} hours' rest": person.min_rest_hours,
            f"at most {person.max_consecutive_days} days in a row": person.max_consecutive_days,
            "split shifts allowed": person.split_shifts,
            f"time off on {away}": away,
            f"last finished {closed and f'{closed:%A at %H:%M}'}": closed,
            f"just worked {amount(person.days_worked_before, 'day')}": person.days_worked_before,
        }
        return f"{person.name}: {', '.join([*person.roles, *filter(facts.get, facts)])}"


def clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def amount(number: float, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{round(number, 2):g} {noun if number == 1 else plural}"


def listed(words: list[str] | tuple[str, ...], joint: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)
