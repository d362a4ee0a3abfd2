"""Who could take a shift, or swap for it: best first, and why the others can't."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from honed.schedule.fairness import FULL_WEEK_HOURS
from honed.schedule.hours import paid_hours, span
from honed.schedule.rules.checker import Breach
from honed.schedule.rules.openings import fitting_shifts
from honed.schedule.rules.owed import minimum_hours
from honed.schedule.wages import cost
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.brief import Brief
from honed.schedule.wishes.wish import Wish

# Giving a shift away may leave its holder short, whoever takes it: that is no mark against them.
_HOLDERS_LOSS = "min_hours"


@dataclass(frozen=True, kw_only=True)
class Option:
    """`name` takes the shift, and in a swap `gives` one back. `seats` is the roster after it.

    It `breaks` musts, goes `against` wishes, and may cost the holder hours that they are owed.
    """

    name: str
    gives: Seat | None
    seats: tuple[Seat, ...]
    breaks: tuple[Breach, ...]
    losses: tuple[Breach, ...]
    against: tuple[str, ...]
    hours: float
    extra_cost: float

    @property
    def can_be_allowed(self) -> bool:
        return all(breach.remedy for breach in self.breaks)


@dataclass(frozen=True)
class Cover:
    """For the shift on that date, in place of `holder` or as one more."""

    brief: Brief
    roster: Sequence[Seat]
    date: dt.date
    shift: str
    holder: str | None = None

    @property
    def week(self) -> Week:
        return self.brief.week

    def takers(self) -> list[Option]:
        """Those who break nothing come first; then by wishes, by room in their hours, by cost."""
        return sorted((self.option(name) for name in self._others()), key=self._rank)

    def swaps(self, now: dt.datetime) -> list[Option]:
        """With shifts that have not begun. Each person's best comes first."""
        options = (self.option(seat.employee, seat) for seat in self._offers(now))
        return sorted(options, key=self._rank)

    def option(self, name: str, gives: Seat | None = None) -> Option:
        gone = [s for s in self.roster if s in ((self.holder, self.date, self.shift), gives)]
        new = [Seat(name, self.date, self.shift)]
        new += [gives._replace(employee=self.holder)] if gives and self.holder else []
        seats = (*(seat for seat in self.roster if seat not in gone), *new)
        caused = self.brief.checker.caused(self.roster, seats)
        losses = [b for b in caused if (b.rule, b.employee) == (_HOLDERS_LOSS, self.holder)]
        breaks = [breach for breach in caused if gives or breach not in losses]
        dates = self.week.pay_week(self.date)
        old, now = ([s for s in r if s[0] in (name, self.holder)] for r in (self.roster, seats))
        return Option(
            name=name,
            gives=gives,
            seats=seats,
            breaks=tuple(breaks),
            losses=() if gives else tuple(losses),
            against=() if breaks else tuple(self._goes_against(seats)),
            hours=paid_hours(self.week, (s for s in now if s[0] == name and s.date in dates)),
            extra_cost=round(cost(self.week, now) - cost(self.week, old), 2),
        )

    def left_open(self) -> tuple[list[Seat], list[Breach]]:
        """The roster without the holder, and what it then lacks."""
        slot = self.date, self.shift
        seats = [seat for seat in self.roster if seat != (self.holder, *slot)]
        gaps = (b for b in self.brief.checker.breaches(seats) if (b.date, b.shift) == slot)
        caused = self.brief.checker.caused(self.roster, seats)
        return seats, [*dict.fromkeys([*(b for b in gaps if not b.employee), *caused])]

    def _others(self) -> list[str]:
        crew = {seat.employee for seat in self.roster if seat.slot == (self.date, self.shift)}
        staff = (p.name for p in self.week.employees.values() if p.is_employed(self.date))
        return [name for name in staff if name not in crew]

    def _offers(self, now: dt.datetime) -> Iterator[Seat]:
        if not (holder := self.holder):
            return
        week = self.week
        able = {n for n in self._others() if self.shift in fitting_shifts(week, n, self.date)}
        fits = {date: fitting_shifts(week, holder, date) for date in week.dates}
        for seat in self.roster:
            is_free = seat.shift in fits[seat.date] and (holder, *seat.slot) not in self.roster
            if seat.employee in able and is_free and span(week, seat)[0] > now:
                yield seat

    def _rank(self, option: Option) -> tuple[object, ...]:
        person = self.week.employees[option.name]
        least = minimum_hours(self.week, person, self.week.pay_week(self.date))
        most = FULL_WEEK_HOURS if person.max_hours is None else person.max_hours
        fullness = (option.hours - least) / max(most - least, 1)
        faults = (not option.can_be_allowed, len(option.breaks), len(option.against))
        return *faults, round(fullness, 2), option.extra_cost, option.name

    def _goes_against(self, seats: Sequence[Seat]) -> Iterator[str]:
        for wish, missed in self._missed.items():
            if len(self.brief.misses(wish, seats)) > missed:
                yield wish.text

    @cached_property
    def _missed(self) -> dict[Wish, int]:
        checkable = (w for w in self.brief.wishes if self.brief.rules[w] and not w.must)
        return {wish: len(self.brief.misses(wish, self.roster)) for wish in checkable}
