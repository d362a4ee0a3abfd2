"""A SQLite file, opened read-only."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from honed.core.errors import InputError
from honed.sql.database import ONLY_READING, Database, QueryError, Row
from honed.support.background import start

READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# Virtual tables, such as FTS5's and json_each, ask for these as they open, and write nothing.
OPENING = {(sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version")}
MAX_VALUE_BYTES = 1_000_000
MAX_COLUMNS = 500
STEPS_BETWEEN_CLOCK_READS = 100
_COLUMNS = """
    SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c
    WHERE t.name IN (SELECT name FROM pragma_table_list WHERE type != 'shadow')
        AND t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' AND c.hidden != 1
    ORDER BY t.rowid, c.cid"""
_KEYS = """
    SELECT t.name, k."from", o.name,
        coalesce(k."to", (SELECT name FROM pragma_table_info(o.name) WHERE pk = k.seq + 1)) AS "key"
    FROM sqlite_master t, pragma_foreign_key_list(t.name) k, sqlite_master o
    WHERE t.type = 'table' AND o.name = k."table" COLLATE NOCASE AND "key" IS NOT NULL"""


class Sqlite(Database):
    engine, dialect = "SQLite", "sqlite"

    def __init__(self, path: Path, seconds: float, max_rows: int) -> None:
        super().__init__(seconds, max_rows)
        self._path = path.resolve()
        self.address, self.name = str(self._path), path.name
        if not path.is_file():
            raise InputError(f"{path}: no such file. Name a SQLite database.")
        try:
            if not self.tables:
                raise InputError(f"{path} has no tables. Name a SQLite database with data in it.")
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}. Name a SQLite database.") from None

    def rows(self, query: str) -> list[Row]:
        """SQLite reads the clock only between steps, so one slow function is left to end alone."""
        try:
            return start(lambda: self._run(query), daemon=True).result(self.seconds)
        except TimeoutError:
            raise self._too_slow() from None

    def _run(self, query: str) -> list[Row]:
        deadline = time.monotonic() + self.seconds
        with closing(self._connect()) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(
                lambda: time.monotonic() > deadline, STEPS_BETWEEN_CLOCK_READS
            )
            try:
                cursor = connection.execute(query)
                if cursor.description is None:
                    raise QueryError("this is not a query; write one SELECT")
                return self._limited(cursor)
            except (sqlite3.Error, ValueError) as error:
                code = getattr(error, "sqlite_errorcode", None)
                if code == sqlite3.SQLITE_INTERRUPT:
                    raise self._too_slow() from None
                raise QueryError(ONLY_READING if code == sqlite3.SQLITE_AUTH else error) from None

    def _columns(self) -> list[Row]:
        with closing(self._connect()) as connection:
            return connection.execute(_COLUMNS).fetchall()

    def _keys(self) -> list[Row]:
        with closing(self._connect()) as connection:
            return connection.execute(_KEYS).fetchall()

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode=ro"
        connection = sqlite3.connect(address, uri=True, isolation_level=None)
        # Old databases hold text that is not UTF-8. Escaped, different bytes stay different.
        connection.text_factory = lambda raw: raw.decode(errors="backslashreplace")
        return connection


def _authorize(action: int, subject: str | None, *_: object) -> int:
    allowed = action in READING or (action, subject) in OPENING
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
