"""Answers cases with playbooks that might be, within a budget, and keeps what is decided."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from honed.core.entry import Entry, Variant
from honed.core.evidence import Evidence, Trial
from honed.core.score import Ruling, Step
from honed.core.task import Case, content
from honed.core.usage import Usage
from honed.entries.index import Index
from honed.entries.similarity import Similarity
from honed.learning.executor import Executor, Work
from honed.learning.trainer import Settings
from honed.store.effects import MARK_IT
from honed.support.concurrency import for_each
from honed.support.identity import digest, now
from honed.support.masking import mask

# Cases are tried in rounds, with a decision after each. A large batch makes them longer.
ROUND, LONGEST_ROUND = 4, 32


@dataclass
class Trials:
    """Each decision stands in all later trials. Nothing is written until the `ruling` is enacted.

    A trial's run is named by `seed`, all that it is shown and the guards that it must obey, so a
    resumed job replays it.
    `share` is how much of the budget of `calls` may be spent for now.
    """

    executor: Executor
    settings: Settings
    stage: str
    seed: str
    calls: int
    calls_a_trial: int = 1
    share: float = 1
    paying: bool = True
    decided: dict[str, Entry] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    _findings: list[str] = field(default_factory=list)
    _unrun: set[str] = field(default_factory=set)
    _failed: list[Step] = field(default_factory=list)
    _spent: int = 0
    _short: bool = False
    _usage: Usage = field(default_factory=Usage)
    _steps: dict[str, Step] = field(default_factory=dict)
    _searched: tuple[Sequence[Case], Similarity] | None = None

    def __post_init__(self) -> None:
        self.runner = self.executor.runner
        self.snapshot = self.runner.memory.snapshot()
        if self.calls:
            self.settings.report(self.stage, 0, self.calls)

    @property
    def entries(self) -> Mapping[str, Entry]:
        """Those of the snapshot, as the decisions have changed them."""
        return self._index(()).by_id

    @property
    def is_spent(self) -> bool:
        """Whether a trial was left out, and no other can be paid for."""
        return self._short and self._spent + self.calls_a_trial > int(self.calls * self.share)

    def round(self, done: int) -> int:
        """How many cases to try at once. Concurrency has no say, so it changes no decision."""
        return max(ROUND, min(self.settings.batch, LONGEST_ROUND), done // 8)

    def decide(self, variant: Variant, finding: str = "") -> None:
        self.decided.update((entry.id, entry) for entry in variant)
        self._findings += [finding] if finding else []

    def credit(self, entry: Entry, evidence: Evidence) -> None:
        self.evidence[entry.id] = self.evidence.get(entry.id, Evidence()) + evidence

    def reuse(self, steps: Iterable[Step], variant: Variant = ()) -> None:
        """Take runs that were made in full with this variant as trials, already paid for."""
        index = self._index(variant)
        self._steps |= {self._name(s.case, index, in_full=True): s for s in steps}

    async def answer(
        self, cases: Sequence[Case], variant: Variant = (), *, in_full: bool = False
    ) -> list[Step | None]:
        """None where the budget or a model failed. A prompt that is unchanged is not run again.

        No model repairs a trial. One `in_full` is run as a user's would be, whatever the budget.
        """
        return await self.run([(case, variant) for case in cases], in_full)

    async def pairs(
        self, wanted: Sequence[tuple[Case, Variant, Variant]], *, in_full: bool = False
    ) -> list[tuple[Step, Step]]:
        """Each case with both its variants, so a budget that runs out wastes one answer at most."""
        steps = await self.run([(c, side) for c, *sides in wanted for side in sides], in_full)
        return [(a, b) for a, b in zip(steps[::2], steps[1::2], strict=True) if a and b]

    async def compare(
        self, cases: Sequence[Case], with_it: Variant, without: Variant, *, in_full: bool = False
    ) -> Evidence:
        found = await self.pairs([(case, with_it, without) for case in cases], in_full=in_full)
        return Evidence(tuple(as_trial(*pair) for pair in found))

    async def until_settled(
        self, cases: Sequence[Case], with_it: Callable[[Case], Variant], without: Variant = ()
    ) -> Evidence:
        """A few cases at a time. One that is shown the same either way is no trial."""
        evidence, done = Evidence(), 0
        while (
            done < len(cases)
            and not self.is_spent
            and (evidence.effect.more or not evidence.trials)
        ):
            heat = cases[done : (done := done + self.round(done))]
            wanted = [(case, with_it(case), without) for case in heat]
            found = await self.pairs([w for w in wanted if self._differ(*w)])
            evidence += Evidence(tuple(as_trial(*pair) for pair in found))
        return evidence

    def earlier(self, entries: Iterable[Entry]) -> dict[str, Evidence]:
        with self.runner.memory.history() as history:
            return history.scores.evidence([entry.id for entry in entries])

    def nearest(self, text: str, cases: Sequence[Case], count: int) -> list[Case]:
        if len(cases) <= count:
            return list(cases)
        if not (self._searched and self._searched[0] is cases):
            corpus = self._index(()).corpus
            self._searched = cases, corpus.similarity(corpus.rows([mask(c.task) for c in cases]))
        scores = self._searched[1].to(text)
        return [cases[at] for at in np.argsort(-scores, kind="stable")[:count]]

    def sources(self, entries: Iterable[Entry]) -> list[Case]:
        """The tasks that these entries were learned from, where the store still has them."""
        with self.runner.memory.history() as history:
            cases = list(map(history.runs.case_of, entries))
        return list(dict.fromkeys(filter(None, cases)))

    def ruling(self) -> Ruling:
        short = [f"The budget of {self.calls} calls left some trials out."] if self._short else []
        if unrun := ", ".join(sorted(self._unrun)):
            short.append(f"Trials that needed {unrun} are no evidence. {MARK_IT}")
        stored = {entry.id: entry for entry in self.snapshot.entries}
        return Ruling(
            version=self.snapshot.version,
            changed=tuple(e for e in self.decided.values() if e != stored.get(e.id)),
            findings=(*self._findings, *short),
            evidence=self.evidence,
            usage=self._usage,
            paying=self.paying,
            failures=tuple(self._failed),
        )

    async def run(
        self, wanted: list[tuple[Case, Variant]], in_full: bool = False
    ) -> list[Step | None]:
        """As `answer`, with a variant for each case."""
        indexes = {own: self._index(own) for own in dict.fromkeys(own for _, own in wanted)}
        names = [self._name(case, indexes[own], in_full) for case, own in wanted]
        new = [names.index(name) for name in dict.fromkeys(names) if name not in self._steps]
        new, calls = (new, None) if in_full else self._affordable(new)

        async def make(at: int) -> None:
            case, own = wanted[at]
            work = Work(
                case=case,
                run_id=names[at],
                version=self.snapshot.version,
                variant=(*self.decided.values(), *own),
                hide_own=not in_full and _gives_away(case, indexes[own]),
                trial=True,
                calls=calls,
            )
            step, _ = await self.executor(work)
            self._usage += step.usage
            if not in_full:
                self._spent += max(1, step.usage.calls)  # A user's function makes calls unseen.
            spent = calls is not None and step.usage.calls >= calls
            if step.error and spent and step.run.stop != "error":
                self._short = True
            else:
                self._steps[names[at]] = step
                if step.unrun and not in_full:
                    self._unrun.add(step.unrun)
                elif step.error:
                    self._failed.append(step)
            self.settings.report(self.stage, self._spent, self.calls, step)

        # Trials with the same rules go together, so they share a cached prefix.
        new.sort(key=lambda at: list(indexes).index(wanted[at][1]))
        await for_each(new, make, self.settings.concurrency)
        steps = zip(map(self._steps.get, names), wanted, strict=True)
        return [replace(s, case=case) if s and not s.error else None for s, (case, _) in steps]

    def _differ(self, case: Case, *variants: Variant) -> bool:
        return len({self._name(case, self._index(own), False) for own in variants}) > 1

    def _index(self, variant: Variant) -> Index:
        return self.runner.memory.index(self.snapshot.version, (*self.decided.values(), *variant))

    def _affordable(self, trials: list[int]) -> tuple[list[int], int]:
        """With the calls that each may make: shared out beforehand, so speed changes nothing."""
        left = max(0, int(self.calls * self.share) - self._spent)
        paid = trials[: left // self.calls_a_trial]
        self._short |= paid != trials
        return paid, left // max(1, len(paid))

    def _name(self, case: Case, index: Index, in_full: bool) -> str:
        hide_own = not in_full and _gives_away(case, index)
        shown = self.runner.recalled(case.task, index, hide_own=hide_own, tenant=case.tenant)
        tiers = [[(e.id, e.text, e.answer) for e in tier] for tier in (shown.always, shown.similar)]
        guards = sorted((e.id, e.text, repr(e.guard)) for e in index.guards if e.enforced)
        return digest(self.seed, *content([case])[0], in_full, tiers, shown.shortlist, *guards)


def as_trial(with_it: Step, without: Step) -> Trial:
    """A trial goes wherever its entry does, so it holds no tenant's words."""
    case = replace(with_it.case, task=with_it.run.task.text)
    return Trial(
        task=f"A tenant's task, {digest(content([case]))[:8]}" if case.tenant else mask(case.task),
        passed_with=with_it.passed,
        passed_without=without.passed,
        run_with=with_it.run.id,
        run_without=without.run.id,
        created=now(),
        score_with=with_it.score,
        score_without=without.score,
    )


def _gives_away(case: Case, index: Index) -> bool:
    """A task's own example is hidden, unless it is out of date: then it may be the harm."""
    own = index.find("example", case.task, case.tenant)
    if own is None or case.reference is None:
        return own is not None
    return own.answer in (case.reference, mask(case.reference))
