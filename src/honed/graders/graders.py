"""Graders compare an answer with its reference. They score and teach, and never drive repair."""

import asyncio
import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from honed.checks.database import Database, QueryError, Row
from honed.core.errors import HonedError, InputError
from honed.core.functions import call_with_task, describe, name_of
from honed.core.model import Ask, Request
from honed.core.prompts import Shape, render, unfence

_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])[-\u2212])?[$€£]?"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?)"
    r"|(?P<plain>(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?))\s?%?"
)


class GradingError(HonedError):
    """The grader itself failed, so the answer is neither right nor wrong."""


class Grader(ABC):
    name: str

    def objection(self, reference: str) -> str:
        """Why this reference can't be graded against, with the cure. Empty if it can."""
        return ""

    @abstractmethod
    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool: ...


class Exact(Grader):
    name = "exact"

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        return answer.strip().casefold() == reference.strip().casefold()


class Number(Grader):
    """Compares the last number in the answer."""

    name = "number"

    def objection(self, reference: str) -> str:
        if _NUMBER.fullmatch(reference.strip()):
            return ""
        return f"{reference!r} is not a number. Correct it, or choose another grader"

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        found = _numbers(answer)
        return bool(found) and _same_value(found[-1], _numbers(reference)[0])


class Json(Grader):
    name = "json"

    def objection(self, reference: str) -> str:
        try:
            json.loads(reference)
        except ValueError as error:
            return f"the reference is not JSON ({error}). Correct it, or choose another grader"
        return ""

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        try:
            return _canonical(unfence(answer)) == _canonical(reference)
        except ValueError:
            return False


class Comparison(Shape):
    explanation: str
    same: bool


class Judge(Grader):
    name = "judge"

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        prompt = render("graders/judge.task.md", task=task, answer=answer, reference=reference)
        schema = Comparison.model_json_schema()
        request = Request("grader", render("graders/judge.md"), prompt, schema=schema)
        return (await ask(request, Comparison.read)).same


class Rows(Grader):
    """Two queries agree if they return the same set of rows."""

    name = "rows"

    def __init__(self, database: Database) -> None:
        self._database = database

    def objection(self, reference: str) -> str:
        try:
            self._database.rows(reference)
        except QueryError as error:
            return f"the reference does not run on {self._database.path.name} ({error}). Correct it"
        return ""

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        try:
            wanted = _in_order(await asyncio.to_thread(self._database.rows, reference))
        except QueryError as error:
            raise GradingError(f"The reference no longer runs: {error}") from None
        try:
            found = _in_order(await asyncio.to_thread(self._database.rows, answer))
        except QueryError:
            return False
        return len(found) == len(wanted) and all(map(_same_row, found, wanted))


class FunctionGrader(Grader):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.name = name_of(function)

    async def grade(self, task: str, answer: str, reference: str, ask: Ask) -> bool:
        try:
            right = await call_with_task(self._function, task, answer=answer, reference=reference)
        except Exception as error:
            raise GradingError(f"The grader {self.name} raised {describe(error)}") from error
        if right not in (True, False):
            raise GradingError(f"The grader {self.name} returned {right!r}. Return True or False.")
        return bool(right)


def choose_grader(
    wanted: str | Callable[..., Any] | None, references: list[str], database: Database | None
) -> Grader:
    if callable(wanted):
        return FunctionGrader(wanted)
    if database and wanted in (None, Rows.name):
        return Rows(database)
    if wanted is None:
        return Exact() if any(map(Number().objection, references)) else Number()
    named = {grader.name: grader for grader in (Exact(), Number(), Json(), Judge())}
    if wanted not in named:
        raise InputError(f"Unknown grader {wanted!r}. Use {', '.join(named)} or FILE.py:FUNCTION.")
    return named[wanted]


def _numbers(text: str) -> list[float]:
    return [
        float(
            match["grouped"].replace(",", "")
            if match["grouped"]
            else match["plain"].replace(",", ".")
        )
        * (-1 if match["sign"] else 1)
        for match in _NUMBER.finditer(text)
    ]


def _same_value(one: object, other: object) -> bool:
    """Numbers agree if one is the other, rounded to two decimals or more."""
    if not (isinstance(one, int | float) and isinstance(other, int | float)):
        return one == other
    if one % 1 == other % 1 == 0:
        return one == other
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12) or any(
        short == round(short, places) != 0 and abs(short - long) <= 0.5000001 / 10**places
        for short, long in ((one, other), (other, one))
        for places in range(2, 10)
    )


def _same_row(one: Row, other: Row) -> bool:
    return len(one) == len(other) and all(map(_same_value, one, other))


def _in_order(rows: list[Row]) -> list[Row]:
    def rank(value: object) -> tuple[float, str]:
        return (round(value, 2), "") if isinstance(value, int | float) else (0, repr(value))

    return sorted(set(rows), key=lambda row: ([rank(value) for value in row], repr(row)))


def _canonical(text: str) -> str:
    """Key order and the spelling of numbers don't count; `true` and `1` stay apart."""

    def number(digits: str) -> float:
        return int(value) if (value := float(digits)).is_integer() else value

    return json.dumps(json.loads(text, parse_float=number), sort_keys=True)
