"""A week together with the wishes for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from honed.schedule.clock import FROM_DAWN
from honed.schedule.fairness import fair_shares, ranges_of
from honed.schedule.rules.builtin import has_nights
from honed.schedule.rules.checker import Checker, misses
from honed.schedule.rules.rule import Rule, crew_rule
from honed.schedule.week import Seat, Week
from honed.schedule.wishes import demand
from honed.schedule.wishes.wish import Wish


class Brief:
    """`week` has room for the people that wishes add, and `rules` are each wish's, in plain
    measures. `hours` are what those who ask for more, or fewer, would go on to.
    """

    def __init__(
        self, week: Week, wishes: Sequence[Wish] = (), roster: Iterable[Seat] = ()
    ) -> None:
        self._shifts = week.shifts
        adding = [r for w in wishes for r in w.rules if r.measure == "extra_shift" and not r.shifts]
        if adding or any(seat.shift == demand.EXTRA_SHIFT for seat in roster):
            week = demand.with_extra_shift(week, next((w.window for w in adding if w.window), None))
        self.wishes, self._own, self._wanted = wishes, week, week
        self.hours: dict[str, float] = {}
        self.rules: dict[Wish, tuple[Rule, ...]] = {}
        for wish in wishes:
            plain = (one for rule in wish.rules for one in self._plain(self._meant(wish, rule)))
            as_wished = partial(replace, must=wish.must, priority=wish.priority, text=wish.text)
            self.rules[wish] = tuple(map(as_wished, plain))
        self.week = demand.with_room(week, self._wanted)

    @property
    def musts(self) -> list[Rule]:
        return [rule for rules in self.rules.values() for rule in rules if rule.must]

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.week, self.musts)

    def misses(self, wish: Wish, roster: Iterable[Seat]) -> list[str]:
        """Evidence that a wish which code can check is not kept."""
        if not self.rules[wish]:
            return ["the week has no such shift to add to"]
        return misses(self.week, self.rules[wish], roster)

    def as_staffed(self, roster: Sequence[Seat], before: Sequence[Seat]) -> Week:
        """The week with the extra people that a roster has as part of its need."""
        week = demand.as_staffed(self._own, self._wanted, roster)
        used = {*self._shifts, *(seat.shift for seat in (*roster, *before))}
        return replace(week, shifts={name: s for name, s in week.shifts.items() if name in used})

    def _meant(self, wish: Wish, rule: Rule) -> Rule:
        """Two presets say more than their rules can, since it depends on the week."""
        week = self._own
        if wish.kind == "day_off" and not rule.shifts and has_nights(week):
            return replace(rule, window=FROM_DAWN)
        # One weekend can only be shared by its shifts, and several are taken in turn.
        if wish.kind == "fair_weekends" and (week.days > 7 or (week.earlier and not wish.must)):
            return replace(rule, measure="weekends")
        return rule

    def _plain(self, rule: Rule) -> Iterator[Rule]:
        """What a rule comes to in this week."""
        week = self._own
        match rule.measure:
            case "other_shifts":
                if others := tuple(shift for shift in week.shifts if shift not in rule.shifts):
                    yield replace(rule, measure="shifts", shifts=others)
            case "hours_above_share" | "hours_below_share":
                shares, ranges, gap = fair_shares(week), ranges_of(week), rule.at_least or 0
                for name in rule.who:
                    own = replace(rule, measure="hours", who=(name,))
                    least, most = ranges[name]
                    if rule.measure == "hours_above_share":
                        self.hours[name] = most
                        yield replace(own, at_least=min(shares[name] + gap, most))
                    else:
                        self.hours[name] = least
                        yield replace(own, at_least=None, at_most=max(shares[name] - gap, least))
            case "extra_people" | "extra_shift":  # Two wishes for one more person add two.
                extra = demand.extra_slots(self._wanted, rule)
                self._wanted = demand.needing(self._wanted, extra)
                for (date, shift), heads in extra.items():
                    yield crew_rule(date, shift, at_least=heads)
            case _:
                yield rule
