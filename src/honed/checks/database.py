"""A SQLite file that an untrusted query may read, within limits, and do nothing else to."""

import sqlite3
import time
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from honed.core.errors import InputError

Row = tuple[Any, ...]
READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
MAX_VALUE_BYTES = 1_000_000
MAX_RESULT_BYTES = 50_000_000
MAX_COLUMNS = 500
STEPS_BETWEEN_CLOCK_READS = 100


class QueryError(Exception):
    """A query failed or was stopped. The message is evidence for a repair."""


class Database:
    def __init__(self, path: Path, seconds: float, max_rows: int) -> None:
        self.path, self._seconds, self.max_rows = path.resolve(), seconds, max_rows
        if not path.is_file():
            raise InputError(f"{path}: no such file. Name a SQLite database.")
        try:
            if not self.tables:
                raise InputError(f"{path} has no tables. Name a SQLite database with data in it.")
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}. Name a SQLite database.") from None

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """Column names by table or view."""
        listing = """
            SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
            WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*'
            ORDER BY t.rowid, c.cid"""
        tables: dict[str, list[str]] = {}
        with closing(self._connect()) as connection:
            for table, column in connection.execute(listing):
                tables.setdefault(table, []).append(column)
        return tables

    def rows(self, query: str) -> list[Row]:
        deadline = time.monotonic() + self._seconds
        with closing(self._connect()) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
            )
            connection.set_progress_handler(
                lambda: time.monotonic() > deadline, STEPS_BETWEEN_CLOCK_READS
            )
            try:
                return self._fetch(connection.execute(query))
            except (sqlite3.Error, ValueError) as error:
                raise QueryError(self._explain(error)) from None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, isolation_level=None)

    def _fetch(self, cursor: sqlite3.Cursor) -> list[Row]:
        if cursor.description is None:
            raise QueryError("this is not a query; write one SELECT")
        rows, size = [], 0
        for row in cursor:
            rows.append(row)
            size += sum(len(value) for value in row if isinstance(value, str | bytes))
            if len(rows) > self.max_rows or size > MAX_RESULT_BYTES:
                raise QueryError(
                    f"the result is over {self.max_rows:,} rows or {MAX_RESULT_BYTES // 10**6} MB;"
                    " filter or aggregate it"
                )
        return rows

    def _explain(self, error: Exception) -> str:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_AUTH:
            return "only reading is allowed; write one SELECT"
        if code == sqlite3.SQLITE_INTERRUPT:
            return f"it ran for over {self._seconds:g} seconds; check its joins and recursion"
        return str(error)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return "BLOB"
    return "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
