"""Guards for the OpenAI Agents SDK: `agent = guarded(agent, book)`."""

import copy
import inspect
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast

from agents import (
    Agent,
    AgentHooks,
    AgentsException,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    HostedMCPTool,
    OutputGuardrail,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    handoff,
)
from agents.tool import (
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)

from honed import HonedError
from honed.integrations.guarding import (
    Source,
    Unreached,
    errors_also,
    guards_of,
    hosted,
    hosted_server,
)
from honed.integrations.openai_runs import RUNS, FollowedRun, Hooks, hold_streams
from honed.support.background import in_own_thread

__all__ = ["guarded"]

hold_streams()


def guarded(agent: Agent[Any], source: Source) -> Agent[Any]:
    """A copy of the agent, and of those that it hands off to, with their tools behind the guards.

    A blocked call gets the rule as its result. The SDK can't send an answer back, so a blocked
    one trips its output guardrail. Raises `InputError` if an enforced guard can't reach a tool.
    """
    copies: dict[int, _Guarded] = {}
    own = _copy_of(agent, source, copies)
    for each in copies.values():
        each.refuse_unreached([tool.name for tool in each.tools], each.mcp_servers)
    return own


class _Guarded(Agent[Any]):
    """Each turn it guards what it has by then, which may be more than at first."""

    _source: Source
    _original: Agent[Any]
    _handoffs_seen: int
    # The guarded agents that it can hand off to, by the identity of their originals.
    _copies: dict[int, "_Guarded"]

    def clone(self, **kwargs: Any) -> Agent[Any]:
        clone = super().clone(**kwargs)
        vars(clone).update(_source=self._source, _copies=self._copies)
        vars(clone).update(_original=self._original, _handoffs_seen=self._handoffs_seen)
        return clone

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await super().get_all_tools(run_context)
        await in_own_thread(self.refuse_unreached, [tool.name for tool in tools])
        self.arm()
        run = RUNS.setdefault(run_context, FollowedRun())
        run.source, run.tools = self._source, [t for t in tools if isinstance(t, FunctionTool)]
        return [_behind(run, tool) if isinstance(tool, FunctionTool) else tool for tool in tools]

    def arm(self) -> None:
        if not isinstance(self.hooks, Hooks):
            self.hooks = Hooks(self.hooks or AgentHooks())
        if _ANSWER not in self.output_guardrails:
            self.output_guardrails = [*self.output_guardrails, _ANSWER]
        # Agents that hand off to each other are linked after they are made.
        added = self._original.handoffs[self._handoffs_seen :]
        self._handoffs_seen += len(added)
        self.handoffs = [self._guarded_handoff(target) for target in [*self.handoffs, *added]]

    def refuse_unreached(self, reached: list[str], unlisted: object = None) -> None:
        """While some of its tools are `unlisted`, a guard may well be about one of those."""
        for tools in _unreached(self):
            if tools.names is not None or not unlisted:
                tools.refuse(guards_of(self._source), reached)

    def _guarded_handoff(self, given: Agent[Any] | Handoff[Any, Any]) -> Handoff[Any, Any]:
        own = handoff(given) if isinstance(given, Agent) else given
        if getattr(own.on_invoke_handoff, "is_guarded", False):
            return own

        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            check = partial(RUNS[context].reason_against_handoff, own.tool_name, arguments)
            if reason := await in_own_thread(check):
                raise _BlockedHandoffError(reason)
            chosen = await own.on_invoke_handoff(context, arguments)
            return _as_target(chosen, self._source, dict(self._copies))

        def on_failure(context: RunContextWrapper[Any], error: Exception) -> Any:
            if isinstance(error, _BlockedHandoffError):
                return str(error)
            return _unless_honeds(own.failure_error_function, context, error)

        vars(invoke)["is_guarded"] = True
        checked = replace(own, on_invoke_handoff=invoke, failure_error_function=on_failure)
        if target := _target(own):  # A saved run finds its agent through this.
            checked._agent_ref = weakref.ref(_as_target(target, self._source, self._copies))
        return checked


class _BlockedHandoffError(Exception):
    pass


def _as_target(agent: Agent[Any], source: Source, copies: dict[int, _Guarded]) -> _Guarded:
    """One that has guards of its own keeps them."""
    return agent if isinstance(agent, _Guarded) else _copy_of(agent, source, copies)


def _copy_of(agent: Agent[Any], source: Source, copies: dict[int, _Guarded]) -> _Guarded:
    if id(agent) not in copies:
        copies[id(agent)] = own = cast(_Guarded, agent.clone())
        own.__class__ = _guarded_kind(cast(Any, type(agent)))
        own._source, own._original, own._copies = source, agent, copies
        own._handoffs_seen = len(agent.handoffs)
        own.arm()
    return copies[id(agent)]


@cache
def _guarded_kind(kind: type[Agent[Any]]) -> type[_Guarded]:
    return kind if issubclass(kind, _Guarded) else type(kind.__name__, (_Guarded, kind), {})


def _behind(run: FollowedRun, tool: FunctionTool) -> FunctionTool:
    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = data.context
        asked = partial(run.reason_against, tool, call.tool_call_id, call.tool_arguments)
        with errors_also(AgentsException):
            if reason := await in_own_thread(asked):
                return ToolGuardrailFunctionOutput.reject_content(reason)
        return ToolGuardrailFunctionOutput.allow()

    async def needs_approval(context: RunContextWrapper[Any], arguments: Any, id: str) -> bool:
        needs = not run.is_blocked(id) and cast(Any, tool.needs_approval)(context, arguments, id)
        return bool(await needs if inspect.isawaitable(needs) else needs)

    own, first = copy.copy(tool), ToolInputGuardrail[Any](check, "honed")
    own.tool_input_guardrails = [first, *(tool.tool_input_guardrails or ())]
    if callable(tool.needs_approval):
        own.needs_approval = needs_approval
    if isinstance(tool._agent_instance, _Guarded):
        on_failure = resolve_function_tool_failure_error_function(tool)
        set_function_tool_failure_error_function(own, partial(_unless_honeds, on_failure))
    return own


def _unless_honeds(on_failure: Any, context: RunContextWrapper[Any], error: Exception) -> Any:
    """An error of Honed's ends the whole run, and is not for a model to mend."""
    if on_failure is None or isinstance(error, HonedError):
        with errors_also(AgentsException):
            raise error
    return on_failure(context, error)


async def _check_output(
    context: RunContextWrapper[Any], _: Agent[Any], output: Any
) -> GuardrailFunctionOutput:
    reason = await in_own_thread(RUNS[context].reason_against_output, output)
    return GuardrailFunctionOutput(output_info=reason, tripwire_triggered=bool(reason))


_ANSWER = OutputGuardrail[Any](_check_output, "honed")


def _target(given: Agent[Any] | Handoff[Any, Any]) -> Any:
    """None if a handoff chooses its agent as it runs."""
    if isinstance(given, Agent):
        return given
    return given._agent_ref and given._agent_ref()


def _unreached(agent: Agent[Any]) -> Iterator[Unreached]:
    """`as_tool` keeps its agent to itself, so no guarded copy can be put in its place."""
    for tool in agent.tools:
        if isinstance(tool, HostedMCPTool):
            server = tool.tool_config
            yield hosted_server(server["server_label"], server.get("allowed_tools"))
        elif not isinstance(tool, FunctionTool):
            yield hosted(tool.name)
        elif inner := tool._agent_instance:
            what = f"the tools of the agent {inner.name!r}"
            cure = "Guard it first: guarded(agent, book).as_tool(…)."
            yield from (Unreached(what, names, cure) for names in _names_in(inner, set()))


def _names_in(agent: Any, seen: set[int]) -> Iterator[list[str] | None]:
    """Of the tools that an unguarded agent can use. None stands for those that can't be known."""
    if isinstance(agent, _Guarded) or id(agent) in seen:
        return
    seen.add(id(agent))
    if agent is None or agent.mcp_servers or any(isinstance(t, HostedMCPTool) for t in agent.tools):
        yield None
    if agent is not None:
        yield [tool.name for tool in agent.tools]
        inner = filter(None, (getattr(tool, "_agent_instance", None) for tool in agent.tools))
        for other in [*inner, *map(_target, agent.handoffs)]:
            yield from _names_in(other, seen)
