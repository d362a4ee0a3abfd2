"""OpenAI's Responses. A reply's parts are its output items."""

import json
import time
from collections.abc import Iterator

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

_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation")
_KINDS: dict[str, Kind] = {
    "message": "text",
    "reasoning": "thought",
    "mcp_approval_request": "call",
    "function_call": "call",
}
_NO_SCREENSHOT = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


class Responses(Dialect):
    listed = "input"
    _id, _events_written = "", 0

    def __init__(self, body: Record) -> None:
        super().__init__(body)
        given = body.get("input") or []
        self._items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        conversation = body.get("conversation") or ""
        self._conversation = conversation["id"] if isinstance(conversation, dict) else conversation
        # Where earlier items are only named, the last of them stands for all that went before.
        self._named, self._news = "", self._items
        if any(item.get("type") == "item_reference" for item in self._items):
            last = max(at for at, item in enumerate(self._items) if self.is_agents(item))
            self._named, self._news = self._items[last].get("id") or "?", self._items[last + 1 :]

    def history(self) -> list[Record]:
        system = self.body.get("instructions")
        return [{"role": "system", "content": system}] * bool(system) + list(self._news)

    def is_agents(self, message: Record) -> bool:
        if "role" in message:
            return bool(message["role"] == "assistant")
        return not str(message.get("type")).endswith(("_output", "_response"))

    @property
    def previous(self) -> str:
        return str(self.body.get("previous_response_id") or self._conversation or self._named)

    @property
    def uncheckable(self) -> str:
        return "background mode" if self.body.get("background") else ""

    def hosted(self) -> list[str]:
        return [name for tool in self.body.get("tools") or () for name in _hosted_names(tool)]

    def request(self, lessons: str, alias: str, owed: list[Record]) -> Record:
        body = dict(self.body)
        if owed and (body.get("previous_response_id") or self._conversation):
            body["input"] = [*owed, *self._items]
        if alias and body.get("previous_response_id"):
            body["previous_response_id"] = alias
        if lessons:
            body["instructions"] = with_lessons(body.get("instructions"), lessons)
        return body

    def again(self, request: Record, parts: list[Record], objection: Objection) -> Record:
        if self._conversation:  # The provider has added the turn to it.
            return request | {"input": self.told(objection)}
        bare = [p for p in parts if p["type"] == "reasoning" and not p.get("encrypted_content")]
        if bare and request.get("store") is False:  # The provider would look for them in vain.
            parts = [{k: v for k, v in p.items() if k != "id"} for p in parts if p not in bare]
        items = request["input"] if isinstance(request.get("input"), list) else self._items
        return super().again(request | {"input": items}, parts, objection)

    def results(self, results: list[tuple[Record, str]]) -> list[Record]:
        return [item for call, result in results for item in _result(call, result)]

    def question(self, request: Request, schema: Record | None) -> Record:
        body = {"instructions": request.system, "input": request.prompt, "store": False}
        form = {"type": "json_schema", "name": "reply", "schema": schema, "strict": True}
        return body | {"text": {"format": form}} if schema else body

    def parts(self, whole: Record) -> list[Record]:
        return list(whole["output"])

    def kind(self, part: Record) -> Kind:
        is_the_callers = part["type"].endswith("_call") and part.get("call_id")
        return "call" if is_the_callers else _KINDS.get(part["type"], "other")

    def calls(self, parts: list[Record]) -> list[Record]:
        ran = {part.get("call_id") for part in parts if part["type"].endswith("_output")} - {None}
        return [call for call in super().calls(parts) if call.get("call_id") not in ran]

    def turn(self, parts: list[Record]) -> list[Record]:
        return parts

    def whole(self, head: Record, parts: list[Record]) -> Record:
        whole = head | {"id": self._id or head.get("id"), "output": parts}
        whole.pop("output_text", None)  # Some servers repeat the text there.
        return whole

    def own(self, text: str, call: tuple[str, Record] | None = None) -> Record:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        part = {"type": "message", "id": new_id("msg_"), "role": "assistant", "content": content}
        if call:
            part = {"type": "function_call", "id": new_id("fc_"), "call_id": new_id("call_")}
            part |= {"name": call[0], "arguments": json.dumps(call[1])}
        return {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.body.get("model"),
            "status": "completed",
            "output": [part | {"status": "completed"}],
            "parallel_tool_calls": self.body.get("parallel_tool_calls", True),
            "tool_choice": self.body.get("tool_choice", "auto"),
            "tools": self.body.get("tools", []),
        }

    def usage(self, read: int, written: int) -> Record:
        return super().usage(read, written) | {
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }

    def ids(self, whole: Record, parts: list[Record]) -> list[str]:
        last_item = parts[-1].get("id") if parts else None
        return list(filter(None, [whole.get("id"), self._conversation, last_item]))

    def hear(self, event: Record, reply: Try) -> Place:
        kind = event["type"].removeprefix("response.")
        if kind in ("completed", "incomplete"):
            reply.head, reply.is_whole = event["response"], True
            reply.notes = dict(enumerate(reply.head.get("output") or ())) | reply.notes
            # A call that never ended would be checked without its arguments.
            if self.calls([part for at, part in reply.parts.items() if at not in reply.notes]):
                raise ValueError("a call has no end")
            reply.parts |= reply.notes
            return "end"
        if "response" in event:
            reply.head = event["response"] = event["response"] | {"output": []}
        if kind in ("error", "failed"):
            return "failure"
        if event.get("item"):
            reply.parts[event["output_index"]] = event["item"]
            if kind == "output_item.done":
                reply.notes[event["output_index"]] = event["item"]
        if "output_index" in event:
            return int(event["output_index"])
        return "opening" if "response" in event else "aside"

    def opening(self, head: Record) -> list[Record]:
        begun = self.whole(head, []) | {"status": "in_progress", "usage": None}
        return [{"type": "response.created", "response": begun}]

    def events(self, part: Record) -> list[Record]:
        events: list[Record] = []
        empty, own = dict(part), {"item_id": part.get("id")}
        if part["type"] == "function_call":
            empty["arguments"], kind = "", "response.function_call_arguments"
            events.append(own | {"type": f"{kind}.delta", "delta": part["arguments"]})
            events.append(own | {"type": f"{kind}.done", "arguments": part["arguments"]})
        elif part["type"] == "message":
            empty["content"] = []
            for at, content in enumerate(part["content"]):
                events += (own | {"content_index": at} | event for event in _said(content))
        added = {"type": "response.output_item.added", "item": empty}
        return [added, *events, {"type": "response.output_item.done", "item": part}]

    def ending(self, whole: Record) -> list[Record]:
        return [{"type": f"response.{whole.get('status') or 'completed'}", "response": whole}]

    def written(self, event: Record, index: int | None) -> str:
        event["sequence_number"] = self._events_written
        self._events_written += 1
        if "response" in event:  # A stream keeps the id that it began with.
            self._id = self._id or event["response"].get("id")
            event["response"] = event["response"] | {"id": self._id}
        return as_event(event if index is None else event | {"output_index": index})


def _hosted_names(tool: Record) -> list[str]:
    kind = str(tool.get("type"))
    if kind == "mcp" and tool.get("require_approval") == "never":
        allowed = tool.get("allowed_tools") or []
        return list(allowed.get("tool_names", []) if isinstance(allowed, dict) else allowed)
    if kind == "shell" and str((tool.get("environment") or {}).get("type")).startswith("container"):
        return [kind, "shell_call"]
    return [n for name in _HOSTED if kind.startswith(name) for n in (kind, name, f"{name}_call")]


def _result(call: Record, result: str) -> Iterator[Record]:
    item = {"type": f"{call['type']}_output", "call_id": call.get("call_id"), "output": result}
    match call["type"]:
        case "mcp_approval_request":
            refusal = {"approval_request_id": call["id"], "approve": False, "reason": result}
            yield {"type": "mcp_approval_response", **refusal}
        case "local_shell_call":
            yield item | {"id": call["call_id"]}
        case "shell_call":
            failed = {"stdout": "", "stderr": result, "outcome": {"type": "exit", "exit_code": 1}}
            yield item | {"output": [failed]}
        case "apply_patch_call":
            yield item | {"status": "failed"}
        case "computer_call":  # Its result can only be a picture.
            yield item | {"output": {"type": "computer_screenshot", "image_url": _NO_SCREENSHOT}}
            yield {"role": "user", "content": result}
        case _:
            yield item


def _said(content: Record) -> Iterator[Record]:
    is_text = content["type"] == "output_text"
    empty = content | {"text": ""} if is_text else content
    yield {"type": "response.content_part.added", "part": empty}
    if is_text:
        yield {"type": "response.output_text.delta", "delta": content["text"], "logprobs": []}
        yield {"type": "response.output_text.done", "text": content["text"], "logprobs": []}
    yield {"type": "response.content_part.done", "part": content}
