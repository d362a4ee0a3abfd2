"""Records conversations. Turns that come close together share one write."""

import asyncio
from dataclasses import replace
from itertools import takewhile

from honed.core.conversation import Conversation
from honed.core.run import Draft, run_key
from honed.core.task import Task
from honed.integrations.proxy.dialogue import Dialogue, words_of
from honed.request import Requests
from honed.runs.formats.builder import Trace
from honed.runs.outbox import News
from honed.runs.recording import as_blocked, as_run
from honed.store.backends import Postgres
from honed.store.marks import Mark
from honed.support.background import Deadline, in_own_thread
from honed.support.masking import rewritten

# After a write, the next waits so long for each reply that was in it.
PAUSE_SECONDS, LONGEST_PAUSE = 0.02, 0.25
# A run's replies, each with the keys that the conversation had after it.
Replies = list[tuple[Dialogue, list[str]]]


class Scribe:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._is_shared = isinstance(requests.memory.store.backend, Postgres)
        self._waiting: dict[str, Replies] = {}
        self._writing: dict[str, Replies] = {}
        self._turn = asyncio.Lock()
        self._writer: asyncio.Task[None] | None = None

    def has(self, dialogue: Dialogue) -> bool:
        """Whether its run is on its way to the store, so that no other can have added to it."""
        key = run_key(dialogue.id, dialogue.tenant)
        return key in self._waiting or key in self._writing

    async def record(self, dialogue: Dialogue, keys: list[str], deadline: Deadline) -> None:
        if self._is_shared:  # The next turn may go to another proxy, which must find this one.
            with deadline.counting():
                await in_own_thread(self._write, [[(dialogue, keys)]], deadline.left())
            return
        self._waiting.setdefault(run_key(dialogue.id, dialogue.tenant), []).append((dialogue, keys))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._keep_writing())

    async def flush(self) -> int:
        """Writes all that waits, and returns how many replies that was."""
        async with self._turn:
            runs = list(self._waiting.values())
            self._writing, self._waiting = self._waiting, {}
            await in_own_thread(self._write, runs, self._requests.deadline)
            self._writing = {}
        return sum(map(len, runs))

    async def _keep_writing(self) -> None:
        while self._waiting:
            await asyncio.sleep(min(PAUSE_SECONDS * await self.flush(), LONGEST_PAUSE))

    def _write(self, runs: list[Replies], seconds: float | None) -> None:
        outbox = self._requests.outbox
        for replies in runs:
            with outbox.dropping(f"The run {replies[-1][0].id!r}"):
                outbox.put(self._news(replies), seconds)

    def _mask(self, conversation: Conversation) -> Conversation:
        return rewritten(conversation, self._requests.memory.store.clean)

    def _news(self, replies: Replies) -> News:
        marks: dict[str, Mark] = {}
        for dialogue, keys in replies:
            settled = [stretch.masked(self._mask).messages for stretch in dialogue.stretches]
            mark = replace(dialogue.mark, length=sum(map(len, settled)) + len(dialogue.last))
            marks |= dict.fromkeys(keys, mark)
        last = self._mask(Conversation(dialogue.last)).messages
        messages = tuple(message for stretch in (*settled, last) for message in stretch)
        conversation = Conversation(messages, dialogue.tools.masked(self._mask).tools)

        asked = (m.text for m in messages if m.role == "user" and not m.is_block)
        said = list(takewhile(lambda message: not message.call, reversed(last)))[::-1]
        trace = Trace("", id=dialogue.id, shown=dialogue.shown, tenant=dialogue.tenant)
        run = replace(
            as_run(trace, self._requests.memory.store.clean)[0],
            task=Task("\n\n".join(asked), tenant=dialogue.tenant),
            drafts=(Draft(words_of(said), by="agent", tool_calls=conversation.calls),),
            conversation=conversation,
            version=dialogue.version,
        )
        if dialogue.broken is not None:
            run = as_blocked(run, dialogue.broken)
        return News(dialogue.id, tenant=dialogue.tenant, run=run, marks=marks)
