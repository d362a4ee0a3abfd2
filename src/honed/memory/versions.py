"""A playbook's versions in its store, each ready to be searched."""

from collections.abc import Iterator
from contextlib import contextmanager

from honed.core.entry import Snapshot
from honed.memory.index import Index
from honed.memory.similarity import Corpus
from honed.models.embedder import EMBEDDER, embed
from honed.store.database import Store
from honed.store.history import History
from honed.store.vectors import Vectors


class Memory:
    def __init__(self, name: str, store: Store) -> None:
        self.name, self.store = name, store
        self._latest = self._empty = Index(Corpus(embed, Vectors(store, EMBEDDER, embed)))

    @contextmanager
    def history(self, write: bool = False) -> Iterator[History]:
        with self.store.transaction(write=write) as connection:
            yield History(connection, self.name)

    def snapshot(self, version: int | None = None) -> Snapshot:
        if version is None or version >= self._latest.snapshot.version:
            return self.index(version).snapshot
        with self.history() as history:
            return history.snapshot(version)

    def index(self, version: int | None = None) -> Index:
        """Only what has changed since the last one is read."""
        latest = self._latest
        with self.history() as history:
            version = history.head() if version is None else version
            if version == latest.snapshot.version:
                return latest
            base = latest if version > latest.snapshot.version else self._empty
            news = history.snapshot(version, after=base.snapshot.version)
        index = base.changed(news.entries, news)
        if base is latest:
            self._latest = index
        return index
