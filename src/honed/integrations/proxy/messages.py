"""Anthropic's Messages. A reply's parts are its content blocks."""

import json
from collections import deque

from pydantic_core import from_json

from honed.core.model import Request
from honed.integrations.proxy.dialect import (
    Dialect,
    Kind,
    Objection,
    Place,
    Try,
    as_event,
    new_id,
    with_lessons,
)
from honed.runs.formats.parts import Record

JUDGES_TOKENS = 4096
_HOSTED = ("web_search", "web_fetch", "code_execution", "tool_search", "advisor")
_KINDS: dict[str, Kind] = {
    "text": "text",
    "thinking": "thought",
    "redacted_thinking": "thought",
    "tool_use": "call",
}
_STREAMED = {"text": ["text"], "thinking": ["thinking", "signature"]}
# The signatures of thoughts that began a repair after the blocked try had been partly streamed.
_REPAIRS: deque[str] = deque(maxlen=1000)


class Messages(Dialect):
    _blocks_written = 0
    _end: Record | None = None

    def history(self) -> list[Record]:
        system = self.body.get("system")
        return [{"role": "system", "content": system}] * bool(system) + list(self.body["messages"])

    @property
    def previous(self) -> str:
        return str((self.body.get("thread") or {}).get("previous_message_id") or "")

    def hosted(self) -> list[str]:
        tools = self.body.get("tools") or ()
        return [tool["name"] for tool in tools if str(tool.get("type")).startswith(_HOSTED)]

    def request(self, lessons: str, alias: str, owed: list[Record]) -> Record:
        body: Record = self.body | {"messages": [*owed, *map(_as_given, self.body["messages"])]}
        if alias:
            body["thread"] = body["thread"] | {"previous_message_id": alias}
        if lessons:
            body["system"] = with_lessons(body.get("system"), lessons)
        return body

    def again(self, request: Record, parts: list[Record], objection: Objection) -> Record:
        """The provider may write a text that is empty, but takes none back."""
        said = [part for part in parts if part["type"] != "text" or part["text"].strip()]
        return super().again(request, said, objection)

    def results(self, results: list[tuple[Record, str]]) -> list[Record]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": result, "is_error": True}
            for call, result in results
        ]
        return [{"role": "user", "content": blocks}]

    def question(self, request: Request, schema: Record | None) -> Record:
        system = {"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}
        messages = [{"role": "user", "content": request.prompt}]
        body = {"max_tokens": JUDGES_TOKENS, "system": [system], "messages": messages}
        strict = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        return body | strict if schema else body

    def parts(self, whole: Record) -> list[Record]:
        return list(whole["content"])

    def kind(self, part: Record) -> Kind:
        return _KINDS.get(part["type"], "other")

    def turn(self, parts: list[Record]) -> list[Record]:
        return [{"role": "assistant", "content": parts}]

    def whole(self, head: Record, parts: list[Record]) -> Record:
        return head | {"content": parts}

    def own(self, text: str, call: tuple[str, Record] | None = None) -> Record:
        part: Record = {"type": "text", "text": text}
        if call:
            part = {"type": "tool_use", "id": new_id("toolu_"), "name": call[0], "input": call[1]}
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.body.get("model"),
            "content": [part],
            "stop_reason": "tool_use" if call else "end_turn",
            "stop_sequence": None,
            "usage": self.usage(0, 0),
        }

    def ids(self, whole: Record, parts: list[Record]) -> list[str]:
        return [whole["id"]] if self.body.get("thread") else []

    def hear(self, event: Record, reply: Try) -> Place:
        match event["type"]:
            case "error":
                return "failure"
            case "message_start":
                reply.head = dict(event["message"])
                reply.parts = dict(enumerate(reply.head.get("content") or ()))
                reply.notes["is_a_repair"] = self._blocks_written > 0
                event["message"]["content"] = []
                return "opening"
            case "content_block_start":
                reply.parts[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                _add_delta(event["delta"], event["index"], reply)
            case "content_block_stop":
                pass
            case "message_delta":
                counted = {name: n for name, n in event.get("usage", {}).items() if n is not None}
                reply.head |= event["delta"] | {"usage": reply.head.get("usage", {}) | counted}
                self._end = event
                return "end"
            case "message_stop":
                _finish(reply)
                return "end"
            case _:
                return "aside"
        return int(event["index"])

    def opening(self, head: Record) -> list[Record]:
        return [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]

    def events(self, part: Record) -> list[Record]:
        names = _STREAMED.get(part["type"], [])
        block = part | dict.fromkeys(names, "")
        deltas = [{"type": f"{name}_delta", name: part.get(name, "")} for name in names]
        if part["type"] == "tool_use":
            block["input"] = {}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(part["input"])}]
        return [
            {"type": "content_block_start", "content_block": block},
            *({"type": "content_block_delta", "delta": delta} for delta in deltas),
            {"type": "content_block_stop"},
        ]

    def ending(self, whole: Record) -> list[Record]:
        end = self._end or {"type": "message_delta", "delta": {}}
        delta = {name: whole.get(name) for name in ("stop_reason", "stop_sequence", *end["delta"])}
        return [end | {"delta": delta, "usage": whole.get("usage")}, {"type": "message_stop"}]

    def written(self, event: Record, index: int | None) -> str:
        self._blocks_written += event["type"] == "content_block_start"
        return as_event(event if index is None else event | {"index": index})


def _add_delta(delta: Record, index: int, reply: Try) -> None:
    block = reply.parts[index]
    for name, value in delta.items():
        if name == "partial_json":
            reply.notes.setdefault(index, []).append(value)
        elif name == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif name != "type" and isinstance(value, str):
            block[name] = (block.get(name) or "") + value


def _finish(reply: Try) -> None:
    for index, block in reply.parts.items():
        if given := "".join(reply.notes.get(index, ())):
            block["input"] = from_json(given, allow_partial=True)  # As the SDK reads a cut-off one.
    if reply.notes.get("is_a_repair") and (signature := reply.parts.get(0, {}).get("signature")):
        _REPAIRS.append(signature)
    reply.is_whole = True


def _as_given(message: Record) -> Record:
    """The provider wants a turn's thinking as it gave it, so not after that of a blocked try."""
    blocks = message["content"] if isinstance(message.get("content"), list) else []
    for at in range(len(blocks) - 1, 0, -1):
        if "signature" in blocks[at] and blocks[at]["signature"] in _REPAIRS:
            return message | {"content": blocks[at:]}
    return message
