"""Backtests judged guards, by asking a model about a sample of the runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from honed.core.entry import Entry
from honed.core.feedback import StoredRun
from honed.core.guard import Backtest
from honed.core.model import Ask
from honed.core.run import Run
from honed.guards.backtest import (
    Replayed,
    Turn,
    outcome_of,
    results_of,
    turns_in,
)
from honed.guards.judge import Question, question_on
from honed.support.concurrency import for_each
from honed.support.identity import digest

CALLS_AT_ONCE = 4


@dataclass(frozen=True)
class Sampled:
    """A run, with each turn at which a judge would have been asked."""

    stored: StoredRun
    asked: list[tuple[Turn, Question]]


def sample(entries: Sequence[Entry], runs: Iterable[StoredRun], size: int) -> list[Sampled]:
    """As many failed runs as passed ones. Their ids choose them, so most stay as others come."""
    chosen: dict[str, list[Sampled]] = {"failed": [], "passed": []}
    for stored in runs:
        own = chosen.get(outcome_of(stored))
        if own is None or stored.run.exempt:
            continue
        if len(own) == size and _rank(stored) > _rank(own[-1].stored):
            continue
        if asked := list(_questions(entries, stored)):
            own.append(Sampled(stored, asked))
            own.sort(key=lambda sampled: _rank(sampled.stored))
            del own[size:]
    failed = chosen["failed"][: max(size // 2, size - len(chosen["passed"]))]
    return failed + chosen["passed"][: size - len(failed)]


def _rank(stored: StoredRun) -> str:
    return digest(stored.run.id)


def _questions(entries: Sequence[Entry], stored: StoredRun) -> Iterator[tuple[Turn, Question]]:
    for turn in turns_in(stored, entries):
        if question := question_on(turn.past, turn.decisions, enforced=None):
            yield turn, question


async def backtest_sample(
    entries: Sequence[Entry], runs: Sequence[Sampled], ask_about: Callable[[Run], Ask]
) -> list[Backtest]:
    """Raises `ModelError` if the judge fails, since that says nothing of a guard."""

    async def replayed(at: int) -> list[Replayed]:
        found: list[Replayed] = []
        for turn, question in runs[at].asked:
            verdicts = await question.put(ask_about(runs[at].stored.run))
            found += turn.replayed(verdicts)
        return found

    replays = await for_each(range(len(runs)), replayed, CALLS_AT_ONCE)
    return results_of(entries, ((runs[at].stored, own) for at, own in replays.items()))
