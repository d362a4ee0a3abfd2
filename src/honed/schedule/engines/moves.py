"""Finds a few short chains of seat changes that each leave a roster with fewer faults."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from honed.schedule.rules.checker import Checker, people_of
from honed.schedule.rules.counting import Tally
from honed.schedule.rules.openings import open_seats
from honed.schedule.rules.quotas import Quota, quotas
from honed.schedule.week import Seat
from honed.schedule.wishes.brief import Brief

Roster = frozenset[Seat]
OFFERED = 4
# The steps of a walk, tried in turn, and how readily one goes uphill.
WALKS = (30, 100, 300, 2_000, 20_000, 200_000)
RESTLESSNESS = 0.25
REMEMBERED = 200_000


class Faults(NamedTuple):
    """`hours_out` tells near from far among rosters that break equally many rules."""

    hard: int
    soft: int
    hours_out: float


@dataclass(frozen=True)
class Move:
    roster: Roster
    faults: Faults


class MoveFinder:
    def __init__(self, brief: Brief) -> None:
        self._week = week = brief.week
        self._open = {seat for name in week.employees for seat in open_seats(week, name)}
        rules = (rule for rules in brief.rules.values() for rule in rules)
        # A move touches two people and two shifts, so most of a roster's score is known already.
        self._parts: dict[object, list[Quota]] = defaultdict(list)
        for quota in Checker(week).quotas + quotas(week, rules):
            self._parts[_part(quota)].append(quota)
        self._part_faults = lru_cache(REMEMBERED)(self._score)

    def improvements(self, roster: Roster) -> list[Move]:
        """The best first. Where no single step helps, those that seeded walks find."""
        start = self._faults(roster)
        near = (Move(step, self._faults(step)) for step in self._steps(roster))
        if found := [move for move in near if move.faults[:2] < start[:2]]:
            return sorted(found, key=lambda move: move.faults)[:OFFERED]
        dice = random.Random(0)
        for length in WALKS if start.hard else WALKS[:4]:
            walks = (self._walk(Move(roster, start), length, dice) for _ in range(OFFERED))
            if found := list(dict.fromkeys(filter(None, walks))):
                return sorted(found, key=lambda move: (move.faults, len(move.roster ^ roster)))
        return []

    def _walk(self, start: Move, length: int, dice: random.Random) -> Move | None:
        """Random steps, now and then uphill, until one is better than the start."""
        here, seats = start, sorted(self._open)
        for _ in range(length if seats else 0):
            old, new = dice.choice(sorted(here.roster) or seats), dice.choice(seats)
            fills_or_drops = dice.random() < 0.1
            step = here.roster ^ {new} if fills_or_drops else self._exchange(here.roster, old, new)
            if step is here.roster:
                continue
            faults = self._faults(step)
            if faults[:2] < start.faults[:2]:
                return self._shortened(start, Move(step, faults))
            rise = _height(faults) - _height(here.faults)
            if rise <= 0 or dice.random() < math.exp(-rise / RESTLESSNESS):
                here = Move(step, faults)
        return None

    def _exchange(self, roster: Roster, old: Seat, other: Seat) -> Roster:
        """Hand a seat to another person, who gives theirs in return if they hold it."""
        taken = {old._replace(employee=other.employee)}
        given = {old}
        if other in roster:
            taken, given = taken | {other._replace(employee=old.employee)}, {old, other}
        return roster - given | taken if taken <= self._open and not taken & roster else roster

    def _shortened(self, start: Move, move: Move) -> Move:
        """Without the steps of a walk that turned out to be needless."""
        slots = sorted({seat.slot for seat in start.roster ^ move.roster})
        for undone in (*itertools.combinations(slots, 1), *itertools.combinations(slots, 2)):
            back = move.roster ^ {s for s in start.roster ^ move.roster if s.slot in undone}
            if (faults := self._faults(back))[:2] <= move.faults[:2]:
                move = Move(back, faults)
        return move

    def _steps(self, roster: Roster) -> Iterator[Roster]:
        """Drop a seat, fill one, hand one over, or swap two."""
        seats, free = sorted(roster), sorted(self._open - roster)
        yield from (roster - {seat} for seat in seats)
        yield from (roster | {seat} for seat in free)
        handovers = ((old, new) for old in seats for new in free if old.slot == new.slot)
        pairs = itertools.chain(handovers, itertools.combinations(seats, 2))
        yield from (step for pair in pairs if (step := self._exchange(roster, *pair)) is not roster)

    def _faults(self, roster: Roster) -> Faults:
        seats: dict[object, list[Seat]] = defaultdict(list, {None: list(roster)})
        for seat in roster:
            seats[seat.employee].append(seat)
            seats[seat.slot].append(seat)
        scores = [self._part_faults(part, frozenset(seats[part])) for part in self._parts]
        return Faults(*map(sum, zip(*scores, strict=True)))

    def _score(self, part: object, seats: Roster) -> Faults:
        misses = list(Tally(self._week, seats).misses(self._parts[part]))
        hard = [miss for miss in misses if miss.quota.rule.must]
        weekly = (m for m in hard if m.quota.rule.name in ("min_hours", "max_hours"))
        return Faults(len(hard), len(misses) - len(hard), sum(abs(m.excess) for m in weekly) / 60)


def _part(quota: Quota) -> object:
    """The one shift or the one person that it is about, if it is about no more."""
    if quota.rule.per == "shift" and quota.rule.measure == "people":
        return quota.period.date, quota.period.part
    return quota.people[0] if len(people_of(quota)) == len(quota.people) == 1 else None


def _height(faults: Faults) -> float:
    return faults.hard + faults.soft / 4 + faults.hours_out / 16
