"""The generator: a model that writes the first draft, calling tools on the way."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pydantic

from honed.core.conversation import ToolCall
from honed.core.errors import ModelError
from honed.core.model import ToolRound
from honed.core.roles import Attempt
from honed.core.run import Draft
from honed.loop.prompting import question, read_answer
from honed.loop.tools import Tool, move_schema
from honed.support.prompts import Shape, clip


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
    """Tools are called in the provider's own way if `native`, and otherwise by JSON replies."""

    tools: Sequence[Tool] = ()
    max_tool_calls: int = 0
    native: bool = False

    async def __call__(self, attempt: Attempt) -> Draft:
        if not (self.tools and self.max_tool_calls):
            read = partial(read_answer, attempt.format)
            return Draft(await attempt.ask(question("generator", attempt), read))
        return await (self._natively if self.native else self._in_json)(attempt)

    async def _natively(self, attempt: Attempt) -> Draft:
        request = question("generator", attempt, native=True)
        request = replace(request, tools=tuple(tool.schema for tool in self.tools))
        calls: list[ToolCall] = []
        longest = attempt.ask.budget_for("generator").tool_result
        while (reply := await attempt.ask.reply(request)).tool_uses:
            if request.must_answer:
                raise ModelError("The generator went on calling tools. Raise --tool-calls.")
            turn = [(use.tool, use.arguments) for use in reply.tool_uses]
            left = self.max_tool_calls - len(calls)
            calls += (made := await attempt.call_tools(turn[:left]))
            results = [replace(call, result=clip(call.result, longest)) for call in made]
            unrun = "Not run: no calls are left."
            results += [ToolCall(*call, unrun, failed=True) for call in turn[left:]]
            rounds = (*request.rounds, ToolRound(reply.state, reply.tool_uses, tuple(results)))
            request = replace(request, rounds=rounds, must_answer=len(calls) >= self.max_tool_calls)
        return Draft(read_answer(attempt.format, reply.text), tool_calls=tuple(calls))

    async def _in_json(self, attempt: Attempt) -> Draft:
        calls: list[ToolCall] = []
        while (move := await self._next(attempt, calls)).answer is None:
            calls.append(await attempt.call_tool(move.tool, move.arguments))
        answer = move.answer if isinstance(move.answer, str) else json.dumps(move.answer)
        answer = read_answer(attempt.format, answer)
        return Draft(answer, tool_calls=tuple(calls), working=move.working)

    async def _next(self, attempt: Attempt, calls: list[ToolCall]) -> _Next:
        request = question("generator", attempt, self.tools, calls)
        request = replace(request, schema=move_schema(self.tools), choices=(), pattern="")
        if len(calls) < self.max_tool_calls:
            return (await attempt.ask(request, _Move.read)).next
        prompt = f"{request.prompt}\n\nCall no more tools. Give the answer."
        request = replace(request, prompt=prompt, schema=move_schema(()))
        return await attempt.ask(request, _last_move)


def _last_move(reply: str) -> _Next:
    move = _Move.read(reply).next
    if move.answer is None:
        raise ValueError("give the answer, not a tool")
    return move
