"""Spans for OpenTelemetry, under its GenAI conventions. They hold text only if asked to."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from honed.core.conversation import ToolCall
from honed.core.guard import Firing
from honed.core.model import Reply, Request
from honed.core.run import Verdict
from honed.support.masking import rewritten, without_secrets

if TYPE_CHECKING:
    import logging

    from opentelemetry import trace

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_FINISH_REASONS = {"complete": "stop", "cut off": "length", "refused": "content_filter"}
Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class Span:
    """Without a tracer, it does nothing."""

    _span: "trace.Span | None" = None

    def set(self, attributes: Attributes) -> None:
        if self._span:
            self._span.set_attributes({k: v for k, v in attributes.items() if v is not None})

    def set_text(self, attributes: Callable[[], Attributes]) -> None:
        asked = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        if asked and self._span and self._span.is_recording():
            self.set(attributes())

    def fail(self, kind: str) -> None:
        """An error's message may quote a text, so only its kind is given."""
        if self._span:
            from opentelemetry.trace import StatusCode

            self._span.set_status(StatusCode.ERROR)
            self._span.set_attribute("error.type", kind)


@contextmanager
def span(name: str, attributes: Attributes, *, client: bool = False) -> Iterator[Span]:
    # Whatever sets up a tracer imports this. A hook has no time to import it for nothing.
    if "opentelemetry.trace" not in sys.modules:
        yield Span()
        return
    from opentelemetry import trace

    with trace.get_tracer("honed").start_as_current_span(
        name,
        kind=trace.SpanKind.CLIENT if client else trace.SpanKind.INTERNAL,
        attributes={key: value for key, value in attributes.items() if value is not None},
        record_exception=False,
        set_status_on_exception=False,
    ) as started:
        try:
            yield Span(started)
        except Exception as error:
            Span(started).fail(type(error).__name__)
            raise


def mask_log(record: "logging.LogRecord") -> bool:
    """A filter for Honed's logger, since an error's message may quote anything."""
    record.msg, record.args = without_secrets(record.getMessage()), ()
    return True


def guard_span(on: str) -> AbstractContextManager[Span]:
    return span(f"guard {on}", {"honed.guard.on": on})


def run_span(playbook: str, id: str, tenant: str | None) -> AbstractContextManager[Span]:
    about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": playbook}
    whose = {"gen_ai.conversation.id": id, "honed.tenant": tenant}
    return span(f"invoke_agent {playbook}", about | whose)


def of_recall(version: int, shown: Sequence[str]) -> Attributes:
    return {"honed.playbook.version": version, "honed.playbook.shown": shown}


def exchange(task: str, answer: str) -> Attributes:
    return {
        "gen_ai.input.messages": _json([_said("user", task)]),
        "gen_ai.output.messages": _json([_said("assistant", answer) | {"finish_reason": "stop"}]),
    }


def of_request(model: str, request: Request) -> Attributes:
    """A model's name is `PROVIDER:NAME`, and then its settings."""
    provider, named, name = model.partition(" ")[0].partition(":")
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider if named else "custom",
        "gen_ai.request.model": name if named else model,
        "gen_ai.output.type": "json" if request.schema else "text",
        "honed.role": request.role,
    }


def of_reply(reply: Reply) -> Attributes:
    return {
        "gen_ai.response.finish_reasons": [_finish_reason(reply)],
        "gen_ai.usage.input_tokens": reply.usage.input_tokens,
        "gen_ai.usage.output_tokens": reply.usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
        "honed.cost": reply.usage.cost,
    }


def chat(request: Request, reply: Reply) -> Attributes:
    messages = []
    for asked, answered in request.examples:
        messages += [_said("user", asked), _said("assistant", answered)]
    messages.append(_said("user", request.prompt))
    for round in request.rounds:
        for use, call in zip(round.uses, round.calls, strict=True):
            result = without_secrets(call.result)
            response = {"type": "tool_call_response", "id": use.id, "response": result}
            messages.append({"role": "assistant", "parts": [_use(use.id, use.tool, use.arguments)]})
            messages.append({"role": "tool", "parts": [response]})
    output: Any = _said("assistant", reply.text) | {"finish_reason": _finish_reason(reply)}
    output["parts"] += [_use(use.id, use.tool, use.arguments) for use in reply.tool_uses]
    return {
        "gen_ai.system_instructions": _json(_said("system", request.system)["parts"]),
        "gen_ai.input.messages": _json(messages),
        "gen_ai.output.messages": _json([output]),
    }


def of_tool(name: str) -> Attributes:
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}


def tool_call(call: ToolCall) -> Attributes:
    call = rewritten(call, without_secrets)
    return {
        "gen_ai.tool.call.arguments": _json(call.arguments),
        "gen_ai.tool.call.result": call.result,
    }


def of_verdicts(verdicts: Sequence[Verdict]) -> Attributes:
    statuses = {verdict.status for verdict in verdicts}
    worst = next((status for status in ("failed", "unchecked") if status in statuses), "passed")
    return {"gen_ai.evaluation.score.label": worst}


def explanation(verdicts: Sequence[Verdict]) -> Attributes:
    said = [v.unchecked or "; ".join(found.evidence for found in v.violations) for v in verdicts]
    return {"gen_ai.evaluation.explanation": without_secrets("; ".join(filter(None, said))) or None}


def of_firings(firings: Sequence[Firing]) -> Attributes:
    return {
        "honed.guard.blocked": any(firing.blocked for firing in firings),
        "honed.guard.fired": [firing.id for firing in firings if not firing.error],
        "honed.guard.unchecked": [firing.id for firing in firings if firing.error],
    }


def _finish_reason(reply: Reply) -> str:
    return "tool_call" if reply.tool_uses else _FINISH_REASONS[reply.finish]


def _said(role: str, text: str) -> dict[str, Any]:
    parts = [{"type": "text", "content": without_secrets(text)}] if text else []
    return {"role": role, "parts": parts}


def _use(id: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    masked = rewritten(ToolCall(tool, arguments, ""), without_secrets).arguments
    return {"type": "tool_call", "id": id, "name": tool, "arguments": masked}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
