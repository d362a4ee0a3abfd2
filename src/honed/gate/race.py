"""New rules are tried one by one, and then judged as a whole.

A small model's answers flip with any change of prompt, so a few trials only sort the rules into
sets. The sets then race against the playbook without them, on tasks that didn't teach them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from honed.core.entry import Entry, Status, Variant, ids, with_status
from honed.core.evidence import Evidence
from honed.core.identity import digest
from honed.core.masking import mask
from honed.core.task import Case
from honed.gate.trials import Trials
from honed.gate.undo import undo_if_better

NEIGHBOURS = 2
RULES_AT_ONCE = 8
HEAT = 4
# With fewer tasks than this, a tie is too little evidence to reject a rule.
ENOUGH_TASKS = 6
# A set leaves the race this far behind, or with no lead after this many tasks.
FAR_BEHIND = 3
PATIENCE = 20
LONGEST_RACE = 60


@dataclass(frozen=True)
class Race:
    """`cases` taught the `rules`, `panel` judges them, and `start` takes all lessons back."""

    trials: Trials
    rules: Sequence[Entry]
    cases: Sequence[Case]
    panel: Sequence[Case]
    start: Variant

    async def judge(self, share: float) -> None:
        trials = self.trials
        trials.decide(with_status("rejected", self.rules))  # Until they have earned their place.
        trials.share = share / 2
        alone = await self._try_alone()
        trials.share = share
        winning = [rule for rule in self.rules if alone[rule].net > 0]
        harmless = [rule for rule in self.rules if alone[rule].net >= 0]
        sets = [harmless, winning, list(self.rules)]
        *results, start = await self._race(
            [*(with_status("provisional", s) for s in sets), self.start]
        )

        kept, result = max(zip(sets, results, strict=True), key=lambda pair: pair[1].net)
        if start.net > result.net and _status(start) == "active":
            raced = self._shuffled[: len(start.trials)]
            if await undo_if_better(trials, self.start, raced, "Undid all lessons", lead=2):
                return None
        if _status(result) == "rejected":
            kept, result = await self._narrow(winning)
        return self._keep(kept, result, alone, of_all=results[-1])

    async def _narrow(self, rules: list[Entry]) -> tuple[list[Entry], Evidence]:
        """A last chance: to be shown only for similar tasks, and lose none."""
        narrowed = [replace(rule, scope="similar") for rule in rules]
        [result] = await self._race([with_status("provisional", narrowed)])
        return [] if result.losses else narrowed, result

    @cached_property
    def _shuffled(self) -> list[Case]:
        return sorted(self.panel, key=lambda case: digest(case.task))  # Files are often sorted.

    @cached_property
    def _by_task(self) -> dict[str, Case]:
        return {mask(case.task): case for case in self.cases}

    async def _try_alone(self) -> dict[Entry, Evidence]:
        found = dict.fromkeys(self.rules, Evidence())
        for first in range(0, len(self.rules), RULES_AT_ONCE):
            if self.trials.is_spent:
                break
            rules = self.rules[first : first + RULES_AT_ONCE]
            groups = [
                [(c, with_status("provisional", [r])) for c in self._tasks_of(r)] for r in rules
            ]
            for rule, evidence in zip(rules, await self.trials.compare_each(groups), strict=True):
                found[rule] = evidence
                self.trials.credit(rule, evidence)
        return found

    def _tasks_of(self, rule: Entry) -> list[Case]:
        """Its source, and the tasks that it speaks about."""
        near = self.trials.nearest(f"{rule.text} {rule.source_task}", self.cases, NEIGHBOURS + 1)
        source = self._by_task.get(rule.source_task or "", near[0])
        return list(dict.fromkeys([source, *near]))[: NEIGHBOURS + 1]

    async def _race(self, entrants: list[Variant]) -> list[Evidence]:
        """Each entrant's record against examples alone."""
        panel, results = self._shuffled, [Evidence()] * len(entrants)
        for first in range(0, min(len(panel), LONGEST_RACE), HEAT):
            heat = panel[first : first + HEAT]
            left = [at for at, result in enumerate(results) if not _is_out(result)]
            trials = [[(case, _unseen(entrants[at], case))] for case in heat for at in left]
            found = iter(await self.trials.compare_each(trials))
            for _ in heat:
                row = {at: next(found) for at in left}
                if all(own.trials for own in row.values()):  # Or the budget would favour the first.
                    for at, own in row.items():
                        results[at] += own
        return results

    def _keep(
        self, kept: list[Entry], result: Evidence, alone: dict[Entry, Evidence], of_all: Evidence
    ) -> None:
        """A rule that has won nothing alone may have ridden on the others, so it isn't trusted."""
        kept = [rule for rule in kept if rule.status != "rejected" or result.net > 0]  # Revived.
        won = _status(result) == "active"
        winners = {id for id, own in self.trials.evidence.items() if own.net > 0}
        proven = [rule for rule in kept if won and rule.id in winners]
        riders = [rule for rule in kept if rule not in proven]
        variant = with_status("active", proven) + with_status("provisional", riders)
        if kept:
            groups = {"active": proven, "provisional": riders}
            named = " and ".join(f"{ids(own)} as {name}" for name, own in groups.items() if own)
            self.trials.decide(variant, f"Kept {named}: against examples alone, {result}.")
        kept_ids = {rule.id for rule in kept}
        if rest := [rule for rule in self.rules if rule.id not in kept_ids]:
            lost = [f"{r.id} alone {alone[r]}" for r in rest if alone[r].net < 0]
            reasons = "; ".join([*lost, f"all new rules together {of_all}"])
            self.trials.decide((), f"Rejected {ids(rest)}: {reasons}.")


def _unseen(variant: Variant, case: Case) -> Variant:
    """A task is not shown the rules on trial that were learned from it."""
    task = mask(case.task)
    return variant + with_status("rejected", (e for e in variant if e.source_task == task))


def _is_out(result: Evidence) -> bool:
    return result.net <= -FAR_BEHIND or (len(result.trials) >= PATIENCE and result.net <= 0)


def _status(result: Evidence) -> Status:
    if result.net >= 2 and result.is_decisive:
        return "active"
    leads = result.net > 0 and 2 * result.wins >= 3 * result.losses
    undecided = result.net == 0 and len(result.trials) < ENOUGH_TASKS
    return "provisional" if leads or undecided else "rejected"
