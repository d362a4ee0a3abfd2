"""Solves, checks and repairs a store's week, in Honed's loop."""

import asyncio
import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import honed
from honed import Agent, Budget, InputError, Model, Playbook, Run, Usage
from honed.core.concurrency import blocking
from honed.core.model import Role
from honed.core.roles import Generator, Repairer
from honed.schedule import sick_call
from honed.schedule.engines.board import Board, RosterCheck
from honed.schedule.engines.roles import ModelRoles, SolverRoles
from honed.schedule.result import Outcome, Schedule
from honed.schedule.rules.checker import breaches
from honed.schedule.solver.conflicts import clashing_rules, smallest_change
from honed.schedule.solver.search import Search
from honed.schedule.week import Seat, Week
from honed.schedule.wishes import memory
from honed.schedule.wishes.checking import misses
from honed.schedule.wishes.demand import EXTRA_SHIFT, grant_extras, is_staffed, with_extra_shift
from honed.schedule.wishes.wish import Wish

Wishes = Iterable[Wish | str]
Absences = Iterable[tuple[str, dt.date]]


class Scheduler:
    """`playbook` holds a store's standing wishes. The solver gets `seconds` for each search."""

    def __init__(
        self,
        *,
        playbook: Playbook | str = "default",
        model: Model | str | None = None,
        models: Mapping[Role, Model | str] | None = None,
        seconds: float = 30,
    ) -> None:
        self.playbook = Playbook(playbook) if isinstance(playbook, str) else playbook
        self._model, self._models, self._seconds = model, dict(models or {}), seconds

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
    ) -> Schedule:
        """`edits` is how the `loop` engine repairs. `auto` is `scored` for a local model."""
        if engine not in ("auto", "loop") or edits not in ("auto", "free", "scored"):
            raise InputError("engine is 'auto' or 'loop', and edits is 'auto', 'free' or 'scored'.")
        read, reading = await self._read(week, wishes, remember)
        absences = sick_call.vetted(week, absent)
        kept = [seat for seat in pinned if seat[:2] not in absences]
        if kept and engine == "loop":
            raise InputError("Only the solver keeps pinned seats. Use the engine 'auto'.")
        _holding(week, kept)
        week = sick_call.without(week, absences)

        def solvable(amended: Week) -> bool:
            return Search(week=amended, seconds=self._seconds).is_solvable()

        week, granted = await asyncio.to_thread(grant_extras, week, read, solvable)
        kept = [seat for seat in kept if seat.shift in week.shifts]
        search = Search(week=week, seconds=self._seconds, wishes=read, pinned=kept, absent=absences)
        board = Board(week)
        roles: SolverRoles | ModelRoles = SolverRoles(board, search)
        # No model is asked to find what can't be found.
        if engine == "loop" and await asyncio.to_thread(search.is_solvable):
            roles = ModelRoles(
                board, read, edits == "scored" or (edits == "auto" and self._is_small())
            )
        return await self._hone(search, roles, granted, rounds, reading)

    async def acheck(
        self,
        week: Week,
        roster: Iterable[Seat],
        wishes: Wishes = (),
        *,
        absent: Absences = (),
        judge: bool = True,
    ) -> Schedule:
        """Find every hard violation. Wishes are reported, and never decide validity.

        Without `judge`, no model is asked about wishes that stay prose.
        """
        (read, reading), seats = await self._read(week, wishes), tuple(roster)
        week = sick_call.without(_holding(week, seats), sick_call.vetted(week, absent))
        week, granted = grant_extras(week, read, partial(is_staffed, week, seats))
        run = None
        if judge and any(wish.kind == "free_text" for wish in read):
            draft = honed.Draft(Board(week).write(seats), by="person")
            run = await self._run(week, read, lambda attempt: draft, lambda _: None, 0)
        return _schedule(week, seats, read, granted, run, reading)

    async def arepair(
        self,
        week: Week,
        roster: Iterable[Seat],
        wishes: Wishes = (),
        *,
        absent: Absences = (),
        since: dt.date | None = None,
        pinned: Iterable[Seat] = (),
    ) -> Schedule:
        """Move as few seats as possible. Days before `since` (the first absence) stay."""
        (read, reading), seats = await self._read(week, wishes), tuple(roster)
        absences = sick_call.vetted(week, absent)
        since = since or min((date for _, date in absences), default=week.start)
        base = sick_call.without(_holding(week, seats), absences)
        kept = [seat for seat in pinned if seat[:2] not in absences]
        _holding(base, kept)
        search = Search(
            week=base,
            seconds=self._seconds,
            wishes=read,
            published=seats,
            pinned=kept,
            absent=absences,
            since=since,
        )

        def still_works(amended: Week) -> bool:
            return is_staffed(base, seats, amended) and replace(search, week=amended).is_solvable()

        week, granted = await asyncio.to_thread(grant_extras, base, read, still_works)
        search = replace(search, week=week)
        # A prose wish is judged here, but is no reason to move one more seat.
        result = await self._hone(search, SolverRoles(Board(week), search), granted, 0, reading)
        return replace(result, changes=tuple(sick_call.changes(week, seats, result.seats)))

    async def aread_wishes(
        self, week: Week, wishes: Wishes = (), *, remember: bool = False
    ) -> list[Wish]:
        """The standing wishes and these, each with its reading."""
        return (await self._read(week, wishes, remember))[0]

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
        self, week: Week, wishes: Wishes, remember: bool = False
    ) -> tuple[list[Wish], Usage]:
        model = self._models.get("generator", self._model)
        given = [wishes] if isinstance(wishes, str) else wishes
        return await memory.gather(week, given, self.playbook, model, remember)

    async def _hone(
        self,
        search: Search,
        roles: SolverRoles | ModelRoles,
        granted: list[Wish],
        rounds: int | None,
        reading: Usage,
    ) -> Schedule:
        week = search.week
        limit = roles.rounds if rounds is None else rounds
        run = await self._run(week, search.wishes, roles.generate, roles.repair, limit)
        result = _schedule(
            week, tuple(Board(week).read(run.answer)), search.wishes, granted, run, reading
        )
        if isinstance(roles, SolverRoles) and roles.impossible:
            conflicts = await asyncio.to_thread(clashing_rules, search.restarted())
            remedies = await asyncio.to_thread(smallest_change, search.restarted())
            result = replace(result, conflicts=tuple(conflicts), remedies=tuple(remedies))
        return result

    async def _run(
        self,
        week: Week,
        wishes: Sequence[Wish],
        generator: Generator,
        repairer: Repairer,
        rounds: int,
    ) -> Run:
        agent = Agent(
            "",
            choices=(),
            checks=[RosterCheck(Board(week), [w for w in wishes if w.kind != "free_text"])],
            playbook=self.playbook,
            model=self._model,
            models=self._models,
            budget=Budget(rounds=rounds),
            recall=0,
            generator=generator,
            repairer=repairer,
        )
        prose = [wish.text for wish in wishes if wish.kind == "free_text"]
        return await agent.arun(Board(week).task, rules=prose, teaches=False)

    def _is_small(self) -> bool:
        model = self._models.get("repairer", self._model)
        name = (honed.model(model) if model is None or isinstance(model, str) else model).name
        return name.startswith("local:")


def _holding(week: Week, seats: Sequence[Seat]) -> Week:
    """The week, with the Extra shift if the roster uses it."""
    if any(seat.shift == EXTRA_SHIFT for seat in seats):
        week = with_extra_shift(week)
    for name, date, shift in seats:
        if name not in week.employees or shift not in week.shifts or date not in week.dates:
            raise InputError(f"{name}, {date}, {shift} is no seat of this week. Check the roster.")
    return week


def _schedule(
    week: Week,
    seats: Sequence[Seat],
    wishes: Sequence[Wish],
    granted: Sequence[Wish],
    run: Run | None,
    reading: Usage,
) -> Schedule:
    """The only place where a result is made, so none is called valid without the checker."""

    def outcome(wish: Wish) -> Outcome:
        if wish.kind.startswith("extra_"):
            return Outcome(
                wish, wish in granted, () if wish in granted else ("it could not be staffed",)
            )
        if wish.kind != "free_text":
            return Outcome(wish, not (found := misses(week, wish, seats)), tuple(found))
        verdict = (
            next(v for v in run.best.verdicts if v.rule == wish.text and not v.hard)
            if run
            else None
        )
        if verdict is None or verdict.unchecked:
            return Outcome(wish, None, (verdict.unchecked,) if verdict else (), "model")
        return Outcome(
            wish, not verdict.violations, tuple(v.evidence for v in verdict.violations), "model"
        )

    return Schedule(
        week=week,
        seats=tuple(sorted(seats, key=lambda s: (s.date, week.shifts[s.shift].window, s.employee))),
        violations=tuple(breaches(week, seats)),
        wishes=tuple(map(outcome, wishes)),
        run=run,
        usage=reading + run.usage if run else reading,
    )
