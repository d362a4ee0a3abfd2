"""Checks guards against their own tests and files of runs, so that a broken one fails a build."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from honed.core.entry import Entry
from honed.core.errors import InputError
from honed.core.guard import Firing
from honed.guards.backtest import turns_of
from honed.guards.checkpoint import Checkpoint
from honed.guards.vetting import vet
from honed.runs.formats.builder import Trace
from honed.runs.formats.files import BadLine, read_files


@dataclass
class Audit:
    """`firings` are the enforced guards', by run. `broken` says what is wrong, by entry."""

    firings: dict[str, list[Firing]] = field(default_factory=dict)
    broken: dict[str, list[str]] = field(default_factory=dict)

    def by_run(self, which: Literal["blocked", "error"]) -> dict[str, list[str]]:
        """The ids of the guards that blocked a step, or erred, in each run where any did."""
        ids = {run: [f.id for f in own if getattr(f, which)] for run, own in self.firings.items()}
        return {run: list(dict.fromkeys(own)) for run, own in ids.items() if own}


def audit(entries: Sequence[Entry], paths: Sequence[Path]) -> Audit:
    """A guard is broken if it fails its tests or, while enforced, errs or blocks a passed run."""
    found = Audit()
    for entry in entries:
        try:
            if entry.guard and entry.is_open:
                vet(entry.guard)
        except InputError as error:
            found.broken[entry.id] = [str(error)]
    enforced = [entry for entry in entries if entry.enforced]
    bad: list[BadLine] = []
    for _, trace in read_files(paths, bad):
        _replay(trace, [entry for entry in enforced if entry.is_for(trace.tenant)], found)
    if bad or (paths and not found.firings):
        raise InputError("\n".join(map(str, bad)) or f"{paths[0]} holds no runs.")
    return found


def _replay(trace: Trace, entries: list[Entry], found: Audit) -> None:
    firings, faults = found.firings.setdefault(trace.id, []), {}
    passed = trace.feedback and trace.feedback.passed and not trace.feedback.end_user
    asking = {entry.id for entry in entries if entry.guard and entry.guard.asks}
    turns = turns_of(Checkpoint(entries), trace.conversation, trace.time)
    for firing, _, stopped in (replayed for turn in turns for replayed in turn.replayed({})):
        firings.append(firing)
        if stopped:  # The agent was told at the time, and went on from there.
            continue
        if firing.error:
            faults[firing.id] = f"It errs on the run {trace.id}: {firing.error}."
        elif passed and firing.id not in asking:
            faults[firing.id] = f"It blocks the run {trace.id}, which passed."
    for id, fault in faults.items():
        found.broken.setdefault(id, []).append(fault)
