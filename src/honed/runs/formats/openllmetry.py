"""OpenLLMetry's attributes, which flatten a span's messages as OpenInference's do."""

from honed.runs.formats.openinference import items
from honed.runs.formats.parts import Record, decoded, first


def wrote(attributes: Record) -> bool:
    if attributes.get("llm.request.type") == "embedding" or "gen_ai.input.messages" in attributes:
        return False
    is_tool = attributes.get("traceloop.span.kind") == "tool"
    has_texts = "traceloop.entity.input" in attributes
    has_a_prompt = any(name.startswith("gen_ai.prompt.0.") for name in attributes)
    return has_a_prompt or (is_tool and has_texts)


def fields(attributes: Record) -> Record:
    """A `Span`'s fields."""
    if prompts := items(attributes, "gen_ai.prompt"):
        replies = items(attributes, "gen_ai.completion")[:1]  # Any more are other choices.
        return {
            "kind": "model",
            "input": [_message(flat, "user") for flat in prompts],
            "output": [_message(flat, "assistant") for flat in replies] or None,
            "preamble": {"tools": items(attributes, "llm.request.functions")},
        }
    given = decoded(attributes["traceloop.entity.input"])
    result = decoded(attributes.get("traceloop.entity.output"))
    # Its decorator, and its LangChain handler, each wrap a call's arguments.
    if isinstance(given, dict) and "kwargs" in given:
        given = given.get("inputs") or given["kwargs"] or given.get("args")
    name = attributes.get("traceloop.entity.name")
    return {"kind": "tool", "tool": name, "input": given, "output": result}


def _message(flat: Record, role: str) -> Record:
    """As OpenAI's chat has it."""
    blocks = decoded(flat.get("content"))
    blocks = blocks if isinstance(blocks, list) else []
    are_blocks = all(isinstance(block, dict) and "type" in block for block in blocks)
    return {
        "role": flat.get("role") or role,
        "content": blocks if blocks and are_blocks else flat.get("content"),
        "tool_call_id": flat.get("tool_call_id"),
        "tool_calls": [
            {
                "id": call.get("id"),
                "name": first(call, "name", "function.name"),
                "arguments": first(call, "arguments", "function.arguments"),
            }
            for call in items(flat, "tool_calls")
        ],
    }
