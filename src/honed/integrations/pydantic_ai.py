"""Guards for pydantic-ai: `Agent(model, capabilities=[Guarded(book)])`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from pydantic_ai import CallToolsNode, ModelRetry, RunContext, ToolDenied, ToolFailed
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import (
    CompletedStreamedResponse,
    Model,
    ModelRequestContext,
    ModelRequestParameters,
    StreamedResponse,
)
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.native_tools import MCPServerTool
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from honed import Guards
from honed.core.guard import ANSWER
from honed.integrations.guarding import Call, Source, Turn, guards_of, hosted, hosted_server
from honed.runs.formats.parts import as_text as as_recorded
from honed.support.background import in_own_thread
from honed.support.records import as_json, as_text

__all__ = ["Guarded"]


@dataclass
class Guarded(AbstractCapability[Any]):
    """A blocked call fails with the rule as its result, and a blocked answer is asked for again."""

    source: Source
    # These are one run's: each gets a copy.
    _turn: tuple[ModelResponse, Turn] | None = field(default=None, init=False, repr=False)
    _resolved: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _holding: tuple[Guards, RunContext[Any]] | None = field(default=None, init=False, repr=False)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self)

    def get_ordering(self) -> CapabilityOrdering:
        """It sees a call as the other capabilities have left it."""
        return CapabilityOrdering(position="innermost")

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await in_own_thread(self._prepare, ctx, request_context.model_request_parameters)
        return request_context

    def get_wrapper_model(self, model: Model) -> Model | None:
        return _HeldModel(model, *self._holding) if self._holding else None

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, CallToolsNode):
            self._resolved = node.tool_call_results or {}
        return node

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """This comes before any tool starts or a person is asked, and again after they approve."""
        response = next((m for m in reversed(ctx.messages) if isinstance(m, ModelResponse)), None)
        if not (self._turn and self._turn[0] is response):
            response = response or ModelResponse([])
            self._turn = response, self._turn_of(response, ctx)
        asked = Call(call.tool_call_id, call.tool_name, args)
        for part in response.tool_calls if ctx.tool_call_approved and response else ():
            if part.tool_call_id == asked.id:
                part.args = call.args  # Later guards must see a person's edit too.
        if reason := await in_own_thread(self._turn[1].reason, asked):
            raise ToolFailed(reason)
        return args

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """The tool's own validators may have changed the arguments."""
        given, fields = as_json(args), tool_def.parameters_json_schema.get("properties", {})
        # A tool whose one parameter is a model is called with that model's fields.
        if given != call.args_as_dict() and given.keys() == fields.keys():
            check = partial(self._check_again, call.tool_name, given)
            if reason := await in_own_thread(check):
                raise ToolFailed(reason)
        return args

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: Any, output: Any
    ) -> Any:
        """For guards that only watch, and for what an output function made of the answer."""
        is_checked = self._holding and not output_context.has_function
        if is_checked or (ctx.partial_output and not self._holding):
            return output
        guards = await in_own_thread(guards_of, self.source)
        answer, before = as_text(output), ctx.messages[: _last_reply(ctx.messages)]
        if ctx.partial_output:
            if not await in_own_thread(guards.allows_saying, answer, before):
                raise ModelRetry("This part of the answer may not be shown.")
        elif reason := await in_own_thread(guards.check_answer, answer, before):
            raise ModelRetry(reason)
        return output

    def _prepare(self, ctx: RunContext[Any], request: ModelRequestParameters) -> None:
        guards, reached = guards_of(self.source), request.tool_defs
        for tool in request.native_tools:
            if isinstance(tool, MCPServerTool):
                hosted_server(tool.id, tool.allowed_tools).refuse(guards, reached)
            hosted(tool.kind, tool.unique_id).refuse(guards, reached)
        self._holding = (guards, ctx) if guards.enforced_on(ANSWER) else None

    def _check_again(self, tool: str, arguments: dict[str, Any]) -> str:
        return guards_of(self.source).check_again(tool, arguments)

    def _turn_of(self, response: ModelResponse, ctx: RunContext[Any]) -> Turn:
        """A turn that waited for a person has some results already."""
        at, known = _last_reply(ctx.messages), ctx.tool_manager.tools if ctx.tool_manager else None
        tools = {name: tool.tool_def for name, tool in (known or {}).items()}
        later = (part for message in ctx.messages[at + 1 :] for part in message.parts)
        results = {part.tool_call_id: part for part in later if isinstance(part, ToolReturnPart)}
        calls = []
        for part in response.tool_calls:
            call = Call(part.tool_call_id, part.tool_name, part.args or {})
            if result := results.get(call.id):
                failed = result.outcome != "success"
                call = replace(call, result=as_text(result.content), failed=failed)
            elif isinstance(denial := self._resolved.get(call.id), ToolDenied):
                call = replace(call, result=denial.message, failed=True)
            if not (call.name in tools and tools[call.name].kind == "output"):
                calls.append(call)
        before = [*ctx.messages[:at], {"role": "assistant", "content": response.text}]
        return Turn(self.source, before, calls, [_schema(tool) for tool in tools.values()])


class _HeldModel(WrapperModel):
    """Gives out no reply until the guards on answers have passed it.

    It asks again by itself, since a stream that pydantic-ai has begun can't be retried.
    """

    def __init__(self, model: Model, guards: Guards, ctx: RunContext[Any]) -> None:
        super().__init__(model)
        self._guards, self._ctx = guards, ctx

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        ask = partial(self.wrapped.request, model_settings=model_settings)
        return await self._passing(ask, messages, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        request = model_request_parameters

        async def ask(messages: list[ModelMessage], **_: Any) -> ModelResponse:
            opening = self.wrapped.request_stream(messages, model_settings, request, run_context)
            async with opening as stream:
                async for _event in stream:
                    pass
                return stream.get()

        response = await self._passing(ask, messages, request)
        request = self.wrapped.prepare_request(model_settings, request)[1]
        yield CompletedStreamedResponse(
            response, model_request_parameters=request, replay_events=True
        )

    async def _passing(
        self, ask: Any, messages: list[ModelMessage], request: ModelRequestParameters
    ) -> ModelResponse:
        while True:
            response: ModelResponse = await ask(messages, model_request_parameters=request)
            response, reason = await in_own_thread(self._checked, response, request)
            if not reason:
                return response
            failures: list[Any] = [
                ToolReturnPart(call.tool_name, reason, call.tool_call_id, outcome="failed")
                for call in response.tool_calls
            ]
            told = ModelRequest(failures or [UserPromptPart(reason)])
            again: list[ModelMessage] = [response, told]
            messages = [*messages, *again]
            self._ctx.messages.extend(again)
            self._ctx.usage.incr(response.usage)
            self._ctx.usage.requests += 1

    def _checked(
        self, response: ModelResponse, request: ModelRequestParameters
    ) -> tuple[ModelResponse, str]:
        """The response, less words with its calls that can't be shown, and why it is blocked."""
        guards, before, text = self._guards, self._ctx.messages, response.text
        if text and not response.tool_calls:
            return response, guards.check_answer(text, before)
        if text and not guards.allows_saying(text, before):
            parts = [part for part in response.parts if not isinstance(part, TextPart)]
            response = replace(response, parts=parts)
        outputs = {tool.name: tool.outer_typed_dict_key for tool in request.output_tools}
        for call in (call for call in response.tool_calls if call.tool_name in outputs):
            answer = call.args_as_dict()
            answer = answer.get(outputs[call.tool_name] or "", answer)
            if reason := guards.check_answer(as_recorded(answer), before):
                return response, reason
        return response, ""


def _last_reply(messages: list[ModelMessage]) -> int:
    places = (at for at, message in enumerate(messages) if isinstance(message, ModelResponse))
    return max(places, default=len(messages))


def _schema(tool: ToolDefinition) -> dict[str, Any]:
    parameters = tool.parameters_json_schema
    return {"name": tool.name, "description": tool.description, "parameters": parameters}
