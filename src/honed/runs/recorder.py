"""The part of `Playbook` that keeps runs, their feedback and their guards' firings."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from honed.core.entry import ids_in
from honed.core.errors import InputError
from honed.core.feedback import Feedback, StoredRun
from honed.core.guard import Firing
from honed.core.run import id_and_tenant
from honed.runs.formats.feedback import as_feedback, feedback_rows
from honed.runs.formats.messages import read_trace
from honed.runs.logs import feedback_in, record_files
from honed.runs.outbox import FLUSH_SECONDS, Outbox
from honed.runs.recording import as_run, record
from honed.store.database import Store
from honed.store.forgetting import Forgetting
from honed.store.history import History
from honed.store.listing import catch_up, find_runs
from honed.support.files import FilePath
from honed.support.identity import ago, as_id, as_tenant
from honed.support.masking import rewritten

_log = logging.getLogger("honed")


class Recorder:
    name: str
    _store: Store
    _outbox: Outbox

    def record(
        self,
        id: object,
        messages: object,
        *,
        task: str | None = None,
        lessons: str = "",
        tools: object = None,
        tenant: object = None,
    ) -> None:
        """Keep a run. Give the `lessons` that it was shown, unless its messages hold them."""
        trace = read_trace(messages, task, tools)
        shown = ids_in(lessons, anywhere=True) or trace.shown
        trace = replace(trace, id=str(id), shown=shown, tenant=as_tenant(tenant))
        if record(self._store, self.name, [as_run(trace, self._store.clean)]):
            raise InputError(f"Another run has the id {str(id)!r}. Give each its own.")

    def record_file(
        self, path: FilePath, *, tools: object = None, skip_bad: bool = False, tenant: object = None
    ) -> list[str]:
        """Keep each run in a file of traces, and return their ids."""
        return record_files(self._store, self.name, [Path(path)], tools, skip_bad, tenant).ids

    def feedback(
        self,
        id: object,
        *,
        passed: bool | None = None,
        note: str = "",
        correction: str | None = None,
        score: float | str | None = None,
        end_user: bool = False,
        tenant: object = None,
    ) -> None:
        """Say how a run went. Giving it again replaces it, and what it taught.

        What an `end_user`'s feedback teaches is only proposed, and it is no evidence.
        With `tenant`, only a run of that tenant takes it; with an empty one, only a run of none.
        Without it, an id that several runs have is refused.
        """
        given = as_feedback(passed, note, correction, score, end_user)
        with self._history(write=True) as history:
            self._give(history, [(history.runs.key_of(id, tenant), given)])

    def feedback_file(
        self, path: FilePath, *, end_user: bool = False, tenant: object = None
    ) -> list[str]:
        """Give the feedback in JSON Lines, CSV or xlsx, and return the ids of its runs."""
        rows = feedback_rows(Path(path))
        with self._history(write=True) as history:
            return self._give(history, feedback_in(Path(path), rows, history, end_user, tenant))

    def stored_run(self, id: object, *, tenant: object = None) -> StoredRun:
        """A run with its feedback and grade. `tenant` is as for `feedback`."""
        with self._history() as history:
            return history.runs.stored(history.runs.key_of(id, tenant))

    def runs(
        self,
        *,
        limit: int = 50,
        skip: int = 0,
        failed: bool = False,
        search: str = "",
        tenant: object = None,
        id: object = None,
    ) -> list[StoredRun]:
        """The newest first. With `search`, those in which a word begins with each of its words."""
        self.flush()
        named = as_tenant(tenant), None if id is None else as_id(id)
        return find_runs(self._store, self.name, limit, skip, failed, search, *named)

    def firings(self, id: str, *, limit: int = 20) -> list[Firing]:
        """The latest times that an entry's guard fired, or erred, in real work."""
        with self._history() as history:
            return history.firings.latest(id, limit)

    def times_fired(self) -> dict[str, int]:
        """How often each guard has fired in real work, by entry id."""
        with self._history() as history:
            return history.firings.counts()

    def forget(
        self,
        *ids: object,
        tenant: object = None,
        older_than: timedelta | None = None,
        unlearned: bool = False,
    ) -> int:
        """Delete runs, by id or by age, and return how many. Entries that they taught stay.

        An old run stays until its feedback has been learned from, unless `unlearned` ones go too.
        """
        deleted, kept = self._forget(ids, tenant, older_than, unlearned)
        if kept:
            _log.warning("Old runs kept for `learn` to read: %d.", kept)
        return deleted

    @property
    def queued(self) -> int:
        """How many runs and firings are waiting on this machine for the store."""
        return len(self._outbox)

    @property
    def dropped(self) -> int:
        """How many it could not record. Each was logged as a warning."""
        return self._outbox.dropped

    def flush(self, timeout: float | None = FLUSH_SECONDS) -> bool:
        """Wait for what is `queued`, and say whether it is all out."""
        return self._outbox.flush(timeout)

    @contextmanager
    def _history(self, *, write: bool = False, listed: bool = False) -> Iterator[History]:
        """A transaction that sees the runs which were queued, and if `listed`, their listing."""
        if write:
            self._outbox.catch_up()
        else:
            self.flush()  # A reader can go on without them.
        if listed:
            catch_up(self._store, self.name)
        with self._store.transaction(write=write) as connection:
            yield History(connection, self.name)

    def _give(self, history: History, given: Iterable[tuple[str, Feedback]]) -> list[str]:
        """Returns the ids of the runs that took their feedback. Some run must."""
        taken, refusals = [], []
        for key, feedback in given:
            if refusal := history.runs.give(key, rewritten(feedback, self._store.clean)):
                refusals.append(refusal)
            else:
                taken.append(id_and_tenant(key)[0])
        if not taken:
            raise InputError("\n".join(refusals))
        for refusal in refusals:
            _log.warning("%s", refusal)
        return list(dict.fromkeys(taken))

    def _forget(
        self, ids: tuple[object, ...], tenant: object, age: timedelta | None, unlearned: bool
    ) -> tuple[int, int]:
        """Returns how many runs were deleted, and how many old ones wait for `learn`."""
        if bool(ids) == (age is not None) or not (ids or tenant is None):
            raise InputError("Say which runs to forget: by their ids, or by their age alone.")
        with self._history(write=True) as history:
            keys = [history.runs.key_of(id, tenant) for id in ids]
        forgetting = Forgetting(self._store, self.name)
        if age is None:
            counts = forgetting.runs(keys), 0
        else:
            counts = forgetting.older_than(ago(age), unlearned)
        self._store.compact()
        return counts
