"""Opens the store, brings its tables up to date, and hands out transactions."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from json import JSONDecodeError
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Table, bindparam, inspect, text
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, SQLAlchemyError

from honed.core.errors import InputError, StoreError
from honed.store.backends import BUSY_SECONDS, backend_for
from honed.store.tables import metadata
from honed.support.location import DEFAULT_STORE, nearest_store
from honed.support.masking import Rewrite, well_formed, without_secrets

REVISION = "0003"
POLL_SECONDS = 0.1
# Classes of PostgreSQL's error codes.
_OVER_A_LIMIT, _NOT_ALLOWED = "54", "42"
_log = logging.getLogger("honed")


class Store:
    """Nothing is opened, or created, until it is first used."""

    def __init__(
        self, location: str | os.PathLike[str] | None = None, redact: Rewrite | None = None
    ) -> None:
        self._redact = redact
        named = os.fspath(location or os.environ.get("HONED_STORE") or "")
        self.backend = backend_for(named or nearest_store() or DEFAULT_STORE)
        # Where it lies then hangs on the folder that the process began in.
        self._may_surprise = "://" not in named and not Path(named).expanduser().is_absolute()
        self._ready, self._process = False, os.getpid()

    @contextmanager
    def transaction(
        self, *, write: bool = False, patience: float = BUSY_SECONDS, durable: bool = True
    ) -> Iterator[Connection]:
        """A writer takes the lock at once, so what it reads holds until it commits.

        It waits for the lock for `patience` seconds. What is not `durable` doesn't wait for the
        disk: it outlasts a killed process, but a power cut only once a later write has waited.
        """
        with self._in_use(), self._begin(write, patience, durable) as connection:
            yield connection

    def clean(self, text: str) -> str:
        """A text as it may be kept here. Whatever holds a run's words is rewritten with this."""
        text = well_formed(text)
        return without_secrets(self._redact(text) if self._redact and text else text)

    @contextmanager
    def alone(self, name: str, seconds: float) -> Iterator[None]:
        """Wait so long for a `learn` of this name to end, and then keep any other waiting."""
        end = time.monotonic() + seconds
        while not (lock := self._try_lock(name)):
            if time.monotonic() > end:
                raise StoreError("`honed learn` is at work. Stop it or let it end, and try again.")
            time.sleep(POLL_SECONDS)
        with lock:
            yield

    @asynccontextmanager
    async def in_turn(self, name: str) -> AsyncIterator[None]:
        """As `alone`, for however long it takes, so that no two pay for the same work."""
        if not (lock := self._try_lock(name)):
            _log.warning("Waiting for the same `learn` elsewhere.", extra={"is_notice": True})
        while not lock:
            await asyncio.sleep(POLL_SECONDS)
            lock = self._try_lock(name)
        with lock:
            yield

    def _try_lock(self, name: str) -> ExitStack | None:
        with self._in_use(), ExitStack() as stack:
            return stack.pop_all() if self.backend.try_lock(name, stack) else None

    def compact(self, *, erasing: bool = False) -> None:
        """Give free space back. When `erasing`, nothing that was deleted may stay in the files."""
        with self._in_use():
            self.backend.compact(erasing)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        backend = self.backend
        if self._process != os.getpid():  # Connections must not cross a fork.
            backend.engine.dispose(close=False)
            self._process = os.getpid()
        try:
            with backend.in_use():
                if not self._ready:
                    self._open()
                yield
        except (SQLAlchemyError, OSError, JSONDecodeError, ValidationError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise StoreError(
                f"The store {backend.name} can't be used: {cause}. {backend.cure}"
            ) from error

    @contextmanager
    def _begin(
        self, write: bool, patience: float = BUSY_SECONDS, durable: bool = True
    ) -> Iterator[Connection]:
        with self.backend.engine.begin() as connection:
            self.backend.begin(connection, write, patience, durable)
            yield connection

    def _open(self) -> None:
        with self._begin(write=False) as connection:
            current = self._is_current(connection)
        if not current:
            with self.backend.setting_up(), self._begin(write=True) as connection:
                if inspect(connection).get_table_names():
                    migrate(connection)
                else:
                    _create(connection)
                    if self._may_surprise:
                        notice = f"Made a new store, {self.backend.name}."
                        _log.warning("%s", notice, extra={"is_notice": True})
        self._ready = True

    def _is_current(self, connection: Connection) -> bool:
        name, tables = self.backend.name, inspect(connection).get_table_names()
        if not tables:
            return False
        if not {"alembic_version", "playbooks"} <= set(tables):
            raise InputError(f"{name} is another program's database. Give --store another.")
        revision: str = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision > REVISION:
            raise InputError(f"{name} was written by a newer Honed. Upgrade to open it.")
        return revision == REVISION


@dataclass(frozen=True)
class Rows:
    """Some of one playbook's rows, within one transaction."""

    connection: Connection
    playbook: str


def fault_of(error: StoreError) -> Literal["data", "store", "moment"]:
    """What is at fault: the data that was written, the store, or only the moment."""
    cause = error.__cause__
    if not isinstance(cause, DBAPIError):
        return "data" if isinstance(cause, JSONDecodeError | ValidationError) else "store"
    state = getattr(cause.orig, "sqlstate", None) or ""
    if isinstance(cause, DataError | IntegrityError) or state.startswith(_OVER_A_LIMIT):
        return "data"
    name = getattr(cause.orig, "sqlite_errorname", "SQLITE_BUSY")
    is_busy = name.startswith("SQLITE_BUSY") and not state.startswith(_NOT_ALLOWED)
    return "moment" if is_busy else "store"


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "honed.store:migrations")
    command.upgrade(config, REVISION)


def _create(connection: Connection) -> None:
    """What the migrations would build, without the time that Alembic takes to load."""
    metadata.create_all(connection, checkfirst=False)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:it)"), {"it": REVISION})


def matching(table: Table, *columns: str) -> list[ColumnElement[bool]]:
    """Conditions for a statement that is built once, since building takes longer than running.

    Each column's value is given when it runs, as `its_COLUMN`.
    """
    return [table.c[name] == bindparam(f"its_{name}") for name in columns]


def upsert(connection: Connection, table: Table, **values: Any) -> None:
    connection.execute(_insert(connection.dialect.name, table, tuple(values)), values)


def insert_new(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Rows whose key is taken are left out."""
    connection.execute(_insert(connection.dialect.name, table, ()), rows)


@cache
def _insert(dialect: str, table: Table, overwritten: tuple[str, ...]) -> Insert:
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    if not overwritten:
        return statement.on_conflict_do_nothing()
    new = {name: statement.excluded[name] for name in overwritten}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=new)
