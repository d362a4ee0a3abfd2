"""Recall and record around an agent that Honed doesn't run."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from honed.core.conversation import one_turn
from honed.core.entry import Entry
from honed.core.errors import BlockedError, HonedError, InputError
from honed.core.feedback import Feedback
from honed.core.guard import Firing
from honed.core.lessons import as_lessons
from honed.core.masking import all_rewritten, rewritten, without_secrets
from honed.core.run import Draft, Run, guard_verdict
from honed.core.task import Task
from honed.core.usage import Usage
from honed.guards.guards import Guards
from honed.memory.versions import Memory
from honed.memory.withholding import withhold
from honed.store.history import History
from honed.traces.messages import read_trace
from honed.traces.trace import Trace

_log = logging.getLogger("honed")
Logged = tuple[Run, Feedback | None]


@dataclass(frozen=True)
class Recorder:
    memory: Memory
    redact: Callable[[str], str] | None
    withhold: float = 0

    def recall(
        self, task: str, tokens: int | None, run_id: str, guarded: bool
    ) -> tuple[int, tuple[Entry, ...]]:
        """The version and its entries for a task. An agent must not go down with its memory."""
        try:
            index = self.memory.index()
            index = index if guarded else index.checking(())
            recalled = index.recall(task, "auto", (), tokens=tokens)
            recalled = withhold(self.memory, recalled, run_id, self.withhold if run_id else 0)
            return index.snapshot.version, recalled.entries
        except HonedError as error:
            _log.warning("Going on without lessons. %s", error)
            return 0, ()

    def guards(self, task: str, run_id: str) -> Guards:
        """If the store is down, those that were last read still hold."""
        try:
            index = self.memory.index()
        except HonedError as error:
            _log.warning("Going on with the guards that were last read. %s", error)
            index = self.memory.latest
        return Guards(index.guards, task, partial(self._note, run_id))

    def _note(self, run_id: str, firings: list[Firing]) -> None:
        try:
            with self.memory.history(write=True) as history:
                cleaned = (replace(firing, what=self._clean(firing.what)) for firing in firings)
                history.firings.add(cleaned, run_id)
        except HonedError as error:
            _log.warning("A guard fired, which was not recorded. %s", error)

    def record(self, runs: Iterable[Logged], version: int | None = None) -> list[int]:
        """The first answer under an id stands. Returns the places of runs whose id is taken."""
        taken = []
        with self.memory.history(write=True) as history:
            for at, (run, feedback) in enumerate(runs):
                earlier = history.runs.find(run.id)
                if not (earlier and earlier.drafts) or _goes_on(history, earlier, run):
                    shown = (*(earlier.shown if earlier else ()), *run.shown)
                    known = {entry.id for entry in history.current(shown)}
                    run = replace(
                        run,
                        version=history.head() if version is None else version,
                        shown=tuple(id for id in dict.fromkeys(shown) if id in known),
                    )
                    history.runs.save(run, teaches=True)
                elif run.drafts and not _is_held(run, earlier):
                    taken.append(at)
                    continue
                if feedback:
                    history.runs.give_logged(run.id, feedback)
        return taken

    def feedback(self, given: Iterable[tuple[str, Feedback]]) -> None:
        cleaned = [(id, self._clean_feedback(feedback)) for id, feedback in given]
        with self.memory.history(write=True) as history:
            for id, feedback in cleaned:
                history.runs.give(id, feedback)

    def cleaned(self, draft: Draft) -> Draft:
        calls = tuple(rewritten(call, self._clean) for call in draft.tool_calls)
        return replace(draft, answer=self._clean(draft.answer), tool_calls=calls)

    def as_run(self, trace: Trace) -> Logged:
        """With secrets masked and texts redacted."""
        if not trace.id.strip():
            raise InputError("A run needs an id that is not empty.")
        conversation = all_rewritten(trace.conversation, self._clean)
        draft = Draft(self._clean(trace.answer), by="agent", tool_calls=conversation.calls)
        run = Run(
            id=trace.id,
            task=Task(self._clean(trace.task)),
            drafts=(draft,) if conversation.messages else (),
            rounds=0,
            stop="unchecked",
            error="",
            version=0,
            shown=trace.shown,
            usage=Usage(cost=None),
            conversation=conversation,
            time=trace.time,
            client=trace.client,
        )
        return run, trace.feedback and self._clean_feedback(trace.feedback)

    def _clean_feedback(self, feedback: Feedback) -> Feedback:
        right = feedback.correction and self._clean(feedback.correction)
        return replace(feedback, note=self._clean(feedback.note).strip(), correction=right)

    def _clean(self, text: str) -> str:
        text = text.encode(errors="replace").decode()  # A log may cut an emoji in half.
        return without_secrets(self.redact(text) if self.redact and text else text)


def _goes_on(history: History, earlier: Run, run: Run) -> bool:
    """A conversation may be recorded again as it grows, unless its answer has been judged."""
    if run.conversation.messages == earlier.conversation.messages:
        return False
    # A client has the last word on its own session, unless this copy of it is an older one.
    if not (_begins(run, earlier) or (run.client and earlier.client and not _begins(earlier, run))):
        return False
    return run.answer == earlier.answer or not history.runs.stored(run.id).feedback


def _is_held(run: Run, stored: Run) -> bool:
    # Format 0001 kept only the task, and the last turn's calls and answer.
    summary = one_turn(stored.task.text, stored.answer, stored.best.tool_calls)
    if stored.conversation == summary and stored.task == run.task:
        return stored.answer in ("", run.answer)
    return _begins(stored, run)


def _begins(run: Run, opening: Run) -> bool:
    """Results are not compared, since they may have come in meanwhile."""
    whole, part = (
        [
            (m.role, m.text, m.call and (m.call.tool, m.call.arguments))
            for m in r.conversation.messages
        ]
        for r in (run, opening)
    )
    return whole[: len(part)] == part


class Recording:
    """One request, for `with` or `async with`. Put `lessons` in the agent's prompt.

    The run is saved when the block ends. If the store is down, a warning is logged instead.
    """

    def __init__(
        self, recorder: Recorder, task: str, id: str, tokens: int | None, guarded: bool
    ) -> None:
        self._guarded = guarded
        self.id, self.task, self.lessons, self._tokens = id, task, "", tokens
        self.shown: tuple[str, ...] = ()
        self._recorder, self._version, self._trace = recorder, 0, Trace(task)

    @cached_property
    def guards(self) -> Guards:
        """The playbook's guards, for this run's calls and answer."""
        return self._recorder.guards(self.task, self.id)

    def record(self, messages: object, *, tools: object = None) -> None:
        """Take the agent's messages, or just its answer. Raises `InputError` if unreadable."""
        self._trace = read_trace(messages, self.task, tools)

    def __enter__(self) -> Self:
        self._version, entries = self._recorder.recall(
            self.task, self._tokens, self.id, self._guarded
        )
        self.lessons, self.shown = as_lessons(entries), tuple(entry.id for entry in entries)
        return self

    def __exit__(self, _kind: object = None, raised: object = None, *_traceback: object) -> None:
        trace = replace(self._trace, id=self.id, shown=self.shown)
        try:
            run, feedback = self._recorder.as_run(trace)
            run = _as_blocked(run, raised) if isinstance(raised, BlockedError) else run
            if self._recorder.record([(run, feedback)], self._version):
                raise InputError("Another run has its id.")
        except HonedError as error:
            _log.warning("The run %r was not recorded. %s", self.id, error)

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.__exit__, *exception)


def _as_blocked(run: Run, error: BlockedError) -> Run:
    verdicts = tuple(guard_verdict(id, text) for id, text in error.rules.items())
    return replace(run, drafts=(replace(run.best, by="agent", verdicts=verdicts),), stop="blocked")
