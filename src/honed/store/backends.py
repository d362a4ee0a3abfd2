"""What differs between SQLite and PostgreSQL. On both, writers take turns."""

import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from honed.core.errors import InputError
from honed.core.extras import needs_extra

BUSY_SECONDS = 60
SCHEMA = "honed"
# PgBouncer refuses options at start-up, and lends a connection for one transaction at a time. So
# every setting is made in the transaction, and no statement is prepared.
_LOCAL = f"SET LOCAL search_path = {SCHEMA}; SET LOCAL lock_timeout = '{BUSY_SECONDS}s'"
# Whatever the server's default, a writer must see what was committed while it waited for the lock.
WRITING = f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {_LOCAL}"
_READING = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {_LOCAL}"
_CONNECTION = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
# PostgreSQL can't look into JSON that holds a NUL, which a model or a file may.
_ESCAPES = {r"\u0000": r"\uffff0", r"\uffff": r"\uffff1"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}


class Sqlite:
    cure = "Check the file, its permissions and the free space, or name another with --store."

    def __init__(self, name: str) -> None:
        self._path = Path(name).expanduser().absolute()
        self.name = os.fspath(self._path)
        url = URL.create("sqlite", database=self.name)
        self.engine = create_engine(
            url,
            connect_args={"timeout": BUSY_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
            json_deserializer=_from_json,
        )
        event.listen(self.engine, "do_connect", self._make_folder)
        event.listen(self.engine, "connect", self._configure)

    def begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        # SQLite fails a contested switch to WAL at once instead of waiting for it.
        with FileLock(f"{self.name}.lock"):
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            yield

    def _make_folder(self, *_: object) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # We issue BEGIN ourselves.
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")


class Postgres:
    """Its tables are in a schema of their own, so the database may hold others."""

    cure = "Check that the server is running, the address and the password."

    @needs_extra("team")
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address).set(drivername="postgresql+psycopg")
            self.engine = create_engine(
                url.set(query={**_CONNECTION, **url.query, "client_encoding": "utf8"}),
                connect_args={"prepare_threshold": None},
                pool_pre_ping=True,
                hide_parameters=True,
                json_serializer=lambda value: _swapped(json.dumps(value), _ESCAPES),
                json_deserializer=lambda raw: json.loads(_swapped(str(raw, "utf-8"), _UNESCAPES)),
            )
        except (ArgumentError, ValueError):
            raise InputError("Write the store as postgresql://USER@HOST:PORT/DATABASE.") from None
        self.name = f"postgresql://{url.host or ''}/{url.database or ''}"  # Never the password.

    def begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql(
            f"{WRITING}; SELECT pg_advisory_xact_lock(hashtext('{SCHEMA}'))" if write else _READING
        )

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        with self.engine.begin() as connection:
            self.begin(connection, write=True)
            self._check_encoding(connection)
            # IF NOT EXISTS would need the right to create it even where it does exist.
            if not connection.exec_driver_sql(f"SELECT to_regnamespace('{SCHEMA}')").scalar():
                connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
        yield

    def _check_encoding(self, connection: Connection) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding == "UTF8":
            return
        fault = (
            f"{self.name} is encoded as {encoding}, which can't hold every text. Use a database "
            "made with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0."
        )
        if not connection.exec_driver_sql("SELECT to_regclass('playbooks')").scalar():
            raise InputError(fault)
        logging.getLogger("honed").warning("%s", fault)  # What it already holds must still open.


def _swapped(text: str, table: dict[str, str]) -> str:
    escapes = "|".join(map(re.escape, [r"\\", *table]))
    return re.sub(escapes, lambda match: table.get(match[0], match[0]), text)


def _from_json(text: str) -> Any:
    return [] if text == "[]" else json.loads(text)  # As three columns of most entries are.


def backend_for(location: str) -> Sqlite | Postgres:
    scheme, is_address, _ = location.removeprefix("sqlite:///").partition("://")
    if not is_address:
        return Sqlite(scheme)
    if scheme.partition("+")[0] in ("postgresql", "postgres"):
        return Postgres(location)
    raise InputError(f"A {scheme} store is not supported. Name a SQLite file or postgresql://….")
