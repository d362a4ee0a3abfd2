"""Grades a query by the rows that it returns."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from honed.core.grade import Grade, Grader, GradingError, same_value
from honed.core.model import Ask
from honed.sql.database import Database, QueryError, Row

MOST_COLUMN_ORDERS = 200


class Rows(Grader):
    """By `rows`, order counts if the reference has ORDER BY, and repeats if it has DISTINCT.

    By `spider`, repeats always count. By `bird`, neither counts, but the columns' order does.
    """

    def __init__(self, database: Database, name: str = "rows") -> None:
        self._database, self.name = database, name

    def objection(self, reference: str) -> str:
        try:
            if not self._database.rows(reference):
                self.weak |= {reference}
        except QueryError as error:
            return f"the reference does not run on {self._database.name} ({error}). Correct it"
        return ""

    async def compare(self, task: str, answer: str, reference: str, ask: Ask) -> Grade:
        return await asyncio.to_thread(self._compare, answer, reference)

    def _compare(self, answer: str, reference: str) -> Grade:
        try:
            wanted = self._database.rows(reference)
        except QueryError as error:
            raise GradingError(f"The reference no longer runs: {error}") from None
        try:
            found = self._database.rows(answer)
        except QueryError as error:
            return Grade(0, f"The query does not run: {error}")
        if self.name == "bird":
            return Grade(_same_rows(set(found), set(wanted)))
        if not (found or wanted):
            if self._lists_the_same(answer, reference):
                return Grade(1)
            return Grade(0, "Neither query returns a row, but their columns differ.")
        query = self._parsed(reference)
        grade = Grade(0)
        for rows in _column_orders(found, wanted):
            if _same_rows(set(rows), set(wanted)):
                if not (fault := self._fault(rows, wanted, query)):
                    return Grade(1)
                grade = Grade(0, fault)
        if query and query.args.get("limit") and len(found) == len(wanted):
            ties, width = self._ties(query, len(wanted[0])), len(found[0])
            for order in itertools.islice(itertools.permutations(range(width)), MOST_COLUMN_ORDERS):
                if _fills([tuple(row[at] for at in order) for row in found], ties):
                    return Grade(1)
        return grade

    def _fault(self, found: list[Row], wanted: list[Row], query: exp.Query | None) -> str:
        """What is wrong with a result that has the right set of rows."""
        is_distinct = query is not None and query.args.get("distinct")
        if (self.name == "spider" or is_distinct) and not _same_rows(found, wanted):
            return "The rows are right, but not how often each comes."
        if query is None or not query.args.get("order") or _pairwise(_once(found), _once(wanted)):
            return ""
        if _fills(_once(found), self._ties(query, len(wanted[0]), once=True)):
            return ""
        return "The rows are right, but not their order."

    def _ties(self, query: exp.Query, width: int, once: bool = False) -> list[list[Row]]:
        """For each place in the result, the rows that the query's order leaves tied for it.

        They show as the stretches in which two opposite ways to break ties differ.
        """
        database, offset = self._database, query.args.get("offset")
        whole = query.limit(database.max_rows)
        whole.set("offset", None)

        def broken(way: Literal["ASC", "DESC"]) -> list[Row]:
            columns = (f"{at} {way}" for at in range(1, width + 1))
            ordered = whole.order_by(*columns, dialect=database.dialect)
            rows = database.rows(ordered.sql(database.dialect))
            return _once(rows) if once else rows

        places: list[list[Row]] = []
        tied, unmatched = list[Row](), Counter[Row]()
        with suppress(QueryError, ValueError):
            for rising, falling in zip(broken("ASC"), broken("DESC"), strict=False):
                places.append(tied)
                tied.append(rising)
                for row, step in ((rising, 1), (falling, -1)):
                    unmatched[row] += step
                    if not unmatched[row]:
                        del unmatched[row]
                if not unmatched:
                    tied = []
            return places[int(offset.expression.name) if offset else 0 :]
        return []

    def _lists_the_same(self, answer: str, reference: str) -> bool:
        """With no rows to go by: whether it lists as many columns, made from the same ones."""
        schema: dict[str, object] = {
            table: dict.fromkeys(columns, "text")
            for table, columns in self._database.tables.items()
        }
        own, wanted = trees = self._parsed(answer), self._parsed(reference)
        if own is None or wanted is None:
            return answer.split() == reference.split()
        for tree in filter(None, trees):
            with suppress(sqlglot.errors.SqlglotError):  # It spells out each `*`.
                qualify(tree, dialect=self._database.dialect, schema=schema)
        stored = {name.lower() for names in self._database.tables.values() for name in names}
        listed = _columns_in(part for select in own.find_all(exp.Select) for part in select.selects)
        return (
            len(own.selects) == len(wanted.selects)
            and _columns_in(wanted.selects) & stored <= listed
        )

    def _parsed(self, query: str) -> exp.Query | None:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            if isinstance(tree := sqlglot.parse_one(query, self._database.dialect), exp.Query):
                return tree
        return None


def _column_orders(found: list[Row], wanted: list[Row]) -> Iterator[list[Row]]:
    """The result as it is, and then in each order whose columns hold the wanted values."""
    yield found
    own, theirs = ([*zip(*rows, strict=True)] for rows in (found, wanted))
    if len(own) != len(theirs) or len(own) < 2:
        return
    values, targets = ([{(value,) for value in c} for c in table] for table in (own, theirs))
    fitting = [[at for at, v in enumerate(values) if _same_rows(v, target)] for target in targets]
    orders: list[tuple[int, ...]] = [()]
    for places in fitting:
        orders = [(*o, at) for o in orders for at in places if at not in o][:MOST_COLUMN_ORDERS]
    for order in orders:
        yield [tuple(row[at] for at in order) for row in found]


def _fills(found: list[Row], ties: list[list[Row]]) -> bool:
    """Whether the rows in each stretch of tied places are some of those tied for it."""
    for _, group in itertools.groupby(zip(found, ties, strict=False), lambda pair: id(pair[1])):
        rows, (tied, *_) = zip(*group, strict=True)
        left = iter(sorted(tied, key=_rank))
        if not all(any(_pairwise([row], [own]) for own in left) for row in sorted(rows, key=_rank)):
            return False
    return len(found) <= len(ties)


def _columns_in(parts: Iterable[exp.Expr]) -> set[str]:
    return {column.name.lower() for part in parts for column in part.find_all(exp.Column)}


def _same_rows(one: Collection[Row], other: Collection[Row]) -> bool:
    return _pairwise(sorted(one, key=_rank), sorted(other, key=_rank))


def _pairwise(one: Sequence[Row], other: Sequence[Row]) -> bool:
    pairs = zip(one, other, strict=True)
    same = (len(a) == len(b) and all(map(same_value, a, b)) for a, b in pairs)
    return len(one) == len(other) and all(same)


def _once(rows: list[Row]) -> list[Row]:
    return list(dict.fromkeys(rows))


def _rank(row: Row) -> tuple[list[tuple[float, str]], str]:
    ranks = [(round(v, 2), "") if isinstance(v, int | float) else (0, repr(v)) for v in row]
    return ranks, repr(row)
