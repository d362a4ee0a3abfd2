"""Recall and record around an agent that Honed doesn't run."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from honed.core.entry import Entry
from honed.core.errors import HonedError, InputError
from honed.core.feedback import Feedback
from honed.core.lessons import as_lessons
from honed.core.masking import rewritten, without_secrets
from honed.core.run import Draft, Run
from honed.core.task import Task
from honed.core.usage import Usage
from honed.memory.versions import Memory
from honed.traces.messages import Trace, read_trace

_log = logging.getLogger("honed")


@dataclass(frozen=True)
class Recorder:
    memory: Memory
    redact: Callable[[str], str] | None

    def recall(self, task: str) -> tuple[int, tuple[Entry, ...]]:
        """The version and its entries for a task. An agent must not go down with its memory."""
        try:
            index = self.memory.index()
            return index.snapshot.version, index.recall(task, "auto", ()).entries
        except HonedError as error:
            _log.warning("Going on without lessons. %s", error)
            return 0, ()

    def record(self, traces: Iterable[tuple[str, Trace]], version: int | None = None) -> list[str]:
        """The first answer under an id stands. Returns the ids that another run already has."""
        runs, taken = [self._as_run(id, trace) for id, trace in traces], []
        with self.memory.history(write=True) as history:
            for run in runs:
                earlier = history.runs.find(run.id)
                if not (earlier and earlier.drafts):
                    shown = (earlier or run).shown or run.shown
                    known = {entry.id for entry in history.current(shown)}
                    run = replace(
                        run,
                        version=history.head() if version is None else version,
                        shown=tuple(id for id in shown if id in known),
                    )
                    history.runs.save(run, teaches=True)
                elif run.drafts and (earlier.task, earlier.drafts) != (run.task, run.drafts):
                    taken.append(run.id)
        return taken

    def feedback(self, id: str, passed: bool, note: str, correction: str | None) -> None:
        if not isinstance(passed, bool):
            raise InputError(f"passed is True or False, not {passed!r}.")
        if passed and correction:
            raise InputError("An answer that passed needs no correction. Fail it, or give a note.")
        right = self._clean(correction) if correction and correction.strip() else None
        with self.memory.history(write=True) as history:
            history.runs.give(id, Feedback(passed, self._clean(note or "").strip(), right))

    def cleaned(self, draft: Draft) -> Draft:
        calls = tuple(rewritten(call, self._clean) for call in draft.tool_calls)
        return replace(draft, answer=self._clean(draft.answer), tool_calls=calls)

    def _as_run(self, id: str, trace: Trace) -> Run:
        if not id.strip():
            raise InputError("A run needs an id that is not empty.")
        draft = self.cleaned(trace.draft)
        return Run(
            id=id,
            task=Task(self._clean(trace.task)),
            drafts=(draft,) if draft.answer or draft.tool_calls else (),
            rounds=0,
            stop="unchecked",
            error="",
            version=0,
            shown=trace.shown,
            usage=Usage(cost=None),
        )

    def _clean(self, text: str) -> str:
        return without_secrets(self.redact(text) if self.redact and text else text)


class Recording:
    """One request, for `with` or `async with`. Put `lessons` in the agent's prompt.

    The run is saved when the block ends. If the store is down, a warning is logged instead.
    """

    def __init__(self, recorder: Recorder, task: str, id: str) -> None:
        self.id, self.task, self.lessons = id, task, ""
        self.shown: tuple[str, ...] = ()
        self._recorder, self._version, self._draft = recorder, 0, Draft("")

    def record(self, messages: object) -> None:
        """Take the agent's messages, or just its answer. Raises `InputError` if unreadable."""
        self._draft = read_trace(messages, self.task).draft

    def __enter__(self) -> Self:
        self._version, entries = self._recorder.recall(self.task)
        self.lessons, self.shown = as_lessons(entries), tuple(entry.id for entry in entries)
        return self

    def __exit__(self, *_exception: object) -> None:
        trace = Trace(self.task, self._draft, self.shown)
        try:
            if self._recorder.record([(self.id, trace)], self._version):
                raise InputError("Another run has its id.")
        except HonedError as error:
            _log.warning("The run %r was not recorded. %s", self.id, error)

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_exception: object) -> None:
        await asyncio.to_thread(self.__exit__)
