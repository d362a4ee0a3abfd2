"""Tries new rules side by side, so that every trial says something about each of them.

A task is answered twice: with a random half of the rules, and with the other half. For each rule
that is one answer with it and one without, and the other rules only add noise.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Sequence

from honed.core.entry import Entry, Variant, ids, with_status
from honed.core.evidence import Evidence, Trial
from honed.core.task import Case, content
from honed.learning.gate.trials import ROUND, Trials, as_trial
from honed.support.identity import digest
from honed.support.masking import mask

# Rules that gain nothing together are dropped only once a gain this large is ruled out.
WORTH_KEEPING = 0.4
# One that leads by more than this in its own trials is spared: the others may be hiding its gain.
PROMISING = 0.25
# So many tasks rule that gain out, if nothing passes.
FEWEST_TOGETHER = 8


class Screening:
    """`open` holds the rules that are still undecided, each with all the evidence on it."""

    def __init__(self, trials: Trials, rules: Sequence[Entry], cases: Sequence[Case]) -> None:
        self._trials, earlier = trials, trials.earlier(rules)
        self.open = {rule: Evidence(earlier.get(rule.id, Evidence()).trials) for rule in rules}
        tried = Counter(trial.task for own in self.open.values() for trial in own.trials)
        self._random = random.Random(digest(content(cases), tried.total()))  # Repeatable.
        shuffled = self._random.sample(list(cases), len(cases))  # Files are often sorted.
        self._cases = sorted(shuffled, key=lambda case: tried[mask(case.task)])
        self._is_hopeless = False
        self._seen: set[tuple[str, str, str]] = set()
        trials.decide(with_status("rejected", rules))  # Each trial names the ones that it shows.

    async def each(self) -> None:
        """Trust the rules that clearly help, and reject those that clearly harm."""
        cases, done, idle = itertools.cycle(self._cases), 0, 0
        while self._decide() and idle < max(len(self._cases), 4 * ROUND):
            heat = itertools.islice(cases, size := self._trials.round(done))
            found = await self._try([(case, *self._halves()) for case in heat])
            if not done and len(self.open) > 2 and not any(any(t.scores) for _, t in found):
                self._is_hopeless = not await self._any_mends_its_own_task()
                return None if self._is_hopeless else await self._each_alone()
            self._credit(found)
            done, idle = done + size, 0 if found else idle + size
        return None

    async def together(self, own: Sequence[Entry]) -> None:
        """The undecided rules stay provisional unless, all together, they gain nothing.

        Even then, only those go that are these tasks' `own`. Others may be for other tasks.
        """
        trials, stay = self._trials, list(self.open)
        cases = self._cases[:FEWEST_TOGETHER] if self._is_hopeless else self._cases
        found = await trials.until_settled(cases if stay else (), lambda case: _shown(stay, case))
        if found.effect.estimate <= 0 and found.effect.high < WORTH_KEEPING:
            idle = [r for r in stay if r in own and self.open[r].effect.estimate <= PROMISING]
            trials.decide((), f"Rejected {ids(idle)}, for no gain: {found}." if idle else "")
            stay = [rule for rule in stay if rule not in idle]
        elif len(stay) > 1 and found.trials:
            trials.decide((), f"{ids(stay)} together: {found}.")
        stay = [rule for rule in stay if rule.status != "rejected" or found.effect.low > 0]
        trials.decide(with_status("provisional", stay))
        for rule in stay:
            if (so_far := self.open[rule]).trials:
                trials.decide((), f"{rule.id} stays provisional: {so_far}. {so_far.doubt}")
        untested = [rule for rule in stay if not self.open[rule].trials]
        if not found.trials:
            trials.decide(tuple(rule for rule in untested if rule.awaits_trial))
        label = "Not tried one by one" if found.trials else "Untested"
        trials.decide((), f"{label}: {ids(untested)}." if untested else "")

    def _decide(self) -> bool:
        """Whether more trials are worth making."""
        for rule, evidence in list(self.open.items()):
            if evidence.effect.is_clear:
                self._trials.decide(*verdict(rule, evidence.effect.low > 0, self.open.pop(rule)))
        unsettled = any(own.effect.more or not own.trials for own in self.open.values())
        return unsettled and not self._trials.is_spent

    def _halves(self) -> tuple[list[Entry], list[Entry]]:
        halves: tuple[list[Entry], list[Entry]] = [], []
        for rule in self.open:
            halves[self._random.random() >= 0.5].append(rule)
        return halves

    async def _any_mends_its_own_task(self) -> bool:
        """If no rule helps even with the task that taught it, other tasks aren't worth trying."""
        trials = self._trials
        sources = {rule: trials.sources([rule]) for rule in self.open}
        if not all(sources.values()):
            return True
        left = [(case, with_status("provisional", [rule])) for rule, [case] in sources.items()]
        while left:
            size = trials.round(len(sources) - len(left))
            steps, left = await trials.run(left[:size]), left[size:]
            if any(not step or step.passed or step.score for step in steps):
                return True
        return False

    async def _each_alone(self) -> None:
        """Where every half fails every task, some rules may be hiding what the others do."""
        tried = dict.fromkeys(self.open, 0)

        def promise(rule: Entry) -> float:
            lead = abs(self.open[rule].effect.estimate)
            return lead + 1 / math.sqrt(tried[rule]) if tried[rule] else math.inf

        while self._decide() and (left := [r for r in self.open if tried[r] < len(self._cases)]):
            # Several in a round, so that their calls can be made at once.
            best = sorted(left, key=promise, reverse=True)[: max(1, len(left) // ROUND)]
            self._credit(await self._try([(self._cases[tried[r]], [r], []) for r in best]))
            tried |= {rule: tried[rule] + 1 for rule in best}

    async def _try(
        self, halves: list[tuple[Case, list[Entry], list[Entry]]]
    ) -> list[tuple[Entry, Trial]]:
        """The trials that are new. A rule counts only where an answer was shown it."""
        found = []
        wanted = [(case, _shown(one, case), _shown(other, case)) for case, one, other in halves]
        for one, other in await self._trials.pairs(wanted):
            for with_it, without in ((one, other), (other, one)):
                trial = as_trial(with_it, without)
                for rule in (rule for rule in self.open if rule.id in with_it.run.shown):
                    if (key := (rule.id, trial.run_with, trial.run_without)) not in self._seen:
                        self._seen.add(key)
                        found.append((rule, trial))
        return found

    def _credit(self, found: list[tuple[Entry, Trial]]) -> None:
        for rule in self.open:
            if new := tuple(trial for own, trial in found if own is rule):
                self.open[rule] += Evidence(new)
                self._trials.credit(rule, Evidence(new))


def verdict(rule: Entry, helps: bool, evidence: Evidence) -> tuple[Variant, str]:
    if helps:
        return with_status("active", [rule]), f"{rule.id} helps, and is active: {evidence}."
    return with_status("rejected", [rule]), f"{rule.id} harms, and is rejected: {evidence}."


def _shown(rules: Sequence[Entry], case: Case) -> Variant:
    """A task is not shown the rules on trial that were learned from it."""
    task = mask(case.task)
    return with_status("provisional", (rule for rule in rules if rule.source_task != task))
