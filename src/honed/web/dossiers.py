"""What is known for and against an entry, for a person who must decide on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from honed import Backtest, Entry, Explanation, Playbook, StoredRun
from honed.entries.review import approved, look_alikes
from honed.guards.backtest import backtest, standing
from honed.guards.vetting import failed_tests

RUNS_BACKTESTED = 1_000


@dataclass(frozen=True)
class Tried:
    """An entry's guard, with its own tests and its backtest on the newest `runs`."""

    entry: Entry
    backtest: Backtest
    runs: int

    @property
    def is_partial(self) -> bool:
        return self.runs == RUNS_BACKTESTED

    @property
    def standing(self) -> str:
        return standing(self.entry, self.backtest)

    @cached_property
    def failed_tests(self) -> dict[str, str]:
        return failed_tests(self.entry.guard) if self.entry.guard else {}

    @property
    def blocks_good_steps(self) -> bool:
        return bool(self.backtest.passed or self.failed_tests)


@dataclass(frozen=True)
class Dossier:
    """All that a person needs to decide on an entry."""

    why: Explanation
    source: StoredRun | None
    rivals: Sequence[Entry]
    alike: Sequence[Entry]
    tried: Tried | None

    @property
    def entry(self) -> Entry:
        return self.why.entry

    @property
    def approval_enforces(self) -> bool:
        return approved(self.entry, ())[0].enforced and not self.entry.enforced

    @property
    def warning(self) -> str:
        """What speaks against it. Votes count only where no trial does."""
        evidence, votes = self.why.evidence, self.why.votes
        if evidence.net < 0 or (evidence.live_effect.count and evidence.live_effect.high < 0):
            return "Answers were worse with it than without."
        if not evidence.trials and votes.harmful > votes.helpful:
            return "More runs found it harmful than helpful."
        if self.tried and self.tried.blocks_good_steps:
            return "Its guard fires on steps that were right."
        return ""


def try_guards(book: Playbook, entries: Sequence[Entry]) -> dict[str, Tried]:
    """By id. The runs are read once for each tenant, and not at all for a judged guard."""
    tried = {}
    for tenant in {entry.tenant for entry in entries}:
        own = [entry for entry in entries if entry.guard and entry.tenant == tenant]
        by_code = any(entry.guard and not entry.guard.judged for entry in own)
        runs = book.runs(limit=RUNS_BACKTESTED, tenant=tenant) if by_code else []
        for entry, result in zip(own, backtest(own, runs), strict=True):
            tried[entry.id] = Tried(entry, result, len(runs))
    return tried


def dossiers(book: Playbook, ids: Sequence[str]) -> list[Dossier]:
    whys, entries = list(map(book.why, ids)), book.snapshot().entries
    tried = try_guards(book, [why.entry for why in whys])
    with book._memory.history() as history:
        return [
            Dossier(
                why=why,
                source=history.runs.source_of(why.entry),
                rivals=history.current(why.entry.rivals),
                alike=look_alikes(why.entry, entries),
                tried=tried.get(why.entry.id),
            )
            for why in whys
        ]
