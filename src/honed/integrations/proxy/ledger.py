"""Finds the conversation that a request goes on from: in memory, or else in the store."""

import asyncio
import logging
import uuid
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Literal, TypeVar

from honed.core.conversation import Conversation
from honed.core.entry import as_lessons
from honed.core.errors import InputError, StoreError
from honed.core.guard import ANSWER
from honed.core.run import run_key
from honed.entries.recall import beside
from honed.entries.versions import Wanted
from honed.guards.guards import Guards
from honed.integrations.proxy.dialogue import Dialogue, Stretch
from honed.integrations.proxy.history import Asked, gist, key_of
from honed.integrations.proxy.scribe import Scribe
from honed.models.judging import Judge
from honed.playbook import Playbook
from honed.runs.formats.parts import Record
from honed.store.changes import Changes
from honed.store.marks import Mark, latest_of
from honed.support.background import Deadline, Worker, in_own_thread

T = TypeVar("T")
# Of a run, for a request that would add to it. One that is `gone` was forgotten or erased.
Standing = Literal["open", "closed", "gone"]
MOST_KEYS = 2_000
MOST_CHARACTERS = 30_000_000
READERS = 4
UNSEEN = "the conversation's earlier turns did not pass through Honed"
_log = logging.getLogger("honed")


class Ledger:
    def __init__(self, book: Playbook) -> None:
        self.requests, self._book = book._requests, book
        self.scribe = Scribe(self.requests)
        self._known: OrderedDict[str, tuple[Dialogue, int]] = OrderedDict()
        self._characters = 0
        self._busy: set[str] = set()
        self._reader = Worker("honed-proxy", READERS)
        self._changes = Changes(self.requests.memory.store)
        self._read_at: int | None = None

    async def open(self, history: Asked, name: str, deadline: Deadline) -> Dialogue:
        """The conversation up to the reply that is asked for. The caller may `name` its run."""
        known = None
        if history.previous or history.turn:
            known = await self.find(history.key, history.tenant, deadline, history)
        is_its_own = known and known.mark.turn and f"{known.id}+".startswith(f"{name}+")
        if name and not is_its_own:
            if named := await self.find(latest_of(name, history.tenant), history.tenant, deadline):
                if _goes_on(named, history):
                    return named.hearing([*history.news, *history.instructions])
                name = _fork_of(name)
            known = known and replace(known, is_shared=False).marked(run_id=name, turn=0)
        if not known:
            return await self._begin(history, name or uuid.uuid4().hex, deadline)
        return await self._with_lessons(known.hearing(history.added), deadline)

    async def claim(
        self, dialogue: Dialogue, history: Asked, name: str, deadline: Deadline
    ) -> Dialogue:
        """Reads the newest guards, and settles whether the run goes on or a new one forks off."""
        standing: Standing | None = None
        if dialogue.mark.turn and not self.scribe.has(dialogue):
            standing = await self._ask(partial(self._standing, dialogue), deadline)
        else:
            await self.read_guards(deadline)
        if standing == "gone":
            dialogue = await self._begin(history, name or uuid.uuid4().hex, deadline)
        is_busy = latest_of(dialogue.id, dialogue.tenant) in self._busy
        has_gone_on = standing == "closed" or (dialogue.mark.turn and not self._is_latest(dialogue))
        if is_busy or has_gone_on or (dialogue.is_shared and not name):
            dialogue = dialogue.marked(run_id=_fork_of(name) if name else uuid.uuid4().hex)
        self._busy.add(latest_of(dialogue.id, dialogue.tenant))
        return replace(dialogue, is_shared=False)

    async def read_guards(self, deadline: Deadline) -> None:
        stamp = self._changes.stamp()
        if stamp is None or stamp != self._read_at:
            is_read = await self._ask(self._read_guards, deadline)
            self._read_at = stamp if is_read else None

    def guards(self, id: str, tenant: str | None, judge: Judge) -> Guards:
        """Those last read. Unlike a playbook's, they never wait for the store."""
        load = partial(self.requests.live.guards, tenant)
        return Guards(load, (), self.requests.policy(id, tenant, judge))

    def may_block(self, tenant: str | None, step: str = "") -> bool:
        """Whether this step, or without it any, could be blocked."""
        try:
            enforced = (e.guard for e in self.requests.live.guards(tenant) if e.enforced)
        except StoreError:
            return not (self.requests.fail_open or step == ANSWER)
        return any(guard and (not step or guard.watches(step)) for guard in enforced)

    def release(self, dialogue: Dialogue) -> None:
        self._busy.discard(latest_of(dialogue.id, dialogue.tenant))

    async def keep(
        self, dialogue: Dialogue, keys: list[str], size: int, deadline: Deadline
    ) -> None:
        """Records a reply, after which the conversation has these keys."""
        dialogue = dialogue.marked(turn=dialogue.mark.turn + 1)
        latest = latest_of(dialogue.id, dialogue.tenant)
        for key in keys:
            earlier = self._known.get(key) if key.startswith("history") else None
            is_shared = earlier and self._is_a_rival(earlier[0], dialogue)
            self._remember(key, replace(dialogue, is_shared=True) if is_shared else dialogue, size)
        self._remember(latest, dialogue, 0 if keys else size)
        self.release(dialogue)
        await self.scribe.record(dialogue, [*keys, latest], deadline)

    async def add_items(
        self, id: str, tenant: str | None, items: list[Record], is_new: bool, deadline: Deadline
    ) -> None:
        """For a conversation that the provider holds, and that the caller has added to."""
        key = key_of("id", tenant, id)
        empty = Dialogue(mark=Mark(uuid.uuid4().hex), tenant=tenant)
        if known := empty if is_new else await self.find(key, tenant, deadline):
            self._remember(key, known.hearing(items), len(gist(items)))

    async def find(
        self,
        key: str,
        tenant: str | None,
        deadline: Deadline,
        history: Asked | None = None,
    ) -> Dialogue | None:
        if key in self._known:
            self._known.move_to_end(key)
            return self._known[key][0]
        return await self._ask(partial(self._restore, key, tenant, history), deadline)

    async def _with_lessons(self, dialogue: Dialogue, deadline: Deadline) -> Dialogue:
        """They are chosen once, by the user's opening words."""
        if dialogue.lessons is not None:
            return dialogue
        wanted = Wanted(_opening(dialogue), None, True, dialogue.tenant)
        with deadline.counting():
            recall = partial(self.requests.recall, wanted, dialogue.id, deadline, deadline)
            version, entries = await in_own_thread(recall)
        shown = tuple(entry.id for entry in entries)
        return replace(dialogue, lessons=as_lessons(entries), shown=shown, version=version)

    async def _begin(self, history: Asked, id: str, deadline: Deadline) -> Dialogue:
        mark = Mark(id, unknown=UNSEEN if history.previous else "")
        empty = Dialogue(mark=mark, tenant=history.tenant)
        if history.previous or not history.turn:
            return await self._with_lessons(empty.hearing(history.all), deadline)
        # It is met midway. Should the request be sent again, it need not be read again.
        earlier = await self._with_lessons(empty.hearing(history.before), deadline)
        try:
            earlier = earlier.replying(history.turn)
        except InputError:
            earlier = earlier.hearing(history.turn)
        self._remember(history.key, replace(earlier, is_shared=True), history.size)
        return earlier.hearing(history.news)

    def _is_a_rival(self, earlier: Dialogue, new: Dialogue) -> bool:
        """Whether another run came to the same point, and its caller may yet go on from there."""
        is_waiting = earlier.is_shared or self._is_latest(earlier)
        return bool(earlier.id != new.id and earlier.mark.turn and is_waiting)

    def _is_latest(self, dialogue: Dialogue) -> bool:
        latest, _ = self._known.get(latest_of(dialogue.id, dialogue.tenant), (dialogue, 0))
        return latest.mark.turn <= dialogue.mark.turn

    def _remember(self, key: str, dialogue: Dialogue, size: int) -> None:
        self._characters += size - self._known.pop(key, (dialogue, 0))[1]
        self._known[key] = dialogue, size
        while len(self._known) > MOST_KEYS or self._characters > MOST_CHARACTERS:
            self._characters -= self._known.popitem(last=False)[1][1]

    async def _ask(self, job: Callable[[], T], deadline: Deadline) -> T | None:
        """None if the store gives no answer in time. Requests that wait for one job share it."""
        with deadline.counting():
            answer = asyncio.wrap_future(self._reader.submit(job))
            await asyncio.wait([answer], timeout=deadline.left())
        if answer.done():
            return answer.result()
        self._reader.withdraw(job)  # Any other request that shares it then goes without too.
        return None

    def _read_guards(self) -> bool:
        self.requests.live.newest(Deadline(self.requests.deadline))
        return not self.requests.live.is_behind

    def _standing(self, dialogue: Dialogue) -> Standing:
        self._read_guards()
        try:
            # Should it have left the queue meanwhile, the second look finds it.
            if not (found := self._latest(dialogue)) and self._book.queued:
                return "open"
            if not (found := found or self._latest(dialogue)):
                return "gone"
        except StoreError:
            return "open"
        latest, has_feedback = found
        return "closed" if has_feedback or latest.turn > dialogue.mark.turn else "open"

    def _latest(self, dialogue: Dialogue) -> tuple[Mark, bool] | None:
        with self.requests.memory.history() as history:
            return history.marks.find(latest_of(dialogue.id, dialogue.tenant))

    def _restore(self, key: str, tenant: str | None, asked: Asked | None) -> Dialogue | None:
        try:
            with self.requests.memory.history() as history:
                if not (found := history.marks.find(key)):
                    return None
                mark = replace(found[0], line=uuid.uuid4().hex)
                run = history.runs.stored(run_key(mark.run_id, tenant)).run
            entries = {entry.id: entry for entry in self._book.snapshot(run.version).entries}
        except StoreError as error:
            _log.warning("A conversation could not be looked up. %s", error)
            return None
        messages, start = run.conversation.messages, mark.length - len(mark.call_ids)
        stored = Conversation(messages[:start])
        empty = Dialogue(mark=Mark(run.id), tenant=tenant)
        # What the request holds is not masked, so guards are shown that.
        live = stored
        if asked and not asked.previous:
            live = Conversation(tuple(empty.hearing(asked.before).messages))
        found_again = replace(
            empty, mark=mark, stretches=(Stretch(live, stored),), last=messages[start : mark.length]
        )
        shown = [entries[id] for id in run.shown if id in entries and not entries[id].is_erased]
        lessons = as_lessons([beside(_opening(found_again), entry) for entry in shown])
        return replace(found_again, lessons=lessons, shown=run.shown, version=run.version)


def _fork_of(name: str) -> str:
    return f"{name}+{uuid.uuid4().hex[:8]}"


def _goes_on(named: Dialogue, history: Asked) -> bool:
    """Whether a history that was trimmed or summarised adds to the run that it names."""
    if history.previous:
        return False
    return not history.turn or named.mark.said == key_of("said", None, gist(history.turn))


def _opening(dialogue: Dialogue) -> str:
    opening = takewhile(lambda message: message.role in ("system", "user"), dialogue.messages)
    return "\n\n".join(message.text for message in opening if message.role == "user")
