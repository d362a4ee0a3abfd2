"""The check that a query runs on a SQLite file. Its evidence names the cure."""

import asyncio
import difflib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from honed.checks.database import Database, QueryError, literal, quote
from honed.core.prompts import clip
from honed.core.roles import Attempt, Check, Format
from honed.core.run import Verdict, Violation

RULE = "sql"
SAMPLED_ROWS = 1000
FEW_VALUES = 8
LONGEST_VALUE = 30
_BARE_QUERY = r"(SELECT|WITH)(\n?[^\n`;])*;?"  # No preamble, and no remarks after it.
_MISSING = re.compile(r'no such (column|table): "?(?:([^".]+)\.)?([^"]+)')


class SqlCheck(Check):
    def __init__(self, database: Database) -> None:
        self.database = database
        tables = "\n".join(self._describe(table) for table in database.tables)
        brief = f"Tables, each with a sample row:\n{tables}\n\nReply with one SQLite query alone."
        self.format = Format(language="sql", brief=brief, pattern=_BARE_QUERY)

    @property
    def name(self) -> str:
        return f"{RULE}:{self.database.path}"

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        found = await asyncio.to_thread(self._violations, attempt.draft.answer)
        return [Verdict(RULE, tuple(found))]

    def _describe(self, table: str) -> str:
        names = (table, *self.database.tables[table])
        name, *columns = (n if n.isidentifier() else quote(n) for n in names)
        line = f"{name}({', '.join(columns)})"
        with suppress(QueryError):  # A slow view is listed without a sample.
            for row in self.database.rows(f"SELECT * FROM {quote(table)} LIMIT 1"):
                line += f" e.g. ({', '.join(clip(literal(value), 15) for value in row)})"
            for column, values in self._few_values(table):
                line += f"; {column} has {', '.join(map(literal, values))}"
        return " ".join(line.split())

    def _few_values(self, table: str) -> Iterator[tuple[str, list[str]]]:
        """The columns that repeat a few short words, such as codes, which no model can guess."""
        limit = min(SAMPLED_ROWS, self.database.max_rows)
        rows = self.database.rows(f"SELECT * FROM {quote(table)} LIMIT {limit}")
        for name, cells in zip(self.database.tables[table], zip(*rows, strict=True), strict=False):
            values = set(cells) - {None}
            are_words = all(isinstance(v, str) and len(v) <= LONGEST_VALUE for v in values)
            if are_words and 0 < len(values) <= min(FEW_VALUES, len(rows) // 2):
                yield name, sorted(values)

    def _violations(self, query: str) -> list[Violation]:
        # The SQL parser is slow to import.
        from honed.checks.sql_spelling import misquoted_column, misspelt_values

        found = []
        try:
            self.database.rows(query)
            if name := misquoted_column(self.database, query):
                raise QueryError(f"no such column: {name}")
        except QueryError as error:
            found.append(self._with_cure(str(error), query))
        return found + misspelt_values(self.database, query)

    def _with_cure(self, error: str, query: str) -> Violation:
        missing = _MISSING.match(error)
        if not missing:
            return Violation(RULE, error, "the query")
        kind, _, name = missing.groups()
        tables = self.database.tables
        if kind == "table":
            nearest = difflib.get_close_matches(name, tables, n=12, cutoff=0)
            return Violation(RULE, f"{error}; the tables are {', '.join(nearest)}", name)
        owners = [t for t, columns in tables.items() if name.lower() in map(str.lower, columns)]
        used = [t for t in tables if re.search(rf"\b{re.escape(t)}\b", query, re.IGNORECASE)]
        cures = [f"{name} is a column of {', '.join(owners)}"] if owners else []
        cures += [f"{t} has only {', '.join(tables[t])}" for t in used if t not in owners]
        return Violation(RULE, "; ".join([error, *cures]), name)


def runs_on(
    database: str | os.PathLike[str], *, seconds: float = 5, max_rows: int = 10_000
) -> Check:
    """The answer is one read-only query that runs on this SQLite file, within these limits."""
    return SqlCheck(Database(Path(database), seconds, max_rows))
