"""OTLP's JSON, with OpenTelemetry's attributes for generative AI, or its peers'."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from honed.core.errors import InputError
from honed.runs.formats import openinference, openllmetry
from honed.runs.formats.builder import Trace
from honed.runs.formats.parts import Record, as_text, decoded, first
from honed.runs.formats.spans import Span, read_spans

_MODEL_CALLS = ("chat", "generate_content", "text_completion", "")


def wrote(row: Record) -> bool:
    return "resourceSpans" in row


def spans_in(export: Record) -> Iterator[tuple[str, Record]]:
    """Each span, with its trace's id. A trace's spans may come in several exports."""
    for resource in export["resourceSpans"]:
        for scope in resource.get("scopeSpans", ()):
            yield from ((str(span["traceId"]), span) for span in scope.get("spans", ()))


def read(id: str, raw: list[Record]) -> Trace | None:
    """None for a trace in which no agent took part."""
    raw = sorted(raw, key=lambda span: int(span.get("startTimeUnixNano", 0)))
    spans = list({span.id: span for span in map(_span, raw)}.values())
    if any(span.input or span.output for span in spans):
        return read_spans(id, spans)
    if any(name.startswith(("gen_ai.", "openinference.")) for s in raw for name in _attributes(s)):
        raise InputError(
            "Its spans hold no messages. Have the instrumentation capture their content, "
            "in gen_ai.input.messages or llm.input_messages."
        )
    return None


def _span(span: Record) -> Span:
    attributes, status = _attributes(span), span.get("status") or {}
    for event in span.get("events", ()):  # Messages and exceptions may be recorded as events.
        attributes = _attributes(event) | attributes
    if openinference.KIND in attributes:
        given = openinference.fields(attributes)
    elif openllmetry.wrote(attributes):
        given = openllmetry.fields(attributes)
    else:
        given = _genai_fields(attributes)
    failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
    cause = status.get("message") or first(attributes, "exception.message", "error.type")
    began = datetime.fromtimestamp(int(span.get("startTimeUnixNano", 0)) // 10**9, UTC)
    return Span(
        id=span["spanId"],
        parent=span.get("parentSpanId") or None,
        time=began.isoformat(),
        error=as_text(cause) if failed else None,
        **given | {"tool": given.get("tool") or span.get("name", "")},
    )


def _genai_fields(attributes: Record) -> Record:
    operation = as_text(attributes.get("gen_ai.operation.name")).strip().lower()
    if operation == "execute_tool":
        return {
            "kind": "tool",
            "tool": attributes.get("gen_ai.tool.name"),
            "call_id": attributes.get("gen_ai.tool.call.id"),
            "input": attributes.get("gen_ai.tool.call.arguments"),
            "output": attributes.get("gen_ai.tool.call.result"),
        }
    output = decoded(attributes.get("gen_ai.output.messages"))
    return {
        "kind": "model" if operation in _MODEL_CALLS else "other",
        "input": attributes.get("gen_ai.input.messages"),
        # A model call's further outputs are other choices.
        "output": output[:1] if output and operation in _MODEL_CALLS else output,
        "preamble": {
            "system": decoded(attributes.get("gen_ai.system_instructions")),
            "tools": attributes.get("gen_ai.tool.definitions"),
        },
    }


def _attributes(holder: Record, name: str = "attributes") -> Record:
    return {pair["key"]: _value(pair.get("value", {})) for pair in holder.get(name, ())}


def _value(value: Record) -> Any:
    if "arrayValue" in value:
        return list(map(_value, value["arrayValue"].get("values", ())))
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values")
    return int(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)
