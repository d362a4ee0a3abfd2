"""A roster, with everything that is known about it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from honed import Run, Usage
from honed.schedule.habits import HABITS, habits_of, lapses
from honed.schedule.hours import paid_hours
from honed.schedule.rules.checker import Breach
from honed.schedule.rules.rule import Remedy
from honed.schedule.wages import Payslip, cost, payslips
from honed.schedule.week import Seat, Week, by_person
from honed.schedule.wishes.wish import Wish
from honed.schedule.words import listed


@dataclass(frozen=True)
class Outcome:
    """`met` is None if the wish is not `confirmed`, or nothing could check it.

    A model's verdict is only its opinion. A wish `is_excepted` if it is missed only as far as the
    manager has allowed.
    """

    wish: Wish
    met: bool | None
    evidence: tuple[str, ...] = ()
    judged_by: Literal["code", "model"] = "code"
    is_excepted: bool = False

    def __post_init__(self) -> None:
        if not self.confirmed:
            object.__setattr__(self, "met", None)

    @property
    def confirmed(self) -> bool:
        return self.wish.confirmed


@dataclass(frozen=True)
class Change:
    """A seat that changed hands. `could_cover` lists who else could take it with no other move."""

    date: dt.date
    shift: str
    removed: str | None
    added: str | None
    could_cover: tuple[str, ...] = ()

    def describe(self, week: Week) -> str:
        line = f"{week.slot(self.date, self.shift)}: {self.added or 'nobody'}"
        line += f" instead of {self.removed}" if self.removed else " is added"
        others = listed(self.could_cover, "or")
        return f"{line} ({others} could also cover)" if others else line


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """`week` includes any demand that wishes added. `run` tells who drafted and who repaired.

    For an impossible week, `conflicts` lists rules that can't all hold, and `offers` the
    changes that together would solve it, to put in `Week.exceptions`. `remedies` has their words.
    `newly_found` are the breaches in a week that an earlier release saved as valid.
    """

    week: Week
    seats: tuple[Seat, ...]
    violations: tuple[Breach, ...]
    wishes: tuple[Outcome, ...] = ()
    conflicts: tuple[str, ...] = ()
    offers: tuple[Remedy, ...] = ()
    changes: tuple[Change, ...] = ()
    run: Run | None = None
    usage: Usage = Usage()
    newly_found: tuple[Breach, ...] = ()

    @property
    def valid(self) -> bool:
        return not self.violations

    @property
    def remedies(self) -> tuple[str, ...]:
        return tuple(offer.says for offer in self.offers)

    @cached_property
    def habits(self) -> dict[str, Outcome]:
        """By name. Nothing checks that no rota is cheaper, so `low_cost` is never called met."""
        outcomes = {}
        for name, rules in habits_of(self.week).items():
            found = tuple(lapses(self.week, name, rules, self.seats))
            met = None if name == "low_cost" else not found
            outcomes[name] = Outcome(Wish(HABITS[name], rules=rules), met, found)
        return outcomes

    @property
    def payroll(self) -> list[Payslip]:
        return list(payslips(self.week, self.seats))

    @property
    def without_wage(self) -> list[str]:
        """Those who work, and whom the cost leaves out."""
        working = {seat.employee for seat in self.seats}
        return [n for n, p in self.week.employees.items() if p.wage is None and n in working]

    @cached_property
    def _own(self) -> dict[str, list[Seat]]:
        return by_person(self.seats)

    def shifts_of(self, name: str, date: dt.date) -> list[str]:
        return [seat.shift for seat in self._own[name] if seat.date == date]

    def hours(self, name: str, dates: Sequence[dt.date] | None = None) -> float:
        """Paid hours, on all days or on some."""
        own = set(self._own[name])
        return paid_hours(self.week, (seat for seat in own if dates is None or seat.date in dates))

    @property
    def cost(self) -> float | None:
        """The wages for it all, or None if the shop has given nobody's."""
        known = any(person.wage is not None for person in self.week.employees.values())
        return self.cost_of() if known else None

    def cost_of(self, name: str | None = None, dates: Sequence[dt.date] | None = None) -> float:
        """The wages of one person or of all, on all days or on some."""
        own = {seat for seat in self.seats if name in (None, seat.employee)}
        return cost(self.week, (s for s in own if dates is None or s.date in dates))

    def gaps(self, date: dt.date) -> list[str]:
        """The shifts of a day that lack people or a role."""
        of_a_crew = (b for b in self.violations if b.date == date and b.employee is None)
        return list(dict.fromkeys(breach.shift for breach in of_a_crew if breach.shift))

    def has_gaps(self, dates: Sequence[dt.date]) -> bool:
        return any(map(self.gaps, dates))

    def is_marked(self, name: str, date: dt.date) -> bool:
        return any((breach.employee, breach.date) == (name, date) for breach in self.violations)
