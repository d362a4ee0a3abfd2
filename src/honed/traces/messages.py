"""Reads a run from the messages of OpenAI, Anthropic, pydantic-ai or LangChain."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pydantic_core

from honed.core.conversation import ToolCall
from honed.core.errors import InputError
from honed.core.lessons import ids_in, without_lessons
from honed.core.run import Draft
from honed.formats.files import read_text

_ROLES = {
    **dict.fromkeys(("system", "developer", "system-prompt"), "system"),
    **dict.fromkeys(("user", "human", "user-prompt"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk", "text"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALL = re.compile(r".*(?:tool_use|_call|tool-call)")
_RESULT = re.compile(r".*(?:tool_result|_call_output|tool-return)")
# OpenAI's format has no flag for a failed call, so agents say it in the result.
_FAILURE = re.compile(r'\s*(\w*(error|exception)\b|traceback|\{\s*"error":\s*["{t])', re.IGNORECASE)
_OUTPUT_TOOL = re.compile(r"final_result(_\w+)?")  # How pydantic-ai gives a structured answer.
_BOOKKEEPING = ("reasoning", "compaction", "mcp_list_tools", "item_reference")


@dataclass(frozen=True)
class Trace:
    """`shown` are the ids of the lessons that its prompts hold."""

    task: str
    draft: Draft
    shown: tuple[str, ...] = ()


def read_trace(messages: object, task: str | None = None) -> Trace:
    """`messages` may be just the answer. Without `task`, it is what the user said in them."""
    reader = _Reader()
    if isinstance(messages, str):
        reader.say("assistant", messages)
    elif isinstance(messages, list | tuple):
        for number, message in enumerate(messages, start=1):
            try:
                reader.message(_plain(message))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"Message {number} of the trace can't be read ({error}). Give OpenAI's, "
                    "Anthropic's, pydantic-ai's or LangChain's messages."
                ) from None
    else:
        raise InputError(f"A trace is a list of messages, not {type(messages).__name__}.")
    task = task or without_lessons("\n\n".join(reader.said["user"]))
    answer = "\n".join(reader.said["assistant"])
    if not task.strip():
        raise InputError("The trace has no question. Include the user's message, or give the task.")
    if not (answer or reader.calls):
        raise InputError("The trace has no answer and no tool call. Include the agent's messages.")
    shown = ids_in("\n".join([*reader.said["system"], *reader.said["user"]]))
    return Trace(task, Draft(answer, by="agent", tool_calls=tuple(reader.calls)), shown)


def read_traces(path: Path) -> Iterator[tuple[str, Trace]]:
    """JSON Lines of {id, messages}. A line may also give its `task`."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            if not (isinstance(row, dict) and "messages" in row and _is_id(row.get("id"))):
                raise InputError("Each line is an object with an 'id' and 'messages'.")
            yield str(row["id"]), read_trace(row["messages"], _text(row.get("task")))
        except (InputError, ValueError, RecursionError) as error:
            cause = error if isinstance(error, InputError) else "This is not one JSON object."
            raise InputError(f"{path}, line {number}: {cause} Nothing was recorded.") from None


@dataclass
class _Reader:
    said: dict[str, list[str]] = field(
        default_factory=lambda: {"system": [], "user": [], "assistant": []}
    )
    calls: list[ToolCall] = field(default_factory=list)
    _unanswered: list[tuple[object, int]] = field(default_factory=list)

    def message(self, message: Any) -> None:
        if isinstance(message, list):  # LangChain's (role, text).
            message = dict(zip(("role", "content"), message, strict=True))
        if not isinstance(message, dict):
            raise TypeError("it is not an object")
        # LangChain wraps a message in one of two ways when it saves it.
        if "lc" in message:
            return self.message({"type": message["id"][-1][:-7].lower(), **message["kwargs"]})
        if "data" in message and message.get("type") in _ROLES:
            return self.message({"type": message["type"], **message["data"]})
        if "parts" in message and "kind" in message:
            self.say("system", message.get("instructions") or "")
            for part in message["parts"]:
                self._part(part["part_kind"], part)
        elif "role" not in message and (_is_tool(message) or message.get("type") in _BOOKKEEPING):
            self._part(message["type"], message)
        else:
            self._turn(message)
        return None

    def say(self, role: str, text: str) -> None:
        if text.strip():
            self.said[role].append(text)
            if role == "user" and self.said["assistant"]:  # Earlier turns were other runs.
                self.said["assistant"].clear()
                if not self._unanswered:
                    self.calls.clear()

    def _turn(self, message: dict[str, Any]) -> None:
        name = message.get("role") or message.get("type")
        if not (role := _ROLES.get(str(name).lower())):
            raise ValueError(f"{name!r} is no known role" if name else "it has no role")
        if role == "tool":
            return self._result(message)
        content = message.get("content") or message.get("refusal")
        listed = [*(message.get("tool_calls") or ()), *filter(None, [message.get("function_call")])]
        blocks: list[Any] = content if isinstance(content, list) else [content]
        cited = any(isinstance(block, dict) and block.get("citations") for block in blocks)
        for are_tools, run in groupby(blocks, _is_tool):
            if not are_tools:  # A citation splits a sentence into blocks.
                self.say(role, _text(list(run), "" if cited else "\n"))
            elif not listed:  # LangChain repeats Anthropic's blocks in its list.
                for block in run:
                    self._part(block["type"], block)
        for call in listed:
            self._call({**call, **(_first(call, "function", "custom") or {})})
        return None

    def _part(self, kind: Any, part: dict[str, Any]) -> None:
        if _CALL.fullmatch(kind):
            self._call(part)
        elif _RESULT.fullmatch(kind) or (kind == "retry-prompt" and part.get("tool_name")):
            self._result(part | ({"is_error": True} if kind == "retry-prompt" else {}))
        elif kind in ("retry-prompt", "retry-feedback"):  # The answer so far was refused.
            self.said["assistant"].clear()
        elif kind in _ROLES:
            self.say(_ROLES[kind], _text(part["content"]))

    def _call(self, call: dict[str, Any]) -> None:
        name, arguments = _first(call, "name", "tool_name", "type"), _arguments(call)
        if not isinstance(name, str):
            raise TypeError("a tool call has no name")
        self.said["assistant"].clear()
        if _OUTPUT_TOOL.fullmatch(str(call.get("tool_name"))):
            return self.say("assistant", _text(arguments))
        if "type" in call and "call_id" not in call and "status" in call:  # The provider ran it.
            failed = call["status"] == "failed" or bool(call.get("error"))
            result = _text(_first(call, "error", "output"))
            return self.calls.append(ToolCall(name, arguments, result, failed))
        self._unanswered.append((_first(call, "call_id", "tool_call_id", "id"), len(self.calls)))
        return self.calls.append(ToolCall(name, arguments, ""))

    def _result(self, result: dict[str, Any]) -> None:
        if _OUTPUT_TOOL.fullmatch(str(result.get("tool_name"))):
            return
        id, text = _first(result, "call_id", "tool_call_id", "tool_use_id"), _content(result)
        flags = (result.get("is_error"), result.get("status") == "error", _FAILURE.match(text))
        failed = any(flags) or result.get("outcome") in ("failed", "retried")
        pair = next((pair for pair in self._unanswered if id in (None, pair[0])), None)
        if pair is None:
            raise ValueError(f"no earlier message makes the tool call {id!r}")
        self._unanswered.remove(pair)
        self.calls[pair[1]] = replace(self.calls[pair[1]], result=text, failed=failed)
        self.said["assistant"].clear()


def _is_tool(item: object) -> bool:
    kind = str(item.get("type")) if isinstance(item, dict) else ""
    return bool(_CALL.fullmatch(kind) or _RESULT.fullmatch(kind))


def _plain(message: object) -> Any:
    return pydantic_core.to_jsonable_python(message, bytes_mode="base64", fallback=str)


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    """A model's malformed arguments are part of what went wrong, so they are kept."""
    given = _first(call, "arguments", "args", "input", "action") or {}
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        value = given
    return value if isinstance(value, dict) else {"arguments": value}


def _content(result: dict[str, Any]) -> str:
    """A tool may return a list of text blocks, or any data."""
    content = _first(result, "content", "output")
    blocks = content if isinstance(content, list) else []
    if blocks and all(isinstance(b, dict) and {"type", "text"} <= set(b) for b in blocks):
        return _text(blocks)
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _text(content: Any, between: str = "\n") -> str:
    """Images, files and thinking are left out."""
    if isinstance(content, list):
        texts = (b.get("text") if isinstance(b, dict) else b for b in content)
        return between.join(text for text in texts if isinstance(text, str))
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False)


def _is_id(value: object) -> bool:
    return type(value) in (str, int) and bool(str(value).strip())
