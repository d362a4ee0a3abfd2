"""What an absence does to a week, and what changed because of it."""

import datetime as dt
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from honed import InputError
from honed.schedule.files.names import resolve
from honed.schedule.hours import is_running, paid_hours, span, split_at
from honed.schedule.result import Change
from honed.schedule.rules.checker import Checker
from honed.schedule.rules.openings import open_seats
from honed.schedule.rules.owed import minimum_hours
from honed.schedule.week import Absence, Day, Seat, Week


def vetted(week: Week, absent: Iterable[Day]) -> list[Day]:
    absences = [(resolve(name, week.employees, "person", "absent"), date) for name, date in absent]
    for name, date in absences:
        if date not in week.dates:
            raise InputError(f"{name}'s absence on {date} is outside the week. Check the date.")
    return absences


def without(
    week: Week, absent: Iterable[Day], roster: Collection[Seat], since: dt.date | None = None
) -> Week:
    """With these absences as well as its own, each with the hours that are missed.

    If `since` is a moment, someone who falls sick that day keeps what they have worked until then.
    """
    own = (a for a in week.absences if a.employee in week.employees and a.date in week.dates)
    known = {day: Absence(*day) for day in absent} | {absence.day: absence for absence in own}
    done = set[Seat]()
    for day in [day for day in known if known[day].hours is None]:
        if seats := {seat for seat in roster if seat.day == day}:
            due = paid_hours(week, seats)
            week, worked = _until(week, seats, since)
            missed = due - paid_hours(week, worked)
            known[day] = Absence(*day, missed, tuple(sorted(seat.shift for seat in worked)))
            done |= worked
    kept = {seat for seat in roster if seat.day not in known} | done
    for day in sorted(day for day in known if known[day].hours is None):
        so_far = replace(week, absences=tuple(known.values()))
        known[day] = replace(known[day], hours=_likely_missed(so_far, *day, kept))
    return replace(week, absences=tuple(known[day] for day in sorted(known)))


def _until(week: Week, seats: set[Seat], since: dt.date | None) -> tuple[Week, set[Seat]]:
    """The week with a running shift cut short, and those of the seats that were worked today."""
    if not isinstance(since, dt.datetime):
        return week, set()
    now = since.replace(tzinfo=since.tzinfo or week.timezone)
    running = {seat for seat in seats if is_running(week, seat, now)}
    ended = {seat for seat in seats if seat.date == now.date() and span(week, seat)[1] <= now}
    cut = (split_at(week, seat, now)[0] for seat in running)
    return replace(week, times=(*week.times, *cut)), running | ended


def _likely_missed(week: Week, name: str, date: dt.date, roster: Collection[Seat]) -> float:
    """The shift may have been covered already, so the day excuses up to one shift's shortfall."""
    dates = week.pay_week(date)
    worked = paid_hours(week, (s for s in roster if s.employee == name and s.date in dates))
    short = minimum_hours(week, week.employees[name], dates) - worked
    fitting = (seat for seat in open_seats(replace(week, absences=()), name) if seat.date == date)
    return max(0, min(short, max((paid_hours(week, [seat]) for seat in fitting), default=0)))


def moves(before: Collection[Seat], after: Collection[Seat]) -> list[Change]:
    gone, new = set(before) - set(after), set(after) - set(before)
    return [
        Change(*slot, removed, added)
        for slot in sorted({seat.slot for seat in gone | new})
        for removed, added in itertools.zip_longest(
            *(sorted(s.employee for s in seats if s.slot == slot) for seats in (gone, new))
        )
    ]


def changes(
    checker: Checker, before: Collection[Seat], after: Collection[Seat]
) -> Iterator[Change]:
    """The moves in the order of their shifts, each with who else could cover."""
    week = checker.week
    for move in sorted(moves(before, after), key=lambda m: (m.date, week.shifts[m.shift].window)):
        slot, moved = (move.date, move.shift), (move.removed, move.added)
        others = (Seat(name, *slot) for name in week.employees if name not in moved)
        freed = set(after) - {(move.added, *slot)}
        cover = (s for s in others if s not in freed and not checker.caused(after, freed | {s}))
        yield replace(move, could_cover=tuple(seat.employee for seat in cover))
