"""A named playbook in a store."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from honed.core.delta import undo
from honed.core.entry import Entry, Scope, Snapshot, Votes
from honed.core.errors import InputError
from honed.core.evidence import Evidence
from honed.core.identity import now
from honed.core.journal import Account, Edit, Version, edits
from honed.exchange import copy_of, take
from honed.formats.playbooks.files import FileFormat, read_copy, write_copy
from honed.learning.review import approved, dismissed
from honed.models.embedder import EMBEDDER, embed
from honed.recall.index import Index
from honed.store import journal
from honed.store.database import Store
from honed.store.history import History
from honed.store.vectors import Vectors

FilePath = str | os.PathLike[str]


class Playbook:
    """Versioned rules and examples. `store` defaults to `HONED_STORE`, then `.honed/store.db`.

    Each change is a new version.
    """

    def __init__(self, name: str = "default", store: FilePath | None = None) -> None:
        if not name.strip():
            raise InputError("A playbook needs a name.")
        self.name = name
        self._store = Store(store)
        self._vectors = Vectors(self._store, EMBEDDER, embed)
        self._last_index = Index(Snapshot(), self._vectors)

    @property
    def version(self) -> int:
        """The newest version. A playbook that nothing was written to is at 0."""
        with self._history() as history:
            return history.head()

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The instructions, choices and entries of a version, retired ones included."""
        with self._history() as history:
            return history.snapshot(version)

    def votes(self) -> dict[str, Votes]:
        """Opinions, by entry id. They belong to no version."""
        with self._history() as history:
            return history.merit.votes()

    def evidence(self) -> dict[str, Evidence]:
        """Trials with and without an entry, by its id. They belong to no version."""
        with self._history() as history:
            return history.merit.evidence()

    def log(self, *, limit: int | None = None, before: int | None = None) -> tuple[Version, ...]:
        """The versions, newest first, with what each changed and why."""
        with self._history() as history:
            return journal.log(history, limit, before)

    def diff(self, old: int | None = None, new: int | None = None) -> tuple[Edit, ...]:
        """By default, `new` is the newest version and `old` the one before it."""
        after = self.snapshot(new)
        return edits(self.snapshot(max(0, after.version - 1) if old is None else old), after)

    def why(self, id: str) -> Account:
        """An entry's source, history, trials and votes."""
        with self._history() as history:
            return journal.account(history, id)

    def add(
        self,
        text: str,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
        pinned: bool = False,
    ) -> Entry:
        """Add a rule, shown always, or with `answer` an example, shown for similar tasks."""
        with self._history(write=True) as history:
            entry = Entry(
                id=next(history.new_ids()),
                text=text,
                answer=answer,
                section=section or ("general" if answer is None else "examples"),
                scope=scope or ("always" if answer is None else "similar"),
                link=link or None,
                pinned=pinned,
                created=now(),
            )
            history.write([_vetted(entry)], "added by hand")
        return entry

    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        answer: str | None = None,
        section: str | None = None,
        scope: Scope | None = None,
        link: str | None = None,
    ) -> Entry:
        """Change what is given, and keep the rest. An empty `link` removes it."""

        def edited(entry: Entry) -> Entry:
            return replace(
                entry,
                text=entry.text if text is None else text,
                answer=entry.answer if answer is None else answer,
                section=section or entry.section,
                scope=scope or entry.scope,
                link=entry.link if link is None else link or None,
            )

        return self._change(id, "edited by hand", lambda entry, _: [_vetted(edited(entry))])

    def approve(self, id: str) -> Entry:
        """Make any entry active. Those that it contradicts or merges are retired."""

        def with_rivals(entry: Entry, history: History) -> list[Entry]:
            return approved(entry, {rival.id: rival for rival in history.current(entry.rivals)})

        return self._change(id, "approved by hand", with_rivals)

    def retire(self, id: str) -> Entry:
        """Stop showing an entry, or reject a proposed one. It is not learned again."""
        return self._change(id, "retired by hand", lambda entry, _: [dismissed(entry)])

    def pin(self, id: str, pinned: bool = True) -> Entry:
        """Nothing automatic changes a pinned entry."""
        reason = "pinned by hand" if pinned else "unpinned by hand"
        return self._change(id, reason, lambda entry, _: [replace(entry, pinned=pinned)])

    def rollback(self, version: int) -> int:
        """Make a new version that reads as an earlier one did, and return its number."""
        with self._history(write=True) as history:
            entries = undo(history.snapshot(), history.snapshot(version))
            reason = f"rolled back to version {version}"
            return history.write(entries, reason, settings=history.settings(version))

    def export_file(
        self, path: FilePath, *, format: FileFormat | None = None, version: int | None = None
    ) -> None:
        """The name's ending gives the format: .json, .md, .txt (`ace`) or .skillbook.json."""
        with self._history() as history:
            copy = copy_of(history, version)
        write_copy(copy, Path(path), format)

    def import_file(self, path: FilePath) -> tuple[Edit, ...]:
        """Add another playbook's entries, or bring this one into line with its own export."""
        copy, format = read_copy(Path(path))
        with self._history(write=True) as history:
            return take(history, copy, format, f"imported {Path(path).name}")

    def _change(
        self, id: str, reason: str, change: Callable[[Entry, History], list[Entry]]
    ) -> Entry:
        with self._history(write=True) as history:
            entry = history.entry(id)
            if (written := change(entry, history)) != [entry]:
                history.write(written, reason)
        return written[0]

    @contextmanager
    def _history(self, write: bool = False) -> Iterator[History]:
        with self._store.transaction(write=write) as connection:
            yield History(connection, self.name)

    def _index(self, version: int | None = None) -> Index:
        version = self.version if version is None else version
        index = self._last_index
        if index.snapshot.version != version:
            index = self._last_index = Index(self.snapshot(version), self._vectors)
        return index


def _vetted(entry: Entry) -> Entry:
    if not entry.text.strip():
        raise InputError("An entry needs text. Nothing was changed.")
    if entry.scope not in ("always", "similar"):
        raise InputError(f"Unknown scope {entry.scope!r}. Use 'always' or 'similar'.")
    return entry
