"""Finds every broken rule in a roster, with the evidence."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from honed.schedule.rules.ahead import cases_ahead
from honed.schedule.rules.builtin import musts
from honed.schedule.rules.cases import Case, cases, identity, is_ahead
from honed.schedule.rules.counting import Finding, Tally
from honed.schedule.rules.evidence import AHEAD, evidence, remedy
from honed.schedule.rules.rule import RUNS, Remedy, Rule
from honed.schedule.week import Seat, Slot, Week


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
        self.week = week
        self.cases = [*cases(week, [*musts(week), *more]), *cases_ahead(week)]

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
            if _bears_on(self.cases[number], seat.date)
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


def _bears_on(case: Case, date: dt.date) -> bool:
    is_of_one_shift = case.rule.per == "shift" and case.rule.measure not in ("rest", *RUNS)
    return not is_of_one_shift or date == case.period.date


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
    employee = identity(miss.case)[1]
    if is_ahead(tally.week, miss.case):
        text = f"{text}, {AHEAD}"
        date, shift = _last_slot(tally, miss)
    if not rule.name:
        text = f"{text}. The rule: {rule.text or rule.sentence}"
    # Two shifts at once break the same rule as two in a day, under its released name.
    name = "shifts_per_day" if rule.name == "overlap" else rule.name or "rule"
    return Breach(name, text, employee, date, shift, remedy=remedy(tally, miss))


def _last_slot(tally: Tally, miss: Finding) -> Slot | tuple[None, None]:
    """Where this week can mend a breach that runs into the next."""
    case, week = miss.case, tally.week
    if case.rule.measure in ("rest", *RUNS):
        case = case._replace(slots=dict.fromkeys(week.dates, tuple(week.shifts)))
    own = (seat[1:] for seat in tally.seats(case, case.people) if seat.date in week.dates)
    return max(own, default=(None, None))
