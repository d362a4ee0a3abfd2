"""Weekdays, and times on the wall clock."""

import datetime as dt
import itertools
from collections.abc import Iterable
from typing import NamedTuple

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MINUTES_A_DAY = 24 * 60
DAY = dt.timedelta(days=1)
# Work until this time belongs to the evening before, and leaves the date a day off.
DAWN = 4 * 60
# The end of a window that has none, as in "after 22:00".
OPEN_END = 2 * MINUTES_A_DAY


class Window(NamedTuple):
    """Minutes on the wall clock from a day's midnight. `end` is past 24:00 for a night."""

    start: int
    end: int

    def __str__(self) -> str:
        return f"{clock(self.start)}–{clock(self.end)}"


WHOLE_DAY = Window(0, MINUTES_A_DAY)
FROM_DAWN = Window(DAWN, MINUTES_A_DAY)


def clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def later(window: Window, days: int) -> Window:
    """Another day's window, on this day's clock."""
    return Window(window.start + days * MINUTES_A_DAY, window.end + days * MINUTES_A_DAY)


def overlap(one: Window, other: Window) -> bool:
    return one.start < other.end and other.start < one.end


def holds(outer: Window, inner: Window) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def merged(windows: Iterable[Window]) -> tuple[Window, ...]:
    """In order, with those that touch made one."""
    found: list[Window] = []
    for window in sorted(windows):
        if found and window.start <= found[-1].end:
            found[-1] = Window(found[-1].start, max(found[-1].end, window.end))
        else:
            found.append(window)
    return tuple(found)


def cut(window: Window, others: Iterable[Window]) -> list[Window]:
    """Its stretches in which none of the others starts or ends."""
    edges = {edge for other in others for edge in other if window.start < edge < window.end}
    return list(itertools.starmap(Window, itertools.pairwise(sorted({*window, *edges}))))


class When:
    """Some of the timeline: these `shifts`, in this `window` of these `days` and `dates`.

    What is left empty allows all. A window belongs to the day on which it starts.
    """

    shifts: tuple[str, ...]
    window: Window | None
    days: tuple[str, ...]
    dates: tuple[dt.date, ...]

    def is_on(self, date: dt.date) -> bool:
        on_day = not self.days or WEEKDAYS[date.weekday()] in self.days
        return on_day and (not self.dates or date in self.dates)

    def has_shift(self, name: str) -> bool:
        return not self.shifts or name in self.shifts

    def hours_around(self, date: dt.date) -> list[Window]:
        """Its hours on that date and the two beside it, on that date's clock."""
        own = others = self.window or WHOLE_DAY
        if own.end >= OPEN_END:  # Only a shift of that day is still "after 22:00" next morning.
            others = Window(own.start, MINUTES_A_DAY + DAWN)
        near = (n for n in (-1, 0, 1) if self.is_on(date + n * DAY))
        return [later(others, n) if n else own for n in near]

    def touches(self, date: dt.date, hours: Window) -> bool:
        return any(overlap(hours, own) for own in self.hours_around(date))


def weekend_of(date: dt.date) -> int:
    """A number that the days from a Thursday to the next Wednesday share."""
    return (date.toordinal() + 3) // 7


def in_a_row(dates: Iterable[dt.date]) -> list[list[dt.date]]:
    """Each run of days that follow one another."""
    runs = itertools.groupby(enumerate(sorted(set(dates))), lambda p: p[1].toordinal() - p[0])
    return [[date for _, date in run] for _, run in runs]
