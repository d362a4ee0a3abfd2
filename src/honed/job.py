"""The outer loop: cases go through in waves, and each wave commits once, so a job can resume."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from honed.checks.graders import Grader, GradingError
from honed.core.concurrency import for_each
from honed.core.delta import Delta
from honed.core.entry import plain
from honed.core.errors import ModelError
from honed.core.identity import digest
from honed.core.roles import Curator, Reflector
from honed.core.run import Run
from honed.core.score import Learned, Progress, Score, Step
from honed.core.task import Case, Task, content
from honed.learning.teacher import Teacher, without_repeats
from honed.models.caller import Caller
from honed.recall.index import Index
from honed.runner import Runner
from honed.store.ledger import Ledger


@dataclass(frozen=True, kw_only=True)
class Job:
    runner: Runner
    ledger: Ledger
    grader: Grader
    reflector: Reflector | None
    curator: Curator
    rules: tuple[str, ...]
    concurrency: int
    on_progress: Callable[[Progress], object]

    async def learn(
        self,
        cases: Sequence[Case],
        dev: Sequence[Case],
        test: Sequence[Case],
        epochs: int,
        batch: int,
    ) -> Learned:
        version = self.ledger.start_version
        before = await self.evaluate("before", test, version) if test else None
        scores, trials = [], [await self.evaluate("dev", dev, version)] if dev else []
        for epoch in range(1, epochs + 1):
            stage = f"epoch {epoch}"
            # Once the next epoch has built on this one, it is settled.
            settled = bool(self.ledger.steps(f"epoch {epoch + 1}"))
            scores.append(await self._epoch(stage, cases, batch, retry=not settled))
            version = self.ledger.version_after(stage)
            if dev:
                trials.append(await self.evaluate("dev", dev, version))
                if not settled and _is_worse(trials):
                    version = self.ledger.undo(stage, "it scored lower on dev")
        after = await self.evaluate("after", test, version) if test else None
        return _summary(scores, version, before, after, trials)

    async def _epoch(self, stage: str, cases: Sequence[Case], batch: int, retry: bool) -> Score:
        steps = self.ledger.steps(stage)
        self._report(stage, steps, len(cases))
        for wave in _waves(len(cases), steps, batch) if retry else ():
            index = self.runner.playbook._index()
            study = partial(self._step, stage, cases, index, teach=True)
            outcomes = without_repeats(await for_each(wave, study, self.concurrency))
            for at, step in self.ledger.commit(stage, outcomes).items():
                steps[at] = step
                self._report(stage, steps, len(cases), step)
        return Score.of(steps[at] for at in range(len(cases)))

    async def evaluate(self, name: str, cases: Sequence[Case], version: int) -> Score:
        stage = f"{name} of {digest(content(cases))} at {version}"
        index, steps = self.runner.playbook._index(version), self.ledger.steps(stage)
        self._report(name, steps, len(cases))
        _warn_of_seen_tasks(cases, index)

        async def score(at: int) -> None:
            outcome = await self._step(stage, cases, index, at, teach=False)
            steps.update(self.ledger.commit(stage, {at: outcome}))
            self._report(name, steps, len(cases), steps[at])

        # Tasks that are shown the same entries go together, so they share a cached prefix.
        pending = [at for [at] in _waves(len(cases), steps, 1)]
        pending.sort(key=lambda at: self.runner.shown(cases[at].task, index))
        await for_each(pending, score, self.concurrency)
        return Score.of(steps[at] for at in range(len(cases)))

    async def _step(
        self, stage: str, cases: Sequence[Case], index: Index, at: int, *, teach: bool
    ) -> tuple[Step, Delta]:
        """Answer, score, and only then learn."""
        case, run_id = cases[at], digest(self.ledger.id, stage, at)
        run, attempt = await self.runner.run(
            Task(case.task, self.rules), run_id, index, hide_own=teach
        )
        step, delta = Step(case=case, run=run, passed=False, error=_undecided(run)), Delta()
        ask = self.runner.caller(run_id)  # Grading and learning are outside the run's budget.
        try:
            if not step.error:
                step = replace(step, passed=await self._grade(case, run, ask))
            if teach and not step.error:
                teacher = Teacher(self.reflector, self.curator, index.entries, index.rules_like)
                delta = await teacher.teach(step, replace(attempt, ask=ask))
        except (ModelError, GradingError) as error:
            step = replace(step, error=str(error))
        return replace(step, usage=run.usage + ask.usage), delta

    async def _grade(self, case: Case, run: Run, ask: Caller) -> bool:
        if case.reference is None or not run.passed:
            return run.passed
        return await self.grader.grade(case.task, run.answer, case.reference, ask)

    def _report(
        self, stage: str, steps: dict[int, Step], total: int, step: Step | None = None
    ) -> None:
        self.on_progress(Progress(stage=stage, done=len(steps), total=total, step=step))


def _waves(total: int, earlier: dict[int, Step], size: int) -> list[list[int]]:
    """Failed steps go last, so that an interruption doesn't change what the others see."""
    new = [at for at in range(total) if at not in earlier]
    failed = [at for at, step in sorted(earlier.items()) if step.error]
    return [part[at : at + size] for part in (new, failed) for at in range(0, len(part), size)]


def _warn_of_seen_tasks(cases: Sequence[Case], index: Index) -> None:
    examples = {plain(entry.text) for entry in index.entries if entry.kind == "example"}
    if seen := sum(plain(case.task) in examples for case in cases):
        logging.getLogger("honed").warning(
            "%d of these %d tasks are examples in the playbook, answers and all. "
            "Score tasks that it hasn't learned from.",
            seen,
            len(cases),
        )


def _undecided(run: Run) -> str:
    """Why the run is neither right nor wrong, if it isn't."""
    unchecked = (f"{v.rule}: {v.unchecked}" for v in run.best.verdicts if v.hard and v.unchecked)
    return run.error or next(unchecked, "")


def _is_worse(trials: list[Score]) -> bool:
    """A score with errors in it is no ground for undoing an epoch."""
    return not trials[-1].errors and trials[-1].passed < max(trial.passed for trial in trials)


def _summary(
    scores: list[Score], version: int, before: Score | None, after: Score | None, dev: list[Score]
) -> Learned:
    whole = Score.of(step for score in scores for step in score.steps)
    every = [scores[-1], *dev, *filter(None, (before, after))]
    return Learned(
        score=replace(scores[-1], usage=whole.usage),
        version=version,
        before=before,
        after=after,
        dev=tuple(dev),
        failures=tuple(step for score in every for step in score.steps if step.error),
    )
