"""The outer loop: cases go through in waves, and each wave commits once, so a job can resume."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from honed.core.concurrency import for_each
from honed.core.delta import Delta
from honed.core.identity import digest
from honed.core.journal import edits
from honed.core.score import Learned, Progress, Score, Step
from honed.core.task import Case, content
from honed.jobs.errand import Errand
from honed.jobs.school import School
from honed.learning.teacher import without_clashes
from honed.memory.index import Index
from honed.memory.versions import Memory
from honed.store.jobs import Ledger

# Online, every answer counts, so the gate also sits after this many tasks, and at each doubling.
FIRST_SITTING = 8


@dataclass(frozen=True, kw_only=True)
class Course:
    cases: Sequence[Case]
    dev: Sequence[Case]
    test: Sequence[Case]
    epochs: int
    batch: int
    online: bool


@dataclass(frozen=True)
class Job:
    school: School
    ledger: Ledger

    @property
    def _memory(self) -> Memory:
        return self.school.book

    async def learn(self, course: Course) -> Learned:
        version, dev, test = self.ledger.start_version, course.dev, course.test
        before = await self.evaluate("before", test, version) if test else None
        scores, on_dev = [], [await self.evaluate("dev", dev, version)] if dev else []
        for epoch in range(1, course.epochs + 1):
            stage = f"epoch {epoch}"
            # Once the next epoch has built on this one, it is settled.
            if not (settled := bool(self.ledger.steps(f"epoch {epoch + 1}"))):
                await self._epoch(stage, course)
            scores.append(Score.of(step for _, step in sorted(self.ledger.steps(stage).items())))
            version = self.ledger.version_after(stage)
            if dev:
                on_dev.append(await self.evaluate("dev", dev, version))
                if not settled and _is_worse(on_dev):
                    version = self.ledger.undo(stage, "it scored lower on dev")
        after = await self.evaluate("after", test, version) if test else None
        learned = Learned(score=scores[-1], version=version, before=before, after=after)
        return self._summary(replace(learned, dev=tuple(on_dev)), scores)

    async def _epoch(self, stage: str, course: Course) -> None:
        steps, total = self.ledger.steps(stage), len(course.cases)
        self._report(stage, steps, total)
        for wave in _waves(total, steps, course.batch):
            if course.online and wave[0] not in steps and _is_due(wave[0], course.batch):
                await self._gate(stage, steps, course.dev)
            study = partial(self._study, stage, course.cases, self._memory.index())
            outcomes = without_clashes(await for_each(wave, study, self.school.concurrency))
            for at in (at for at in wave if at in steps and steps[at].untaught):
                step, delta = outcomes[at]  # A second try, better informed, earns no score.
                kept = replace(step, passed=steps[at].passed, untaught=bool(step.error))
                outcomes[at] = kept, delta
            for at, step in self.ledger.commit(stage, outcomes).items():
                steps[at] = step
                self._report(stage, steps, total, step)
        await self._gate(stage, steps, course.dev)

    async def _study(
        self, stage: str, cases: Sequence[Case], index: Index, at: int
    ) -> tuple[Step, Delta]:
        run_id, version = digest(self.ledger.id, stage, at), index.snapshot.version
        errand = Errand(case=cases[at], run_id=run_id, version=version, hide_own=True, teach=True)
        return await self.school.do(errand, index)

    async def _gate(self, stage: str, steps: dict[int, Step], dev: Sequence[Case]) -> None:
        earlier = [(ruling, settled) for ruling, settled in self.ledger.rulings(stage) if settled]
        done = {at: step for at, step in sorted(steps.items()) if not step.error}
        judged = {at for _, settled in earlier for at in settled}
        if not (self.school.gate and (new := [at for at in done if at not in judged])):
            return
        calls = self.school.allowance(list(done.values())) - sum(r.usage.calls for r, _ in earlier)
        cases = [step.case for step in done.values()]
        taught = [done[at] for at in new]
        start = min(step.run.version for step in taught)
        ruling = await self.school.sit(self.ledger.id, start, taught, cases, dev, max(0, calls))
        self.ledger.enact(stage, len(earlier), ruling, new)

    async def evaluate(
        self, name: str, cases: Sequence[Case], version: int, own_examples: bool = True
    ) -> Score:
        stage, examiner = f"{name} of {digest(content(cases))} at {version}", self.school.examiner
        index, steps = self._memory.index(version), self.ledger.steps(stage)
        self._report(name, steps, len(cases))
        if own_examples:
            _warn_of_seen_tasks(cases, index)

        async def score(at: int) -> None:
            run_id = digest(self.ledger.id, stage, at)
            errand = Errand(
                case=cases[at], run_id=run_id, version=version, hide_own=not own_examples
            )
            steps.update(self.ledger.commit(stage, {at: await self.school.do(errand, index)}))
            self._report(name, steps, len(cases), steps[at])

        # Tasks that are shown the same entries go together, so they share a cached prefix.
        pending = [at for [at] in _waves(len(cases), steps, 1)]
        pending.sort(
            key=lambda at: [e.id for e in examiner.runner.recalled(cases[at].task, index).entries]
        )
        await for_each(pending, score, self.school.concurrency)
        return Score.of(steps[at] for at in range(len(cases)))

    def _summary(self, learned: Learned, epochs: list[Score]) -> Learned:
        stages = (f"epoch {number}" for number in range(1, len(epochs) + 1))
        rulings = tuple(ruling for stage in stages for ruling, _ in self.ledger.rulings(stage))
        spent = [*(score.usage for score in epochs), *(ruling.usage for ruling in rulings)]
        scores = [learned.score, *learned.dev, *filter(None, (learned.before, learned.after))]
        failed = [step for score in scores for step in score.steps if step.error]
        start, end = map(self._memory.snapshot, (self.ledger.start_version, learned.version))
        return replace(
            learned,
            score=replace(learned.score, usage=sum(spent[1:], spent[0])),
            edits=edits(start, end),
            rulings=rulings,
            failures=(*failed, *(step for ruling in rulings[-1:] for step in ruling.failures)),
        )

    def _report(
        self, stage: str, steps: dict[int, Step], total: int, step: Step | None = None
    ) -> None:
        self.school.on_progress(Progress(stage=stage, done=len(steps), total=total, step=step))


def _waves(total: int, earlier: dict[int, Step], size: int) -> list[list[int]]:
    """Failed steps go last, so that an interruption doesn't change what the others see."""
    new = [at for at in range(total) if at not in earlier]
    failed = [at for at, step in sorted(earlier.items()) if step.error]
    return [part[at : at + size] for part in (new, failed) for at in range(0, len(part), size)]


def _is_due(done: int, batch: int) -> bool:
    """Whether the last wave has passed 8 tasks, or 16, or 32…"""
    return done >= FIRST_SITTING and done.bit_length() > (done - batch).bit_length()


def _warn_of_seen_tasks(cases: Sequence[Case], index: Index) -> None:
    own = (index.find("example", case.task) for case in cases)
    if seen := sum(entry.in_use for entry in own if entry):
        logging.getLogger("honed").warning(
            "%d of these %d tasks are examples in the playbook, answers and all. "
            "Score tasks that it hasn't learned from.",
            seen,
            len(cases),
        )


def _is_worse(on_dev: list[Score]) -> bool:
    """A score with errors in it is no ground for undoing an epoch."""
    return not on_dev[-1].errors and on_dev[-1].passed < max(score.passed for score in on_dev)
