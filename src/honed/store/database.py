"""Opens the store, brings its tables up to date, and hands out transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import SQLAlchemyError

from honed.core.errors import InputError, StoreError
from honed.store.tables import metadata

DEFAULT_PATH = ".honed/store.db"
REVISION = "0001"
BUSY_SECONDS = 60


class Store:
    """Nothing is opened, or created, until it is first used."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        name = os.fspath(location or os.environ.get("HONED_STORE") or DEFAULT_PATH)
        name = name.removeprefix("sqlite:///")
        if "://" in name:
            raise InputError(
                f"A {name.partition(':')[0]} store is not supported. Name a SQLite file."
            )
        self.path = Path(name).expanduser().absolute()
        url = URL.create("sqlite", database=str(self.path))
        self._engine = create_engine(
            url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True
        )
        self._ready = False
        event.listen(self._engine, "connect", _configure)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """A writer takes the lock at once, so what it reads holds until it commits."""
        try:
            if not self._ready:
                self._open()
            with self._begin(write) as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            raise StoreError(
                f"The store {self.path} can't be used: {getattr(error, 'orig', error)}. "
                "Check the file, its permissions and the free space, or name another with --store."
            ) from error

    @contextmanager
    def _begin(self, write: bool) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def _open(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._begin(write=False) as connection:
            current = self._is_current(connection)
        if not current:
            # SQLite fails a contested switch to WAL at once instead of waiting for it.
            with FileLock(f"{self.path}.lock"):
                with self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                with self._begin(write=True) as connection:
                    (migrate if inspect(connection).get_table_names() else _create)(connection)
        self._ready = True

    def _is_current(self, connection: Connection) -> bool:
        tables = inspect(connection).get_table_names()
        if not tables:
            return False
        if not {"alembic_version", "playbooks"} <= set(tables):
            raise InputError(f"{self.path} is another program's database. Give --store a new file.")
        revision: str = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision > REVISION:
            raise InputError(f"{self.path} was written by a newer Honed. Upgrade to open it.")
        return revision == REVISION


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "honed.store:migrations")
    command.upgrade(config, REVISION)


def _create(connection: Connection) -> None:
    """What the migrations would build, without the time that Alembic takes to load."""
    metadata.create_all(connection)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:it)"), {"it": REVISION})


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


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # We issue BEGIN ourselves.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
