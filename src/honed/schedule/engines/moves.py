"""Finds a few short chains of seat changes that each leave a roster with fewer faults."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from honed.schedule.fairness import open_seats
from honed.schedule.hours import paid_hours
from honed.schedule.rules import crew_breaches, person_breaches
from honed.schedule.week import Seat, Week
from honed.schedule.wishes.checking import misses
from honed.schedule.wishes.wish import Wish

Roster = frozenset[Seat]
OFFERED = 4
MAX_ROSTERS_EXPLORED = 150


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
    def __init__(self, week: Week, wishes: Sequence[Wish]) -> None:
        self._week, self._wishes = week, wishes
        self._open = {seat for name in week.employees for seat in open_seats(week, name)}
        # A move touches two people and two shifts, so most of a roster's score is known already.
        self._person_faults = cache(self._score_person)
        self._crew_faults = cache(
            lambda slot, crew: len(list(crew_breaches(week, slot[0], slot[1], crew)))
        )

    def improvements(self, roster: Roster) -> list[Move]:
        """The best first. Where no single step helps, it looks further, nearest faults first."""
        start = self._faults(roster)
        frontier, seen = [(start, 0, roster)], {roster}
        for _ in range(MAX_ROSTERS_EXPLORED):
            if not frontier:
                break
            found = []
            for near in self._steps(heapq.heappop(frontier)[2]):
                if near not in seen:
                    seen.add(near)
                    faults = self._faults(near)
                    heapq.heappush(frontier, (faults, len(seen), near))
                    if faults[:2] < start[:2]:
                        found.append(Move(near, faults))
            if found:
                return sorted(found, key=lambda move: move.faults)[:OFFERED]
        return []

    def _steps(self, roster: Roster) -> Iterator[Roster]:
        """Drop a seat, fill one, hand one over, or swap two."""
        seats, free = sorted(roster), sorted(self._open - roster)
        yield from (roster - {seat} for seat in seats)
        yield from (roster | {seat} for seat in free)
        yield from (roster - {old} | {new} for old in seats for new in free if old[1:] == new[1:])
        for one, other in itertools.combinations(seats, 2):
            swapped = {one._replace(employee=other.employee), other._replace(employee=one.employee)}
            if swapped <= self._open and not swapped & roster:
                yield roster - {one, other} | swapped

    def _faults(self, roster: Roster) -> Faults:
        own: dict[str, set[Seat]] = {name: set() for name in self._week.employees}
        crews: dict[object, set[str]] = {(date, s.name): set() for date, s in self._week.slots}
        for seat in roster:
            own[seat.employee].add(seat)
            crews.setdefault(seat[1:], set()).add(seat.employee)
        people = [self._person_faults(name, frozenset(seats)) for name, seats in own.items()]
        return Faults(
            sum(count for count, _ in people)
            + sum(self._crew_faults(s, frozenset(c)) for s, c in crews.items()),
            sum(len(misses(self._week, wish, roster)) for wish in self._wishes),
            sum(hours for _, hours in people),
        )

    def _score_person(self, name: str, seats: Roster) -> tuple[int, float]:
        week, person, out = self._week, self._week.employees[name], 0.0
        for dates in week.pay_weeks:
            hours = paid_hours(week, (seat for seat in seats if seat.date in dates))
            out += max(0, person.min_hours - hours, hours - (person.max_hours or hours))
        return len(list(person_breaches(week, person, seats))), out
