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


def misquoted_column(database: Database, query: str) -> str | None:
    """SQLite reads `SUM("amout")` as the sum of a string, and reports nothing."""
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        tree = sqlglot.parse_one(query, dialect="sqlite")
        defined = {
            name.name.lower()
            for name in tree.find_all(exp.Identifier)
            if not isinstance(name.parent, exp.Column)
        }
        for column in tree.find_all(exp.Column):
            # On the right of a comparison, it is a string as meant.
            compared = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
            if _value(database, column) and not compared and column.name.lower() not in defined:
                return column.name
    return None


def columns_holding(database: Database, value: str) -> list[Column]:
    return [c for c in _columns(database) if value.casefold() in _values(database, c)]


def _comparisons(database: Database, query: str) -> Iterator[tuple[Column, str | int]]:
    for scope in traverse_scope(sqlglot.parse_one(query, dialect="sqlite")):
        for test in scope.find_all(exp.EQ, exp.NEQ, exp.In):
            sides = [test.this, test.expression, *test.expressions]
            columns = (_resolve(database, scope, s) for s in sides if isinstance(s, exp.Column))
            if column := next(columns, None):
                values = (_value(database, side) for side in sides)
                yield from ((column, value) for value in values if value is not None)


def _value(database: Database, side: object) -> str | int | None:
    if isinstance(side, exp.Literal):
        return side.name if side.is_string else int(side.name) if side.is_int else None
    # SQLite reads a double-quoted name that is no column as a string.
    if isinstance(side, exp.Column) and side.this.args.get("quoted") and not side.table:
        known = {column.lower() for _, column in _columns(database)}
        return None if side.name.lower() in known else side.name
    return None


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


def _examine(database: Database, column: Column, value: str | int) -> Violation | None:
    if _holds(database, column, value):
        return None
    where, folded = ".".join(column), str(value).casefold().strip()
    if spelling := _values(database, column).get(folded):
        return Violation("sql", f"replace {literal(value)} with {literal(spelling)}", where)
    # From here on the value may be right and simply have no rows, so the finding is soft.
    cure = _twin_table(database, column, value) or _cure(database, column, folded)
    if not cure:
        return None
    return Violation("sql values", f"no row has {literal(value)}; {cure}", where, hard=False)


def _holds(database: Database, column: Column, value: str | int) -> bool:
    table, name = map(quote, column)
    return bool(database.rows(f"SELECT 1 FROM {table} WHERE {name} = {literal(value)} LIMIT 1"))


def _twin_table(database: Database, column: Column, value: str | int) -> str:
    """Tables with the same columns usually split one set of rows between them."""
    table, name = column
    for other, columns in database.tables.items():
        if columns == database.tables[table] and _holds(database, (other, name), value):
            rows = f"rows with {name} = {literal(value)}"
            return f"{rows} are in {other}, so replace {table} with {other}"
    return ""


def _cure(database: Database, column: Column, value: str) -> str:
    stored = _values(database, column)
    if not stored or not any(character.isalpha() for character in value):
        return ""
    holders = columns_holding(database, value)
    if any(len(stored.keys() & _values(database, h).keys()) > len(stored) / 2 for h in holders):
        return ""  # A value of the column's own kind, such as a state that has no rivers.
    if holders and all(len(_values(database, holder)) == 1 for holder in holders):
        return "all the data is about it, so remove this condition"
    if holders:
        table, name = holders[0]
        spelling = literal(_values(database, holders[0])[value])
        others = ", ".join(".".join(holder) for holder in holders[1:3])
        return f"use the table {table} with {name} = {spelling}" + (
            others and f" (also in {others})"
        )
    if near := _nearest(value, list(stored)):
        return f"replace it with {literal(stored[near])}, the nearest stored value"
    if len(stored) <= FEW_VALUES:
        return f"{column[1]} holds only {', '.join(map(literal, stored.values()))}"
    return ""


def _nearest(value: str, stored: list[str]) -> str | None:
    """A code or a short form of the value, or else a near spelling."""
    short = [s for s in stored if len(s) > 2 and (value.startswith(s) or s in value.split())]
    close = difflib.get_close_matches(value, short or stored, n=1, cutoff=0 if short else 0.8)
    return next(iter(close), None)


def _columns(database: Database) -> list[Column]:
    return [(table, column) for table, columns in database.tables.items() for column in columns]


def _values(database: Database, column: Column) -> dict[str, str]:
    """A column's short texts, by their lower-case form."""
    return _read_values(database, column, database.path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _read_values(database: Database, column: Column, _modified: int) -> dict[str, str]:
    table, name = map(quote, column)
    try:
        rows = database.rows(
            f"SELECT DISTINCT {name} FROM {table} WHERE typeof({name}) = 'text'"
            f" AND length({name}) < 100 LIMIT {min(MAX_VALUES, database.max_rows)}"
        )
    except QueryError:
        return {}  # Too slow to read, so it offers no cure.
    return {value.casefold().strip(): value for (value,) in rows}
