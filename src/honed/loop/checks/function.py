"""A user's Python function as a hard check."""

import inspect
import logging
from collections.abc import Callable, Sequence
from typing import Any

import pydantic

from honed.core.errors import InputError
from honed.core.roles import Attempt, Check
from honed.core.run import Verdict, Violation
from honed.support.functions import call_with_task, describe, name_of
from honed.support.records import is_model_type


class FunctionCheck(Check):
    """Passes on None, True or an empty list. Fails on False, evidence or a failed `assert`.

    It gets the answer as text, or as the pydantic model that its parameter is typed with.
    """

    def __init__(
        self, function: Callable[..., Any], output: type[pydantic.BaseModel] | None = None
    ) -> None:
        self._function = function
        self._rule = name_of(function)
        try:
            parameters = inspect.signature(function).parameters
            inspect.signature(function).bind(*[""] * (1 + ("task" in parameters)))
        except (TypeError, ValueError):
            raise InputError(
                f"The check {self._rule} must be a function of (answer) or (answer, task)."
            ) from None
        answer = next(own for name, own in parameters.items() if name != "task")
        self._model = _model_of(answer, function, output)

    @property
    def name(self) -> str:
        return self._rule

    async def evaluate(self, attempt: Attempt) -> Sequence[Verdict]:
        answer: object = attempt.draft.answer
        try:
            if self._model:
                answer = self._model.model_validate_json(attempt.draft.answer)
        except pydantic.ValidationError as invalid:
            first = invalid.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the answer"
            evidence = f"it is no {invalid.title}: {first['msg']}"
            return self._read(Violation(self._rule, evidence, place))
        try:
            found = await call_with_task(self._function, attempt.task.text, answer=answer)
        except AssertionError as failed:
            found = str(failed) or False
        except Exception as error:  # A broken check has decided nothing, and must say so.
            logging.getLogger("honed").warning("The check %s raised %s", self.name, describe(error))
            return [Verdict(self._rule, unchecked=f"the check raised {describe(error)}")]
        return self._read(found)

    def _read(self, found: object) -> list[Verdict]:
        if found is None or found is True or found == "":
            found = []
        elif found is False:
            found = inspect.getdoc(self._function) or f"{self._rule} returned False"
        items: Sequence[Any] = found if isinstance(found, list | tuple) else [found]
        if not all(isinstance(item, str | Violation) for item in items):
            cure = "return None, a bool, or evidence as a string, a Violation or a list of them"
            return [Verdict(self._rule, unchecked=f"the check returned {found!r}; {cure}")]
        violations = [Violation(self._rule, i) if isinstance(i, str) else i for i in items]
        verdicts = [Verdict(self._rule, tuple(v for v in violations if v.hard))]
        if soft := tuple(v for v in violations if not v.hard):
            verdicts.append(Verdict(self._rule, soft, hard=False))
        return verdicts


def _model_of(
    parameter: inspect.Parameter, function: object, output: type[pydantic.BaseModel] | None
) -> type[pydantic.BaseModel] | None:
    kind = parameter.annotation
    if isinstance(kind, str):  # As after `from __future__ import annotations`.
        known = {output.__name__: output} if output else {}
        kind = (getattr(function, "__globals__", {}) | known).get(kind)
    return kind if is_model_type(kind) else None
