"""A named playbook in a store."""

import os

from honed.core.delta import Add, Change, Delta, Retire
from honed.core.entry import Entry, Scope, Snapshot, Votes
from honed.core.errors import InputError
from honed.core.identity import now
from honed.models.embedder import EMBEDDER, embed
from honed.recall.index import Index
from honed.store.database import Store
from honed.store.history import History
from honed.store.vectors import Vectors


class Playbook:
    """Versioned rules and examples. `store` defaults to `HONED_STORE`, then `.honed/store.db`."""

    def __init__(self, name: str = "default", store: str | os.PathLike[str] | None = None) -> None:
        if not name.strip():
            raise InputError("A playbook needs a name.")
        self.name = name
        self._store = Store(store)
        self._vectors = Vectors(self._store, EMBEDDER, embed)
        self._last_index = Index(Snapshot(), self._vectors)

    @property
    def version(self) -> int:
        """The newest version. A playbook that nothing was written to is at 0."""
        with self._store.transaction() as connection:
            return History(connection, self.name).head()

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The instructions, choices and entries of a version, retired ones included."""
        with self._store.transaction() as connection:
            return History(connection, self.name).snapshot(version)

    def votes(self) -> dict[str, Votes]:
        """By entry id. Votes belong to no version."""
        with self._store.transaction() as connection:
            return History(connection, self.name).votes()

    def add(
        self,
        text: str,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
    ) -> Entry:
        """Add a rule, shown always, or with `answer` an example, shown for similar tasks."""
        if scope not in (None, "always", "similar"):
            raise InputError(f"Unknown scope {scope!r}. Use 'always' or 'similar'.")
        entry = Entry(
            text=text,
            answer=answer,
            section=section or ("general" if answer is None else "examples"),
            scope=scope or ("always" if answer is None else "similar"),
            created=now(),
        )
        return self._commit(Add(entry), "added by hand")

    def retire(self, id: str) -> None:
        """Stop showing an entry. Earlier versions keep it."""
        self._commit(Retire(id), "retired by hand")

    def _commit(self, change: Change, reason: str) -> Entry:
        with self._store.transaction(write=True) as connection:
            history = History(connection, self.name)
            applied = history.commit(Delta((change,)), base=history.head(), reason=reason)
        if applied.refused:
            raise InputError(f"Nothing was changed: {applied.refused[0]}.")
        return applied.written[0]

    def _index(self, version: int | None = None) -> Index:
        version = self.version if version is None else version
        index = self._last_index
        if index.snapshot.version != version:
            index = self._last_index = Index(self.snapshot(version), self._vectors)
        return index
