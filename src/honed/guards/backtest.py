"""Replays recorded runs through the checkpoint, and says which guards have earned enforcement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from honed.core.conversation import Conversation, Message
from honed.core.entry import Entry
from honed.core.feedback import StoredRun
from honed.core.guard import ANSWER, BLOCKED, Backtest, Firing, Guard, Mode
from honed.core.run import Run
from honed.core.words import counted
from honed.guards.checkpoint import Checkpoint, Decision
from honed.guards.facts import Call, Past

ENOUGH_PASSES = 5
_AGENTS = ("assistant", "tool")


class Replayed(NamedTuple):
    """A firing at the message in this `place`. The step may have been `stopped` at the time."""

    firing: Firing
    place: int
    stopped: bool


class Turn(NamedTuple):
    """The decisions on one reply of the model, each with its message's place and its fate."""

    past: Past
    decisions: list[Decision]
    places: list[int]
    stopped: list[bool]

    def replayed(self, verdicts: Mapping[str, str]) -> Iterator[Replayed]:
        for decision, place, stopped in zip(*self[1:], strict=True):
            for firing in (*decision.firings, *decision.fired_by(verdicts)):
                yield Replayed(firing, place, stopped)


def turns_of(checkpoint: Checkpoint, conversation: Conversation, time: str) -> Iterator[Turn]:
    """Shows the checkpoint only what it would have seen live."""
    past, messages = Past(tools=conversation.tools, time=time), conversation.messages
    for reply in _replies(messages):
        calls = {at: call for at in reply if (call := messages[at].call)}
        said = [messages[at] for at in reply if at not in calls]
        if said and said[0].role == "assistant" and not (calls or said[-1].interrupted):
            decision = checkpoint.decide(past, "\n".join(m.text for m in said))
            stopped = any(message.is_block for message in messages[reply.stop : reply.stop + 1])
            yield Turn(past, [decision], [reply[-1]], [stopped])
        for message in said:
            past.add(message)
        asked = [replace(call, failed=_was_refused(messages[at])) for at, call in calls.items()]
        if decisions := checkpoint.decide_calls(past, asked, [messages[at].place for at in calls]):
            yield Turn(past, decisions, list(calls), [call.blocked for call in calls.values()])
        for decision, call in zip(decisions, calls.values(), strict=True):
            assert isinstance(decision.step, Call)
            decision.step.finish(call.result, call.failed or call.blocked)


def _replies(messages: Sequence[Message]) -> list[range]:
    """The places of each reply of the model, its words and its calls, or of any other message."""
    starts: list[int] = []
    latest_with_calls = 0
    for at, message in enumerate(messages):
        if message.parallel:  # Any words between the two calls are of the same reply.
            del starts[latest_with_calls + 1 :]
        elif not (at and messages[at - 1].role == "assistant" and message.role in _AGENTS):
            starts.append(at)
        if message.call:
            latest_with_calls = len(starts) - 1
    return [range(*ends) for ends in pairwise([*starts, len(messages)])]


def _was_refused(message: Message) -> bool:
    """Only that was known before a turn's tools ran. Any other failure came later."""
    call = message.call
    return bool(call and (call.blocked or (call.failed and message.interrupted)))


def _as_it_went(run: Run) -> Conversation:
    """A run's conversation, with the drafts that guards blocked in Honed's own loop."""
    blocked = [
        message
        for draft in run.drafts
        if draft.answer and any(verdict.guard for verdict in draft.verdicts)
        for message in (Message("assistant", draft.answer), Message("system", BLOCKED))
    ]
    if not blocked:
        return run.conversation
    *before, last = run.conversation.messages
    if last.role != "assistant":
        messages = (*before, last, *blocked)
    elif any(verdict.guard for verdict in run.best.verdicts):
        messages = (*before, *blocked)
    else:
        messages = (*before, *blocked, last)
    return replace(run.conversation, messages=messages)


def turns_in(
    stored: StoredRun, entries: Sequence[Entry], keeps_steps: bool = False
) -> Iterator[Turn]:
    """Of a stored run, under those of the guards that are for its tenant."""
    run = stored.run
    checkpoint = Checkpoint([e for e in entries if e.is_for(run.tenant)], keeps_steps=keeps_steps)
    return turns_of(checkpoint, _as_it_went(run), run.time or stored.created)


def replay_run(entries: Sequence[Entry], stored: StoredRun) -> list[Replayed]:
    """With no model, so a judged guard fires only if its condition errs."""
    return [found for turn in turns_in(stored, entries) for found in turn.replayed({})]


def backtest(entries: Sequence[Entry], runs: Iterable[StoredRun]) -> list[Backtest]:
    """With no model, so a judged guard's result is empty, and leaves its mode as it is."""
    by_code = [entry for entry in entries if entry.guard and not entry.guard.judged]
    real = (stored for stored in (runs if by_code else ()) if not stored.run.exempt)
    results = results_of(by_code, ((stored, replay_run(by_code, stored)) for stored in real))
    found = {result.id: result for result in results}
    return [found.get(e.id) or Backtest(id=e.id, mode=e.guard.mode) for e in entries if e.guard]


def results_of(
    entries: Sequence[Entry], replays: Iterable[tuple[StoredRun, list[Replayed]]]
) -> list[Backtest]:
    found: dict[str, dict[str, list[str]]] = {entry.id: defaultdict(list) for entry in entries}
    errors: dict[str, str] = {}
    for stored, replayed in replays:
        run, outcome = stored.run, outcome_of(stored)
        fired = {firing.id for firing, _, stopped in replayed if not stopped}
        erred = {firing.id: firing.error for firing, _, _ in replayed if firing.error}
        errors = erred | errors
        for id in {firing.id for firing, _, _ in replayed}:
            found[id][outcome if id in fired else "stopped"].append(run.id)
        for id in erred:
            found[id]["unchecked"].append(run.id)
        if outcome == "passed":
            for entry in _watching_any(entries, run):
                found[entry.id]["passes"].append(run.id)
    return [_result(entry, found[entry.id], errors.get(entry.id, "")) for entry in entries]


def outcome_of(stored: StoredRun) -> str:
    if stored.feedback and stored.feedback.end_user:  # Anyone could give it.
        stored = replace(stored, feedback=None)
    if stored.failed:
        return "failed"
    return "passed" if stored.feedback or stored.grade is not None else "unjudged"


def _watching_any(entries: Sequence[Entry], run: Run) -> list[Entry]:
    used = {call.tool for call in run.conversation.calls} | ({ANSWER} if run.answer else set())
    return [
        entry
        for entry in entries
        if entry.guard and entry.is_for(run.tenant) and any(map(entry.guard.watches, used))
    ]


def _result(entry: Entry, runs: dict[str, list[str]], error: str) -> Backtest:
    assert entry.guard
    passes = len(runs.pop("passes", ()))
    ids = {name: tuple(own) for name, own in runs.items()}
    result = Backtest(id=entry.id, mode=entry.guard.mode, passes=passes, error=error, **ids)
    return result if entry.pinned else replace(result, mode=_earned_mode(entry.guard, result))


def _earned_mode(guard: Guard, result: Backtest) -> Mode:
    if guard.set_by != "backtest":
        return guard.mode
    if result.passed:
        return "watch"
    # Once enforced, it prevents the failures that were its evidence, and those may be forgotten.
    earned = guard.mode == "enforce" or (result.failed and result.passes >= ENOUGH_PASSES)
    return "enforce" if earned else "watch"


def finding(result: Backtest) -> str:
    """The backtest in a sentence."""
    failed = counted(len(result.failed), "failed run")
    if result.unjudged and not (result.failed or result.passes):
        return f"It fired only on runs without feedback: {len(result.unjudged)}."
    return f"It fired on {failed}, and on {len(result.passed)} of {result.passes} that passed."


def standing(entry: Entry, result: Backtest | None = None) -> str:
    """What the guard does now, why, and with its backtest what would change that."""
    assert entry.guard
    guard, state = entry.guard, entry.guard_state
    if state == "off":
        return f"Off, since its rule is {entry.status}."
    if state == "waiting":
        return "Waiting. It blocks nothing until its rule is approved."
    does = "Asks a person" if guard.asks and entry.enforced else str(state).capitalize()
    if guard.set_by == "file":
        return f"{does}, as a file has it. Its condition was edited there."
    if guard.set_by == "person" or entry.pinned:
        return f"{does}, as a person chose."
    if guard.judged and state == "watching" and not (result and result.passes):
        return "Watching, until a backtest by a model finds it right or you approve it."
    if result and guard.mode != result.mode:
        return f"{does}, until the next backtest sets it to {result.mode}."
    if state == "enforced":
        return f"Enforced. {guard.evidence}".strip()
    if result and result.passed:
        return "Watching, since it fired on a passed run. If that run was wrong, approve the rule."
    if result and result.failed:
        return f"Watching, until {ENOUGH_PASSES} passed runs have used its tool or you approve it."
    return "Watching, until a backtest finds it right or you approve it."
