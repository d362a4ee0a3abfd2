"""Entries as text for another agent's prompt. Their ids let a trace tell what it was shown."""

import json
import re
from collections.abc import Iterator, Sequence

from honed.core.entry import Entry

LESSON = r"- \[(e\d+)\] .*(?:\n+  .*)*"


def as_lessons(entries: Sequence[Entry]) -> str:
    """Empty if there are no entries. No template, since a hook has no time to load one."""
    rules = [f"- [{e.id}] {_indented(e.text, 2)}" for e in entries if e.kind == "rule"]
    examples = [line for e in entries if e.kind == "example" for line in _example(e)]
    parts = {
        "Rules learned from earlier tasks:": rules,
        "Earlier tasks and their right answers, as examples:": examples,
    }
    return "\n\n".join("\n".join([title, *own]) for title, own in parts.items() if own).strip()


def _example(entry: Entry) -> Iterator[str]:
    yield f"- [{entry.id}] Task: {_indented(entry.text, 4)}"
    for call in entry.tool_calls:
        made = f"{_indented(call.tool, 4)}({json.dumps(call.arguments, ensure_ascii=False)})"
        yield f"  Tool call: {made} returned: {_indented(call.result, 4)}"
    yield f"  Answer: {_indented(entry.answer or '', 4)}"


def _indented(text: str, width: int) -> str:
    """So that no line of it can pose as another entry."""
    first, *rest = f"{text}\n".splitlines()
    return "\n".join([first, *(line and " " * width + line for line in rest)])


def ids_in(prompt: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"^- \[(e[1-9]\d{0,8})\] ", prompt, re.MULTILINE)))


def without_lessons(prompt: str) -> str:
    """So that what was recalled is not learned again as part of a task."""
    if not ids_in(prompt):
        return prompt
    heading = r"(?:Rules learned from earlier tasks|Earlier tasks and their right answers).*:"
    return re.sub(rf"(?m)(?:{heading}|^{LESSON})$\n*", "", prompt).strip()
