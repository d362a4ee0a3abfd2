"""Wires the outer loop's roles: what a run teaches, and what the gate makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from honed.core.delta import Delta
from honed.core.entry import Entry
from honed.core.errors import ModelError
from honed.core.functions import call
from honed.core.identity import digest
from honed.core.roles import Attempt, Curator, Occasion, Reflector, Teacher
from honed.core.score import Progress, Ruling, Step
from honed.core.task import Case
from honed.jobs.errand import Doer, Errand
from honed.jobs.examiner import Examiner
from honed.jobs.lab import Lab
from honed.learning.practice import practise
from honed.learning.sitting import Sitting
from honed.learning.teacher import UsualTeacher, as_learned
from honed.learning.trials import Hearing, standing
from honed.memory.index import Index
from honed.memory.versions import Memory
from honed.models.caller import Caller

CALLS_PER_LEARNING_CALL = 2


@dataclass(frozen=True, kw_only=True)
class School:
    """`gate_calls` is the gate's budget; by default, a multiple of the learning's own calls."""

    examiner: Examiner
    reflector: Reflector | None
    curator: Curator
    teacher: Teacher | None = None
    concurrency: int
    on_progress: Callable[[Progress], object]
    gate: bool = False
    gate_calls: int | None = None
    protected: Sequence[Case] = ()
    review: bool = False
    delegate: Doer | None = None

    @property
    def book(self) -> Memory:
        return self.examiner.runner.memory

    async def do(self, errand: Errand, index: Index) -> tuple[Step, Delta]:
        """Answer, score, and only then learn."""
        if self.delegate:
            return await self.delegate(errand, index)
        examiner = self.examiner
        if errand.trial_calls is not None:
            budget = replace(examiner.runner.budget, rounds=0, calls=errand.trial_calls)
            examiner = replace(examiner, runner=replace(examiner.runner, budget=budget))
        case, run_id = errand.case, errand.run_id
        step, attempt = await examiner.examine(case, run_id, index, hide_own=errand.hide_own)
        return await self.teach(step, attempt, index) if errand.teach else (step, Delta())

    async def teach(self, step: Step, attempt: Attempt, index: Index) -> tuple[Step, Delta]:
        if step.error:
            return step, Delta()
        ask, delta = self.examiner.runner.caller(step.run.id), Delta()
        as_usual = partial(self._as_usual, step, attempt, index, ask)
        occasion = Occasion(step=step, snapshot=index.snapshot, ask=ask, as_usual=as_usual)
        try:
            taught = await (call(self.teacher, occasion) if self.teacher else as_usual())
            delta = as_learned(taught, step.run, self.review) if self.teacher else taught
        except ModelError as error:
            step = replace(step, error=str(error), untaught=True)
        blamed = tuple(id for id, helpful in delta.votes.items() if not helpful)
        return replace(step, usage=step.usage + ask.usage, blamed=blamed), delta

    async def _as_usual(self, step: Step, attempt: Attempt, index: Index, ask: Caller) -> Delta:
        tools = tuple(f"{t.signature}: {t.description}" for t in self.examiner.runner.tools)
        teacher = UsualTeacher(self.reflector, self.curator, index, self.review, tools)

        async def retry(rules: tuple[Entry, ...]) -> tuple[bool, Delta]:
            rivals = (index.by_id[id] for rule in rules for id in rule.rivals)
            shelf = index.changed(standing("retired", rivals) + rules)
            run_id = digest(step.run.id, len(rules))
            again, seen = await self.examiner.examine(step.case, run_id, shelf, hide_own=True)
            ask.usage += again.usage
            if again.error:
                raise ModelError(again.error)
            taught = replace(
                teacher, shelf=shelf, reflector=None if again.passed else self.reflector
            )
            return again.passed, await taught.teach(again, replace(seen, ask=ask))

        delta = await teacher.teach(step, replace(attempt, ask=ask))
        return await practise(delta, retry) if tools and not step.passed else delta

    def allowance(self, steps: Sequence[Step]) -> int:
        if self.gate_calls is not None:
            return self.gate_calls
        return CALLS_PER_LEARNING_CALL * sum(max(1, step.usage.calls) for step in steps)

    async def sit(
        self,
        seed: str,
        start: int,
        steps: Sequence[Step],
        cases: Sequence[Case],
        dev: Sequence[Case],
        calls: int,
    ) -> Ruling:
        """Judge what the steps have taught since `start`, on `dev` or else on all `cases`."""
        lab = self.lab("gate", seed, calls)
        drafts = [draft for step in steps for draft in step.run.drafts[:1] if draft.by == "model"]
        lab.calls_a_trial = 1 + max((len(draft.tool_calls) for draft in drafts), default=0)
        hearing = Hearing(lab)
        await Sitting(
            hearing=hearing,
            start=self.book.snapshot(start),
            steps=steps,
            cases=cases,
            panel=dev or cases,
            protected=self.protected,
            review=self.review,
        ).hold()
        return lab.ruling(hearing)

    def enact(self, ruling: Ruling, role: str) -> Ruling:
        with self.book.history(write=True) as history:
            return history.enact(ruling, role)

    def lab(self, stage: str, seed: str, calls: int) -> Lab:
        lab = Lab(
            runner=self.examiner.runner,
            do=self.do,
            index=self.book.index(),
            seed=seed,
            calls=calls,
            concurrency=self.concurrency,
            stage=stage,
            on_progress=self.on_progress,
        )
        lab.report()
        return lab
