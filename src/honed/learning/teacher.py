"""The outer loop's work on one run: keep the example, reflect, screen the lesson, curate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from honed.core.delta import Add, Change, Delta, Retire, Revise, targets
from honed.core.entry import Entry, plain
from honed.core.functions import call
from honed.core.identity import now
from honed.core.roles import Attempt, Curator, Experience, Proposal, Reflector
from honed.core.run import Run
from honed.core.score import Step
from honed.learning.terms import objection


@dataclass(frozen=True)
class Teacher:
    """Works against one version of a playbook: its `entries`, and a search of its rules."""

    reflector: Reflector | None
    curator: Curator
    entries: list[Entry]
    rules_like: Callable[[str], tuple[Entry, ...]]

    async def teach(self, step: Step, attempt: Attempt) -> Delta:
        run, first = step.run, step.run.drafts[0]
        right = step.case.reference or (run.answer if _was_repaired(run) else None)
        delta = self._example(run, right)
        stumbled = _was_repaired(run) or any(call.failed for call in first.tool_calls)
        if step.passed and not stumbled:
            return delta + Delta(votes=dict.fromkeys(run.shown, True))
        copied = (e.id for e in attempt.recalled.entries if e.answer == run.answer)
        delta += Delta(votes=dict.fromkeys(() if step.passed else copied, False))
        if self.reflector is None:
            return delta

        experience = Experience(
            run=run,
            wrong=first,
            right=run.answer if step.passed else right,
            instructions=attempt.instructions,
            format=attempt.format,
            recalled=attempt.recalled,
            ask=attempt.ask,
        )
        reflection = await call(self.reflector, experience)
        votes = dict.fromkeys(reflection.helpful, True) | dict.fromkeys(reflection.harmful, False)
        delta += Delta(votes={id: vote for id, vote in votes.items() if id in run.shown})
        if not reflection.lesson:
            return delta
        rule = _entry(run, text=reflection.lesson, section=reflection.section, status="provisional")
        return delta + await self._curate(rule, experience)

    async def _curate(self, rule: Entry, experience: Experience) -> Delta:
        if known := self._find(rule):
            return Delta(votes={known.id: True})
        if reason := objection(rule.text, experience):
            return Delta(refused=(f"{rule.text} ({reason})",))
        proposal = Proposal(entry=rule, neighbours=self.rules_like(rule.text), ask=experience.ask)
        delta = await call(self.curator, proposal)
        if reason := next(self._faults(delta, proposal, experience), ""):
            return Delta((Add(rule),), refused=(f"the curator's change ({reason})",))
        return delta

    def _faults(self, delta: Delta, proposal: Proposal, experience: Experience) -> Iterator[str]:
        """Why the curator's delta can't stand. The lesson is then added as it is."""
        shown = {entry.id: entry for entry in proposal.neighbours}
        yield from (
            f"{id} is not a rule that it was shown" for id in delta.votes if id not in shown
        )
        for change in delta.changes:
            for id in targets(change):
                if id not in shown:
                    yield f"{id} is not a rule that it was shown"
                elif shown[id].status != "provisional":
                    yield f"{id} is trusted, and one untested lesson can't overrule it"
            if not isinstance(change, Retire):
                old = [shown[id].text for id in targets(change) if id in shown]
                if reason := objection(change.entry.text, experience, old):
                    yield reason

    def _example(self, run: Run, right: str | None) -> Delta:
        if right is None:
            return Delta()
        example = _entry(run, text=run.task.text, answer=right, section="examples", scope="similar")
        known = self._find(example)
        if known is None:
            return Delta((Add(example),))
        outdated = known.answer != right and known.source_run is not None
        return Delta((Revise(known.id, example),) if outdated else ())

    def _find(self, entry: Entry) -> Entry | None:
        wanted = _identity(entry)
        return next((known for known in self.entries if _identity(known) == wanted), None)


def without_repeats(wave: dict[int, tuple[Step, Delta]]) -> dict[int, tuple[Step, Delta]]:
    """Runs of one wave can't see each other's lessons. The first to add an entry keeps it."""
    added: set[tuple[str, str]] = set()

    def is_new(change: Change) -> bool:
        if not isinstance(change, Add):
            return True
        new = _identity(change.entry) not in added
        added.add(_identity(change.entry))
        return new

    return {
        at: (step, replace(delta, changes=tuple(filter(is_new, delta.changes))))
        for at, (step, delta) in wave.items()
    }


def _was_repaired(run: Run) -> bool:
    return run.passed and run.best is not run.drafts[0]


def _identity(entry: Entry) -> tuple[str, str]:
    return entry.kind, plain(entry.text)


def _entry(run: Run, **content: Any) -> Entry:
    return Entry(**content, source_run=run.id, source_task=run.task.text, created=now())
