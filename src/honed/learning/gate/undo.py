"""The one way to undo a lesson: compare two versions on cases, and keep the better."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from honed.core.delta import undo
from honed.core.entry import Entry, Snapshot, Variant, ids, with_status
from honed.core.score import Ruling, Step
from honed.core.task import Case
from honed.learning.gate.trials import Trials

# Up to so many suspects are left out one at a time. More are first narrowed down, in groups.
FEW, GROUPS = 8, 4
# The gate stops looking after so many failures in a row that no entry caused.
FRUITLESS = 8


async def undo_if_better(
    trials: Trials,
    undone: Variant,
    cases: Sequence[Case],
    finding: str,
    *,
    proof: Literal["in full", "lead", "clear"],
    credit: bool = False,
) -> bool:
    """Adopt `undone` if it scores higher. With `credit`, its entries keep the trials.

    On cases that the user named, any gain of runs `in full` counts, or a decisive `lead` of first
    drafts. What the gate undoes unasked must be `clear`.
    """
    if proof == "clear":
        as_it_stands = await trials.until_settled(cases, lambda _: (), undone)
        better = as_it_stands.effect.high < 0
    else:
        as_it_stands = await trials.compare(cases, (), undone, in_full=proof == "in full")
        gain = sum(trial.gain for trial in as_it_stands.trials)
        better = gain < 0 and (proof == "in full" or as_it_stands.is_decisive)
    for entry in undone if credit else ():
        trials.credit(entry, as_it_stands)
    if better:
        trials.decide(undone, f"{finding}: {as_it_stands}.")
    return better


def taken_back(trials: Trials, start: Snapshot, ours: Collection[str]) -> Variant:
    """These entries as they were at `start`. What others have written meanwhile stays."""
    known = {entry.id for entry in start.entries}
    return tuple(
        entry if entry.id in known or entry.kind == "example" else replace(entry, status="rejected")
        for entry in undo(Snapshot(entries=tuple(trials.entries.values())), start)
        if entry.id in ours and not trials.entries[entry.id].pinned
    )


async def protect(
    trials: Trials, cases: Sequence[Case], start: Snapshot, ours: Collection[str]
) -> None:
    """Take lessons back until every case that passed at the start passes again."""
    before = await trials.answer(cases, taken_back(trials, start, ours), in_full=True)
    owed = [step.case for step in before if step and step.passed]
    while everything := taken_back(trials, start, ours):
        now = await trials.answer(owed, in_full=True)
        if not (broken := next((step for step in now if step and not step.passed), None)):
            return
        suspects = {entry.id for entry in everything}
        blamed = await blame(trials, broken, suspects, singly=True, in_full=True)
        culprits = tuple(entry for entry in everything if trials.entries[entry.id] in blamed)
        for undone in filter(None, (culprits, everything)):
            finding = f"Undid {ids(undone)}, since {broken.case.place} is protected"
            if await undo_if_better(trials, undone, [broken.case], finding, proof="in full"):
                break
        else:
            return


async def retire_stale(trials: Trials, cases: Sequence[Case]) -> Ruling:
    """Try a playbook as it stands against today's tasks, and retire what does harm."""
    before = await trials.answer(cases)
    for singly in (False, True):  # Groups are quick, but may hide a culprit.
        in_use = [id for id, entry in trials.entries.items() if entry.in_use]
        await recheck(trials, cases, in_use, singly=singly)
    after = await trials.answer(cases)
    old, new = (sum(step.passed for step in steps if step) for steps in (before, after))
    now = f", and {new} without what was retired" if trials.decided else "; no entry is to blame"
    trials.decide((), f"{old} of {len(cases)} tasks passed{now if old < len(cases) else ''}.")
    return trials.runner.memory.enact(trials.ruling(), "recheck")


async def recheck(
    trials: Trials,
    cases: Sequence[Case],
    suspects: Collection[str],
    proof: Literal["lead", "clear"] = "lead",
    failed: Sequence[Case] | None = None,
    singly: bool = False,
) -> None:
    """Retire the suspects that now do harm. They are looked for where cases `failed`, if known."""
    free = {id for id in suspects if not trials.entries[id].pinned}
    looked_at = cases if failed is None else failed
    ready = fruitless = 0
    for at, case in enumerate(looked_at):
        if trials.is_spent or (failed is not None and fruitless == FRUITLESS):
            return
        # The longer nothing is found, the more go at once.
        ahead = max(fruitless, min(trials.settings.batch, FRUITLESS))
        if at >= ready and ahead > 1:
            await _ask_ahead(trials, looked_at[at : (ready := at + ahead)], free, singly)
        fruitless += 1
        [step] = await trials.answer([case])
        if step and not step.passed and (culprits := await blame(trials, step, free, singly)):
            retired, finding = with_status("retired", culprits), f"Retired {ids(culprits)}"
            await undo_if_better(trials, retired, cases, finding, proof=proof, credit=True)
            free, fruitless = free - {entry.id for entry in culprits}, 0


async def _ask_ahead(
    trials: Trials, cases: Sequence[Case], suspects: Collection[str], singly: bool
) -> None:
    """Get together the answers that `blame` would begin with, one after another."""
    everyone = [e for e in trials.entries.values() if e.id in suspects and e.in_use]
    failed = [step for step in await trials.answer(cases) if step and not step.passed]
    wanted = [
        (step.case, with_status("retired", group))
        for step in failed
        for group in (*_groups(_shown(trials, step, suspects), step.case, singly), everyone)
    ]
    await trials.run(wanted)


async def blame(
    trials: Trials, failed: Step, suspects: Collection[str], singly: bool, in_full: bool = False
) -> list[Entry]:
    """The suspects without which a task passes: one if that is enough, else each that fails it."""

    async def without(gone: Sequence[Entry]) -> Step | None:
        [step] = await trials.answer([failed.case], with_status("retired", gone), in_full=in_full)
        return step

    groups = _groups(_shown(trials, failed, suspects), failed.case, singly)
    while groups:
        group = groups.pop(0)
        if (step := await without(group)) and step.passed:
            if len(group) == 1:
                return group
            groups = _groups(group, failed.case, singly)
        elif trials.is_spent and not in_full:
            return []
    everyone = [e for e in trials.entries.values() if e.id in suspects and e.in_use]
    if not ((step := await without(everyone)) and step.passed):
        return []
    # Stale entries cover for one another, and the next nearest moves up when one goes.
    culprits: list[Entry] = []
    step = failed
    while step and not step.passed:
        shown = _shown(trials, step, suspects)
        tried = {e: await without([o for o in everyone if o != e]) for e in shown}
        if not (more := [entry for entry, alone in tried.items() if alone and not alone.passed]):
            return []
        culprits += more
        step = await without(culprits)
    return culprits if step else []


def _shown(trials: Trials, step: Step, suspects: Collection[str]) -> list[Entry]:
    """The nearest to the task comes first."""
    return [trials.entries[id] for id in reversed(step.run.shown) if id in suspects]


def _groups(entries: list[Entry], case: Case, singly: bool) -> list[list[Entry]]:
    """Each task splits them anew, since a culprit hides in a group that the task also needs."""
    if singly or len(entries) <= FEW:
        return [[entry] for entry in entries]
    mixed = random.Random(case.task).sample(entries, len(entries))
    return [mixed[first::GROUPS] for first in range(GROUPS)]
