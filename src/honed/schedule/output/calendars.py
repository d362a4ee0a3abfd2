"""Shifts as calendar events."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import icalendar

from honed.schedule.hours import span
from honed.schedule.result import Schedule
from honed.schedule.week import Seat, Week
from honed.schedule.words import listed
from honed.support.identity import digest

_EPOCH = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)


def as_calendar(schedule: Schedule, only: str | None = None) -> bytes:
    lost = [Seat(c.removed, c.date, c.shift) for c in schedule.changes if c.removed]
    sequence = sequence_at(dt.datetime.now(dt.UTC))
    return calendar_of(events(schedule.week, schedule.seats, lost, sequence, only))


def sequence_at(moment: dt.datetime) -> int:
    """A calendar takes an event's new version only if this has risen."""
    return max(0, int((moment - _EPOCH).total_seconds()))


def calendar_of(shifts: Iterable[icalendar.Event], title: str = "") -> bytes:
    calendar = icalendar.Calendar(prodid="-//Honed//Schedule//EN", version="2.0")
    if title:
        calendar.add("x-wr-calname", title)
        calendar.add("x-published-ttl", "PT1H")
    for event in shifts:
        calendar.add_component(event)
    if not calendar.subcomponents:  # RFC 5545 asks for at least one.
        calendar.add_component(icalendar.Timezone.from_tzid("UTC"))
    return bytes(calendar.to_ical())


def events(
    week: Week,
    seats: Sequence[Seat],
    lost: Sequence[Seat],
    sequence: int,
    only: str | None = None,
    key_of: Callable[[str], str] = str,
) -> Iterator[icalendar.Event]:
    """An event is named by its person and day, so a later roster updates or cancels it."""
    nth: Counter[object] = Counter()
    for index, seat in enumerate((*seats, *lost)):
        if only not in (None, seat.employee):
            continue
        nth[seat.day] += 1
        event, is_lost = icalendar.Event(), index >= len(seats)
        event.add("uid", f"{digest(key_of(seat.employee), seat.date, nth[seat.day])}@honed")
        event.add("status", "CANCELLED" if is_lost else "CONFIRMED")
        event.add("dtstamp", dt.datetime.now(dt.UTC))
        event.add("sequence", sequence)
        for name, time in zip(("dtstart", "dtend"), _times(week, seat), strict=False):
            event.add(name, time)
        event.add("summary", f"{seat.shift} shift" if only else f"{seat.employee}: {seat.shift}")
        others = [s.employee for s in seats if s.slot == seat.slot and s != seat]
        if others and not is_lost:
            event.add("description", f"With {listed(others)}")
        yield event


def _times(week: Week, seat: Seat) -> Sequence[dt.date]:
    """A shop that names no time zone gets times with none, which a calendar takes as local."""
    if seat.shift not in week.shifts:
        return [seat.date]
    times = span(week, seat)
    return [time.replace(tzinfo=None) for time in times] if week.timezone.key == "UTC" else times
