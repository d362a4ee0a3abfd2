"""Measures a roster against a rule's quotas. It shares no counting with the solver."""

import datetime as dt
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple

from honed.schedule.clock import DAY, WHOLE_DAY, in_a_row, weekend_of
from honed.schedule.hours import MINUTE, falls_in, paid_minutes, real_time, span, takes_next_day
from honed.schedule.rules.edges import run_before, starts_at_work
from honed.schedule.rules.quotas import Quota
from honed.schedule.rules.rule import SHORTEST_STOP
from honed.schedule.wages import cents, cost
from honed.schedule.week import Day, Seat, Slot, Week, by_person, settled_seats


class Count(NamedTuple):
    """A value of a quota's measure, with the seats or the run of dates that it comes from."""

    quota: Quota
    value: int
    seats: Sequence[Seat] = ()
    dates: Sequence[dt.date] = ()

    @property
    def excess(self) -> int:
        """How far it is above its bounds or, if negative, below them."""
        low, high = self.quota.low, self.quota.high
        if high is not None and self.value > high:
            return self.value - high
        return 0 if low is None else min(0, self.value - low)


class Tally:
    """A roster, and the weeks around it, ready to be counted."""

    def __init__(self, week: Week, roster: Iterable[Seat]) -> None:
        self.week = week
        # The seats of each person, of each person's day, and of each slot.
        self._of: dict[str | Day | Slot, list[Seat]] = defaultdict(list)
        for seat in sorted({*settled_seats(week), *roster}):
            for key in (seat.employee, seat.day, seat.slot):
                self._of[key].append(seat)

    def toggled(self, seats: Iterable[Seat]) -> "Tally":
        """Another, in which each of these seats is added, or taken away if it was there."""
        other = copy(self)
        other._of = copy(self._of)
        for seat in seats:
            for key in (seat.employee, seat.day, seat.slot):
                other._of[key] = sorted({*other._of[key]} ^ {seat})
        return other

    def misses(self, quotas: Iterable[Quota]) -> Iterator[Count]:
        for quota in quotas:
            if not quota.condition or not any(self.misses([quota.condition])):
                yield from (finding for finding in self._findings(quota) if finding.excess)

    def crew(self, date: dt.date, shift: str) -> list[Seat]:
        return self._of.get((date, shift), [])

    def seats(self, quota: Quota, people: Sequence[str]) -> list[Seat]:
        if len(people) == 1:
            days = ((self._day(people[0], date), shifts) for date, shifts in quota.slots.items())
            found = (seat for own, shifts in days for seat in own if seat.shift in shifts)
        else:
            crews = (self.crew(date, s) for date, shifts in quota.slots.items() for s in shifts)
            found = (seat for crew in crews for seat in crew if seat.employee in people)
        return [seat for seat in found if quota.takes(self.week, seat)]

    def nights_before(self, quota: Quota, name: str, dates: Iterable[dt.date]) -> list[Seat]:
        """The seats that run on into these dates, and so take them as days off."""
        before = (seat for date in dates for seat in self._day(name, date - DAY))
        counted = (s for s in before if quota.rule.has_shift(s.shift) and not quota.rule.window)
        return [seat for seat in counted if takes_next_day(self.week, seat)]

    def totals(self, quota: Quota, people: Sequence[str]) -> dict[str, int]:
        own = by_person(self.seats(quota, people))
        return {name: self._total(quota, name, own[name]) for name in people}

    def _day(self, name: str, date: dt.date) -> Sequence[Seat]:
        return self._of.get((name, date), ())

    def _in_order(self, name: str) -> list[Seat]:
        """All that are known of someone's seats."""
        return sorted(self._of.get(name, ()), key=lambda seat: span(self.week, seat))

    def _days_off(self, quota: Quota, name: str) -> set[dt.date]:
        busy = {seat.date for seat in self.seats(quota, [name])}
        busy |= {seat.date + DAY for seat in self.nights_before(quota, name, quota.slots)}
        if starts_at_work(self.week, name, quota.rule):
            busy.add(self.week.start)
        return quota.slots.keys() - busy

    def _findings(self, quota: Quota) -> Iterable[Count]:
        rule, seats = quota.rule, self.seats(quota, quota.people)
        match rule.measure:
            case "days_in_a_row":
                return self._runs(quota, {seat.date for seat in seats})
            case "days_off_in_a_row":
                return self._runs(quota, self._days_off(quota, quota.people[0]))
            case "rest":
                return (count for seat in seats for count in self._rest(quota, seat))
            case "rest_after":
                return self._rests_after(quota)
            case "longest_rest":
                return [Count(quota, self._longest_rest(quota))]
            case "unbroken_hours":
                return (count for seat in seats for count in self._unbroken(quota, seat))
            case "shifts_apart" | "shared_shifts":
                return [self._shared_or_not(quota, seats)]
            case "shared_days_off":
                off = [self._days_off(quota, name) for name in quota.people]
                return [Count(quota, len({*quota.slots}.intersection(*off)))]
            case "people":
                return [Count(quota, len({seat.employee for seat in seats}), seats)]
        totals = self.totals(quota, quota.people).values()
        if rule.within is not None:
            return [Count(quota, max(totals, default=0) - min(totals, default=0), seats)]
        others = self.totals(quota, rule.than).values() if rule.than else ()
        return [Count(quota, sum(totals) - sum(others), seats)]

    def _total(self, quota: Quota, name: str, seats: list[Seat]) -> int:
        match quota.rule.measure:
            case "hours":
                return sum(paid_minutes(self.week, seat, quota.rule) for seat in seats)
            case "cost" if quota.rule.name == "budget":
                return round(100 * cost(self.week, seats))
            case "cost":
                return sum(cents(self.week, seat) for seat in seats)
            case "days":
                return len({seat.date for seat in seats})
            case "days_off":
                return len(self._days_off(quota, name))
            case "weekends":
                return len({*map(weekend_of, {*quota.weekend_days} - self._days_off(quota, name))})
            case "kinds_of_shift":
                return len({seat.shift for seat in seats})
            case "sequence":
                after = (then for seat in seats for then in self._day(name, seat.date + DAY))
                return len({seat.date for seat in after if seat.shift in quota.rule.then})
            case "longest_break":
                return max(map(len, in_a_row(self._days_off(quota, name))), default=0)
        return len(seats)

    def _runs(self, quota: Quota, dates: set[dt.date]) -> Iterator[Count]:
        week, first = self.week, quota.period.date
        before = run_before(week, quota.people[0], quota.rule)
        for run in in_a_row(dates | {week.start - (n + 1) * DAY for n in range(before.days)}):
            if run[-1] < first - DAY or run[0] > week.dates[-1]:
                continue
            # A run that may go on beyond what is known is never too short.
            is_whole = (before.is_whole or week.start < run[0]) and run[-1] < week.dates[-1]
            low, high = quota.low if is_whole else None, quota.high if run[-1] >= first else None
            yield Count(quota._replace(low=low, high=high), len(run), dates=run)

    def _rest(self, quota: Quota, seat: Seat) -> Iterator[Count]:
        """The shortest before a seat. A split day rests between its shifts, or around them."""
        week, person = self.week, self.week.employees[seat.employee]
        start, end = span(week, seat)
        rests = [(start - last, [seat]) for last in [person.last_shift_end] if last]
        for date in (seat.date - n * DAY for n in range(((quota.low or 0) * MINUTE).days + 3)):
            for other in self._day(person.name, date):
                began, ended = span(week, other)
                if date == seat.date and ((began, ended), other) >= ((start, end), seat):
                    continue
                if date == seat.date and person.split_shifts:
                    rests.append((max(start - ended, DAY - (end - began)), [other, seat]))
                else:
                    rests.append((start - ended, [seat]))
        if rests:
            rest, seats = min(rests)
            yield Count(quota, rest // MINUTE, seats)

    def _rests_after(self, quota: Quota) -> Iterator[Count]:
        """From the last shift of each block to the first of a later day in the period."""
        own = self._in_order(quota.people[0])
        counted = [seat for seat in own if falls_in(self.week, seat, quota.rule)]
        dates = {seat.date for seat in counted}
        for last in (seat for seat in counted if seat.date + DAY not in dates):
            later = [seat for seat in own if seat.date > last.date and seat.date in quota.slots]
            for seat in later[:1]:
                rest = span(self.week, seat)[0] - span(self.week, last)[1]
                yield Count(quota, rest // MINUTE, [seat])

    def _longest_rest(self, quota: Quota) -> int:
        """One that began before the period counts whole, unless it was long enough by then."""
        week, name = self.week, quota.people[0]
        opens = real_time(week.timezone, min(quota.slots), WHOLE_DAY)[0]
        closes = real_time(week.timezone, max(quota.slots), WHOLE_DAY)[1]
        work = [span(week, seat) for seat in self._in_order(name)]
        if name in week.employees and (last := week.employees[name].last_shift_end):
            work = sorted([*work, (last - MINUTE, last)])
        enough = dt.timedelta(hours=quota.rule.at_least or 0)
        free_from, longest = opens - enough, dt.timedelta()
        for start, end in [*(times for times in work if times[0] < closes), (closes, closes)]:
            if start > opens:
                longest = max(longest, start - (free_from if free_from > opens - enough else opens))
            free_from = max(free_from, end)
        return longest // MINUTE

    def _unbroken(self, quota: Quota, seat: Seat) -> Iterator[Count]:
        """The work that this seat ends, if it began on an earlier date."""
        week, own = self.week, self._in_order(seat.employee)
        chain = [seat]
        for after, before in itertools.pairwise(reversed(own[: own.index(seat) + 1])):
            if span(week, after)[0] - span(week, before)[1] >= SHORTEST_STOP:
                break
            chain.insert(0, before)
        if chain[0].date < seat.date:
            yield Count(quota, sum(paid_minutes(week, one) for one in chain), chain)

    def _shared_or_not(self, quota: Quota, seats: list[Seat]) -> Count:
        """The shifts that all of them work, or else the others of whoever works least."""
        crews, own = Counter(seat.slot for seat in seats), by_person(seats)
        fewest = min((own[name] for name in quota.people), key=len, default=[])
        wanted = quota.rule.measure == "shared_shifts"
        found = [seat for seat in fewest if (crews[seat.slot] == len(quota.people)) == wanted]
        return Count(quota, len(found), found)
