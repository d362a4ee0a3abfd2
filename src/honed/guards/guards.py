"""The checkpoint for one live conversation, as a program or an adapter meets it."""

import logging
import random
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from honed.core.conversation import Message, ToolCall, ToolSchema
from honed.core.entry import Entry
from honed.core.errors import BlockedError, IncompleteError, InputError, ModelError, StoreError
from honed.core.guard import ANSWER, BLOCKED, Firing, Guard
from honed.core.model import Ask
from honed.guards.checkpoint import Checkpoint, Decision
from honed.guards.facts import Past
from honed.guards.judge import Question, judged, question_on, raise_if_unjudged
from honed.guards.reading import looks_back
from honed.guards.wrapping import F, schema_of, wrapped
from honed.runs.formats.messages import read_so_far
from honed.runs.formats.parts import as_arguments
from honed.runs.formats.tools import read_tools
from honed.support import telemetry
from honed.support.background import in_own_thread
from honed.support.concurrency import in_background, wait_for
from honed.support.records import as_text

MAX_BLOCKS = 3
# The cause names a path or a server, which is for the log and not for the agent's user.
UNLOADED = f"{BLOCKED}s that can't be loaded now. No tool can be used until they are."
Calls = Iterable[Mapping[str, Any]]
# A turn's decisions so far, after the past that they were made on.
_Turn = tuple[Past, list[Decision]]
_log = logging.getLogger("honed")


@dataclass(frozen=True, kw_only=True)
class Policy:
    """How a conversation's guards are run.

    `judge` gives the way to ask the evaluator, if there is one. Judged guards that only watch are
    asked about the share `sample` of their turns.
    """

    fail_open: bool = False
    judge: Callable[[], Ask | None] = lambda: None
    sample: float = 0
    on_firings: Callable[[list[Firing]], object] = lambda _: None


class Guards:
    """The guards for one conversation. Get it from `Playbook.guards`, or a run's `guards`.

    Conditions see the task, and the calls that it was asked about. Give `messages`, in any format
    that Honed records, and they see those instead. Give the `tools`' schemas, and they see
    arguments with the types and defaults that the tool will get.

    A check raises `BlockedError` if the agent was blocked three times since its user spoke, and
    `ModelError` if a judge fails.
    """

    def __init__(
        self, load: Callable[[], Sequence[Entry]], opening: Sequence[Message], policy: Policy
    ) -> None:
        self._load, self._policy, self._own = load, policy, Past(opening)
        self._checkpoint = Checkpoint((), policy.fail_open)
        self._trouble = "The guards have not been read."
        # The calls that `check` was asked about, after so many messages.
        self._asked: tuple[int, list[ToolCall]] = 0, []
        self._lock = threading.RLock()
        self._loaded()

    @property
    def tools(self) -> tuple[ToolSchema, ...]:
        """The schemas that it has been given."""
        return tuple(self._own.tools.values())

    @property
    def enforced(self) -> list[Entry]:
        """The rules that can block anything."""
        return [entry for entry in self._loaded().entries if entry.enforced]

    def enforced_on(self, step: str) -> list[Entry]:
        """The rules that can block a tool, or "answer"."""
        return [entry for entry in self._loaded().watching(step) if entry.enforced]

    def check(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        messages: object = None,
        *,
        tools: object = None,
    ) -> str:
        """Why the call must not be made, to give the agent as its result. Empty if it may be.

        It sees the calls that were allowed before it, even if they have not returned.
        """
        call = ToolCall(tool, dict(arguments), "")
        return self._settle(self._one_call(call, messages, tools))[0].reason

    def check_turn(
        self, calls: Calls, messages: object = None, *, tools: object = None
    ) -> list[str]:
        """The same for all the calls that a model asked for at once, each {name, arguments}."""
        return [done.reason for done in self._settle(self._calls(calls, messages, tools))]

    def check_answer(self, answer: str, messages: object = None) -> str:
        """Why the answer must not be given. Empty if it may be."""
        return self._settle(self._answer(answer, messages))[0].reason

    def check_again(self, tool: str, arguments: Mapping[str, Any], *, tools: object = None) -> str:
        """For a call that was allowed, by the enforced guards that read nothing but the call.

        Use it where the arguments or the guards may have changed, and the messages are not at hand.
        """
        past, _ = self._read([], tools)
        alone = [e for e in self.enforced_on(tool) if e.guard and _reads_only_its_step(e.guard)]
        checkpoint = replace(self._checkpoint, entries=alone)
        decisions = self._decide(past, [ToolCall(tool, dict(arguments), "")], checkpoint)
        return self._settle((past, decisions))[0].reason if decisions[0].reason else ""

    async def acheck_turn(
        self, calls: Calls, messages: object = None, *, tools: object = None
    ) -> list[str]:
        """As `check_turn`, but it awaits a judge."""
        turn = await self._off_the_loop(self._calls, calls, messages, tools)
        return [done.reason for done in await self._asettle(turn)]

    async def acheck_answer(self, answer: str, messages: object = None) -> str:
        """As `check_answer`, but it awaits a judge."""
        turn = await self._off_the_loop(self._answer, answer, messages)
        return (await self._asettle(turn))[0].reason

    def allows_saying(self, text: str, messages: object = None) -> bool:
        """Whether words that come with tool calls may be shown: no guard on answers objects."""
        _, [decision] = self._answer(text, messages)
        return not (decision.broken or any(entry.enforced for entry in decision.to_judge))

    def record(
        self, tool: str, arguments: Mapping[str, Any], result: object, *, failed: bool = False
    ) -> None:
        """Tell it of a call that you made yourself, so that later conditions can see it."""
        made = ToolCall(tool, dict(arguments), "")
        with self._lock:
            call = next((c for c in self._own.calls if c.pending and c.asked == made), None)
            if call is None:
                self._own.append(call := self._own.prepare(made))
            call.finish(as_text(result), failed)

    def wrap(self, tool: F) -> F:
        """The same function, except that a blocked call is not made, and returns the reason."""
        self._own.tools.setdefault(tool.__name__, schema_of(tool))

        async def adecide(call: ToolCall) -> Decision:
            return (await self._asettle(await self._off_the_loop(self._one_call, call)))[0]

        return wrapped(tool, lambda call: self._settle(self._one_call(call))[0], adecide)

    def _loaded(self) -> Checkpoint:
        """It is empty while the guards can't be read, and each check then tries again."""
        if self._trouble:
            try:
                entries = self._load()
                self._checkpoint = Checkpoint(entries, self._policy.fail_open, keeps_steps=True)
                self._trouble = ""
            except StoreError as error:
                self._trouble = str(error)
        return self._checkpoint

    async def _off_the_loop(self, decide: Callable[..., _Turn], *given: object) -> _Turn:
        """While the guards can't be read, deciding waits for the store."""
        return await in_own_thread(decide, *given) if self._trouble else decide(*given)

    def _read(self, messages: object, tools: object = None) -> tuple[Past, list[ToolCall]]:
        """The past, and the calls of a turn that the messages end with, if that is under way."""
        if isinstance(messages, Past):  # From an adapter that keeps what it has read.
            return messages, []
        if tools:
            self._own.tools |= {tool.name: tool for tool in read_tools(tools)}
        if messages is None:
            return self._own, []
        try:
            before, under_way = read_so_far(messages)
        except IncompleteError:
            return Past((), self.tools, unknown="its earlier steps are not all there"), []
        return Past(before, self.tools), under_way

    def _answer(self, answer: str, messages: object) -> _Turn:
        checkpoint = self._loaded()
        with self._lock:
            past, _ = self._read(messages if checkpoint.watching(ANSWER) else None)
            return past, [checkpoint.decide(past, answer)]

    def _calls(self, calls: Calls, messages: object, tools: object) -> _Turn:
        try:
            turn = [ToolCall(c["name"], as_arguments(c.get("arguments")), "") for c in calls]
        except (AttributeError, KeyError, TypeError):
            raise InputError('Give each call as {"name": …, "arguments": {…}}.') from None
        with self._lock:
            past, _ = self._read(messages, tools)
            return past, self._decide(past, turn)

    def _one_call(self, call: ToolCall, messages: object = None, tools: object = None) -> _Turn:
        """The calls before it in its turn are decided again, but are not logged again."""
        with self._lock:
            past, under_way = self._read(messages, tools)
            earlier = [] if messages is None else self._before(call, past, under_way)
            return past, self._decide(past, [*earlier, call])[-1:]

    def _before(self, call: ToolCall, past: Past, turn: list[ToolCall]) -> list[ToolCall]:
        """Of equal calls in one turn, it is the first that has not been asked about."""
        length = len(past.messages) + len(past.calls)
        asked = self._asked[1] if self._asked[0] == length else []
        self._asked = length, [*asked, call]
        same = call.tool, call.arguments
        if not (places := [at for at, own in enumerate(turn) if (own.tool, own.arguments) == same]):
            return asked
        return turn[: places[min(asked.count(call), len(places) - 1)]]

    def _decide(
        self, past: Past, calls: list[ToolCall], checkpoint: Checkpoint | None = None
    ) -> list[Decision]:
        checkpoint = checkpoint or self._loaded()
        if self._trouble and not self._policy.fail_open:
            _log.warning("Tool calls are blocked until the guards can be read. %s", self._trouble)
            return [Decision(past.prepare(call), refusal=UNLOADED) for call in calls]
        return checkpoint.decide_calls(past, calls)

    def _settle(self, turn: _Turn) -> list[Decision]:
        past, decisions = turn
        if any(decision.needs_a_judge for decision in decisions):
            return wait_for(self._asettle(turn))
        with self._span(decisions) as span:
            return self._conclude(past, decisions, span)

    async def _asettle(self, turn: _Turn) -> list[Decision]:
        past, decisions = turn
        with self._span(decisions) as span:
            if any(decision.needs_a_judge for decision in decisions):
                decisions = await judged(self._checkpoint, past, decisions, self._policy.judge())
            return self._conclude(past, decisions, span)

    def _span(self, decisions: list[Decision]) -> AbstractContextManager[telemetry.Span]:
        """There is none for steps that no guard watches."""
        watched = (d.on for d in decisions if self._checkpoint.watching(d.on))
        on = "|".join(dict.fromkeys(watched))
        return telemetry.guard_span(on) if on else nullcontext(telemetry.Span())

    def _conclude(
        self, past: Past, decisions: list[Decision], span: telemetry.Span
    ) -> list[Decision]:
        firings = [firing for decision in decisions for firing in decision.firings]
        span.set(telemetry.of_firings(firings))
        if firings:
            self._policy.on_firings(firings)
        raise_if_unjudged(decisions)
        for firing in firings:
            if firing.error:
                _log.warning("The guard of %s could not be checked: %s", firing.id, firing.error)
        if self._policy.sample and random.random() < self._policy.sample:
            self._watch(past, decisions)
        for decision in decisions:
            if isinstance(decision.step, str):
                past.add(Message("assistant", decision.step))
        _count_blocks(past, [decision for decision in decisions if decision.reason])
        return decisions

    def _watch(self, past: Past, decisions: list[Decision]) -> None:
        """Has the judged guards that only watch asked, while the conversation goes on."""

        async def note(question: Question, ask: Ask) -> None:
            try:
                verdicts = await question.put(ask)
            except ModelError as error:
                return _log.warning("A guard that watches could not be judged. %s", error)
            if firings := [f for decision in decisions for f in decision.fired_by(verdicts)]:
                self._policy.on_firings(firings)
            return None

        question = question_on(past, decisions, enforced=False)
        if question and (ask := self._policy.judge()):
            in_background(note(question, ask))


def _reads_only_its_step(guard: Guard) -> bool:
    return not (guard.judged or looks_back(guard.block_if))


def _count_blocks(past: Past, blocked: list[Decision]) -> None:
    past.blocks += bool(blocked)
    if blocked and past.blocks > MAX_BLOCKS:
        rules = {entry.id: entry.text for decision in blocked for entry in decision.broken}
        times = f"The agent was blocked {MAX_BLOCKS + 1} times, and must stop."
        raise BlockedError(f"{times} {blocked[0].reason}", rules)
