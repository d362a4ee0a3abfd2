"""Answers tasks with playbooks that might be, and keeps what is decided from that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from honed.core.entry import Entry, Snapshot, Status
from honed.core.evidence import Evidence, Trial
from honed.core.identity import now
from honed.core.masking import mask
from honed.core.score import Step
from honed.core.task import Case

# Entries as they would stand in place of today's. Of two with one id, the later counts.
Variant = tuple[Entry, ...]


class Lab(Protocol):
    snapshot: Snapshot
    share: float
    """How much of the budget may have been spent before trials stop."""

    @property
    def entries(self) -> Mapping[str, Entry]:
        """Those of the snapshot, as the variants that were adopted have changed them."""

    @property
    def is_spent(self) -> bool:
        """Whether a trial was left out, and no other can be paid for."""

    def adopt(self, variant: Variant) -> None: ...

    async def answer(
        self, wanted: Sequence[tuple[Case, Variant]], *, in_full: bool = False
    ) -> list[Step | None]:
        """None where the budget or a model failed. A prompt that is unchanged is not run again.

        A trial is a first draft. One `in_full` is run as a user's would be, whatever the budget.
        """

    def nearest(self, text: str, cases: Sequence[Case], count: int) -> list[Case]: ...

    def source(self, entry: Entry) -> Case | None:
        """The task that an entry was learned from, if the store still has it."""


@dataclass
class Hearing:
    """Each decision stands in all later trials. Nothing is written until the hearing ends."""

    lab: Lab
    decided: dict[str, Entry] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self.lab.entries

    @property
    def changed(self) -> tuple[Entry, ...]:
        stored = set(self.lab.snapshot.entries)
        return tuple(entry for entry in self.decided.values() if entry not in stored)

    def decide(self, variant: Variant, finding: str = "") -> None:
        self.lab.adopt(variant)
        self.decided.update((entry.id, entry) for entry in variant)
        self.findings += [finding] if finding else []

    def credit(self, entry: Entry, evidence: Evidence) -> None:
        self.evidence[entry.id] = self.evidence.get(entry.id, Evidence()) + evidence

    async def answer(
        self, cases: Sequence[Case], variant: Variant = (), *, in_full: bool = False
    ) -> list[Step | None]:
        return await self.lab.answer([(case, variant) for case in cases], in_full=in_full)

    async def compare(self, cases: Sequence[Case], with_it: Variant, without: Variant) -> Evidence:
        [evidence] = await self.compare_each([[(case, with_it) for case in cases]], without)
        return evidence

    async def compare_each(
        self, groups: Sequence[Sequence[tuple[Case, Variant]]], without: Variant = ()
    ) -> list[Evidence]:
        """All at once, and in pairs, so that a budget that runs out wastes one trial at most."""
        wanted = [
            (case, side) for group in groups for case, own in group for side in (without, own)
        ]
        steps = iter(await self.lab.answer(wanted))
        pairs = ([(next(steps), next(steps)) for _ in group] for group in groups)
        return [Evidence(tuple(trial(b, a) for a, b in own if a and b)) for own in pairs]


def trial(with_it: Step, without: Step) -> Trial:
    return Trial(
        task=mask(with_it.case.task),
        passed_with=with_it.passed,
        passed_without=without.passed,
        run_with=with_it.run.id,
        run_without=without.run.id,
        created=now(),
    )


def standing(status: Status, entries: Iterable[Entry]) -> Variant:
    return tuple(replace(entry, status=status) for entry in entries)


def ids(entries: Iterable[Entry]) -> str:
    return ", ".join(entry.id for entry in entries)
