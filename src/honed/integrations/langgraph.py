"""Guards for LangChain's agents and LangGraph: `create_agent(…, middleware=[Guarded(book)])`.

In a graph of your own: `ToolNode(tools, wrap_tool_call=Guarded(book).wrap_tool_call)`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, hook_config
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from honed.integrations.guarding import Source, guards_of

__all__ = ["Guarded"]


class Guarded(AgentMiddleware[Any, Any]):
    """A blocked call gets the rule as its result, and a blocked answer goes back to the model."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return self._refusal(request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await asyncio.to_thread(self._refusal, request) or await handler(request)

    @hook_config(can_jump_to=["model"])
    def after_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        *before, last = state["messages"]
        if not isinstance(last, AIMessage) or last.tool_calls:
            return None
        reason = guards_of(self._source).check_answer(last.text, before)
        return {"messages": [HumanMessage(reason)], "jump_to": "model"} if reason else None

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        call, state = request.tool_call, request.state
        if not isinstance(state, list):
            state = state["messages"] if isinstance(state, dict) else state.messages
        if reason := guards_of(self._source).check(call["name"], call["args"], state):
            return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")
        return None
