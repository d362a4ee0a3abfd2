"""Settles, by trial, a lesson that would take the place of other rules."""

from collections.abc import Sequence
from dataclasses import replace

from honed.core.entry import Entry, Variant, ids, with_status
from honed.core.evidence import Evidence
from honed.core.task import Case
from honed.gate.trials import Trials

NEIGHBOURS = 4


async def settle(trials: Trials, lesson: Entry, cases: Sequence[Case], aside: Variant) -> None:
    """`aside` takes other new entries out of the trials. A draw is left to a person."""
    rivals = [entry for id in lesson.rivals if (entry := trials.entries[id]).in_use]
    if not rivals:
        return trials.decide((replace(lesson, status="provisional", contradicts=(), merges=()),))
    against = f"{lesson.id} against {ids(rivals)}"
    if any(rival.pinned for rival in rivals):
        return trials.decide(with_status("proposed", [lesson]), f"{against}: pinned; you decide.")

    tried = all(rival.status == "active" for rival in rivals)
    swap = with_status("retired", rivals) + with_status(
        "active" if tried else "provisional", [lesson]
    )
    if lesson.contradicts:
        tasks = trials.nearest(lesson.source_task or lesson.text, cases, NEIGHBOURS)
    else:
        tasks = trials.sources([lesson, *rivals])
    evidence = await trials.compare(tasks, aside + swap, aside + tuple(rivals))
    trials.credit(lesson, evidence)
    won = _outcome(lesson, evidence, len(tasks))
    if won is None:
        trials.decide(with_status("proposed", [lesson]), f"{against}: {evidence}; you decide.")
    elif won:
        trials.decide(swap, f"{against}: {evidence}, and took the place.")
    else:
        trials.decide(with_status("rejected", [lesson]), f"{against}: {evidence}, and is rejected.")
    return None


def _outcome(lesson: Entry, evidence: Evidence, tasks: int) -> bool | None:
    if lesson.contradicts:
        return evidence.net > 0 if evidence.is_decisive else None
    if not tasks or len(evidence.trials) < tasks:
        return None
    return all(trial.passed_with for trial in evidence.trials)
