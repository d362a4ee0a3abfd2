import json
from pathlib import Path

import pytest

import honed
from honed import Message, Playbook, ToolCall

ASK, CALL = "Ring the bell.", ToolCall("ring", {"times": 2}, "it is cracked", failed=True)
WHOLE = (
    Message("system", "Be brief."),
    Message("user", ASK),
    Message("tool", call=CALL),
    Message("assistant", "It is cracked."),
)
FUNCTION = {"name": "ring", "arguments": '{"times": 2}'}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": ASK},
    {"role": "assistant", "tool_calls": [{"id": "c", "function": FUNCTION}]},
    {"role": "tool", "tool_call_id": "c", "content": CALL.result},
    {"role": "assistant", "content": "It is cracked."},
]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": ASK}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", **FUNCTION}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": CALL.result}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Hm."},
            {"type": "text", "content": "It is cracked."},
        ],
    },
]


def span(second, attributes, parent="", error=None, trace="t1"):
    pairs = [
        {"key": key, "value": {"stringValue": v if isinstance(v, str) else json.dumps(v)}}
        for key, v in attributes.items()
    ]
    return {
        "traceId": trace,
        "spanId": f"s{second}",
        "parentSpanId": parent,
        "startTimeUnixNano": str(second * 10**9),
        "attributes": pairs,
        "status": {"code": 2, "message": error} if error else {},
    }


def chat(second, given, reply, **options):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
        "gen_ai.input.messages": given,
        "gen_ai.output.messages": [reply],
    }
    return span(second, attributes, **options)


def record(*spans):
    """Each span is an export of its own, as a collector's file may have them."""
    exports = [{"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]} for one in spans]
    Path("spans.json").write_text("\n".join(map(json.dumps, exports)))
    return Playbook().record_file("spans.json")


@pytest.mark.parametrize("history", [PARTS[:3], PARTS[2:3]], ids=["repeated", "kept by the server"])
def test_genai_spans_in_any_order_are_one_run_for_each_trace(history, caplog):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ring"}
    inner = [{"role": "user", "parts": [{"type": "text", "content": "Asked by the tool."}]}]
    ids = record(
        chat(4, history, PARTS[3]),
        chat(1, PARTS[:1], PARTS[3], trace="t2"),
        span(9, {"http.route": "/health"}, trace="t3"),
        span(2, tool, error="BellError"),
        chat(3, inner, PARTS[3], parent="s2"),
        chat(1, PARTS[:1], PARTS[1]),
    )
    assert ids == ["t1", "t2"] and "left out, since no model" in caplog.text
    run = Playbook().stored_run("t1").run
    assert (run.conversation.messages, run.time) == (WHOLE, "1970-01-01T00:00:01+00:00")


def test_an_operation_is_read_in_any_letter_case():
    said = {"gen_ai.input.messages": PARTS[:1], "gen_ai.output.messages": [PARTS[3]]}
    assert record(span(1, said | {"gen_ai.operation.name": "Chat"})) == ["t1"]


def test_openinference_spans_are_one_run():
    def llm(second, count):
        flat = {"openinference.span.kind": "LLM", "llm.tools.0.tool.json_schema": {"name": "ring"}}
        for at, message in enumerate(CHAT[: count + 1]):
            name = f"llm.input_messages.{at}" if at < count else "llm.output_messages.0"
            fields = {key: value for key, value in message.items() if key != "tool_calls"}
            if "tool_calls" in message:
                call = {"id": "c", **{f"function.{k}": v for k, v in FUNCTION.items()}}
                fields |= {f"tool_calls.0.tool_call.{k}": v for k, v in call.items()}
            if at == 1:
                text = fields.pop("content")
                fields |= {"contents.0.message_content.type": "text"}
                fields |= {"contents.0.message_content.text": text}
            flat |= {f"{name}.message.{key}": value for key, value in fields.items()}
        return span(second, flat)

    tool = {"openinference.span.kind": "TOOL", "tool.name": "ring", "input.value": CALL.arguments}
    record(llm(1, 2), span(2, tool, error="BellError"), llm(3, 4))
    conversation = Playbook().stored_run("t1").run.conversation
    assert (conversation.messages, conversation.tools) == (WHOLE, (honed.ToolSchema("ring"),))


def test_spans_without_their_messages_are_refused_with_the_cure():
    with pytest.raises(honed.InputError, match=r"line 1: Trace t1: .*capture their content"):
        record(span(1, {"gen_ai.operation.name": "chat"}))


@pytest.mark.parametrize("generations", [True, False])
def test_a_langfuse_trace_is_read_in_time_order(generations):
    def observation(second, kind, given, output, **more):
        time = f"2027-01-01T00:00:0{second}Z"
        return {
            "id": time,
            "type": kind,
            "startTime": time,
            "input": given,
            "output": output,
        } | more

    failure = {"name": "ring", "level": "ERROR", "statusMessage": CALL.result}
    observations = [
        observation(2, "TOOL", CALL.arguments, None, **failure),
        observation(3, "GENERATION", {"messages": CHAT[:4]}, CHAT[4]),
        observation(1, "GENERATION", CHAT[:2], CHAT[2]),
    ]
    trace = {"id": "t", "input": ASK, "output": "It is cracked."}
    trace["observations"] = observations if generations else observations[:1]
    Path("trace.json").write_text(json.dumps(trace, indent=1))
    Playbook().record_file("trace.json")
    assert Playbook().stored_run("t").run.conversation.messages == WHOLE[not generations :]
