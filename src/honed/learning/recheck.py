"""Finds the entries that now do harm, whatever their votes say."""

from collections.abc import Collection, Sequence

from honed.core.entry import Entry
from honed.core.score import Step
from honed.core.task import Case
from honed.learning.trials import Hearing, ids, standing

FAILURES_IN_A_ROW = 3


async def recheck(
    hearing: Hearing, cases: Sequence[Case], suspects: Collection[str], least_harm: int = 1
) -> None:
    """Retire the suspects without which at least `least_harm` more of the cases pass."""
    cleared: set[str] = set()
    for case in cases:
        if hearing.lab.is_spent:
            return
        [step] = await hearing.answer([case])
        if step is None or step.passed:
            continue
        free = {id for id in suspects if not hearing.entries[id].pinned} - cleared
        if not (culprits := await blame(hearing, step, free)):
            continue
        evidence = await hearing.compare(cases, (), standing("retired", culprits))
        for entry in culprits:
            hearing.credit(entry, evidence)
        if evidence.net <= -least_harm and evidence.is_decisive:
            hearing.decide(standing("retired", culprits), f"Retired {ids(culprits)}: {evidence}.")
        else:
            cleared |= {entry.id for entry in culprits}


async def blame(
    hearing: Hearing, failed: Step, suspects: Collection[str], *, in_full: bool = False
) -> list[Entry]:
    """The suspects without which a task passes: one if that is enough, else each that fails it."""
    entries = hearing.entries

    async def without(gone: Sequence[Entry]) -> Step | None:
        return (await hearing.answer([failed.case], standing("retired", gone), in_full=in_full))[0]

    def shown(step: Step) -> list[Entry]:
        return [entries[id] for id in reversed(step.run.shown) if id in suspects]

    for entry in shown(failed):
        if (step := await without([entry])) and step.passed:
            return [entry]
        if hearing.lab.is_spent and not in_full:
            return []
    everyone = [entries[id] for id in suspects if entries[id].in_use]
    if not ((step := await without(everyone)) and step.passed):
        return []
    # Stale entries cover for one another, and the next nearest moves up when one goes.
    culprits: list[Entry] = []
    step = failed
    while step and not step.passed:
        tried = {e: await without([o for o in everyone if o != e]) for e in shown(step)}
        if not (more := [entry for entry, alone in tried.items() if alone and not alone.passed]):
            return []
        culprits += more
        step = await without(culprits)
    return culprits if step else []


def failing(steps: Sequence[Step]) -> set[str]:
    """The entries that were blamed, or whose last runs all failed."""
    streaks: dict[str, int] = {}
    for step in steps:
        streaks |= {id: 0 if step.passed else streaks.get(id, 0) + 1 for id in step.run.shown}
    blamed = {id for step in steps for id in step.blamed}
    return blamed | {id for id, streak in streaks.items() if streak >= FAILURES_IN_A_ROW}
