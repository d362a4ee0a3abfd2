"""The next week's musts, as far as they look back on this week's shifts.

They are that week's own cases, so both weeks find the same breach.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from honed.schedule.rules.builtin import musts
from honed.schedule.rules.cases import Case, cases, counted_shifts, days_after
from honed.schedule.rules.counting import Tally
from honed.schedule.rules.rule import Rule
from honed.schedule.week import Followed, Seat, Week


def cases_ahead(week: Week, more: Iterable[Rule] = ()) -> Iterator[Case]:
    """Of the next week's musts and any `more`. They may forbid work here, but never demand it."""
    if not isinstance(week, Followed):
        return
    following = replace(
        week.following,
        shifts={**week.shifts, **week.following.shifts},
        exceptions=week.following.exceptions + week.exceptions,
        # A rule looks back as far as there are seats, and this week counts before it has any.
        earlier=(*week.earlier, Seat("", week.start, "")),
    )
    idle = Tally(week, ())
    every = cases(following, [*musts(following), *more])
    for case in filter(None, (_reaching_back(week, case) for case in every)):
        # A bound that is missed even if nobody works here is the next week's own affair.
        for miss in list(idle.misses([case])):
            case = case._replace(high=None) if miss.excess > 0 else case._replace(low=None)
        if (case.low, case.high) != (None, None):
            yield case


def _reaching_back(week: Followed, case: Case) -> Case | None:
    """With the slots that bear on this week, if any do."""
    rule = case.rule
    if rule.measure not in ("rest", "days_in_a_row"):
        dates = (*case.slots, *(case.condition.slots if case.condition else ()))
        return case if min(dates) <= week.dates[-1] else None
    if (name := case.people[0]) not in week.employees:
        return None
    if rule.measure == "rest":
        seat = week.next_seat(name)
        if seat and seat.date in case.slots:
            return case._replace(slots={seat.date: [seat.shift]})
        return None
    run = {date: case.slots[date] for date in days_after(week, name, rule)}
    slots = {**dict.fromkeys(week.dates, counted_shifts(week, rule)), **run}
    return case._replace(slots=slots, low=None) if run else None
