"""Finds every broken rule in a roster, with the evidence."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

from honed.schedule.rules.ahead import quotas_ahead
from honed.schedule.rules.builtin import musts
from honed.schedule.rules.counting import Count, Tally
from honed.schedule.rules.evidence import AHEAD, evidence, remedy
from honed.schedule.rules.quotas import Quota, identity, is_ahead, quotas
from honed.schedule.rules.rule import ALONG, Remedy, Rule
from honed.schedule.week import Seat, Slot, Week

# The rule that a breach is reported under, where that is not its own name.
_PART_OF = {"overlap": "shifts_per_day", "unbroken_hours": "max_daily_hours", "": "rule"}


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
    return [*dict.fromkeys(evidence(tally, miss) for miss in tally.misses(quotas(week, rules)))]


class Checker:
    """Holds a week's musts, and any `more`, to check many rosters against."""

    def __init__(self, week: Week, more: Iterable[Rule] = ()) -> None:
        self.week = week
        self.quotas = [*quotas(week, [*musts(week), *more]), *quotas_ahead(week)]
        # Many changes are tried on one roster.
        self._tally = lru_cache(maxsize=1)(partial(Tally, week))

    def breaches(self, roster: Iterable[Seat]) -> list[Breach]:
        listed = Counter(roster)
        tally = Tally(self.week, listed)
        found = _breaches(tally, tally.misses(self.quotas))
        for seat in (seat for seat, times in listed.items() if times > 1):
            twice = f"{seat.employee} is listed twice for {self.week.slot(*seat.slot)}"
            found.append(Breach("shifts_per_day", twice, *seat))
        return found

    def caused(self, before: Collection[Seat], after: Collection[Seat]) -> list[Breach]:
        """What a change to a roster breaks, or makes worse."""
        changed = {*before} ^ {*after}
        numbers = {
            number
            for seat in changed
            for number in self._about[seat.employee]
            if _bears_on(self.quotas[number], seat.date)
        }
        touched = [self.quotas[number] for number in sorted(numbers)]
        unchanged = self._tally(frozenset(before))
        tally = unchanged.toggled(changed)
        found = list(tally.misses(touched))
        dates = {miss.quota.period.date for miss in found}
        was = _sizes(unchanged.misses(quota for quota in touched if quota.period.date in dates))
        worse = {key for key, size in _sizes(found).items() if size > was[key]}
        return _breaches(tally, (miss for miss in found if identity(miss.quota) in worse))

    @cached_property
    def _about(self) -> dict[str, list[int]]:
        about = defaultdict(list)
        for number, quota in enumerate(self.quotas):
            for name in people_of(quota):
                about[name].append(number)
        return about


def people_of(quota: Quota) -> set[str]:
    """Everyone whose shifts bear on it."""
    return {*quota.people, *quota.rule.than, *(quota.condition.people if quota.condition else ())}


def _bears_on(quota: Quota, date: dt.date) -> bool:
    is_of_one_shift = quota.rule.per == "shift" and quota.rule.measure not in ("rest", *ALONG)
    return not is_of_one_shift or date == quota.period.date


def _sizes(found: Iterable[Count]) -> Counter[object]:
    sizes: Counter[object] = Counter()
    for miss in found:
        sizes[identity(miss.quota)] += abs(miss.excess)
    return sizes


def _breaches(tally: Tally, found: Iterable[Count]) -> list[Breach]:
    """One overlap may be found in several stretches of a day."""
    every = (_breach(tally, miss) for miss in found)
    return list({(breach, breach.remedy): breach for breach in every}.values())


def _breach(tally: Tally, miss: Count) -> Breach:
    rule, period, text = miss.quota.rule, miss.quota.period, evidence(tally, miss)
    date, shift = (period.date, period.part) if rule.per == "shift" else (None, None)
    if miss.dates:
        date = max(miss.dates[-1], tally.week.start)
    elif miss.seats and (rule.measure in ("rest", "rest_after") or rule.per in ("day", "moment")):
        _, date, shift = miss.seats[-1]
    employee = identity(miss.quota)[1]
    if is_ahead(tally.week, miss.quota):
        text = f"{text}, {AHEAD}"
        date, shift = _last_slot(tally, miss)
    if not rule.name:
        text = f"{text}. The rule: {rule.text or rule.sentence}"
    name = _PART_OF.get(rule.name, rule.name)
    return Breach(name, text, employee, date, shift, remedy=remedy(tally, miss))


def _last_slot(tally: Tally, miss: Count) -> Slot | tuple[None, None]:
    """Where this week can mend a breach that runs into the next."""
    quota, week = miss.quota, tally.week
    if quota.rule.measure in ("rest", *ALONG) or min(quota.slots) > week.dates[-1]:
        quota = quota._replace(slots=dict.fromkeys(week.dates, tuple(week.shifts)))
    own = (seat.slot for seat in tally.seats(quota, quota.people) if seat.date in week.dates)
    return max(own, default=(None, None))
