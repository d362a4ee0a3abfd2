"""Puts a trace together, as a format's reader comes upon its turns, calls and results."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from honed.core.conversation import Conversation, Message, ToolCall, ToolSchema
from honed.core.entry import ids_in, without_lessons
from honed.core.errors import IncompleteError
from honed.core.feedback import Feedback
from honed.core.run import Draft
from honed.runs.formats.parts import (
    Record,
    as_arguments,
    as_text,
    is_mcp_error,
    without_placeholders,
)

Speaker = Literal["system", "user", "assistant"]
# Where a format has no flag for a failed call, agents and their frameworks say it in the result.
_FAILURE = re.compile(
    r"""\s*(
        [\w.]*(error|exception)
        (\ *([:!(\[\n]|-\ |$) | \ (\d{3}|code|while|occurred|executing|calling|invoking)\b)
      | traceback\ \( | \{\s*"error":\s*["{t] | an\ error\ occurred\ while\ (running|parsing)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def tells_of_failure(result: str) -> bool:
    return bool(_FAILURE.match(result))


class LooseEndError(ValueError):
    """A model's slip, or a history that was cut short, can leave one in any format."""


@dataclass(eq=False)
class Slot:
    """A call's place among the messages. `failed` is None until the format says."""

    at: int
    id: object
    name: str
    arguments: Record
    result: str | None = None
    failed: bool | None = None
    is_answer: bool = False


@dataclass(frozen=True)
class Trace:
    """`shown` are the ids of the lessons that its prompts hold."""

    task: str
    answer: str = ""
    conversation: Conversation = field(default_factory=Conversation)
    shown: tuple[str, ...] = ()
    id: str = ""
    time: str = ""
    feedback: Feedback | None = None
    client: str = ""
    tenant: str | None = None

    @property
    def draft(self) -> Draft:
        return Draft(self.answer, by="agent", tool_calls=self.conversation.calls)


class Builder:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.slots: list[Slot] = []
        self.tools: dict[str, ToolSchema] = {}
        self.has_reply = False  # Even an empty one.
        self._waiting: list[Slot] = []
        self._places: dict[object, list[int]] = defaultdict(list)
        self._repeats: Counter[object] | None = None

    def repeat_history(self, repeating: bool) -> None:
        """Each prompt of a trace repeats the conversation so far, which is kept once."""
        self._repeats = Counter() if repeating else None

    def say(self, role: Speaker, text: str) -> None:
        self.has_reply |= role == "assistant"
        if text.strip():
            self._place((role, text.strip()), Message(role, text))

    def instruct(self, text: str) -> None:
        """For instructions that a format repeats with every request."""
        if ("system", text.strip()) not in self._places:
            self.say("system", text)

    def call(self, id: object, name: object, arguments: Any) -> Slot:
        if not isinstance(name, str):
            raise LooseEndError("a tool call has no name")
        given = as_arguments(arguments)
        key = ("tool", id or (name, json.dumps(given, sort_keys=True)))
        at = self._place(key, Message("tool", parallel=self._awaits_a_result()))
        if not self.slots or at > self.slots[-1].at:
            self.slots.append(Slot(at, id, name, given))
        slot = next(slot for slot in reversed(self.slots) if slot.at == at)
        if slot not in self._waiting:
            self._waiting.append(slot)
        return slot

    def find(self, id: object, name: object = None) -> Slot | None:
        """The call that a result belongs to: by id or, in a format with none, by name."""
        if id:
            slots = (*self._waiting, *reversed(self.slots))
            return next((slot for slot in slots if slot.id == id), None)
        return next((slot for slot in self._waiting if name in (None, slot.name)), None)

    def result(
        self, id: object, text: str, failed: bool | None = None, name: object = None
    ) -> Slot:
        if not (slot := self.find(id, name)):
            raise LooseEndError(f"no earlier message makes the tool call {id or name!r}")
        return self.finish(slot, text, failed)

    def finish(self, slot: Slot, text: str, failed: bool | None = None) -> Slot:
        if slot in self._waiting:
            self._waiting.remove(slot)
        slot.result = text or slot.result or ""
        if failed is not None:
            slot.failed = slot.failed or failed
        return slot

    def interrupt(self, slot: Slot | None = None) -> None:
        """The user stopped the agent: at this call, or after the latest message."""
        if self.messages:
            at = slot.at if slot else -1
            self.messages[at] = replace(self.messages[at], interrupted=True)

    def build(self) -> tuple[Conversation, str]:
        """With the answer: what the agent said last, unless it then made a call or was stopped."""
        messages = list(self.messages)
        for slot in self.slots:
            messages[slot.at] = _filled(messages[slot.at], slot)
        end = max((at + 1 for at, m in enumerate(messages) if _is_agents(m)), default=0)
        turn = max((at for at in range(end) if messages[at].role == "user"), default=0)
        start = max((at + 1 for at in range(end) if messages[at].role != "assistant"), default=0)
        structured = [slot.at for slot in self.slots if slot.is_answer and slot.at >= turn]
        said = [messages[structured[-1]]] if structured else messages[start:end]
        answer = "" if said and said[-1].interrupted else "\n".join(m.text for m in said)
        return Conversation(tuple(messages), tuple(self.tools.values())), answer

    def _awaits_a_result(self) -> bool:
        """Whether the latest call is still out, with only the agent's own words since."""
        if not (self.slots and self.slots[-1] in self._waiting):
            return False
        return all(m.role == "assistant" for m in self.messages[self.slots[-1].at + 1 :])

    def _place(self, key: object, message: Message) -> int:
        places = self._places[key]
        if self._repeats is not None:
            self._repeats[key] += 1
            if self._repeats[key] <= len(places):
                return places[self._repeats[key] - 1]
        places.append(len(self.messages))
        self.messages.append(message)
        return places[-1]


def as_trace(builder: Builder, task: str | None = None) -> Trace:
    """Without `task`, it is what the user said before the agent's last step."""
    conversation, answer = builder.build()
    messages = list(conversation.messages)
    agents = [at for at, message in enumerate(messages) if _is_agents(message)]
    asked = [m.text for m in messages[: agents[-1] if agents else None] if m.role == "user"]
    words = [text for text in map(without_placeholders, asked) if text.strip()] or asked
    task = task or without_lessons("\n\n".join(words))
    if not task.strip():
        raise IncompleteError(
            "The trace has no question. Include the user's message, or give the task."
        )
    if not (agents or builder.has_reply):
        raise IncompleteError(
            "The trace has no answer and no tool call. Include the agent's messages."
        )
    prompts = (m for m in messages if m.role in ("system", "user"))
    ids = (id for m in prompts for id in ids_in(m.text, anywhere=m.role == "system"))
    shown = tuple(dict.fromkeys(ids))
    if not asked:
        messages.insert(agents[0] if agents else len(messages), Message("user", task))
    answer = without_placeholders(answer) or answer
    return Trace(task, answer, Conversation(tuple(messages), conversation.tools), shown)


def _is_agents(message: Message) -> bool:
    return message.role in ("assistant", "tool")


def _filled(message: Message, slot: Slot) -> Message:
    if slot.is_answer:
        return Message("assistant", as_text(slot.arguments))
    result = slot.result or ""
    failed = tells_of_failure(result) if slot.failed is None else slot.failed
    call = ToolCall(slot.name, slot.arguments, result, failed or is_mcp_error(result))
    return replace(message, call=call)
