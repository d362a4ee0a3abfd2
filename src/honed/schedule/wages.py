"""What a shift costs."""

import datetime as dt
import itertools
from collections.abc import Iterable

from honed.schedule.clock import MINUTES_A_DAY, WEEKDAYS, Window, later, overlap
from honed.schedule.hours import MINUTE, paid_minutes, real_time
from honed.schedule.week import Premium, Seat, Week, week_on


def cost(week: Week, seats: Iterable[Seat]) -> float:
    return sum(cents(week, seat) for seat in seats) / 100


def cents(week: Week, seat: Seat) -> int:
    """Each hour is paid at the best rate that it has. The unpaid break is spread over them all."""
    week = week_on(week, seat.date)
    wage, shift = week.employees[seat.employee].wage, week.shifts[seat.shift].window
    if wage is None:
        return 0
    premiums = [p for p in week.premiums if not p.shifts or seat.shift in p.shifts]
    hours = [p.window for p in premiums if p.window]
    edges = {edge for w in hours for days in (-1, 0, 1) for edge in later(w, days)}
    cuts = sorted({*shift, *(e for e in (*edges, MINUTES_A_DAY) if shift.start < e < shift.end)})
    pay = length = 0.0
    for part in itertools.starmap(Window, itertools.pairwise(cuts)):
        start, end = real_time(week.timezone, seat.date, part)
        rates = [wage * p.times + p.plus for p in premiums if _applies(p, seat.date, part)]
        pay += max(rates, default=wage) * ((end - start) / MINUTE)
        length += (end - start) / MINUTE
    return round(pay / length * paid_minutes(week, seat.date, seat.shift) / 60 * 100)


def _applies(premium: Premium, date: dt.date, part: Window) -> bool:
    """A premium's day is the one on which its hours start, so Sunday's begins at midnight."""
    for days in (-1, 0, 1):
        day = date + dt.timedelta(days)
        if (
            overlap(later(premium.window or Window(0, MINUTES_A_DAY), days), part)
            and (not premium.days or WEEKDAYS[day.weekday()] in premium.days)
            and (not premium.dates or day in premium.dates)
        ):
            return True
    return False
