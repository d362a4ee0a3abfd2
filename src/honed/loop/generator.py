"""The generator: a model that writes the first draft, calling tools on the way."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pydantic

from honed.core.prompts import Shape
from honed.core.roles import Attempt
from honed.core.run import Draft, ToolCall
from honed.loop.prompting import question, read_answer
from honed.loop.tools import Tool, move_schema


class _Next(Shape):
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
    tools: Sequence[Tool]
    max_tool_calls: int

    async def __call__(self, attempt: Attempt) -> Draft:
        calls: list[ToolCall] = []
        read = partial(read_answer, attempt.format)
        while self.tools and len(calls) < self.max_tool_calls:
            request = question("generator", attempt, self.tools, calls)
            request = replace(request, schema=move_schema(self.tools), choices=(), pattern="")
            move = (await attempt.ask(request, _Move.read)).next
            if move.answer is not None:
                answer = move.answer if isinstance(move.answer, str) else json.dumps(move.answer)
                return Draft(read(answer), tool_calls=tuple(calls))
            calls.append(await self._call(move))
            if calls[-3:] == [calls[-1]] * 3:
                break  # Stuck on one call; it has all that it will get.
        answer = await attempt.ask(question("generator", attempt, tool_calls=calls), read)
        return Draft(answer, tool_calls=tuple(calls))

    async def _call(self, move: _Next) -> ToolCall:
        for tool in self.tools:
            if tool.name == move.tool:
                return await tool(move.arguments)
        known = ", ".join(tool.name for tool in self.tools)
        return ToolCall(move.tool, move.arguments, f"no such tool; there are {known}", failed=True)
