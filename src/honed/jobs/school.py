"""Wires the outer loop's roles: what a run teaches, and what the gate makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from honed.core.delta import Delta
from honed.core.errors import ModelError
from honed.core.functions import call
from honed.core.roles import Attempt, Curator, Occasion, Reflector, Teacher
from honed.core.score import Progress, Ruling, Step
from honed.core.task import Case
from honed.jobs.examiner import Examiner
from honed.jobs.lab import Lab
from honed.learning.sitting import Sitting
from honed.learning.teacher import UsualTeacher, as_learned
from honed.learning.trials import Hearing
from honed.recall.index import Index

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

    async def teach(self, step: Step, attempt: Attempt, index: Index) -> tuple[Step, Delta]:
        if step.error:
            return step, Delta()
        ask, delta = self.examiner.runner.caller(step.run.id), Delta()
        usual = UsualTeacher(self.reflector, self.curator, index, self.review)
        as_usual = partial(usual.teach, step, replace(attempt, ask=ask))
        occasion = Occasion(step=step, snapshot=index.snapshot, ask=ask, as_usual=as_usual)
        try:
            taught = await (call(self.teacher, occasion) if self.teacher else as_usual())
            delta = as_learned(taught, step.run, self.review) if self.teacher else taught
        except ModelError as error:
            step = replace(step, error=str(error))
        blamed = tuple(id for id, helpful in delta.votes.items() if not helpful)
        return replace(step, usage=step.usage + ask.usage, blamed=blamed), delta

    def allowance(self, steps: Sequence[Step]) -> int:
        if self.gate_calls is not None:
            return self.gate_calls
        return CALLS_PER_LEARNING_CALL * sum(max(1, step.usage.calls) for step in steps)

    async def sit(
        self,
        seed: str,
        steps: Sequence[Step],
        cases: Sequence[Case],
        dev: Sequence[Case],
        calls: int,
    ) -> Ruling:
        """Judge what the steps taught, on `dev` or else on all the cases so far."""
        lab = self.lab("gate", seed, calls)
        start = self.examiner.runner.playbook.snapshot(min(step.run.version for step in steps))
        hearing = Hearing(lab)
        await Sitting(
            hearing=hearing,
            start=start,
            steps=steps,
            cases=cases,
            panel=dev or cases,
            protected=self.protected,
            review=self.review,
        ).hold()
        return lab.ruling(hearing)

    def lab(self, stage: str, seed: str, calls: int) -> Lab:
        lab = Lab(
            examiner=self.examiner,
            snapshot=self.examiner.runner.playbook.snapshot(),
            seed=seed,
            calls=calls,
            concurrency=self.concurrency,
            stage=stage,
            on_progress=self.on_progress,
        )
        lab.report()
        return lab
