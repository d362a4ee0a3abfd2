"""Finds the values that a query looks for in a column that never holds them."""

import difflib
import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from honed.checks.database import Database, QueryError, literal, quote
from honed.core.run import Violation

Column = tuple[str, str]
FEW_VALUES = 6
MAX_VALUES = 5000

# It warns on standard error about statements that SQLite has already refused.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def value_violations(database: Database, query: str) -> list[Violation]:
    found = []
    # Whether the query runs is SQLite's to say. This only adds evidence where it can.
    with suppress(sqlglot.errors.SqlglotError, QueryError, RecursionError):
        for column, value in dict.fromkeys(_comparisons(database, query)):
            if violation := _examine(database, column, value):
                found.append(violation)
    return found


def _comparisons(database: Database, query: str) -> Iterator[tuple[Column, str]]:
    for scope in traverse_scope(sqlglot.parse_one(query, dialect="sqlite")):
        for test in scope.find_all(exp.EQ, exp.NEQ, exp.In):
            sides = [test.this, test.expression, *test.expressions]
            columns = (_resolve(database, scope, s) for s in sides if isinstance(s, exp.Column))
            if column := next(columns, None):
                texts = (s.name for s in sides if isinstance(s, exp.Literal) and s.is_string)
                yield from ((column, text) for text in texts)


def _resolve(database: Database, scope: Scope, wanted: exp.Column) -> Column | None:
    sources = {
        source.name.lower()
        for alias, source in scope.sources.items()
        if isinstance(source, exp.Table) and wanted.table.lower() in ("", alias.lower())
    }
    for table, column in _columns(database):
        if table.lower() in sources and column.lower() == wanted.name.lower():
            return table, column
    return None


def _examine(database: Database, column: Column, value: str) -> Violation | None:
    table, name = map(quote, column)
    if database.rows(f"SELECT 1 FROM {table} WHERE {name} = ? LIMIT 1", value):
        return None
    where, stored = ".".join(column), _values(database, column)
    if spelling := stored.get(value.casefold().strip()):
        return Violation("sql", f"replace {literal(value)} with {literal(spelling)}", where)
    # From here on the value may be right and simply have no rows, so the finding is soft.
    cure = _cure(database, column, value.casefold())
    if not cure:
        return None
    return Violation("sql values", f"no row has {literal(value)}; {cure}", where, hard=False)


def _cure(database: Database, column: Column, value: str) -> str:
    stored = _values(database, column)
    if not stored or not any(character.isalpha() for character in value):
        return ""
    holders = [other for other in _columns(database) if value in _values(database, other)]
    if any(len(stored.keys() & _values(database, h).keys()) > len(stored) / 2 for h in holders):
        return ""  # A value of the column's own kind, such as a state that has no rivers.
    cures = []
    if holders:
        spelling = literal(_values(database, holders[0])[value])
        cures.append(f"{spelling} is in {', '.join('.'.join(holder) for holder in holders[:3])}")
    if len(stored) <= FEW_VALUES:
        cures.append(f"{column[1]} holds only {', '.join(map(literal, stored.values()))}")
    elif near := difflib.get_close_matches(value, stored, n=1, cutoff=0.85 if holders else 0.65):
        cures.append(f"the nearest value is {literal(stored[near[0]])}")
    return "; ".join(cures)


def _columns(database: Database) -> list[Column]:
    return [(table, column) for table, columns in database.tables.items() for column in columns]


def _values(database: Database, column: Column) -> dict[str, str]:
    """A column's short texts, by their lower-case form."""
    return _read_values(database, column, database.path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _read_values(database: Database, column: Column, _modified: int) -> dict[str, str]:
    table, name = map(quote, column)
    rows = database.rows(
        f"SELECT DISTINCT {name} FROM {table} WHERE typeof({name}) = 'text'"
        f" AND length({name}) < 100 LIMIT {min(MAX_VALUES, database.max_rows)}"
    )
    return {value.casefold().strip(): value for (value,) in rows}
