"""A playbook's versions, read from its store and kept ready to be searched."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

from honed.core.entry import Entry, Recalled, Snapshot, Variant
from honed.core.errors import HonedError, StoreError
from honed.core.feedback import StoredRun
from honed.core.score import Ruling
from honed.entries.index import Index
from honed.entries.recall import RecallSetting
from honed.entries.similarity import Corpus
from honed.models.embedder import EMBEDDER, can_embed, embed
from honed.store.database import Store
from honed.store.history import History
from honed.store.local import Standby
from honed.store.vectors import Vectors
from honed.support.background import Deadline, Worker
from honed.support.functions import describe
from honed.support.masking import well_formed

INDEXES_KEPT = 16
RUNS_AT_ONCE = 500
# A request can embed fewer new entries than this, and still keep its deadline.
MANY_ENTRIES = 50
FIRST_READ_SECONDS = 30
LOAD_SECONDS = 600
# Of what is left of a deadline. The rest is kept for searching an earlier version.
NEWS_SHARE = 0.6
CHARACTERS_SEARCHED = 40_000
_log = logging.getLogger("honed")


class Memory:
    def __init__(self, name: str, store: Store) -> None:
        self.name, self.store = name, store
        self.vectors = Vectors(store, EMBEDDER, embed)
        self.latest = self._empty = Index(Corpus(embed, self.vectors))
        self._varied: tuple[Index, Variant] = self._empty, ()
        self._kept = lru_cache(INDEXES_KEPT)(self._make)
        self._unindexed = 0

    @contextmanager
    def history(self, write: bool = False, durable: bool = True) -> Iterator[History]:
        with self.store.transaction(write=write, durable=durable) as connection:
            yield History(connection, self.name)

    def snapshot(self, version: int | None = None) -> Snapshot:
        if version is None or version >= self.latest.snapshot.version:
            return self.index(version).snapshot
        newest = self.index().snapshot
        with self.history() as history:
            return history.rewound(newest, version)

    def runs(self, held_out: bool = True) -> Iterator[StoredRun]:
        """A page at a time. Runs that are `held_out` only scored a version."""
        after = ""
        while True:
            with self.history() as history:
                page = history.runs.after(after, RUNS_AT_ONCE, held_out)
            yield from page
            if len(page) < RUNS_AT_ONCE:
                return
            after = page[-1].run.key

    def enact(self, ruling: Ruling, by: str) -> Ruling:
        with self.history(write=True) as history:
            return history.enact(ruling, by)

    def index(self, version: int | None = None, variant: Variant = ()) -> Index:
        """A version, by default the newest, as `variant` would change it."""
        return self._read(None) if version is None else self._kept(version, variant)

    def wrote(self, entries: int) -> None:
        """Whoever writes many entries also indexes them, so that no request has to."""
        self._unindexed += entries
        if self._unindexed >= MANY_ENTRIES:
            self._unindexed = 0
            if (index := self.index()).is_searched():
                index.prepare()

    def _make(self, version: int, variant: Variant) -> Index:
        """Variants in a row differ in a few entries of many, so each is made from the last."""
        if not variant:
            return self._read(version)
        base, (last, varied) = self._kept(version, ()), self._varied
        if (last.snapshot.version, len(last.by_id)) != (version, len(base.by_id)):
            last, varied = base, ()
        wanted = {e.id: base.by_id[e.id] for e in varied} | {e.id: e for e in variant}
        index = last.changed(e for id, e in wanted.items() if last.by_id.get(id) is not e)
        self._varied = index, variant
        return index

    def _read(self, version: int | None) -> Index:
        """Only what has changed since the last one is read."""
        if (latest := self.latest).snapshot.version == version:
            return latest
        with self.history() as history:
            version = history.head() if version is None else version
            if version == latest.snapshot.version:
                return latest
            base = latest if version > latest.snapshot.version else self._empty
            news = history.snapshot(version, after=base.snapshot.version)
        index = base.changed(news.entries, news)
        if base is latest:
            self.latest = index
        return index


@dataclass(frozen=True, eq=False)
class Wanted:
    """What a request asks recall for."""

    task: str
    tokens: int | None
    guarded: bool
    tenant: str | None

    def __call__(self, index: Index, setting: RecallSetting) -> Recalled:
        task = well_formed(self.task[:CHARACTERS_SEARCHED])
        index = index if self.guarded else index.checking(())
        return index.recall(task, setting, (), tokens=self.tokens, tenant=self.tenant)


class LiveMemory:
    """The playbook for a request that can't wait. What is not at hand in time, it goes without.

    Each step has its own thread, so that one which hangs holds up none of the others.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory, self._searchable = memory, memory.latest
        self._reader, self._indexer = Worker("honed-reader"), Worker("honed-indexer")
        self._searcher = Worker("honed-searcher", threads=os.cpu_count() or 1)
        self._read_once = self._indexed_once = self._embedded_once = False
        self._troubles: dict[str, str] = {}
        self._standby = Standby(memory.store, memory.name)
        self._guards: tuple[Entry, ...] | None = None

    def warm_up(self, tokens: int | None) -> None:
        """Unlike a request, this waits as long as it takes, and fails if a step does."""
        self._read()
        self._read_once = True
        if self._memory.latest.is_searched(tokens):
            self._indexer.result(self._prepare, None)
            self._indexed_once = self._embedded_once = True

    def newest(self, deadline: Deadline) -> Index:
        """While the store gives no answer, the version that was last read."""
        seconds = deadline.left(NEWS_SHARE)
        with deadline.counting(self._read_once):
            if not (self._read_once or seconds is None):
                seconds = FIRST_READ_SECONDS
            try:
                self._reader.result(self._read, seconds)
                self._troubles.pop("The store", None)
            except Exception as error:
                self._warn("The store", error, self._memory.latest)
        self._read_once = True
        return self._memory.latest

    @property
    def is_behind(self) -> bool:
        """Whether the store gave no answer when it was last asked."""
        return "The store" in self._troubles

    @property
    def has_guards(self) -> bool:
        return self._guards is not None

    def guards(self, tenant: str | None) -> list[Entry]:
        """Those last read, by this process or else an earlier one. Raises `StoreError` if none."""
        known = self._standby.load() if self._guards is None else self._guards
        if known is None:
            raise StoreError(self._troubles.get("The store", "The store has not been read."))
        return [entry for entry in known if entry.is_for(tenant)]

    def search(self, newest: Index, search: Wanted, deadline: Deadline) -> tuple[Index, Recalled]:
        """If the search is too slow or fails, it finds what is always shown."""
        if newest.is_ever_searched and not newest.is_searched(search.tokens):
            return newest, search(newest, "auto")
        if newest is not self._searchable:
            self._index(newest, deadline)
        job = partial(search, index := self._searchable, "auto")
        if not index.is_ever_searched:
            return index, job()
        try:
            return index, self._searcher.submit(job).result(deadline.left())
        except Exception as error:
            self._searcher.withdraw(job)
            _log.warning("Going on without similar entries. %s", _cause_of(error, "The search"))
            return index, search(index, 0)

    def _read(self) -> None:
        index = self._memory.index()
        if index.guards is not self._guards and (index.snapshot.version or self._guards is None):
            self._guards = self._standby.keep(index.guards, index.snapshot.version)

    def _index(self, newest: Index, deadline: Deadline) -> None:
        """The deadline doesn't cover loading the embedder, or the first version."""
        if not newest.is_ever_searched:
            self._searchable, self._indexed_once = newest, True
            return
        try:
            if not self._embedded_once:
                self._embedded_once = True
                with deadline.counting(False):
                    self._indexer.result(can_embed, LOAD_SECONDS)
            seconds = deadline.left(NEWS_SHARE) if self._indexed_once else LOAD_SECONDS
            with deadline.counting(self._indexed_once):
                self._indexer.result(self._prepare, seconds)
            self._troubles.pop("Indexing", None)
        except Exception as error:
            self._warn("Indexing", error, self._searchable)
        self._indexed_once = True

    def _prepare(self) -> None:
        index = self._memory.latest
        index.prepare()
        self._searchable = index

    def _warn(self, step: str, error: Exception, instead: Index) -> None:
        """Once, for as long as the trouble lasts."""
        cause = _cause_of(error, step)
        if self._troubles.get(step) != cause:
            self._troubles[step], version = cause, instead.snapshot.version
            how = f"with version {version} of the playbook" if version else "without lessons"
            _log.warning("Going on %s. %s", how, cause)


def _cause_of(error: Exception, step: str) -> str:
    if isinstance(error, TimeoutError):
        return f"{step} took too long."
    return str(error) if isinstance(error, HonedError) else describe(error)
