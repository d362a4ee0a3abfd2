"""Stand-ins for LangChain's tools and streams, which let the guards come between."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.callbacks import BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool

from honed.support.background import in_own_thread
from honed.support.concurrency import wait_for


def refusal(call: Any, reason: str) -> ToolMessage:
    return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")


def checked_tool(
    tool: BaseTool, reason_against: Callable[[Any], str], asked: Collection[str]
) -> BaseTool:
    """A copy that checks the call as it finally comes."""

    def refused(call: Any) -> ToolMessage | None:
        own = {*tool.args, *asked}  # The graph injects the others.
        arguments = {name: value for name, value in call["args"].items() if name in own}
        reason = reason_against({**call, "args": arguments})
        return refusal(call, reason) if reason else None

    def invoke(call: Any, config: RunnableConfig | None = None) -> Any:
        # A `ToolNode` that has only the synchronous wrapper never awaits a tool.
        if getattr(tool, "func", True) is None:
            return refused(call) or wait_for(tool.ainvoke(call, config))
        return refused(call) or tool.invoke(call, config)

    async def ainvoke(call: Any, config: RunnableConfig | None = None) -> Any:
        blocked = await in_own_thread(refused, call)
        return blocked or await tool.ainvoke(call, config)

    return tool.model_copy(update={"invoke": invoke, "ainvoke": ainvoke})


class Hold:
    """If it `is_on`, keeps a model's reply from those who stream it. Tracers still see it."""

    def __init__(self, is_on: bool) -> None:
        self._is_on, self._config = is_on, ensure_config()

    @contextmanager
    def hiding(self, request: ModelRequest) -> Iterator[ModelRequest]:
        if not self._is_on:
            yield request
            return
        if getattr(request.model, "streaming", False):  # It would call its own callbacks.
            quiet = request.model.model_copy(update={"disable_streaming": True})
            request = request.override(model=quiet)
        token = var_child_runnable_config.set(self._only(streamers=False))
        try:
            yield request
        finally:
            var_child_runnable_config.reset(token)

    def release(self, reply: BaseMessage) -> None:
        """It takes the id under which it was streamed, so that it is not streamed again."""
        if self._is_on:
            reply.id = _Replay(reply=reply).invoke("", self._only(streamers=True)).id

    async def arelease(self, reply: BaseMessage) -> None:
        if self._is_on:
            reply.id = (await _Replay(reply=reply).ainvoke("", self._only(streamers=True))).id

    def _only(self, *, streamers: bool) -> RunnableConfig:
        """The step's configuration, with only the callbacks that stream, or only the others."""
        callbacks = self._config["callbacks"]
        if isinstance(callbacks, BaseCallbackManager):
            callbacks = callbacks.copy()
            for handler in list(callbacks.handlers):
                if hasattr(handler, "tap_output_aiter") != streamers:
                    callbacks.remove_handler(handler)
        return {**self._config, "callbacks": callbacks}


class _Replay(BaseChatModel):
    """Gives a reply again, so that each kind of stream gets the events that it expects."""

    reply: Any
    cache: bool = False

    @property
    def _llm_type(self) -> str:
        return "honed-replay"

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.reply.model_copy())])

    def _stream(self, *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        fields = {name: value for name, value in self.reply if name in AIMessage.model_fields}
        del fields["type"]
        yield ChatGenerationChunk(message=AIMessageChunk(**fields, chunk_position="last"))
