"""One week of a shop as its manager has left it, and the pattern that its weeks share."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from honed.schedule.clock import Window
from honed.schedule.hours import span
from honed.schedule.result import Outcome
from honed.schedule.rules.rule import Remedy, Rule
from honed.schedule.sequel import carried_over, followed_by
from honed.schedule.week import Absence, Availability, Day, Employee, Seat, Shift, Times, Week
from honed.schedule.wishes.brief import Brief
from honed.schedule.wishes.wish import Wish
from honed.schedule.words import head_count

Heads = tuple[int, int]
OFF = ""
SHARED_LIMITS = ("min_rest_hours", "max_consecutive_days")


@dataclass(frozen=True, order=True)
class Duty:
    """A shift as someone is told of it."""

    date: dt.date
    window: Window
    shift: str


@dataclass(frozen=True, kw_only=True)
class Usual:
    """What each new week starts from. Days are keyed by `turn`."""

    availability: Mapping[tuple[str, str], Availability] = field(default_factory=dict)
    heads: Mapping[tuple[str, str], Heads] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    wishes: tuple[Wish, ...] = ()
    limits: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Advice:
    """What the last search said, at that `revision` of the week.

    `tried` are the wishes that the last solve was given.
    """

    revision: int = 0
    conflicts: tuple[str, ...] = ()
    offers: tuple[Remedy, ...] = ()
    opinions: tuple[Outcome, ...] = ()
    tried: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`week.rules` and `wishes` are this week's alone. `absences` may reach into other weeks.

    `solved` is the roster as the solver first made it, and `told` what each person last heard;
    it is None until the week is published. `names` holds everyone's and every shift's name by a
    key that outlives a renaming. `left_out` are rules about people or shifts that have gone.
    A `pinned` seat whose shift is `OFF` is a day off.
    """

    shop_name: str
    currency: str = ""
    week: Week
    usual: Usual = Usual()
    wishes: tuple[Wish, ...] = ()
    absences: tuple[Absence, ...] = ()
    seats: tuple[Seat, ...] = ()
    pinned: tuple[Seat, ...] = ()
    own_times: Mapping[Seat, Times] = field(default_factory=dict)
    solved: tuple[Seat, ...] | None = None
    told: Mapping[str, tuple[Duty, ...]] | None = None
    advice: Advice = Advice()
    notes: tuple[str, ...] = ()
    names: Mapping[tuple[str, str], str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    @property
    def has_roster(self) -> bool:
        return self.solved is not None or bool(self.seats)

    @property
    def all_wishes(self) -> tuple[Wish, ...]:
        return self.usual.wishes + self.wishes

    @cached_property
    def _keys(self) -> dict[tuple[str, str], str]:
        return {(kind, name): key for (kind, key), name in self.names.items()}

    @cached_property
    def real_week(self) -> Week:
        """With all that a seat's times depend on, such as a shift that a wish adds."""
        week = self.whole_week()
        return Brief(week, self.all_wishes, self.seats).week if week.shifts else week

    def begun(self, now: dt.datetime) -> list[Seat]:
        """The seats that have been worked, in whole or in part."""
        known = (seat for seat in self.seats if seat.shift in self.real_week.shifts)
        return [seat for seat in known if span(self.real_week, seat)[0] < now]

    def is_pinned(self, name: str | None, date: dt.date | None) -> bool:
        return any(seat.day == (name, date) for seat in self.pinned)

    def heads_in_words(self, shift: str, date: dt.date) -> tuple[str, str]:
        """How many people a shift takes on that date, and how many usually."""
        usual = self.usual.heads.get((shift, turn(self.week, date)), (0, 0))
        return head_count(self.week.shifts[shift].heads(date)), head_count(usual)

    def hours_in_words(self, name: str, date: dt.date) -> tuple[str, str]:
        """When someone can work on that date, and when usually."""
        usual = self.usual.availability.get((name, turn(self.week, date)))
        return str(self.week.employees[name].availability.get(date) or "any"), str(usual or "any")

    def key_of(self, kind: str, name: str) -> str:
        """Its first name, unless that key has gone to another."""
        if (kind, name) in self._keys:
            return self._keys[kind, name]
        while (kind, name) in self.names:
            name += "+"
        return name

    def keys_of(self, seat: Seat) -> list[str]:
        name, date, shift = seat
        return [self.key_of("person", name), str(date), self.key_of("shift", shift)]

    def whole_week(self, earlier: Sequence["Plan"] = ()) -> Week:
        """As the scheduler needs it, after the `earlier` weeks, oldest first."""
        own = self.week
        absences = (a for a in self.absences if a.date in own.dates and a.employee in own.employees)
        week = replace(own, rules=self.usual.rules + own.rules, absences=tuple(absences))
        week = replace(week, times=(*own.times, *self.own_times.values()))
        if not earlier:
            return week
        *older, last = earlier
        return carried_over(week, last.whole_week(older), last.seats)

    def binding(self, week: Week) -> Week:
        """An earlier week, held to what this one's musts ask of it."""
        brief = Brief(self.whole_week(), self.all_wishes, self.seats)
        own = replace(brief.week, rules=(*brief.week.rules, *brief.musts))
        return followed_by(week, own, self.seats)

    def with_week(self, **changes: Any) -> "Plan":
        return replace(self, week=replace(self.week, **changes))

    def with_usual(self, **changes: Any) -> "Plan":
        return replace(self, usual=replace(self.usual, **changes))

    def with_person(self, person: Employee) -> "Plan":
        return self.with_week(employees={**self.week.employees, person.name: person})

    def with_shift(self, shift: Shift) -> "Plan":
        return self.with_week(shifts={**self.week.shifts, shift.name: shift})

    def allowing(self, remedies: Iterable[Remedy | None]) -> "Plan":
        """A later exception to the same rule, for the same person and time, replaces the other."""
        every = (*self.week.exceptions, *filter(None, remedies))
        latest = {(r.rule, r.employee, r.date, r.shift): r for r in every}
        return self.with_week(exceptions=tuple(latest.values()))

    def with_seats(self, seats: Iterable[Seat]) -> "Plan":
        roster = dict.fromkeys(seats)
        at_work = {seat.day for seat in roster}
        pins = (s for s in self.pinned if s in roster or (s.shift == OFF and s.day not in at_work))
        times = {seat: times for seat, times in self.own_times.items() if seat in roster}
        return replace(self, seats=tuple(roster), pinned=tuple(pins), own_times=times)

    def by_hand(self, seats: Sequence[Seat], *days: Day) -> "Plan":
        """With this roster. The days that it changes are pinned, and so are these `days`."""
        chosen = {*days, *(seat.day for seat in {*seats} ^ {*self.seats})}
        pins = [seat for seat in seats if seat.day in chosen]
        pins += [Seat(*day, OFF) for day in sorted(chosen)]
        return replace(self, pinned=tuple(dict.fromkeys((*self.pinned, *pins)))).with_seats(seats)

    def unpinned(self, name: str | None, date: dt.date | None) -> "Plan":
        return replace(self, pinned=tuple(seat for seat in self.pinned if seat.day != (name, date)))

    def with_own_times(self, times: Iterable[Times]) -> "Plan":
        own = {Seat(t.who[0], t.dates[0], t.shifts[0]): t for t in times}
        return replace(self, own_times={**self.own_times, **own})


def turn(week: Week, date: dt.date) -> str:
    """A date's place in the pattern, which repeats weekly, or with a rota of whole weeks."""
    cycle = week.days if week.days % 7 == 0 else 7
    return f"{date.toordinal() % cycle} of {cycle}"


def next_start(week: Week) -> dt.date:
    return week.start + dt.timedelta(max(7, week.days))


def pattern_of(week: Week) -> Usual:
    """This week's needs, availability and rules, as those of every week."""
    dates, people = week.dates[::-1], week.employees.values()
    free = {(p.name, turn(week, d)): p.availability.get(d) for p in people for d in dates}
    commonest = {name: Counter(getattr(p, name) for p in people) for name in SHARED_LIMITS}
    return Usual(
        availability={key: hours for key, hours in free.items() if hours},
        heads={(s.name, turn(week, d)): s.heads(d) for s in week.shifts.values() for d in dates},
        rules=week.rules,
        limits={name: counts.most_common(1)[0][0] for name, counts in commonest.items() if counts},
    )


def with_heads(shift: Shift, heads: Mapping[dt.date, Heads]) -> Shift:
    need = {**shift.need, **{date: least for date, (least, _) in heads.items()}}
    most = {**shift.most, **{date: most for date, (_, most) in heads.items()}}
    return replace(shift, need=need, most={d: n for d, n in most.items() if n > need.get(d, 0)})
