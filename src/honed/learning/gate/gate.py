"""The gate: decides by trials what becomes of the lessons that some steps have just taught."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from honed.core.entry import Entry, Snapshot, with_status
from honed.core.score import Ruling, Step
from honed.core.task import Case
from honed.core.usage import is_small
from honed.entries.versions import Memory
from honed.learning.gate.disputes import settle
from honed.learning.gate.screening import Screening
from honed.learning.gate.trials import ROUND, Trials
from honed.learning.gate.undo import FEW, protect, recheck, taken_back, undo_if_better
from honed.learning.trainer import Settings
from honed.support.identity import digest
from honed.support.masking import mask

# The default budget, in answers: for each task that failed or taught a rule, and at least.
# Online it is smaller, since trials hold up the next answer.
ANSWERS_PER_MISTAKE = {"online": 2, "offline": 6}
FEWEST_ANSWERS = {"online": 16, "offline": 24}
# Of the budget, what disputes may take while other rules await trial, and what is kept for trusted
# entries that start failing.
DISPUTES_SHARE = 0.3
RECHECK_SHARE = 0.3
FAILURES_IN_A_ROW = 3
# Of what new rules get, this share or this many answers judge them together. The rest judges each.
TOGETHER_SHARE = 0.3
TOGETHER_ANSWERS = 16
# When this many rules are judged and none is kept, rules have stopped paying.
FEWEST_TO_STOP = 3


@dataclass(frozen=True)
class Gate:
    """`steps` were learned from since `start`. `cases` are all the tasks so far."""

    trials: Trials
    start: Snapshot
    steps: Sequence[Step]
    cases: Sequence[Case]

    async def judge(self) -> Ruling:
        trials, settings, suspects = self.trials, self.trials.settings, self._suspects()
        trials.calls_a_trial = _calls_an_answer(self.steps)
        if settings.review:
            waiting = (e for e in self._lessons() if e.status == "proposed" and not e.rivals)
            trials.decide(with_status("provisional", waiting))
        trials.share = DISPUTES_SHARE if self._untried() else 1
        for lesson in self._lessons():
            if lesson.rivals and not lesson.in_use and (lesson.kind == "rule" or settings.review):
                await settle(trials, lesson, self.cases, with_status("rejected", self._aside()))
        await self._screen(1 - RECHECK_SHARE if suspects else 1)
        trials.share = 1
        if suspects:
            cases = [step.case for step in sorted(self.steps, key=lambda step: step.passed)]
            await recheck(trials, cases, suspects, "clear", self._grounds(suspects))
        await protect(trials, settings.protected, self.start, self._ours())
        if settings.review:
            self._leave_to_a_person()
        return trials.ruling()

    async def _screen(self, share: float) -> None:
        trials, rules = self.trials, self._untried()
        screening = Screening(trials, rules, trials.settings.dev or self.cases)
        needed = TOGETHER_ANSWERS * trials.calls_a_trial / max(1, share * trials.calls)
        kept_back = min(1, max(needed, TOGETHER_SHARE)) if len(rules) > 1 else 0
        trials.share = share * (1 - kept_back)
        await screening.each()
        trials.share = share
        tasks = {mask(case.task) for case in self.cases}
        own = [rule for rule in rules if rule.source_task in tasks]
        await screening.together(own)
        trials.paying = len(own) < FEWEST_TO_STOP or any(trials.entries[r.id].is_open for r in own)
        await self._against_the_start()

    async def _against_the_start(self) -> None:
        """Examples can do harm too. It is looked into if the start passes tasks that failed."""
        trials, ours = self.trials, self._ours()
        start = taken_back(trials, self.start, ours)
        shown = {id for id in ours if trials.entries[id].in_use}
        failed = [s.case for s in self.steps if not s.passed and shown.intersection(s.run.shown)]
        if len(failed) >= ROUND:
            steps = await trials.answer(failed[-ROUND:], start)
            if sum(step.passed for step in steps if step) > ROUND / 2:
                cases = sorted(
                    trials.settings.dev or self.cases, key=lambda case: digest(case.task)
                )
                await undo_if_better(trials, start, cases, "Undid all lessons", proof="clear")

    def _aside(self) -> list[Entry]:
        """What a dispute is tried without. New entries would cover for the old rule, and draw it.

        Older rules stay, since the lesson may rest on one. A small model's are too often false.
        """
        examples = [e for e in self._lessons() if e.kind == "example" and e.in_use]
        older = {e.id for e in self.start.entries if e.in_use}
        if is_small(self.trials.runner.models["reflector"]):
            older = set()
        return [*(rule for rule in self._untried() if rule.id not in older), *examples]

    def _lessons(self) -> list[Entry]:
        written = {entry.id for step in self.steps for entry in step.learned.written}
        return [
            e
            for e in self.trials.entries.values()
            if e.id in written and not (e.pinned or e.edited)
        ]

    def _ours(self) -> set[str]:
        return {entry.id for entry in self._lessons()} | set(self.trials.decided)

    def _untried(self) -> list[Entry]:
        """Provisional rules, proposals that need a trial, and rejected ones that came up again."""
        again = {e for e in self._lessons() if e.status == "rejected" and not e.rivals}
        rules = (e for e in self.trials.entries.values() if e.kind == "rule" and not e.pinned)
        return [e for e in rules if e in again or e.is_on_trial or e.awaits_trial]

    def _suspects(self) -> dict[str, list[int]]:
        """The older entries that were blamed, or whose last runs all failed, with those steps."""
        streaks: dict[str, list[int]] = {}
        for at, step in enumerate(self.steps):
            for id in step.run.shown:
                streaks[id] = [] if step.passed else [*streaks.get(id, ()), at][-FAILURES_IN_A_ROW:]
        grounds = {id: own for id, own in streaks.items() if len(own) == FAILURES_IN_A_ROW}
        for at, step in enumerate(self.steps):
            for id in step.blamed:
                grounds.setdefault(id, []).append(at)
        return {e.id: grounds[e.id] for e in self.start.entries if e.in_use and e.id in grounds}

    def _grounds(self, suspects: dict[str, list[int]]) -> list[Case]:
        """The failures to look into, latest first. One with many suspects says little of each."""
        places = {at for own in suspects.values() for at in own if not self.steps[at].passed}
        vague = [at for at in places if len(suspects.keys() & self.steps[at].run.shown) > FEW]
        places -= set(sorted(vague)[:-FAILURES_IN_A_ROW])
        return [self.steps[at].case for at in sorted(places, reverse=True)]

    def _leave_to_a_person(self) -> None:
        """Trials may reject a proposal. All else is advice, and changes nothing that is in use."""
        trials = self.trials
        stored = {entry.id: entry for entry in trials.snapshot.entries}
        trials.decided = {
            id: replace(entry, status="proposed") if entry.in_use else entry
            for id, entry in trials.decided.items()
            if not stored[id].in_use
        }
        trials.decide((), "Under review, nothing in use has changed.")


def gate_calls(
    steps: Sequence[Step], memory: Memory, settings: Settings, progress: float = 1
) -> int:
    """The budget so far, when this share of the tasks is done."""
    if settings.gate_calls is not None:
        return int(settings.gate_calls * progress)
    mistakes = sum(
        not step.passed or any(e.kind == "rule" and not e.guard for e in step.learned.written)
        for step in steps
    )
    entries = memory.index().by_id
    # A rule that has ended the mistakes must still get its trials.
    waiting = any(id in entries and entries[id].is_on_trial for s in steps for id in s.run.shown)
    return gate_answers(settings.mode, mistakes or waiting) * _calls_an_answer(steps)


def gate_answers(mode: str, mistakes: int) -> int:
    earned, fewest = ANSWERS_PER_MISTAKE[mode] * mistakes, FEWEST_ANSWERS[mode]
    if mode == "online":  # The gate comes round often, and a few answers at a time settle nothing.
        earned -= earned % fewest
    return max(fewest, earned) if mistakes else 0


def _calls_an_answer(steps: Sequence[Step]) -> int:
    drafts = [d for step in steps for d in step.run.drafts[:1] if d.by == "model"]
    return 1 + max((len(draft.tool_calls) for draft in drafts), default=0)
