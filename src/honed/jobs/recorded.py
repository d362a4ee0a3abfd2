"""Learns once from each recorded run that has a signal."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from honed.core.concurrency import for_each
from honed.core.delta import Add, Delta
from honed.core.entry import Recalled
from honed.core.feedback import Signal
from honed.core.journal import edits
from honed.core.masking import mask
from honed.core.model import Model, Role
from honed.core.roles import Attempt, Check, Format
from honed.core.score import Learned, OnProgress, Progress, Ruling, Score, Step
from honed.core.task import Case
from honed.core.usage import Budget
from honed.jobs.casting import OwnAgent
from honed.jobs.examiner import Examiner
from honed.jobs.school import School
from honed.jobs.vetting import GraderLike, vet_gate, vet_schedule, vetted_grader
from honed.learning.curator import curate
from honed.learning.reflector import reflect
from honed.learning.teacher import without_clashes
from honed.learning.trials import ids, standing
from honed.loop.runner import Runner
from honed.memory.index import Index
from honed.memory.versions import Memory

RUNS_TO_REPLAY = 500
CALLS_PER_OLD_RULE = 20


@dataclass(frozen=True)
class RecordedJob:
    """A run's mark and its delta commit together, so the marks are all that resuming needs.

    The gate tries new rules on `cases`, and only if the school can replay the user's agent.
    """

    school: School
    cases: list[Case]
    batch: int

    async def learn(self) -> Learned:
        book, first = self.school.book, self.school.book.snapshot()
        waiting = self._take_back_corrected()
        start, steps = book.snapshot().version, []
        self.school.on_progress(Progress(stage="runs", done=0, total=len(waiting)))
        for at in range(0, len(waiting), self.batch):
            for step in await self._wave(waiting[at : at + self.batch]):
                steps.append(step)
                progress = Progress(stage="runs", done=len(steps), total=len(waiting), step=step)
                self.school.on_progress(progress)
        rulings = await self._gate(start, [step for step in steps if not step.error])
        score, last = Score.of(steps), book.snapshot()
        return Learned(
            score=replace(score, usage=sum((r.usage for r in rulings), score.usage)),
            version=last.version,
            edits=edits(first, last),
            rulings=rulings,
            failures=(*(s for s in steps if s.error), *(s for r in rulings for s in r.failures)),
        )

    def _take_back_corrected(self) -> list[str]:
        """A rule that has since won its trials, or been approved, no longer rests on the run."""
        with self.school.book.history(write=True) as history:
            waiting = history.runs.waiting()
            for id in filter(history.runs.unlearn, waiting):
                history.scores.withdraw(id)
                own = (e for e in history.taught_by(id) if e.is_open and not e.pinned)
                if gone := [e for e in own if e.kind == "example" or e.status != "active"]:
                    reason = "the run's feedback was corrected"
                    history.write(standing("retired", gone), reason, run_id=id)
        return waiting

    async def _wave(self, run_ids: list[str]) -> list[Step]:
        book, steps = self.school.book, []
        with book.history() as history:
            signals = list(filter(None, map(history.runs.signal, run_ids)))
        index = book.index()
        study = partial(self._study, signals, index)
        wave = await for_each(range(len(signals)), study, self.school.concurrency)
        with book.history(write=True) as history:
            for at, (step, delta) in without_clashes(wave).items():
                if step.error:
                    steps.append(step)
                elif history.runs.claim(signals[at]):
                    done = history.commit(delta, base=index.snapshot.version, run_id=step.run.id)
                    steps.append(replace(step, learned=done))
        return steps

    async def _study(self, signals: list[Signal], index: Index, at: int) -> tuple[Step, Delta]:
        step, snapshot = signals[at].step, index.snapshot
        shown = tuple(index.by_id[id] for id in step.run.shown if id in index.by_id)
        if step.passed and any(entry.kind == "example" for entry in shown):
            # Covered by a near example. Otherwise each thumbs-up would grow the playbook.
            step = replace(step, case=replace(step.case, reference=None))
        attempt = Attempt(
            task=step.run.task,
            instructions=snapshot.instructions,
            format=Format(choices=snapshot.choices),
            recalled=Recalled(shown),
            ask=self.school.examiner.runner.caller(step.run.id),
        )
        step, delta = await self.school.teach(step, attempt, index)
        # Nothing has shown yet that an example helps this agent.
        changes = (
            Add(replace(c.entry, status="provisional"))
            if isinstance(c, Add) and c.entry.status == "active"
            else c
            for c in delta.changes
        )
        return step, replace(delta, changes=tuple(changes))

    def _allowance(self, start: int, steps: list[Step]) -> int:
        """Also for rules that an earlier learning left untried, as after an outage."""
        book, tasks = self.school.book, {mask(case.task) for case in self.cases}
        rules = (e for e in book.snapshot(start).entries if e.kind == "rule" and not e.pinned)
        waiting = {e.id for e in rules if e.status == "provisional" and e.source_task in tasks}
        with book.history() as history:
            untried = waiting - set(history.scores.evidence(waiting))
        owed = CALLS_PER_OLD_RULE * len(untried) if self.school.gate_calls is None else 0
        return self.school.allowance(steps) + owed

    async def _gate(self, start: int, steps: list[Step]) -> tuple[Ruling, ...]:
        school = self.school
        if school.gate and self.cases and (calls := self._allowance(start, steps)):
            ruling = await school.sit(uuid.uuid4().hex, start, steps, self.cases, (), calls)
            return (school.enact(ruling, "gate"),)
        if rules := [e for step in steps for e in step.learned.written if e.kind == "rule"]:
            need = "a run with a right answer" if school.gate else "a replay function"
            finding = f"Untested: {ids(rules)}. The gate needs {need}."
            return (Ruling(version=school.book.snapshot().version, findings=(finding,)),)
        return ()


def recorded_job(
    book: Memory,
    *,
    models: Mapping[Role, Model],
    replay: OwnAgent | None,
    checks: Sequence[Check],
    grader: GraderLike,
    gate_calls: int | None,
    review: bool,
    batch: int,
    concurrency: int,
    on_progress: OnProgress,
) -> RecordedJob:
    vet_schedule("offline", 1, batch, concurrency, has_dev=False)
    vet_gate(True, gate_calls, protects=False)
    with book.history() as history:
        signals = history.runs.recent_signals(RUNS_TO_REPLAY) if replay else []
    cases = [s.case for s in signals if checks or s.case.reference is not None]
    runner = Runner(
        memory=book,
        instructions=None,
        choices=None,
        checks=checks,
        tools=(),
        generator=replay or _never,
        repairer=_never,
        models=models,
        budget=Budget(rounds=0),
        recall="auto",
    )
    school = School(
        examiner=Examiner(runner, vetted_grader(grader, cases, checks), ()),
        reflector=reflect,
        curator=curate,
        concurrency=concurrency,
        on_progress=on_progress or (lambda _: None),
        gate=replay is not None,
        gate_calls=gate_calls,
        review=review,
    )
    return RecordedJob(school, list(dict.fromkeys(cases)), batch)


def _never(attempt: Attempt) -> NoReturn:
    raise AssertionError("Only a replay function may answer a recorded task.")
