"""Chooses a grader, refuses the cases that it can't grade, and has it grade answers."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

from honed.core.errors import InputError
from honed.core.grade import Grade, Grader
from honed.core.model import Ask
from honed.core.roles import Check
from honed.core.task import Case
from honed.loop.graders import assertions
from honed.loop.graders.function import FunctionGrader
from honed.loop.graders.numbers import Number, NumberWithComma, have_decimal_commas
from honed.loop.graders.symbolic import Math
from honed.loop.graders.text import ByModel, Exact, Json
from honed.sql.check import SqlCheck

GraderLike = str | Callable[..., Any] | None
_BY_NAME: dict[str, Callable[[], Grader]] = {
    g.name: g for g in (Exact, Number, NumberWithComma, Math, Json, ByModel)
}
_OF_QUERIES = ("rows", "spider", "bird")
_LATEX = re.compile(r"\\(boxed|[dt]?frac|sqrt)\{|\\(pi|infty)\b")


def checked_grader(wanted: GraderLike, cases: Sequence[Case], checks: Sequence[Check]) -> Grader:
    grader = _chosen(wanted, [text for case in cases for text in case.references], checks)
    takes_words = not wanted and isinstance(grader, Number)
    for case in cases:
        if not (checks or grader.can_grade(case)):
            raise InputError(
                f"{case.place} has no reference, and there is no check, so nothing can tell "
                "right from wrong. Add an 'answer' column, --reference-column or a check."
            )
        objections = (
            *map(grader.objection, () if takes_words else case.references),
            *map(assertions.objection, case.assertions),
        )
        if objection := next(filter(None, objections), ""):
            raise InputError(f"{case.place}: {objection}.")
    if weak := [case.place for case in cases if grader.weak.intersection(case.references)]:
        logging.getLogger("honed").warning(
            "These references are weak, since they return no rows, as many wrong queries do: %s.",
            "; ".join(weak[:5]) + (f" and {len(weak) - 5} more" if weak[5:] else ""),
        )
    return grader


async def grade_answer(grader: Grader, case: Case, answer: str, ask: Ask) -> Grade:
    """The best grade against any of the references, if every assertion holds."""
    if unmet := assertions.unmet(case.assertions, answer):
        return Grade(0, f"The answer does not meet: {'; '.join(unmet)}")
    grades = []
    for reference in case.references or ([] if grader.needs_reference else [""]):
        grades.append(await grader.compare(case.task, answer, reference, ask))
        if grades[-1].score == 1:
            break
    return max(grades, key=lambda grade: grade.score, default=Grade(1))


def _chosen(wanted: GraderLike, references: list[str], checks: Sequence[Check]) -> Grader:
    if callable(wanted):
        return FunctionGrader(wanted)
    database = next((check.database for check in checks if isinstance(check, SqlCheck)), None)
    name = wanted or ("rows" if database else _fitting(references))
    if name == Number.name and have_decimal_commas(references):
        return NumberWithComma()
    if name in _OF_QUERIES:
        from honed.sql.grader import Rows  # The SQL parser is slow to import.

        if not database:
            raise InputError(f"The grader {name!r} runs queries. Name the database with --sql.")
        return Rows(database, name)
    if name not in _BY_NAME:
        known = ", ".join([*_BY_NAME, *_OF_QUERIES])
        raise InputError(f"Unknown grader {name!r}. Use {known} or FILE.py:FUNCTION.")
    return _BY_NAME[name]()


def _fitting(references: list[str]) -> str:
    if not (others := [text for text in references if Number().objection(text)]):
        return "number"
    if all(text.startswith(("{", "[")) and not Json().objection(text) for text in references):
        return "json"
    if any(_LATEX.search(text) for text in others):
        return "math"
    return "number" if 2 * len(others) < len(references) else "exact"
