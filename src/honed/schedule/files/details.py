"""A person's details, as the shop's file, the forms and the history all know them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from honed.schedule.clock import MINUTES_A_DAY, WHOLE_DAY, clock
from honed.schedule.files.times import minutes
from honed.schedule.files.values import (
    a_date,
    a_list,
    a_number,
    a_sum,
    a_whole_number,
    some_words,
    yes_or_no,
)
from honed.schedule.week import Employee, Week
from honed.schedule.words import amount, listed, money, short_date

LATEST_NIGHT_FINISH = 6 * 60


class Detail(NamedTuple):
    label: str
    read: Callable[[Any], Any] = a_number
    show: Callable[[Any], str] = "{:g}".format


def _finish(value: object) -> int:
    """A finish in the small hours belongs to the day before."""
    time = minutes(value)
    return time + MINUTES_A_DAY if time <= LATEST_NIGHT_FINISH else time


def _roles(value: object) -> tuple[str, ...]:
    return tuple(some_words(role).casefold() for role in a_list(value))


DETAILS = {
    "roles": Detail("roles", _roles, ", ".join),
    "min_hours": Detail("fewest hours"),
    "max_hours": Detail("most hours"),
    "wage": Detail("wage", a_sum, money),
    "first_day": Detail("first day", a_date, short_date),
    "last_day": Detail("last day", a_date, short_date),
    "latest_finish": Detail("latest finish", _finish, clock),
    "max_daily_hours": Detail("most hours a day"),
    "min_rest_hours": Detail("hours of rest"),
    "max_consecutive_days": Detail("most days in a row", a_whole_number),
    "split_shifts": Detail("split shifts", yes_or_no, lambda allowed: "yes" if allowed else "no"),
    "leave_day_hours": Detail("hours for a day of leave"),
    "overtime_after": Detail("hours before overtime"),
    "overtime_times": Detail("times the wage for overtime"),
    "sick_pay_times": Detail("times the wage when sick"),
}
# Those that the shop may set for everyone.
RULES = {k: d.read for k, d in DETAILS.items() if k not in ("roles", "first_day", "last_day")}


def describe(week: Week, person: Employee) -> str:
    """Someone's roles and limits, without their availability or pay."""
    most = "any number of" if person.max_hours is None else f"{person.max_hours:g}"
    closed = person.last_shift_end and person.last_shift_end.astimezone(week.timezone)
    leave = ((week.day(date), hours) for date in week.dates for hours in person.leave_on(date))
    away = listed([day if hours == WHOLE_DAY else f"{day} {hours}" for day, hours in leave])
    facts = {
        f"{person.min_hours:g} to {most} hours a week": True,
        f"at most {person.max_daily_hours or 0:g} a day": person.max_daily_hours is not None,
        f"done by {clock(person.latest_finish or 0)}": person.latest_finish,
        f"{person.min_rest_hours:g} hours' rest": person.min_rest_hours,
        f"at most {person.max_consecutive_days} days in a row": person.max_consecutive_days,
        "split shifts allowed": person.split_shifts,
        f"time off on {away}": away,
        f"starts on {person.first_day}": person.first_day and person.first_day > week.start,
        f"leaves after {person.last_day}": person.last_day,
        f"last finished {closed and f'{closed:%A at %H:%M}'}": closed,
        f"just worked {amount(person.days_worked_before, 'day')}": person.days_worked_before,
    }
    return f"{person.name}: {', '.join([*person.roles, *filter(facts.get, facts)])}"
