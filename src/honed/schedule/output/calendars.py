"""Shifts as calendar events."""

import datetime as dt
from collections import Counter

import icalendar

from honed.core.identity import digest
from honed.schedule.hours import span
from honed.schedule.result import Schedule
from honed.schedule.week import Seat
from honed.schedule.words import listed


def as_calendar(schedule: Schedule, only: str | None = None) -> bytes:
    calendar = icalendar.Calendar(prodid="-//Honed//Schedule//EN", version="2.0")
    # An event is named by its person and day, so importing a repaired roster updates it.
    lost = [Seat(c.removed, c.date, c.shift) for c in schedule.changes if c.removed]
    nth: Counter[object] = Counter()
    now = dt.datetime.now(dt.UTC)
    for seat in (seat for seat in (*schedule.seats, *lost) if only in (None, seat.employee)):
        nth[seat[:2]] += 1
        start, end = span(schedule.week, seat.date, seat.shift)
        others = [s.employee for s in schedule.seats if s[1:] == seat[1:] and s != seat]
        event = icalendar.Event()
        event.add("uid", f"{digest(*seat[:2], nth[seat[:2]])}@honed")
        event.add("status", "CANCELLED" if seat in lost else "CONFIRMED")
        event.add("dtstamp", now)
        event.add("sequence", int(now.timestamp()) // 10)  # Calendars ignore it unless this rises.
        event.add("dtstart", start)
        event.add("dtend", end)
        event.add("summary", f"{seat.shift} shift" if only else f"{seat.employee}: {seat.shift}")
        if others:
            event.add("description", f"With {listed(others)}")
        calendar.add_component(event)
    return bytes(calendar.to_ical())
