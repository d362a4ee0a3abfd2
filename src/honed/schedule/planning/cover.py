"""Who could take a shift, or swap for it: best first, and why the others can't."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from honed.schedule.hours import paid_hours, span
from honed.schedule.rules.checker import Breach, Checker
from honed.schedule.rules.openings import fitting_shifts
from honed.schedule.rules.owed import minimum_hours
from honed.schedule.rules.rule import Rule
from honed.schedule.wages import cost
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.shorthands import rules_of
from honed.schedule.wishes.wish import Wish

FULL_TIME = 40
# Giving a shift away may leave its holder short, whoever takes it: that is no mark against them.
_HOLDERS_LOSS = "min_hours"


@dataclass(frozen=True, kw_only=True)
class Option:
    """`name` takes the shift, and in a swap `gives` one back. `seats` is the roster after it."""

    name: str
    gives: Seat | None
    seats: tuple[Seat, ...]
    breaks: tuple[Breach, ...]
    against: tuple[str, ...]
    hours: float
    extra_cost: float

    @property
    def can_be_allowed(self) -> bool:
        return all(breach.remedy for breach in self.breaks)


@dataclass(frozen=True)
class Cover:
    """For the shift on that date, in place of `holder` or as one more."""

    week: Week
    roster: Sequence[Seat]
    wishes: Sequence[Wish]
    date: dt.date
    shift: str
    holder: str | None = None

    def takers(self) -> list[Option]:
        """Those who break nothing come first; then by wishes, by room in their hours, by cost."""
        return sorted((self.option(name) for name in self._others()), key=self._rank)

    def swaps(self, now: dt.datetime) -> list[Option]:
        """With shifts that have not begun. Each person's best comes first."""
        return sorted((self.option(seat.employee, seat) for seat in self._offers(now)), key=self._rank)

    def option(self, name: str, gives: Seat | None = None) -> Option:
        gone = {(self.holder, self.date, self.shift), gives}
        new = [Seat(name, self.date, self.shift)]
        new += [gives._replace(employee=self.holder)] if gives and self.holder else []
        seats = (*(seat for seat in self.roster if seat not in gone), *new)
        breaks = self._musts.caused(self.roster, seats)
        missed = (
            text for text, checker in self._wished.items() if checker.caused(self.roster, seats)
        )
        [dates] = (dates for dates in self.week.pay_weeks if self.date in dates)
        return Option(
            name=name,
            gives=gives,
            seats=seats,
            breaks=tuple(b for b in breaks if gives or not self._is_holders_loss(b)),
            against=tuple(missed),
            hours=paid_hours(self.week, (s for s in seats if s[0] == name and s.date in dates)),
            extra_cost=cost(self.week, new) - cost(self.week, gone.intersection(self.roster)),  # type: ignore[arg-type]
        )

    def losses(self, option: Option) -> list[Breach]:
        """What the holder falls short of by giving the shift away."""
        return list(filter(self._is_holders_loss, self._musts.caused(self.roster, option.seats)))

    def _is_holders_loss(self, breach: Breach) -> bool:
        return (breach.rule, breach.employee) == (_HOLDERS_LOSS, self.holder)

    def _others(self) -> list[str]:
        crew = {seat.employee for seat in self.roster if seat[1:] == (self.date, self.shift)}
        return [name for name in self.week.employees if name not in crew]

    def _offers(self, now: dt.datetime) -> Iterator[Seat]:
        if not (holder := self.holder):
            return
        week = self.week
        able = {n for n in self._others() if self.shift in fitting_shifts(week, n, self.date)}
        fits = {date: fitting_shifts(week, holder, date) for date in week.dates}
        for seat in self.roster:
            is_free = seat.shift in fits[seat.date] and (holder, *seat[1:]) not in self.roster
            if seat.employee in able and is_free and span(week, seat.date, seat.shift)[0] > now:
                yield seat

    def _rank(self, option: Option) -> tuple[object, ...]:
        person = self.week.employees[option.name]
        [dates] = (dates for dates in self.week.pay_weeks if self.date in dates)
        least = minimum_hours(self.week, person, dates)
        most = FULL_TIME if person.max_hours is None else person.max_hours
        fullness = (option.hours - least) / max(most - least, 1)
        faults = (not option.can_be_allowed, len(option.breaks), len(option.against))
        return *faults, round(fullness, 2), option.extra_cost, option.name

    @cached_property
    def _rules(self) -> list[Rule]:
        wished = (rule for wish in self.wishes for rule in rules_of(self.week, wish))
        return [*wished, *(rule for rule in self.week.rules if not rule.must)]

    @cached_property
    def _musts(self) -> Checker:
        return Checker(self.week, [rule for rule in self._rules if rule.must])

    @cached_property
    def _wished(self) -> dict[str, Checker]:
        soft: dict[str, list[Rule]] = {}
        for rule in (rule for rule in self._rules if not rule.must):
            soft.setdefault(rule.text or rule.sentence, []).append(rule)
        return {text: Checker(self.week, rules, only=True) for text, rules in soft.items()}
