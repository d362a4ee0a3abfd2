"""The generator: a model that writes the first draft, calling tools on the way."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pydantic

from honed.core.conversation import ToolCall
from honed.core.prompts import Shape
from honed.core.roles import Attempt
from honed.core.run import Draft
from honed.loop.prompting import question, read_answer
from honed.loop.tools import Tool, move_schema


class _Next(Shape):
    working: str = ""
    answer: Any = None
    tool: str = ""
    arguments: dict[str, Any] = pydantic.Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if (self.answer is None) == (not self.tool):
            raise ValueError("give either a tool or the answer")
        return self


class _Move(Shape):
    next: _Next


@dataclass(frozen=True)
class ModelGenerator:
    tools: Sequence[Tool] = ()
    max_tool_calls: int = 0

    async def __call__(self, attempt: Attempt) -> Draft:
        read = partial(read_answer, attempt.format)
        if not (self.tools and self.max_tool_calls):
            return Draft(await attempt.ask(question("generator", attempt), read))
        calls: list[ToolCall] = []
        while (move := await self._next(attempt, calls)).answer is None:
            calls.append(await self._call(move))
        answer = move.answer if isinstance(move.answer, str) else json.dumps(move.answer)
        return Draft(read(answer), tool_calls=tuple(calls), working=move.working)

    async def _next(self, attempt: Attempt, calls: list[ToolCall]) -> _Next:
        request = question("generator", attempt, self.tools, calls)
        request = replace(request, schema=move_schema(self.tools), choices=(), pattern="")
        if len(calls) < self.max_tool_calls and not _is_stuck(calls):
            return (await attempt.ask(request, _Move.read)).next
        prompt = f"{request.prompt}\n\nCall no more tools. Give the answer."
        return await attempt.ask(
            replace(request, prompt=prompt, schema=move_schema(())), _last_move
        )

    async def _call(self, move: _Next) -> ToolCall:
        for tool in self.tools:
            if tool.name == move.tool:
                return await tool(move.arguments)
        known = ", ".join(tool.name for tool in self.tools)
        return ToolCall(move.tool, move.arguments, f"no such tool; there are {known}", failed=True)


def _is_stuck(calls: list[ToolCall]) -> bool:
    """A call that gives the same again has given all that it will. A failure gets one more try."""
    return bool(calls) and calls.count(calls[-1]) >= (3 if calls[-1].failed else 2)


def _last_move(reply: str) -> _Next:
    move = _Move.read(reply).next
    if move.answer is None:
        raise ValueError("give the answer, not a tool")
    return move
