"""A roster as the loop's answer: JSON that a model can read, with a line for each shift."""

import datetime as dt
import json
from collections.abc import Iterable, Sequence
from functools import cached_property

from honed import Attempt, Check, Verdict, Violation
from honed.schedule.clock import DAY_NAMES
from honed.schedule.week import Seat
from honed.schedule.wishes.brief import Brief


class Board(Brief):
    @property
    def task(self) -> str:
        """With what a judge of a prose wish needs to know of the shop."""
        shifts = ", ".join(f"{shift.name} is {shift.window}" for shift in self.week.shifts.values())
        roles = [f"{p.name} is {role}." for p in self.week.employees.values() for role in p.roles]
        return " ".join([f"Fill every shift of the store's roster. {shifts}.", *roles])

    def label(self, date: dt.date, shift: str) -> str:
        day = DAY_NAMES[date.weekday()][:3]
        return f"{day} {shift}" if self.week.days <= 7 else f"{day} {date.day} {date:%b} {shift}"

    @cached_property
    def slots(self) -> dict[str, tuple[dt.date, str]]:
        """Every shift of every day: a published roster may staff one that needs nobody."""
        every = ((date, s.name) for date in self.week.dates for s in self.week.shifts_by_time)
        return {self.label(*slot): slot for slot in every}

    def write(self, roster: Iterable[Seat]) -> str:
        crews: dict[str, list[str]] = {label: [] for label in self.slots}
        for seat in sorted(roster):
            crews[self.label(*seat.slot)].append(seat.employee)
        staffed = {label: crew for label, crew in crews.items() if crew}
        return json.dumps(staffed, ensure_ascii=False)

    def read(self, answer: str) -> list[Seat]:
        """Raises `ValueError` for anything that is not this week's roster."""
        crews = json.loads(answer)
        if not (isinstance(crews, dict) and all(isinstance(c, list) for c in crews.values())):
            raise ValueError("it must map each shift to a list of names")
        seats = (self.seat(str(name), label) for label, crew in crews.items() for name in crew)
        return list(dict.fromkeys(seats))

    def seat(self, name: str, label: str) -> Seat:
        if label not in self.slots:
            raise ValueError(f"there is no shift {label!r}")
        if name not in self.week.employees:
            raise ValueError(f"there is nobody named {name!r}")
        return Seat(name, *self.slots[label])


class RosterCheck(Check):
    """The evaluator: the hard rules, and the wishes that code can check."""

    def __init__(self, board: Board) -> None:
        self._board = board

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        board, roster = self._board, self._board.read(attempt.draft.answer)
        found = board.checker.breaches(roster)
        hard = (Violation(b.rule, b.evidence, b.employee or b.shift or "") for b in found)
        verdicts = [Verdict("hard rules", tuple(hard))]
        for wish in (wish for wish in board.wishes if wish.rules and not wish.must):
            soft = (Violation(wish.text, line, hard=False) for line in board.misses(wish, roster))
            verdicts.append(Verdict(wish.text, tuple(soft), hard=False))
        return verdicts
