"""Who drafts and who repairs a roster, for each engine."""

import asyncio
import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from honed import Attempt, Draft, PatchError, Request
from honed.schedule.engines.board import Board
from honed.schedule.engines.moves import MoveFinder
from honed.schedule.files import details
from honed.schedule.hours import over_by
from honed.schedule.result import Schedule
from honed.schedule.rules.openings import open_seats
from honed.schedule.week import Employee, Seat, Week
from honed.schedule.words import listed
from honed.support.prompts import Shape, as_data, closed_object, render, unfence

_ASKING = {True: "You must", False: "If you can"}
_CHOOSE = "Reply with the number of your choice."
MAX_VIOLATIONS = 12


class SolverRoles:
    """CP-SAT drafts. It repairs too, where a model's finding on a prose wish asks for it."""

    rounds = 2

    def __init__(
        self,
        board: Board,
        seconds: float,
        seats: Sequence[Seat],
        pins: Sequence[Seat],
        since: dt.date | None,
        **aims: Any,
    ) -> None:
        from honed.schedule.solver.search import RosterSearch  # A check need not wait for it.

        week, over = board.week, over_by(board.week, since)
        self._board, self._is_impossible = board, False
        self.search = RosterSearch(
            week=week,
            seconds=seconds,
            wishes=list(board.rules.values()),
            hours=board.hours,
            published=seats,
            pinned=[seat for seat in pins if seat.day not in week.absent and seat.slot not in over],
            over=over,
            **aims,
        )

    def generate(self, _attempt: Attempt) -> Draft:
        roster = self.search.best()
        self._is_impossible = roster is None
        roster = self.search.with_gaps() if roster is None else roster
        return Draft(self._board.write(roster), by="solver")

    async def explained(self, result: Schedule) -> Schedule:
        """If the week is impossible, add the rules that clash and the change that solves it."""
        from honed.schedule.solver.conflicts import clashing_rules, smallest_change

        if not self._is_impossible:
            return result
        conflicts = await asyncio.to_thread(clashing_rules, self.search.restarted())
        offers = await asyncio.to_thread(smallest_change, self.search.restarted(), result.seats)
        return replace(result, conflicts=tuple(conflicts), offers=tuple(offers))

    async def repair(self, attempt: Attempt) -> Draft | None:
        # Whatever code can check, the solver has already done its best for.
        findings = _model_findings(attempt)
        if not findings.draft.violations or not attempt.draft.passed:
            return None
        remove, add = await propose(self._board, findings)
        roster = self._board.read(attempt.draft.answer)
        nearby = replace(self.search, published=roster, wishes_first=False, is_last_weeks=False)
        changed = await asyncio.to_thread(nearby.best, add=add, remove=remove)
        return patched(self._board, roster, changed or roster, "solver, as the model asked")


class ModelRoles:
    """The model drafts and repairs: freely, or by choosing among moves that code has scored."""

    rounds = 40

    def __init__(self, board: Board, scored: bool) -> None:
        self._board = board
        self._finder = MoveFinder(board) if scored else None

    async def generate(self, attempt: Attempt) -> Draft:
        board = self._board
        musts = (f"You must: {rule.sentence}" for rule in board.week.rules if rule.must)
        asked = (f"{_ASKING[wish.must]}: {as_data(wish.text)}" for wish in board.wishes)
        prompt = "\n".join(["Fill every shift.", *musts, *asked])
        request = Request("generator", briefing(board), prompt, schema=roster_schema(board))
        roster = await attempt.ask(request, lambda reply: board.read(unfence(reply)))
        return Draft(board.write(roster))

    async def repair(self, attempt: Attempt) -> Draft | None:
        if self._finder is None:
            return await self._edit(attempt)
        if chosen := await self._choose(self._finder, attempt):
            return chosen
        findings = _model_findings(attempt)
        if findings.draft.violations and not attempt.setbacks:
            return await self._edit(findings)
        return None

    async def _edit(self, attempt: Attempt) -> Draft:
        board, roster = self._board, set(self._board.read(attempt.draft.answer))
        removed, added = await propose(board, attempt)
        if absent := [seat for seat in removed if seat not in roster]:
            raise PatchError(f"{absent[0].employee} is not on {board.label(*absent[0].slot)}")
        return patched(board, roster, roster - set(removed) | set(added), "model")

    async def _choose(self, finder: MoveFinder, attempt: Attempt) -> Draft | None:
        """For a small model: code finds the moves that help, and the model picks one."""
        board, roster = self._board, frozenset(self._board.read(attempt.draft.answer))
        moves = await asyncio.to_thread(finder.improvements, roster)
        if len(moves) < 2:
            return patched(board, roster, moves[0].roster, "code") if moves else None
        # In an order that gives nothing away, or the first would be picked and the model idle.
        moves.sort(key=lambda move: describe(board, roster, move.roster))
        options = [
            f"{describe(board, roster, move.roster)}: leaves {move.faults.hard} broken"
            + (f", and {move.faults.soft} against wishes" if move.faults.soft else "")
            for move in moves
        ]
        numbers = tuple(str(number) for number in range(1, len(moves) + 1))
        prompt = render("schedule/engines/chooser.md", options=options)
        request = Request("repairer", _CHOOSE, prompt, choices=numbers)
        chosen = moves[await attempt.ask(request, numbers.index)]
        return patched(board, roster, chosen.roster, "model, among moves scored by code")


def _model_findings(attempt: Attempt) -> Attempt:
    judged = tuple(verdict for verdict in attempt.draft.verdicts if verdict.by == "model")
    return replace(attempt, draft=replace(attempt.draft, verdicts=judged))


class SeatChange(Shape):
    shift: str
    remove: str
    add: str


class SeatChanges(Shape):
    changes: list[SeatChange]


def roster_schema(board: Board) -> dict[str, Any]:
    """It holds the model to head counts and availability; the rest is up to the model."""
    week = board.week
    free = {seat for name in week.employees for seat in open_seats(week, name)}
    crews: dict[str, Any] = {}
    for date, shift in week.slots:
        names = [name for name in week.employees if (name, date, shift.name) in free]
        crews[board.label(date, shift.name)] = {
            "type": "array",
            "items": {"type": "string", "enum": names or list(week.employees)},
            "minItems": shift.heads(date)[0],
            "maxItems": shift.heads(date)[1],
        }
    return closed_object(**crews)


async def propose(board: Board, attempt: Attempt) -> tuple[list[Seat], list[Seat]]:
    """The seats that the model would remove, and those that it would add."""
    prompt = render(
        "schedule/engines/editor.md",
        roster=attempt.draft.answer,
        violations=attempt.draft.violations[:MAX_VIOLATIONS],
        setbacks=attempt.setbacks,
    )
    schema = SeatChanges.model_json_schema()
    fields = schema["$defs"]["SeatChange"]["properties"]
    fields["shift"]["enum"] = [board.label(date, shift.name) for date, shift in board.week.slots]
    fields["remove"]["enum"] = fields["add"]["enum"] = [*board.week.employees, ""]
    request = Request("repairer", briefing(board), prompt, schema=schema)
    changes = (await attempt.ask(request, SeatChanges.read)).changes
    try:
        return (
            [board.seat(change.remove, change.shift) for change in changes if change.remove],
            [board.seat(change.add, change.shift) for change in changes if change.add],
        )
    except ValueError as error:
        raise PatchError(str(error)) from None


def patched(board: Board, before: Collection[Seat], after: Collection[Seat], by: str) -> Draft:
    return Draft(board.write(after), by=by, patch=describe(board, before, after))


def describe(board: Board, before: Collection[Seat], after: Collection[Seat]) -> str:
    def names(seats: set[Seat], slot: object) -> str:
        return listed(sorted(seat.employee for seat in seats if seat.slot == slot))

    gone, new = set(before) - set(after), set(after) - set(before)
    return "; ".join(
        f"{board.label(*slot)}: {names(new, slot) or 'nobody'} "
        f"for {names(gone, slot) or 'an empty seat'}"
        for slot in sorted({seat.slot for seat in gone | new})
    )


def briefing(board: Board) -> str:
    week = board.week
    needed = {board.label(date, shift.name): shift.headcount(date) for date, shift in week.slots}
    people = [_limits(week, person) for person in week.employees.values()]
    return render("schedule/engines/drafter.md", week=week, needed=needed, people=people)


def _limits(week: Week, person: Employee) -> str:
    days = [f"{week.day(date)} {free}" for date, free in sorted(person.availability.items())]
    return ", ".join([details.describe(week, person), *days])
