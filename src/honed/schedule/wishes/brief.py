"""A week together with the wishes for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from honed.schedule.rules.checker import misses
from honed.schedule.rules.rule import Rule
from honed.schedule.week import Seat, Week
from honed.schedule.wishes import demand
from honed.schedule.wishes.shorthands import rules_of
from honed.schedule.wishes.wish import Wish


class Brief:
    """`week` has room for the people that wishes add, and `rules` are each wish's."""

    def __init__(
        self, week: Week, wishes: Sequence[Wish] = (), roster: Iterable[Seat] = ()
    ) -> None:
        self._shifts = week.shifts
        adding = [wish for wish in wishes if wish.kind == "extra_shift" and not wish.shifts]
        if adding or any(seat.shift == demand.EXTRA_SHIFT for seat in roster):
            week = demand.with_extra_shift(week, next((w.window for w in adding if w.window), None))
        self.wishes, self._own, self._wanted = wishes, week, week
        self.rules: dict[Wish, tuple[Rule, ...]] = {}
        for wish in wishes:  # Two wishes for one more person add two.
            extra = demand.extra_slots(self._wanted, wish)
            self.rules[wish] = rules_of(self._wanted if extra else week, wish)
            self._wanted = demand.needing(self._wanted, extra)
        self.week = demand.with_room(week, self._wanted)

    @property
    def musts(self) -> list[Rule]:
        return [rule for rules in self.rules.values() for rule in rules if rule.must]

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
