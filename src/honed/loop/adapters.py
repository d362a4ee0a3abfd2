"""Adapts what a user hands over to the roles: checks and a generator."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pydantic

from honed.core.errors import InputError, ModelError
from honed.core.roles import Attempt, Check, Generator
from honed.core.run import Draft
from honed.loop.checks.function import FunctionCheck
from honed.runs.formats.messages import read_trace
from honed.support.functions import call, describe, name_of
from honed.support.records import as_text, is_model_type

CheckLike = Check | type[pydantic.BaseModel] | dict[str, Any] | Callable[..., Any]


def as_check(check: CheckLike, output: type[pydantic.BaseModel] | None = None) -> Check:
    if isinstance(check, Check):
        return check
    if isinstance(check, dict) or is_model_type(check):
        from honed.loop.checks.schema import SchemaCheck  # Slow to import.

        return SchemaCheck(check)
    if not callable(check):
        raise InputError(f"{check!r} is not a check. Give rules in plain words as run(rules=[…]).")
    return FunctionCheck(check, output)


def as_generator(function: Callable[..., Any]) -> Generator:
    """It is given text, unless its parameter's name or type asks for the attempt."""
    first = next(iter(inspect.signature(function).parameters.values()), "")
    return function if re.search(r"^attempt\b|\bAttempt\b", str(first)) else OwnAgent(function)


class OwnAgent:
    """A user's function of (task) or (task, lessons). It returns the answer, or its messages."""

    def __init__(
        self, function: Callable[..., Any], clean: Callable[[Draft], Draft] = lambda draft: draft
    ) -> None:
        self._function, self._clean, self.__name__ = function, clean, name_of(function)
        parameters = inspect.signature(function).parameters.values()
        required = [p for p in parameters if p.default is p.empty or p.name == "lessons"]
        self._lessons = required[1] if len(required) > 1 else None

    async def __call__(self, attempt: Attempt) -> Draft:
        task, second = attempt.task.text, self._lessons
        try:
            if second and second.name == "lessons":
                result = await call(self._function, task, lessons=attempt.lessons)
            else:
                result = await call(self._function, task, *[attempt.lessons] * bool(second))
        except Exception as error:  # Like a model's outage, it is neither right nor wrong.
            raise ModelError(f"{self.__name__} raised {describe(error)}") from error
        if result is None:
            raise ModelError(f"{self.__name__} returned None. Return the answer.")
        return self._clean(result if isinstance(result, Draft) else _as_draft(result, task))


def _as_draft(result: object, task: str) -> Draft:
    if isinstance(result, list):
        with suppress(InputError):  # Otherwise the list is the answer.
            return replace(read_trace(result, task).draft, by="function")
    return Draft(as_text(result), by="function")
