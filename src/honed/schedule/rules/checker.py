"""Finds every broken rule in a roster, with the evidence."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from honed.schedule.rules.builtin import musts
from honed.schedule.rules.cases import Case, cases, identity
from honed.schedule.rules.counting import Finding, Tally
from honed.schedule.rules.evidence import evidence, remedy
from honed.schedule.rules.rule import Remedy, Rule
from honed.schedule.week import Seat, Week


@dataclass(frozen=True)
class Breach:
    """A broken rule, and the person, day and shift that it concerns, as far as it has them.

    `remedy` is the exception that would allow it, if it is the manager's to allow.
    """

    rule: str
    evidence: str
    employee: str | None = None
    date: dt.date | None = None
    shift: str | None = None
    remedy: Remedy | None = field(default=None, compare=False, kw_only=True)


def breaches(week: Week, roster: Iterable[Seat]) -> list[Breach]:
    return Checker(week).breaches(roster)


def misses(week: Week, rules: Iterable[Rule], roster: Iterable[Seat]) -> list[str]:
    """Evidence that these rules are not kept."""
    tally = Tally(week, roster)
    return [*dict.fromkeys(evidence(tally, miss) for miss in tally.misses(cases(week, rules)))]


class Checker:
    """Holds a week's musts, and any `more`, to check many rosters against."""

    def __init__(self, week: Week, more: Iterable[Rule] = ()) -> None:
        self.week, self.cases = week, cases(week, [*musts(week), *more])

    def breaches(self, roster: Iterable[Seat]) -> list[Breach]:
        listed = Counter(roster)
        tally, slot = Tally(self.week, listed), self.week.slot
        twice = [
            Breach(
                "shifts_per_day", f"{seat.employee} is listed twice for {slot(*seat[1:])}", *seat
            )
            for seat, times in listed.items()
            if times > 1
        ]
        return _breaches(tally, tally.misses(self.cases)) + twice

    def caused(self, before: Collection[Seat], after: Collection[Seat]) -> list[Breach]:
        """What a change to a roster breaks, or makes worse."""
        changed = {*before} ^ {*after}
        numbers = {
            number
            for seat in changed
            for number in self._about[seat.employee]
            if self.cases[number].rule.per != "shift" or seat.date == self.cases[number].period.date
        }
        touched, tally = [self.cases[number] for number in sorted(numbers)], Tally(self.week, after)
        was = _sizes(Tally(self.week, before).misses(touched))
        found = list(tally.misses(touched))
        worse = {key for key, size in _sizes(found).items() if size > was[key]}
        return _breaches(tally, (miss for miss in found if identity(miss.case) in worse))

    @cached_property
    def _about(self) -> dict[str, list[int]]:
        about = defaultdict(list)
        for number, case in enumerate(self.cases):
            for name in people_of(case):
                about[name].append(number)
        return about


def people_of(case: Case) -> set[str]:
    """Everyone whose shifts bear on it."""
    return {*case.people, *case.rule.than, *(case.condition.people if case.condition else ())}


def _sizes(found: Iterable[Finding]) -> Counter[object]:
    sizes: Counter[object] = Counter()
    for miss in found:
        sizes[identity(miss.case)] += abs(miss.excess)
    return sizes


def _breaches(tally: Tally, found: Iterable[Finding]) -> list[Breach]:
    """One overlap may be found in several stretches of a day."""
    every = (_breach(tally, miss) for miss in found)
    return list({(breach, breach.remedy): breach for breach in every}.values())


def _breach(tally: Tally, miss: Finding) -> Breach:
    rule, period, text = miss.case.rule, miss.case.period, evidence(tally, miss)
    date, shift = (period.date, period.part) if rule.per == "shift" else (None, None)
    if miss.dates:
        date = miss.dates[-1]
    elif miss.seats and (rule.measure == "rest" or rule.per in ("day", "moment")):
        _, date, shift = miss.seats[-1]
    if not rule.name:
        text = f"{text}. The rule: {rule.text or rule.sentence}"
    # Two shifts at once break the same rule as two in a day, under its released name.
    name = "shifts_per_day" if rule.name == "overlap" else rule.name or "rule"
    employee = identity(miss.case)[1]
    return Breach(name, text, employee, date, shift, remedy=remedy(tally, miss))
