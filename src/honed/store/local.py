"""What this machine keeps beside a store, for a process that can't reach it."""

import logging
import os
import secrets
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pydantic
from sqlalchemy import Connection, select

from honed.core.entry import Entry, Snapshot
from honed.core.run import run_key
from honed.store.backends import make_folder
from honed.store.database import Store, upsert
from honed.store.tables import receipts
from honed.support.identity import digest
from honed.support.records import dump_json, load_json

RECEIPTS_KEPT_NS = 24 * 3600 * 10**9


class Queue:
    """The writes that wait for the store, a file for each, named by the time of its making."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, content: bytes) -> None:
        name = f"{self._store.backend.local}.queued-{time.time_ns()}_{os.urandom(6).hex()}"
        write_privately(Path(name), content)

    def files(self) -> list[Path]:
        return _beside(self._store, "queued-")


def admit(connection: Connection, file: Path, id: str, tenant: str | None) -> bool:
    """Give a queued write its receipt. False if it has one, or its owner was erased since."""
    name = file.name.rpartition("-")[2]
    made = int(name.partition("_")[0])
    connection.execute(receipts.delete().where(receipts.c.key < str(made - RECEIPTS_KEPT_NS)))
    keys = name, _erased(run_key(id, tenant)), _erased(run_key("", tenant))
    if connection.scalar(select(receipts).where(receipts.c.key.in_(keys), receipts.c.time >= made)):
        return False
    connection.execute(receipts.insert(), {"key": name, "time": made})
    return True


def refuse_queued(connection: Connection, key: str) -> None:
    """Another machine may still have writes of this run or, with no id in the key, this tenant."""
    upsert(connection, receipts, key=_erased(key), time=time.time_ns())


def _erased(key: str) -> str:
    return f"erased {digest(key)}"


class Standby:
    """A copy of a playbook's guards, as they were last read."""

    def __init__(self, store: Store, playbook: str) -> None:
        self._file = Path(f"{store.backend.local}.guards-{digest(playbook)[:16]}")

    def load(self) -> tuple[Entry, ...] | None:
        with suppress(OSError, pydantic.ValidationError):
            return load_json(Snapshot, self._file.read_bytes()).entries
        return None

    def keep(self, guards: tuple[Entry, ...], version: int) -> tuple[Entry, ...]:
        """Saves the guards that were read, and returns those to use."""
        kept = self.load()
        if kept and not version:
            logging.getLogger("honed").warning(
                "The store has lost this playbook, so the guards that it last had still hold. "
                "To drop them, delete %s.",
                self._file,
            )
            return kept
        bare = tuple(map(_bare, guards))
        if bare != kept:
            with suppress(OSError):  # The next process then has no copy, and so fails closed.
                write_privately(self._file, dump_json(Snapshot(entries=bare)))
        return guards


def _bare(entry: Entry) -> Entry:
    """Without its source and its tests, which may quote a run that is later erased."""
    guard = entry.guard and replace(entry.guard, blocks=(), allows=(), evidence="")
    return replace(entry, guard=guard, source_run=None, source_task=None, shared_by=None)


def drop_copies(store: Store) -> None:
    """Of every playbook's guards, and what a killed process left half written."""
    for file in (*_beside(store, "guards-"), *_beside(store, "partial-")):
        file.unlink(missing_ok=True)


def token_of(store: Store) -> str:
    """The password of its pages. It is kept, so that a bookmark goes on working."""
    file = Path(f"{store.backend.local}.token")
    with suppress(OSError):
        if kept := file.read_text().strip():
            return kept
    token = secrets.token_urlsafe(24)
    with suppress(OSError):
        write_privately(file, token.encode())
    return token


def write_privately(path: Path, content: bytes) -> None:
    """For its owner's eyes only, and whole even if several processes write it at once."""
    make_folder(path.parent)
    prefix = f"{path.stem}.partial-"
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=prefix, delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(path)


def _beside(store: Store, kind: str) -> list[Path]:
    local = store.backend.local
    with suppress(OSError):
        prefix = f"{local.name}.{kind}"
        return sorted(file for file in local.parent.iterdir() if file.name.startswith(prefix))
    return []
