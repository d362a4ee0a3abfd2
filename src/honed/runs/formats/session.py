"""A coding agent's session, cut into runs where it grows long."""

import json
from dataclasses import replace
from typing import Any

from honed.core.entry import ids_in, without_lessons
from honed.core.guard import BLOCKED
from honed.runs.formats.builder import Builder, Slot, Trace, as_trace
from honed.runs.formats.parts import as_arguments
from honed.support.location import checkout_of, project_of
from honed.support.masking import without_secrets

# In characters. A long run ends when the user next speaks, and a huge one at its next step.
LONG_RUN = 40_000
HUGE_RUN = 400_000
LONGEST_TEXT = 8_000
NO_TASK = "(The transcript begins after the user's request.)"


class Session:
    """A client's reader tells it what happened, and takes the runs that are `complete`.

    For a hook it is `live`: it stays in one piece, and may be a subagent's.
    """

    def __init__(self, client: str, id: str, live: bool) -> None:
        self.live, self.place = live, dict[str, Any]()
        self.client, self.id, self.now, self.instructions = client, id, "", ""
        self.complete: list[Trace] = []
        self._shown: dict[str, None] = {}
        self.runs, self._request = 0, NO_TASK
        self._begin()

    def shown(self, text: str) -> None:
        """Notes the lessons in a text that the agent was given."""
        self._shown |= dict.fromkeys(ids_in(text))

    def is_in(self, cwd: str | None, branch: str | None = None) -> None:
        if cwd and cwd != self.place.get("cwd"):
            root = project_of(cwd) or self.place.get("root") or checkout_of(cwd) or cwd
            self.place |= {"root": root, "cwd": cwd}
        if branch:
            self.place["branch"] = "" if branch == "HEAD" else branch

    def sent_back(self, text: str) -> None:
        """Notes a hook's words, if a guard kept the agent from stopping."""
        if BLOCKED in text and self.run.messages:
            self.run.say("system", text[text.index(BLOCKED) :].removesuffix("</hook_prompt>"))

    def rewind(self, runs: int, length: int) -> None:
        """Back to when so many runs were complete, and the next had so many messages."""
        length = length if runs == self.runs else 0
        del self.run.messages[length:]
        self.run.slots = [slot for slot in self.run.slots if slot.at < length]
        self._has_acted = any(m.role in ("assistant", "tool") for m in self.run.messages)

    def user(self, text: str) -> None:
        if not without_lessons(text).strip():
            return
        self._request = _shortened(text)
        self._say_request()
        # These words may correct what went before, so they also close that run.
        is_long = self._size > LONG_RUN and not self.live
        if is_long and self._has_acted and not self._was_stopped():
            self._cut()
            self._say_request()

    def agent(self, text: str) -> None:
        if text.strip():
            self._step(len(text))
            self.run.say("assistant", text)

    def call(self, id: object, name: object, arguments: Any) -> Slot:
        given = _shortened(as_arguments(arguments))
        self._step(len(json.dumps(given)))
        slot = self.run.call(id, name, given)
        self.placed(slot, self.place)
        self.place.pop("branch", None)  # The call may switch it.
        return slot

    def placed(self, slot: Slot, place: dict[str, Any]) -> None:
        message = self.run.messages[slot.at]
        self.run.messages[slot.at] = replace(message, place=(message.place or {}) | place or None)

    def result(self, id: object, text: str, failed: bool | None) -> Slot | None:
        """None if its call is not in this run, as when a transcript has lost its beginning."""
        self._size += len(text := _shortened(text))
        slot = self.run.find(id)
        return slot and self.run.finish(slot, text, failed)

    def end(self, last_words: str = "") -> None:
        """A client may not have written the agent's `last_words` yet."""
        said = self.run.messages[-1].text if self.run.messages else ""
        if not (said.strip() and last_words.strip().endswith(said.strip())):
            self.agent(last_words)
        self._cut()

    def _begin(self) -> None:
        self.run, self._size, self._has_acted, self._time = Builder(), 0, False, ""

    def _say_request(self) -> None:
        self.run.instruct(self.instructions)
        self.run.say("user", self._request)
        self._size += len(self._request)
        self._time = self._time or self.now

    def _step(self, size: int) -> None:
        # A result that never comes must not keep a run open for ever.
        waiting = any(slot.result is None for slot in self.run.slots[-1:])
        if self._size > HUGE_RUN * (1 + waiting) and not self.live:
            self._cut()
        if not self.run.messages:
            self._say_request()
        self._size, self._has_acted = self._size + size, True

    def _was_stopped(self) -> bool:
        return any(message.interrupted for message in self.run.messages[-2:])

    def _cut(self) -> None:
        if self._has_acted:
            self.runs += 1
            id = self.id if self.runs == 1 else f"{self.id}.{self.runs}"
            named = replace(as_trace(self.run), id=id, time=self._time, client=self.client)
            self.complete.append(replace(named, shown=tuple(self._shown)))
        self._begin()


def _shortened(value: Any) -> Any:
    """Whole files and logs pass through a session. Only a command's middle is kept."""
    if isinstance(value, dict):
        return {name: own if name == "command" else _shortened(own) for name, own in value.items()}
    if not isinstance(value, str) or len(value) <= LONGEST_TEXT:
        return value
    # Cut in two, a key of many lines would no longer be recognised.
    text, half = without_secrets(value) if "PRIVATE KEY" in value else value, LONGEST_TEXT // 2
    rest = len(text) - 2 * half
    return f"{text[:half]}\n[{rest:,} characters left out]\n{text[-half:]}" if rest > 0 else text
