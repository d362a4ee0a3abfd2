"""OpenAI's chat messages. Anthropic's and Bedrock's have the same shape, with calls as blocks."""

from itertools import groupby
from typing import Any

from honed.runs.formats import anthropic, bedrock, responses
from honed.runs.formats.builder import Builder, Speaker
from honed.runs.formats.parts import Record, content_text, first, result_text

SPEAKERS: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}


def speaker(role: object) -> Speaker:
    if not (known := SPEAKERS.get(str(role).strip().lower())):
        raise ValueError(f"{role!r} is no known role" if role else "it has no role")
    return known


def read(message: Record, into: Builder) -> None:
    if str(message.get("role")).strip().lower() in ("tool", "function"):
        id = first(message, "tool_call_id", "call_id", "tool_use_id")
        text = result_text(first(message, "content", "output"))
        failed = message.get("status") == "error" or first(message, "is_error", "isError")
        into.result(id, text, failed)
        return
    role, audio = speaker(message.get("role")), message.get("audio") or {}
    content = message.get("content") or message.get("refusal") or audio.get("transcript")
    calls = [*(message.get("tool_calls") or ()), *filter(None, [message.get("function_call")])]
    blocks: list[Any] = content if isinstance(content, list) else [content]
    cited = any(isinstance(block, dict) and block.get("citations") for block in blocks)
    for reader, group in groupby(blocks, _reader):
        if reader is None:  # A citation splits a sentence into blocks.
            into.say(role, content_text(list(group), "" if cited else "\n"))
            continue
        for block in group:
            # LangChain lists the calls that its provider's blocks hold too.
            if not any(call.get("id") == first(block, "call_id", "id") for call in calls):
                reader.read(block, into)
    for call in calls:
        named = first(call, "function", "custom") or call
        into.call(call.get("id"), named.get("name"), first(named, "arguments", "args", "input"))


def _reader(block: object) -> Any:
    formats = (anthropic, bedrock, responses) if isinstance(block, dict) else ()
    return next((format for format in formats if format.is_tool(block)), None)
