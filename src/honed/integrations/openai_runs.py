"""Follows a run of the OpenAI Agents SDK, and puts each reply of its model to the guards."""

import asyncio
import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    ModelResponse,
    RunContextWrapper,
    RunResultStreaming,
    StreamEvent,
    ToolApprovalItem,
    UserError,
)

from honed.core.guard import ANSWER
from honed.integrations.guarding import Source, guards_of
from honed.runs.formats.parts import as_arguments, content_text, plain
from honed.support.background import in_own_thread
from honed.support.records import as_text

_WORDS = ("response.output_text", "response.content_part", "response.refusal")


class FollowedRun:
    """It keeps the conversation itself, since a handoff or a server may keep part from a model."""

    source: Source
    tools: list[FunctionTool]

    def __init__(self) -> None:
        self.holds = False
        self._instructions: str | None = None
        self._items: list[Any] = []
        # Of the latest reply: its calls with their reasons, or the reason against its answer.
        self._calls: list[tuple[Any, str]] = []
        self._answer: str | None = None
        # Whether a reply's words may be shown, by those words.
        self._verdicts: dict[str, asyncio.Future[bool]] = {}

    def before_reply(self, instructions: str | None, items: list[Any]) -> None:
        self.holds |= bool(guards_of(self.source).enforced_on(ANSWER))
        if self._items:
            latest = [*takewhile(_is_for_the_model, reversed(items))][::-1]
            items = [item for item in latest if item not in self._items]
        self._instructions, self._items = instructions, [*self._items, *items]

    def check_reply(self, output: list[Any]) -> bool:
        """Decides on its calls or its answer, and says whether its words may be shown."""
        guards, text, before = guards_of(self.source), _words(output), self._messages()
        calls = [item for item in output if item.type == "function_call"]
        self._items += plain(output)
        self._calls, self._answer = [], None
        if not any(getattr(item, "call_id", None) for item in output):
            self._answer = guards.check_answer(text, before) if text else None
            return not self._answer
        asked = [{"name": call.name, "arguments": call.arguments} for call in calls]
        reasons = guards.check_turn(asked, self._messages(), tools=self._schemas())
        self._calls = list(zip(calls, reasons, strict=True))
        return not text or guards.allows_saying(text, before)

    def blocked_calls(self) -> Iterator[tuple[Any, str]]:
        return ((call, reason) for call, reason in self._calls if reason)

    def is_blocked(self, id: str) -> bool:
        return any(call.call_id == id for call, _ in self.blocked_calls())

    def reason_against(self, tool: FunctionTool, id: str, arguments: str) -> str:
        """A call may have waited long for a person, and in another process."""
        reason = next((why for call, why in self._calls if call.call_id == id), None)
        if reason is None or (tool.needs_approval and not reason):
            return self._check_again(tool.name, arguments)
        return reason

    def reason_against_handoff(self, name: str, arguments: str) -> str:
        reason = next((why for call, why in self._calls if call.name == name), None)
        return self._check_again(name, arguments) if reason is None else reason

    def reason_against_output(self, output: object) -> str:
        """An agent that stops at a tool has that tool's result as its answer."""
        if self._answer is None:
            return guards_of(self.source).check_answer(as_text(output), self._messages())
        return self._answer

    def may_show(self, output: list[Any]) -> asyncio.Future[bool]:
        """A stream may be ahead of the guards, or several replies behind."""
        return self._verdicts.setdefault(_words(output), asyncio.Future())

    def settle(self, output: list[Any], may_show: bool) -> None:
        """Words that come again have their latest verdict."""
        if self.may_show(output).done():
            del self._verdicts[_words(output)]
        self.may_show(output).set_result(may_show)

    def _check_again(self, tool: str, arguments: str) -> str:
        guards = guards_of(self.source)
        return guards.check_again(tool, as_arguments(arguments), tools=self._schemas())

    def _messages(self) -> list[Any]:
        return [{"role": "system", "content": self._instructions}, *self._items]

    def _schemas(self) -> list[dict[str, Any]]:
        return [
            {"name": t.name, "description": t.description, "parameters": t.params_json_schema}
            for t in self.tools
        ]


RUNS: WeakKeyDictionary[RunContextWrapper[Any], FollowedRun] = WeakKeyDictionary()


def _is_for_the_model(item: Any) -> bool:
    return item.get("role") == "user" or str(item.get("type")).endswith("_output")


def _with_refusals(items: list[Any], context: RunContextWrapper[Any]) -> Iterator[Any]:
    """A call that a person rejected has failed, whatever they said."""
    names = {item["call_id"]: item["name"] for item in items if item.get("type") == "function_call"}
    for item in items:
        id = item.get("call_id")
        is_result = item.get("type") == "function_call_output" and id in names
        if is_result and context.is_tool_approved(names[id], id) is False:
            item = {**item, "status": "failed"}
        yield item


def _words(output: list[Any]) -> str:
    return "\n".join(content_text(plain(i.content), "") for i in output if i.type == "message")


class Hooks(AgentHooks[Any]):
    """An agent's `own` hooks, and the guards on each reply before any of its tools starts."""

    def __init__(self, own: AgentHooks[Any]) -> None:
        self._own = own
        for name in ("on_start", "on_end", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(own, name))

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        items = list(_with_refusals(input_items, context))
        await in_own_thread(RUNS[context].before_reply, system_prompt, items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        run = RUNS[context]
        may_show = await in_own_thread(run.check_reply, response.output)
        run.settle(response.output, may_show)
        waiting = {tool.name for tool in run.tools if tool.needs_approval}
        for call, reason in run.blocked_calls():
            if call.name in waiting:  # No person is asked, and a saved run keeps the reason.
                with suppress(UserError):  # Under an MCP policy, `is_blocked` spares the person.
                    context.reject_tool(ToolApprovalItem(agent, call), rejection_message=reason)
        await self._own.on_llm_end(context, agent, response)


def hold_streams() -> None:
    """Wraps `stream_events`, since no hook of the SDK's comes between a model and its stream."""
    stream_events = RunResultStreaming.stream_events

    @functools.wraps(stream_events)
    async def checked_events(result: RunResultStreaming) -> AsyncIterator[StreamEvent]:
        agent, held, may_show = result.current_agent, [], True
        async with aclosing(stream_events(result)) as events:  # type: ignore[type-var]
            async for event in events:
                if event.type == "agent_updated_stream_event":
                    agent = event.new_agent
                run = RUNS.get(result.context_wrapper)
                if not (run and run.holds and isinstance(agent.hooks, Hooks)):
                    yield event
                elif event.type != "raw_response_event":
                    if may_show or getattr(event, "name", "") != "message_output_created":
                        yield event
                else:
                    held.append(event)
                    if event.data.type in ("response.completed", "response.incomplete"):
                        may_show = await _verdict(run, event.data.response.output, result)
                        for shown in held if may_show else _without_words(held):
                            yield shown
                        held = []

    RunResultStreaming.stream_events = checked_events  # type: ignore[method-assign,assignment]


async def _verdict(run: FollowedRun, output: list[Any], result: RunResultStreaming) -> bool:
    """Words that the run ends without passing are not shown."""
    verdict, running = run.may_show(output), result.run_loop_task
    if running:
        await asyncio.wait([verdict, running], return_when=asyncio.FIRST_COMPLETED)
    return verdict.done() and verdict.result()


def _without_words(events: list[Any]) -> Iterator[StreamEvent]:
    for event in events:
        if response := getattr(event.data, "response", None):
            output = [item for item in response.output if item.type != "message"]
            response = response.model_copy(update={"output": output})
            yield replace(event, data=event.data.model_copy(update={"response": response}))
        elif not event.data.type.startswith(_WORDS):
            item = getattr(event.data, "item", None)
            if not (item and item.type == "message"):
                yield event
