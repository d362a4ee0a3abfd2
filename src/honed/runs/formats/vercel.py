"""The messages of Vercel's AI SDK: those for a model, and those for a user interface."""

from itertools import groupby

from honed.runs.formats import chat
from honed.runs.formats.builder import Builder
from honed.runs.formats.parts import Record, content_text, first, result_text

_TOOL_KEYS = {"toolCallId", "toolInvocation", "approvalId"}
_NOT_SAID = ("step-start", "source", "data-")


def wrote(message: Record) -> bool:
    """A message for a model that holds no tool's part is read as in a chat."""
    keys = _TOOL_KEYS | {"text", "mediaType"} if message.get("parts") else _TOOL_KEYS
    parts = message.get("parts") or message.get("content")
    records = [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []
    return any("type" in part and keys & part.keys() for part in records)


def read(message: Record, into: Builder) -> None:
    parts = message.get("parts") or message["content"]
    for are_tools, group in groupby(parts, lambda part: bool(_TOOL_KEYS & part.keys())):
        if not are_tools:
            said = [part for part in group if not part["type"].startswith(_NOT_SAID)]
            into.say(chat.speaker(message["role"]), content_text(said))
            continue
        # For a user interface, one part holds both a call and its result.
        steps = [part.get("toolInvocation") or part for part in group if "approvalId" not in part]
        for step in steps:
            if step.get("type") != "tool-result":
                name = step.get("toolName") or step["type"].removeprefix("tool-")
                into.call(step["toolCallId"], name, first(step, "input", "args", "rawInput"))
        for step in steps:
            _result(step, into)


def _result(step: Record, into: Builder) -> None:
    outcome, value = step.get("state", ""), first(step, "errorText", "output", "result")
    if step.get("type") == "tool-result":
        if "output" in step:
            outcome, value = value["type"], first(value, "value", "reason")
    elif not outcome.startswith(("output-", "result")):
        return
    if denied := outcome.endswith("denied"):
        value = value or step.get("approval", {}).get("reason") or "The call was not approved."
    failed = denied or "error" in outcome or step.get("isError") or None
    slot = into.result(step["toolCallId"], result_text(value), failed)
    if denied:
        into.interrupt(slot)
