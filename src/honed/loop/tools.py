"""Python functions that the generator may call."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

import pydantic

from honed.core.conversation import ToolCall, ToolSchema
from honed.core.errors import InputError
from honed.support.functions import call, describe, name_of
from honed.support.prompts import closed_object
from honed.support.records import as_text

F = TypeVar("F", bound=Callable[..., Any])
_MARK = "__honed_side_effects__"


def tool(*, side_effects: bool) -> Callable[[F], F]:
    """Says whether a function changes anything outside itself. If it may, no job reruns it."""

    def marked(function: F) -> F:
        try:
            setattr(function, _MARK, side_effects)
        except AttributeError:  # A bound method takes no attribute.
            return marked(cast(F, update_wrapper(partial(function), function)))
        return function

    return marked


class Tool:
    """`side_effects` is None if its author has not said."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.name = name_of(function)
        self.side_effects: bool | None = getattr(function, _MARK, None)
        self.description = inspect.getdoc(function) or "no description"
        try:
            signature = inspect.signature(function, eval_str=True)
            fields: dict[str, Any] = {
                name: (
                    str if parameter.annotation is parameter.empty else parameter.annotation,
                    ... if parameter.default is parameter.empty else parameter.default,
                )
                for name, parameter in signature.parameters.items()
            }
            config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)
            self.arguments = pydantic.create_model(self.name, __config__=config, **fields)
            parameters = self.arguments.model_json_schema()
            self.schema = ToolSchema(self.name, self.description, parameters)
        except (pydantic.PydanticUserError, NameError, TypeError, ValueError) as error:
            raise InputError(
                f"The tool {self.name} needs parameters with types that JSON can hold: {error}"
            ) from None
        self.signature = f"{self.name}{signature.replace(return_annotation=signature.empty)}"

    async def __call__(self, arguments: dict[str, Any]) -> ToolCall:
        """A failure goes back to the model as text, and on to the reflector."""
        try:
            result = await call(self._function, **dict(self.arguments.model_validate(arguments)))
        except pydantic.ValidationError as invalid:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            return ToolCall(self.name, arguments, "; ".join(faults), failed=True)
        except Exception as error:
            return ToolCall(self.name, arguments, describe(error), failed=True)
        return ToolCall(self.name, arguments, as_text(result))


def move_schema(tools: Sequence[Tool]) -> dict[str, Any]:
    """A tool call or the answer. The union is nested: strict modes refuse one at the root."""
    text = {"type": "string"}
    options, definitions = [closed_object(working=text, answer=text)], {}
    for tool in tools:
        arguments = dict(tool.schema.parameters)
        definitions.update(arguments.pop("$defs", {}))
        name = {"type": "string", "enum": [tool.name]}
        options.append(closed_object(tool=name, arguments=arguments))
    return closed_object(next={"anyOf": options}) | ({"$defs": definitions} if definitions else {})
