"""What mining reads, a solved question, and what it finds there, a convention with its guard."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from honed.core.conversation import Message
from honed.core.guard import Convention
from honed.guards.conditions import ConditionError, Evaluation
from honed.guards.facts import Facts, Past, Schema
from honed.sql.query import Query
from honed.sql.wording import phrases, stems, words_of

ENOUGH_REFERENCES = 3


class Reference:
    """A question with its right query. Raises `ValueError` unless that is a SELECT."""

    def __init__(self, task: str, sql: str, schema: Schema) -> None:
        self.task, self.query, self._schema = task, Query(sql, schema), schema
        if {statement.kind for statement in self.query.statements} != {"select"}:
            raise ValueError("it is no SELECT")
        self.tables = {read.table for read in self.query.reads}
        self.columns = {(r.table, column) for r in self.query.reads for column in r.columns}
        self.words, self.phrases = set(stems(task)), phrases(task)
        facts = Facts(Past([Message("user", task)], database=schema), sql)
        facts.queries[sql, ""] = self.query.facts()  # So that it is parsed once.
        self._evaluation = Evaluation(facts)
        self._stopped: dict[str, bool] = {}

    @cached_property
    def names(self) -> set[str]:
        """The words of the tables and columns that its query uses."""
        columns = (word for _, column in self.columns for word in words_of(column, self._schema))
        return set(stems(" ".join([*self.tables, *columns])))

    def is_stopped_by(self, condition: str) -> bool:
        if condition not in self._stopped:
            try:
                self._stopped[condition] = self._evaluation.holds(condition)
            except ConditionError:
                self._stopped[condition] = True
        return self._stopped[condition]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """With a `doubt`, or with less `support` than is `needed`, it is only proposed.

    Its guard must block the query `wrong`, and allow `right`, as answers to the `question`.
    """

    convention: Convention
    text: str
    block_if: str
    evidence: str
    wrong: str
    right: str
    question: str = ""
    support: int = 0
    needed: int = 0
    doubt: str = ""

    def test(self, query: str) -> str:
        return as_literal([{"user": self.question}, {"agent": query}] if self.question else query)


@dataclass(frozen=True)
class Search:
    """Looks for one convention, `among` these references or some of them."""

    find: Callable[[list[Reference]], Finding | None]
    among: list[Reference]


def asks(expression: str) -> str:
    return f"task.matches({as_literal(expression)})"


def as_literal(value: object) -> str:
    """For CEL, and for JSON."""
    return json.dumps(value, ensure_ascii=False)
