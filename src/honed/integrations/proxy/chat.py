"""OpenAI's Chat Completions. A reply's first part is its message, and each call is another."""

import json
import time

from honed.core.model import Request
from honed.integrations.proxy.dialect import Dialect, Kind, Place, Try, new_id, with_lessons
from honed.runs.formats.parts import Record

_LEGACY = "function_call"
_CHUNK = "chat.completion.chunk"
# A server may repeat these in each chunk.
_NAMES = ("role", "id", "type", "name")


class Chat(Dialect):
    last_words = "data: [DONE]\n\n"
    _id, _has_role, _calls = "", False, 0
    _speaking: int | None = None

    def history(self) -> list[Record]:
        return list(self.body["messages"])

    @property
    def uncheckable(self) -> str:
        return "n above 1" if self.body.get("n") not in (None, 1) else ""

    def hosted(self) -> list[str]:
        return [] if self.body.get("web_search_options") is None else ["web_search"]

    def request(self, lessons: str, alias: str, owed: list[Record]) -> Record:
        if not lessons:
            return self.body
        messages = self.history()
        if not (messages and messages[0].get("role") in ("system", "developer")):
            messages.insert(0, {"role": "system"})
        messages[0] = messages[0] | {"content": with_lessons(messages[0].get("content"), lessons)}
        return self.body | {"messages": messages}

    def results(self, results: list[tuple[Record, str]]) -> list[Record]:
        return [
            {"role": "function", "name": call[_LEGACY]["name"], "content": result}
            if _LEGACY in call
            else {"role": "tool", "tool_call_id": call.get("id"), "content": result}
            for call, result in results
        ]

    def question(self, request: Request, schema: Record | None) -> Record:
        said = {"system": request.system, "user": request.prompt}
        body = {"messages": [{"role": role, "content": text} for role, text in said.items()]}
        form = {"name": "reply", "schema": schema, "strict": True}
        strict = {"response_format": {"type": "json_schema", "json_schema": form}}
        return body | strict if schema else body

    def parts(self, whole: Record) -> list[Record]:
        [choice] = whole["choices"]
        message = {"role": "assistant", **choice["message"]}
        calls, legacy = message.pop("tool_calls", None) or [], message.pop(_LEGACY, None)
        return [message, *calls, *([{_LEGACY: legacy}] if legacy else [])]

    def kind(self, part: Record) -> Kind:
        return "text" if "role" in part else "call"

    def turn(self, parts: list[Record]) -> list[Record]:
        message: Record = {"role": "assistant", "content": None}
        for part in parts:
            if "role" not in part and _LEGACY not in part:
                message.setdefault("tool_calls", []).append(part)
            elif message["content"]:
                texts = filter(None, [message["content"], part.get("content")])
                message |= part | {"content": "\n\n".join(texts)}
            else:
                message |= part
        return [message]

    def whole(self, head: Record, parts: list[Record]) -> Record:
        [message] = self.turn(parts)
        ended = {"index": 0, "finish_reason": "tool_calls" if self.calls(parts) else "stop"}
        choice = ended | head.get("choices", [{}])[0] | {"message": message}
        if not message["content"]:
            choice["logprobs"] = None  # They would spell out words that were left out.
        return head | {"choices": [choice]}

    def own(self, text: str, call: tuple[str, Record] | None = None) -> Record:
        part: Record = {"role": "assistant", "content": text}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            part = {"id": new_id("call_"), "type": "function", "function": function}
        head = {"id": new_id("chatcmpl-"), "object": "chat.completion", "created": int(time.time())}
        return self.whole(head | {"model": self.body.get("model")}, [part])

    def usage(self, read: int, written: int) -> Record:
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def hear(self, event: Record, reply: Try) -> Place:
        if event.get("error"):
            event.pop("choices", None)  # They could hold a call.
            return "failure"
        reply.head |= {name: value for name, value in event.items() if value and name != "choices"}
        usage = event.pop("usage") if event.get("usage") else None
        if not event.get("choices"):
            return "end" if usage else "aside"
        [choice] = event["choices"]
        delta = choice.get("delta") or {}
        message = reply.parts.setdefault(0, {"role": "assistant"})
        # Clients join a call's fragments in different ways, so they are sent it whole, as checked.
        for fragment in delta.pop("tool_calls", None) or ():
            _add_fragment(fragment, reply)
        if legacy := delta.pop(_LEGACY, None):
            _add_fragment({_LEGACY: legacy}, reply)
        _join(message, delta)
        if choice.get("finish_reason"):
            reply.head["choices"], reply.is_whole = [choice | {"logprobs": None}], True
            choice["finish_reason"] = None
        return 0 if any(delta.values()) else "end"

    def opening(self, head: Record) -> list[Record]:
        self._head = {name: head.get(name) for name in ("id", "created", "model")}
        return []

    def events(self, part: Record) -> list[Record]:
        delta = dict(part)
        if "role" not in part and _LEGACY not in part:
            delta = {"tool_calls": [part | {"index": self._calls}]}
            self._calls += 1
        choice = {"index": 0, "delta": delta, "finish_reason": None}
        return [self._head | {"object": _CHUNK, "choices": [choice]}]

    def ending(self, whole: Record) -> list[Record]:
        choice = whole["choices"][0] | {"delta": {}}
        del choice["message"]
        last = whole | {"object": _CHUNK, "choices": [choice]}
        if not (self.body.get("stream_options") or {}).get("include_usage"):
            return [last]
        return [last | {"usage": None}, last | {"choices": []}]

    def written(self, event: Record, index: int | None) -> str:
        for choice in event.get("choices") or ():
            self._id = self._id or event.get("id", "")
            delta = choice.setdefault("delta", {})
            delta.pop("role", None)
            if not self._has_role:
                delta["role"], self._has_role = "assistant", True
            if delta.get("content"):
                if self._speaking not in (None, index):
                    delta["content"] = f"\n\n{delta['content']}"
                self._speaking = index
        if self._id and "id" in event:
            event["id"] = self._id
        return f"data: {json.dumps(event)}\n\n"


def _add_fragment(fragment: Record, reply: Try) -> None:
    """Some servers give every call the same index, or none."""
    index, id = fragment.pop("index", None), fragment.get("id")
    call = reply.notes.get(index)
    is_named = bool((fragment.get("function") or {}).get("name"))
    if call is None or (is_named and id and id != call.get("id")):
        call = reply.notes[index] = reply.parts[len(reply.parts)] = {}
    _join(call, fragment)


def _join(whole: Record, fragment: Record) -> None:
    for name, value in fragment.items():
        known = whole.get(name)
        if isinstance(value, dict):
            whole[name] = known or {}
            _join(whole[name], value)
        elif not (known and isinstance(value, str | list)):
            whole[name] = known if value is None else value
        elif not (name in _NAMES and value == known):
            whole[name] = known + value
