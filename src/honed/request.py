"""One request of an agent that Honed doesn't run: recall, then record.

Nothing here raises or waits past the deadline, if the store would.
"""

import logging
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

from honed.core.conversation import one_turn
from honed.core.entry import Entry, as_lessons
from honed.core.errors import BlockedError, IncompleteError
from honed.core.guard import Firing
from honed.core.run import run_key
from honed.entries.recall import withhold
from honed.entries.versions import LiveMemory, Memory, Wanted
from honed.guards.guards import Guards, Policy
from honed.models.judging import Judge
from honed.runs.formats.builder import Trace
from honed.runs.formats.messages import read_trace
from honed.runs.outbox import News, Outbox
from honed.runs.recording import as_blocked, as_run
from honed.support import telemetry
from honed.support.background import Deadline, in_own_thread
from honed.support.masking import rewritten

_log = logging.getLogger("honed")


@dataclass(frozen=True, kw_only=True)
class Requests:
    """What all the requests to one playbook share."""

    memory: Memory
    live: LiveMemory
    outbox: Outbox
    deadline: float | None
    withhold: float
    fail_open: bool
    sample: float
    judge: Judge

    def recall(
        self, wanted: Wanted, id: str, for_the_store: Deadline, for_the_search: Deadline
    ) -> tuple[int, tuple[Entry, ...]]:
        """The entries that a task is shown, and the version that they are from."""
        newest = self.live.newest(for_the_store)
        index, recalled = self.live.search(newest, wanted, for_the_search)
        if id and self.withhold:
            key, untried = run_key(id, wanted.tenant), index.untried(wanted.tenant)
            recalled, exposed = withhold(recalled, untried, key, self.withhold)
            if exposed:
                news = News(id, tenant=wanted.tenant, exposed=exposed)
                self.outbox.put(news, for_the_store.left())
        return index.snapshot.version, recalled.entries

    def guards(self, task: str, id: str, tenant: str | None, *, is_read: bool = False) -> Guards:
        """If the store `is_read` for this request, it is asked again only if that failed."""

        def load() -> list[Entry]:
            if not (is_read and self.live.has_guards):
                self.live.newest(Deadline(self.deadline))
            return self.live.guards(tenant)

        return Guards(load, one_turn(task, "").messages, self.policy(id, tenant, self.judge))

    def policy(self, id: str, tenant: str | None, judge: Judge) -> Policy:
        return Policy(
            fail_open=self.fail_open,
            judge=partial(judge.ask, lambda usage: self.outbox.put_soon(News(id, usage=usage))),
            sample=self.sample,
            on_firings=partial(self._note, id, tenant),
        )

    def _note(self, id: str, tenant: str | None, firings: list[Firing]) -> None:
        """No tool call waits for this."""
        with self.outbox.dropping("A guard's firing"):
            # The firings of one step have most of their texts in common.
            cleaned = rewritten(tuple(firings), cache(self.memory.store.clean))
            self.outbox.put_soon(News(id, tenant=tenant, firings=cleaned))


class Recording:
    """One request, for `with` or `async with`. Put `lessons` in the agent's prompt.

    The run is saved when the block ends. If the store can't take it in time, it waits on disk.
    """

    def __init__(self, requests: Requests, id: str, wanted: Wanted) -> None:
        self.id, self.task, self.tenant, self.lessons = id, wanted.task, wanted.tenant, ""
        self.shown: tuple[str, ...] = ()
        self._requests, self._wanted, self._trace = requests, wanted, Trace(wanted.task)
        self._deadline, self._stack = Deadline(requests.deadline), ExitStack()
        self._version: int | None = None
        self._guards: Guards | None = None

    @property
    def guards(self) -> Guards:
        """The playbook's guards, for this run's calls and answer."""
        if self._guards is None:
            is_read = self._version is not None
            self._guards = self._requests.guards(self.task, self.id, self.tenant, is_read=is_read)
        return self._guards

    def record(self, messages: object, *, tools: object = None) -> None:
        """Take the agent's messages, or just its answer.

        Raises `InputError` if they are in no known format.
        """
        with self._deadline.counting():
            try:
                self._trace = read_trace("" if messages is None else messages, self.task, tools)
            except (IncompleteError, RecursionError) as error:
                _log.warning("The run %r is recorded without its messages. %s", self.id, error)

    def __enter__(self) -> Self:
        with self._deadline.counting():
            self._recall()
        return self._begin_span()

    def __exit__(self, *exception: Any) -> None:
        self._end_span(*exception)
        with self._deadline.counting():
            self._save(*exception)

    async def __aenter__(self) -> Self:
        with self._deadline.counting():
            await in_own_thread(self._recall)
        return self._begin_span()

    async def __aexit__(self, *exception: Any) -> None:
        self._end_span(*exception)
        with self._deadline.counting():
            await in_own_thread(self._save, *exception)

    def _recall(self) -> None:
        deadline = self._deadline
        self._version, entries = self._requests.recall(self._wanted, self.id, deadline, deadline)
        self.lessons, self.shown = as_lessons(entries), tuple(entry.id for entry in entries)

    def _save(self, _kind: object = None, raised: object = None, *_traceback: object) -> None:
        trace = replace(self._trace, id=self.id, shown=self.shown, tenant=self.tenant)
        if self._guards and not trace.conversation.tools:  # A backtest needs what they were given.
            conversation = replace(trace.conversation, tools=self._guards.tools)
            trace = replace(trace, conversation=conversation)
        outbox = self._requests.outbox
        with outbox.dropping(f"The run {self.id!r}"):
            run, _ = as_run(trace, self._requests.memory.store.clean)
            if isinstance(raised, BlockedError):
                run = as_blocked(run, raised.rules)
            news = News(self.id, tenant=self.tenant, run=replace(run, version=self._version or 0))
            outbox.put(news, self._deadline.left())

    def _begin_span(self) -> Self:
        span = telemetry.run_span(self._requests.memory.name, self.id, self.tenant)
        self._span = self._stack.enter_context(span)
        self._span.set(telemetry.of_recall(self._version or 0, self.shown))
        return self

    def _end_span(self, *exception: Any) -> None:
        texts = map(self._requests.memory.store.clean, (self.task, self._trace.answer))
        with suppress(Exception):  # A `redact` that fails is reported when the run is saved.
            self._span.set_text(lambda: telemetry.exchange(*texts))
        self._stack.__exit__(*exception or (None, None, None))
