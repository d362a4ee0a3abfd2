"""Runs trials within a budget of calls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from honed.core.concurrency import for_each
from honed.core.entry import Entry
from honed.core.identity import digest
from honed.core.masking import mask
from honed.core.score import Progress, Ruling, Step
from honed.core.task import Case
from honed.core.usage import Usage
from honed.jobs.errand import Doer, Errand
from honed.learning.trials import Hearing, Variant
from honed.loop.runner import Runner
from honed.memory.index import Index
from honed.memory.similarity import Similarity


@dataclass(kw_only=True)
class Lab:
    """A trial's run is named by `seed` and all that it is shown, so a resumed job replays it."""

    runner: Runner
    do: Doer
    index: Index
    seed: str
    calls: int
    concurrency: int
    stage: str
    on_progress: Callable[[Progress], object]
    calls_a_trial: int = 1
    share: float = 1
    _spent: int = 0
    _short: bool = False
    _usage: Usage = field(default_factory=Usage)
    _steps: dict[str, Step] = field(default_factory=dict)
    _adopted: dict[str, Entry] = field(default_factory=dict)
    _searched: tuple[Sequence[Case], Similarity] | None = None

    def __post_init__(self) -> None:
        self.snapshot = self.index.snapshot

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self.index.by_id

    @property
    def is_spent(self) -> bool:
        return self._short and self._spent + self.calls_a_trial > int(self.calls * self.share)

    def adopt(self, variant: Variant) -> None:
        self.index = self.index.changed(variant) if variant else self.index
        self._adopted.update((entry.id, entry) for entry in variant)

    async def answer(
        self, wanted: Sequence[tuple[Case, Variant]], *, in_full: bool = False
    ) -> list[Step | None]:
        variants = dict.fromkeys(variant for _, variant in wanted)
        indexes = {v: self.index.changed(v) if v else self.index for v in variants}
        trials = [(case, indexes[variant]) for case, variant in wanted]
        names = [self._name(case, index, in_full) for case, index in trials]
        new = [
            at
            for at, name in enumerate(names)
            if name not in self._steps and name not in names[:at]
        ]
        new, calls = (new, None) if in_full else self._affordable(new)

        async def run(at: int) -> None:
            case, index = trials[at]
            errand = Errand(
                case=case,
                run_id=names[at],
                version=self.snapshot.version,
                variant=(*self._adopted.values(), *wanted[at][1]),
                hide_own=not in_full and _gives_away(case, index),
                trial_calls=calls,
            )
            step, _ = await self.do(errand, index)
            self._usage += step.usage
            if not in_full:
                self._spent += max(1, step.usage.calls)  # A user's function makes calls unseen.
            spent = calls is not None and step.usage.calls >= calls
            if step.error and spent and step.run.stop != "error":
                self._short = True
            else:
                self._steps[names[at]] = step
            self.report(step)

        # Trials with the same rules go together, so they share a cached prefix.
        order = list(indexes.values())
        await for_each(
            sorted(new, key=lambda at: order.index(trials[at][1])), run, self.concurrency
        )
        steps = (self._steps.get(name) for name in names)
        return [
            replace(step, case=case) if step and not step.error else None
            for step, (case, _) in zip(steps, trials, strict=True)
        ]

    def nearest(self, text: str, cases: Sequence[Case], count: int) -> list[Case]:
        if len(cases) <= count:
            return list(cases)
        if not (self._searched and self._searched[0] is cases):
            corpus = self.index.corpus
            self._searched = cases, corpus.similarity(corpus.rows([mask(c.task) for c in cases]))
        scores = self._searched[1].to(text)
        return [cases[at] for at in np.argsort(-scores, kind="stable")[:count]]

    def source(self, entry: Entry) -> Case | None:
        with self.runner.memory.history() as history:
            return history.runs.case_of(entry.source_run or "")

    def report(self, step: Step | None = None) -> None:
        self.on_progress(Progress(stage=self.stage, done=self._spent, total=self.calls, step=step))

    def ruling(self, hearing: Hearing) -> Ruling:
        short = [f"The budget of {self.calls} calls left some trials out."] if self._short else []
        return Ruling(
            version=self.snapshot.version,
            changed=hearing.changed,
            findings=(*hearing.findings, *short),
            evidence=hearing.evidence,
            usage=self._usage,
            failures=tuple(step for step in self._steps.values() if step.error),
        )

    def _affordable(self, trials: list[int]) -> tuple[list[int], int]:
        """With the calls that each may make: shared out beforehand, so speed changes nothing."""
        left = max(0, int(self.calls * self.share) - self._spent)
        paid = trials[: left // self.calls_a_trial]
        self._short |= paid != trials
        return paid, left // max(1, len(paid))

    def _name(self, case: Case, index: Index, in_full: bool) -> str:
        hide_own = not in_full and _gives_away(case, index)
        shown = self.runner.recalled(case.task, index, hide_own=hide_own)
        tiers = [[(e.id, e.text, e.answer) for e in tier] for tier in (shown.always, shown.similar)]
        return digest(self.seed, case.task, case.reference, in_full, tiers, shown.shortlist)


def _gives_away(case: Case, index: Index) -> bool:
    """A task's own example is hidden, unless it is out of date: then it may be the harm."""
    own = index.find("example", case.task)
    if own is None or case.reference is None:
        return own is not None
    return own.answer in (case.reference, mask(case.reference))
