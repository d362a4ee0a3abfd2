"""Replays guards over recorded runs, with no model, and says which have earned enforcement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from honed.core.conversation import Conversation
from honed.core.entry import Entry
from honed.core.feedback import StoredRun
from honed.core.guard import ANSWER, Backtest, Firing, Guard, Mode
from honed.guards.facts import Facts
from honed.guards.guards import firings

ENOUGH_PASSES = 5


def replay(
    entries: Sequence[Entry], conversation: Conversation, answer: str, time: str
) -> Iterator[Firing]:
    """Each guard sees only what came before a step. A call that was blocked never took place."""
    watched = {name for entry in entries if entry.guard for name in entry.guard.watched}
    messages = conversation.messages
    steps = [
        Facts(messages[:at], message.call, time=time)
        for at, message in enumerate(messages)
        if message.call and message.call.tool in watched and not message.call.blocked
    ]
    if ANSWER in watched and answer:
        last = max((at for at, m in enumerate(messages) if m.role == "assistant"), default=None)
        steps.append(Facts(messages[:last], answer=answer, time=time))
    for step in steps:
        yield from (firing for _, firing in firings(entries, step))


def backtest(entries: Sequence[Entry], runs: Iterable[StoredRun]) -> list[Backtest]:
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    errors: dict[str, str] = {}
    for stored in (stored for stored in runs if not stored.run.exempt):
        run = stored.run
        if stored.feedback and stored.feedback.end_user:  # Anyone could give it.
            stored = replace(stored, feedback=None)
        applying = [entry for entry in entries if entry.is_for(run.tenant)]
        judged = stored.failed or stored.feedback or stored.grade is not None
        outcome = "failed" if stored.failed else "passed" if judged else "unjudged"
        own = list(replay(applying, run.conversation, run.answer, run.time or stored.created))
        fired = {firing.id for firing in own if not firing.error}
        erred = {firing.id: firing.error for firing in own if firing.id not in fired}
        errors = erred | errors
        used = {call.tool for call in run.conversation.calls} | ({ANSWER} if run.answer else set())
        for id in fired:
            found[id, outcome].append(run.id)
        for id in erred:
            found[id, "unchecked"].append(run.id)
        for entry in applying if outcome == "passed" else ():
            if entry.guard and entry.guard.watched & used and entry.id not in erred:
                found[entry.id, "passes"].append(run.id)
    results = []
    for entry, guard in ((entry, entry.guard) for entry in entries if entry.guard):
        result = Backtest(
            id=entry.id,
            mode=guard.mode,
            failed=tuple(found[entry.id, "failed"]),
            passed=tuple(found[entry.id, "passed"]),
            unjudged=tuple(found[entry.id, "unjudged"]),
            unchecked=tuple(found[entry.id, "unchecked"]),
            passes=len(found[entry.id, "passes"]),
            error=errors.get(entry.id, ""),
        )
        results.append(replace(result, mode=_mode(guard, result, entry.pinned)))
    return results


def _mode(guard: Guard, result: Backtest, pinned: bool) -> Mode:
    if pinned or guard.set_by != "backtest":
        return guard.mode
    if result.passed:
        return "watch"
    # Once enforced, it prevents the failures that were its evidence, and those may be forgotten.
    earned = guard.mode == "enforce" or (result.failed and result.passes >= ENOUGH_PASSES)
    return "enforce" if earned else "watch"


def finding(result: Backtest) -> str:
    """The backtest in a sentence."""
    failed = "1 failed run" if len(result.failed) == 1 else f"{len(result.failed)} failed runs"
    if result.unjudged and not (result.failed or result.passes):
        return f"It fired only on runs without feedback: {len(result.unjudged)}."
    return f"It fired on {failed}, and on {len(result.passed)} of {result.passes} that passed."


def standing(entry: Entry, result: Backtest) -> str:
    """Why the guard has its mode, and what would change it."""
    assert entry.guard
    mode, set_by = entry.guard.mode, entry.guard.set_by
    if set_by == "person" or entry.pinned:
        return f"{'Enforced' if mode == 'enforce' else 'Watching'}, as a person chose."
    if mode != result.mode:
        return f"The next backtest will set it to {result.mode}."
    if mode == "enforce":
        waits = "" if entry.in_use else " It blocks nothing until its rule is approved."
        return f"Enforced. {entry.guard.evidence}{waits}".strip()
    if result.passed:
        return "Watching, since it fired on a passed run. If that run was wrong, approve the rule."
    if not result.failed:
        return "Watching, until it fires on a failed run or you approve it."
    wanted = "can be checked" if result.unchecked else "have used its tool"
    return f"Watching, until {ENOUGH_PASSES} passed runs {wanted} or you approve it."
