"""Solves, checks and repairs a shop's week, in Honed's loop."""

import asyncio
import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import honed
from honed import Agent, Budget, Generator, InputError, Model, Playbook, Repairer, Role, Run, Usage
from honed.schedule.engines.board import Board, RosterCheck
from honed.schedule.engines.roles import ModelRoles, SolverRoles
from honed.schedule.files.rules import spelled
from honed.schedule.habits import HABITS
from honed.schedule.hours import over_by
from honed.schedule.result import Outcome, Schedule
from honed.schedule.rules.checker import Checker, misses
from honed.schedule.rules.rule import RELATIVE
from honed.schedule.sequel import moved_into
from honed.schedule.sick_call import changes, vetted, without
from honed.schedule.week import Day, Seat, Week, as_filed, in_order
from honed.schedule.wishes import memory
from honed.schedule.wishes.brief import Brief
from honed.schedule.wishes.wish import Wish
from honed.support.concurrency import blocking

Wishes = Iterable[Wish | str]
Absences = Iterable[Day]


class Scheduler:
    """`playbook` holds a shop's standing wishes, which apply unless `standing` is off.

    The solver gets `seconds` for each search. A call without `judge` asks no model about wishes
    that stay prose, and leaves them unchecked. `trust_readings` takes a small model's first
    reading of each wish as confirmed, and saves no confirmation.
    """

    def __init__(
        self,
        *,
        playbook: Playbook | str = "default",
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        seconds: float = 30,
        standing: bool = True,
        trust_readings: bool = False,
    ) -> None:
        self.playbook = Playbook(playbook) if isinstance(playbook, str) else playbook
        self._model, self._models, self._seconds = model, dict(models or {}), seconds
        self._standing, self._trust_readings = standing, trust_readings

    async def asolve(
        self,
        week: Week,
        wishes: Wishes = (),
        *,
        remember: bool = False,
        engine: Literal["auto", "loop"] = "auto",
        edits: Literal["auto", "free", "scored"] = "auto",
        rounds: int | None = None,
        absent: Absences = (),
        pinned: Iterable[Seat] = (),
        start_from: Iterable[Seat] = (),
        since: dt.date | None = None,
        judge: bool = True,
    ) -> Schedule:
        """`edits` is how the `loop` engine repairs. `auto` is `scored` for a local model.

        The days before `since`, or the shifts that have begun if it is a moment, stay as they are
        in `start_from`. The others change as little as the rules and the wishes allow. An earlier
        week's roster moves to this week's days, and gives way to the usual pattern and to fairness.
        """
        if engine not in ("auto", "loop") or edits not in ("auto", "free", "scored"):
            raise InputError("engine is 'auto' or 'loop', and edits is 'auto', 'free' or 'scored'.")
        week, seats, pins = as_filed(week, start_from), tuple(start_from), tuple(pinned)
        if engine == "loop" and (seats or pins or since):
            raise InputError("Only the solver keeps seats as they are. Use the engine 'auto'.")
        if is_earlier := bool(seats) and max(seat.date for seat in seats) < week.start:
            seats = tuple(s for s in moved_into(week, seats) if s.slot not in over_by(week, since))
        read, reading = await self._read(week, wishes, remember)
        board = _board(week, read, absent, seats, pins, since)
        solver = SolverRoles(
            board, self._seconds, seats, pins, since, wishes_first=True, is_last_weeks=is_earlier
        )
        roles: SolverRoles | ModelRoles = solver
        # No model is asked to find what can't be found.
        if engine == "loop" and await asyncio.to_thread(solver.search.is_solvable):
            roles = ModelRoles(board, edits == "scored" or (edits == "auto" and self._is_small()))
        limit = roles.rounds if rounds is None else rounds
        run = await self._run(board, roles.generate, roles.repair, limit, judge)
        return await solver.explained(_schedule(board, board.read(run.answer), seats, run, reading))

    async def acheck(
        self,
        week: Week,
        roster: Iterable[Seat],
        wishes: Wishes = (),
        *,
        absent: Absences = (),
        judge: bool = True,
    ) -> Schedule:
        """Find every hard violation. Wishes are reported, and only musts decide validity."""
        week, seats = as_filed(week, roster), tuple(roster)
        read, reading = await self._read(week, wishes)
        board, run = _board(week, read, absent, seats), None
        if judge and any(not wish.rules for wish in read):
            draft = honed.Draft(board.write(seats), by="person")
            run = await self._run(board, lambda attempt: draft, lambda _: None, 0, judge)
        return _schedule(board, seats, (), run, reading)

    async def arepair(
        self,
        week: Week,
        roster: Iterable[Seat],
        wishes: Wishes = (),
        *,
        absent: Absences = (),
        since: dt.date | None = None,
        pinned: Iterable[Seat] = (),
        judge: bool = True,
    ) -> Schedule:
        """Move as few seats as possible. Days before `since` (the first new absence) stay."""
        week, seats, pins = as_filed(week, roster), tuple(roster), tuple(pinned)
        read, reading = await self._read(week, wishes)
        new = vetted(week, absent)
        board, taken = _board(week, read, new, seats, pins, since), {seat.day for seat in seats}
        uncovered = [a.date for a in week.absences if a.day in taken]
        since = since or min([*uncovered, *(date for _, date in new)], default=week.start)
        solver = SolverRoles(board, self._seconds, seats, pins, since)
        # A prose wish is judged here, but is no reason to move one more seat.
        run = await self._run(board, solver.generate, solver.repair, 0, judge)
        return await solver.explained(_schedule(board, board.read(run.answer), seats, run, reading))

    async def aread_wishes(
        self, week: Week, wishes: Wishes = (), *, remember: bool = False
    ) -> list[Wish]:
        """The standing wishes and these, each with its reading."""
        return (await self._read(week, wishes, remember, for_a_rota=False))[0]

    def confirm_wish(self, week: Week, reading: Wish) -> Wish:
        """Keep one of an unconfirmed wish's `readings` as what its wording means."""
        return memory.confirm(week, reading, self.playbook)

    def forget_wish(self, wish: str) -> None:
        """End a standing wish."""
        memory.forget(wish, self.playbook)

    def correct_wish(self, week: Week, wish: Wish) -> Wish:
        """Keep the right reading of a wish: for this wording, and as an example for others."""
        return memory.correct(week, wish, self.playbook)

    solve = blocking(asolve)
    check = blocking(acheck)
    repair = blocking(arepair)
    read_wishes = blocking(aread_wishes)

    async def _read(
        self, week: Week, wishes: Wishes, remember: bool = False, for_a_rota: bool = True
    ) -> tuple[list[Wish], Usage]:
        def admit(wish: Wish) -> Wish:
            if self._trust_readings:
                return memory.as_confirmed(wish)
            return memory.no_unconfirmed_must(wish) if for_a_rota else wish

        model = self._models.get("generator", self._model)
        given = [wishes] if isinstance(wishes, str) else wishes
        return await memory.gather(
            week, given, self.playbook, model, remember, self._standing, admit
        )

    async def _run(
        self, board: Board, generator: Generator, repairer: Repairer, rounds: int, judge: bool
    ) -> Run:
        agent = Agent(
            "",
            choices=(),
            checks=[RosterCheck(board)],
            playbook=self.playbook,
            model=self._model,
            models=self._models,
            budget=Budget(rounds=rounds),
            recall=0,
            generator=generator,
            repairer=repairer,
            exempt=True,
        )
        prose = [wish.text for wish in board.wishes if not wish.rules and judge]
        return await agent.arun(board.task, rules=prose, teaches=False)

    def _is_small(self) -> bool:
        model = self._models.get("repairer", self._model)
        name = (honed.model(model) if model is None or isinstance(model, str) else model).name
        return name.startswith("local:")


def _board(
    week: Week,
    wishes: Sequence[Wish],
    absent: Absences,
    roster: Sequence[Seat],
    pins: Sequence[Seat] = (),
    since: dt.date | None = None,
) -> Board:
    """With the absences, and with the shop's own wishes beside the others."""
    if unknown := [name for name in week.habits_off if name not in HABITS]:
        raise InputError(f"There is no habit {unknown[0]!r}. Use one of: {', '.join(HABITS)}.")
    rules = tuple(spelled(week, rule, f"The rule {rule.sentence!r}") for rule in week.rules)
    own = [Wish(r.text or r.sentence, rules=(r,), priority=r.priority) for r in rules if not r.must]
    week = replace(week, rules=rules)
    if any(rule.must and rule.measure in RELATIVE for rule in week.rules):
        raise InputError("A preset's rules belong in a wish. Make that wish a must.")
    wishes, seats = [*own, *wishes], (*roster, *pins)
    known = Brief(week, wishes, seats).week
    for name, date, shift in seats:
        if name not in known.employees or shift not in known.shifts or date not in known.dates:
            raise InputError(f"{name}, {date}, {shift} is no seat of this week. Check the roster.")
    known = without(known, vetted(week, absent), roster, since)
    return Board(replace(week, absences=known.absences, times=known.times), wishes, seats)


def _schedule(
    board: Board, seats: Sequence[Seat], before: Sequence[Seat], run: Run | None, reading: Usage
) -> Schedule:
    """The only place where a result is made, so none is called valid without the checker."""
    week = board.as_staffed(seats, before)
    checker = board.checker if week == board.week else Checker(week, board.musts)

    def outcome(wish: Wish) -> Outcome:
        if wish.rules:
            if found := board.misses(wish, seats):
                return Outcome(wish, False, tuple(found))
            if week.exceptions:
                found = misses(replace(board.week, exceptions=()), board.rules[wish], seats)
            return Outcome(wish, not found, tuple(found), is_excepted=bool(found))
        verdicts = run.best.verdicts if run else ()
        verdict = next((v for v in verdicts if v.rule == wish.text and not v.hard), None)
        if verdict is None or verdict.unchecked:
            return Outcome(wish, None, (verdict.unchecked,) if verdict else (), "model")
        evidence = tuple(violation.evidence for violation in verdict.violations)
        return Outcome(wish, not evidence, evidence, "model")

    return Schedule(
        week=week,
        seats=in_order(week, seats),
        violations=tuple(checker.breaches(seats)),
        wishes=tuple(map(outcome, board.wishes)),
        changes=tuple(changes(checker, before, seats)) if before else (),
        run=run,
        usage=reading + run.usage if run else reading,
    )
