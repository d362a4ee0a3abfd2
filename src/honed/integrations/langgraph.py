"""Guards for LangChain's agents and LangGraph: `create_agent(…, middleware=[Guarded(book)])`.

In a graph of your own: `ToolNode(tools, wrap_tool_call=Guarded(book).wrap_tool_call)`.
"""

import threading
import weakref
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware import ToolCallRequest as CallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp

from honed import Guards
from honed.core.guard import ANSWER
from honed.integrations.guarding import (
    Call,
    Source,
    Turn,
    Unreached,
    errors_also,
    guards_of,
    hosted,
    hosted_server,
)
from honed.integrations.langchain_parts import Hold, checked_tool, refusal
from honed.runs.formats.parts import as_text, result_text
from honed.support.background import in_own_thread

__all__ = ["Guarded"]

REMEMBERED_PROMPTS = 1000
# Where `HumanInTheLoopMiddleware` keeps a person's edits.
_EDITS = "hitl_edited_tool_calls"


class Guarded(AgentMiddleware[Any, Any]):
    """A blocked call gets the rule as its result, and a blocked answer goes back to the model."""

    def __init__(self, source: Source) -> None:
        self._source, self._lock = source, threading.Lock()
        # By the identity of a reply: its turn, and the calls that have been asked about.
        self._turns: dict[int, tuple[Turn, set[str]]] = {}
        # By a reply's id. A judge needs them, and they are not in a graph's state.
        self._instructions: dict[str, list[Any]] = {}

    def wrap_tool_call(self, request: CallRequest, handler: Callable[[CallRequest], Any]) -> Any:
        checked = self._checked(request)
        return checked if isinstance(checked, ToolMessage) else handler(checked)

    async def awrap_tool_call(
        self, request: CallRequest, handler: Callable[[CallRequest], Awaitable[Any]]
    ) -> Any:
        checked = await in_own_thread(self._checked, request)
        return checked if isinstance(checked, ToolMessage) else await handler(checked)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """A blocked answer never enters the graph's state, since that can be streamed too."""
        guards, hold = self._prepare(request)
        while True:
            with hold.hiding(request) as hidden:
                response = handler(hidden)
            if not (again := self._repair(guards, request, response)):
                hold.release(response.result[0])
                return self._remembered(request, response)
            request = request.override(messages=[*request.messages, *again])

    async def awrap_model_call(
        self,
        request: ModelRequest,
        handler: Callable[[ModelRequest], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        guards, hold = await in_own_thread(self._prepare, request)
        while True:
            with hold.hiding(request) as hidden:
                response = await handler(hidden)
            if not (again := await in_own_thread(self._repair, guards, request, response)):
                await hold.arelease(response.result[0])
                return self._remembered(request, response)
            request = request.override(messages=[*request.messages, *again])

    def _prepare(self, request: ModelRequest) -> tuple[Guards, Hold]:
        guards = guards_of(self._source)
        reached = [tool.name for tool in request.tools if isinstance(tool, BaseTool)]
        with errors_also(GraphBubbleUp):
            for unreached in _hosted_in(request.tools):
                unreached.refuse(guards, reached)
        return guards, Hold(bool(guards.enforced_on(ANSWER)))

    def _repair(
        self, guards: Guards, request: ModelRequest, response: ModelResponse[Any]
    ) -> list[Any]:
        """The messages that ask for another answer. There are none if this reply may be given."""
        reply, *results = response.result
        assert isinstance(reply, AIMessage)
        before = [*filter(None, [request.system_message]), *request.messages]
        with errors_also(GraphBubbleUp):
            if not reply.tool_calls:
                reason = guards.check_answer(reply.text, before)
                return [reply, HumanMessage(reason)] if reason else []
            if reply.text and not guards.allows_saying(reply.text, before):
                reply.content = _without_words(reply.content)
            # A call that has its result already is a structured answer.
            answered = {own.tool_call_id for own in results if isinstance(own, ToolMessage)}
            for call in (call for call in reply.tool_calls if call["id"] in answered):
                if reason := guards.check_answer(as_text(call["args"]), before):
                    return [reply, *(refusal(call, reason) for call in reply.tool_calls)]
        return []

    def _remembered(
        self, request: ModelRequest, response: ModelResponse[Any]
    ) -> ModelResponse[Any]:
        with self._lock:
            if request.system_message and (reply := response.result[0].id):
                self._instructions[reply] = [request.system_message]
            if len(self._instructions) > REMEMBERED_PROMPTS:
                del self._instructions[next(iter(self._instructions))]
        return response

    def _checked(self, request: CallRequest) -> CallRequest | ToolMessage:
        """Other middleware may yet edit the call, so the tools that it is given check it again."""
        turn, asked = self._turn_of(request), request.tool_call

        def reason_against(call: Any) -> str:
            with errors_also(GraphBubbleUp):
                return turn.reason(_as_call(call))

        if asked["id"] not in _edits(request) and (reason := reason_against(asked)):
            return refusal(asked, reason)
        check = partial(checked_tool, reason_against=reason_against, asked=asked["args"])
        runtime = replace(request.runtime, tools=list(map(check, request.runtime.tools)))
        return replace(request, tool=request.tool and check(request.tool), runtime=runtime)

    def _turn_of(self, request: CallRequest) -> Turn:
        """A call that comes a second time, as after an interrupt, is decided afresh."""
        call_id = request.tool_call["id"] or ""
        before, reply, after = _around(call_id, request.state)
        with self._lock:
            turn, asked = self._turns.get(key := id(reply), (None, set()))
            if turn is None:
                weakref.finalize(reply, self._turns.pop, key)
            if turn is None or call_id in asked:
                instructions = self._instructions.get(reply.id or "", [])
                words = {"role": "assistant", "content": reply.text}
                calls, tools = _calls_in(reply, after, _edits(request)), _schemas(request)
                turn = Turn(self._source, [*instructions, *before, words], calls, tools)
                asked = set()
            self._turns[key] = turn, asked | {call_id}
        return turn


def _around(id: str, state: Any) -> tuple[list[Any], AIMessage, list[Any]]:
    """The reply that asked for a call, under whichever key the state has its messages."""
    if not isinstance(state, list | dict):
        state = vars(state)
    lists = [state] if isinstance(state, list) else [state.get("messages"), *state.values()]
    for messages in lists:
        for at in reversed(range(len(messages) if isinstance(messages, list) else 0)):
            reply = messages[at]
            if isinstance(reply, AIMessage) and any(c["id"] == id for c in reply.tool_calls):
                return messages[:at], reply, messages[at + 1 :]
    return state.get("messages", []) if isinstance(state, dict) else [], AIMessage(""), []


def _calls_in(reply: AIMessage, after: list[Any], edits: dict[str, Any]) -> Iterator[Call]:
    results = {m.tool_call_id: m for m in after if isinstance(m, ToolMessage)}
    for asked in reply.tool_calls:
        call = _as_call({**asked, **edits.get(asked["id"] or "", {})})
        if result := results.get(call.id):
            text, failed = result_text(result.content), result.status == "error"
            call = replace(call, result=text, failed=failed)
        yield call


def _as_call(call: Any) -> Call:
    return Call(call["id"] or "", call["name"], call["args"])


def _edits(request: CallRequest) -> dict[Any, Any]:
    return (request.state.get(_EDITS) if isinstance(request.state, dict) else None) or {}


def _schemas(request: CallRequest) -> list[dict[str, Any]]:
    tools = {tool.name: tool for tool in [*request.runtime.tools, request.tool] if tool}
    return list(map(convert_to_openai_tool, tools.values()))


def _hosted_in(tools: list[Any]) -> Iterator[Unreached]:
    for tool in (tool for tool in tools if isinstance(tool, dict)):
        if tool.get("type") in ("mcp", "mcp_toolset"):
            label = tool.get("server_label") or tool.get("mcp_server_name", "")
            yield hosted_server(label, tool.get("allowed_tools"))
        elif tool.keys().isdisjoint({"function", "parameters", "input_schema"}):
            names = [tool[key] for key in ("name", "type") if key in tool] or list(tool)
            yield hosted(*names, *(name.removesuffix("_preview") for name in names))


def _without_words(content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return ""
    return [block for block in content if isinstance(block, dict) and block.get("type") != "text"]
