"""Entries as text for another agent's prompt. Their ids let a trace tell what it was shown."""

import re
from collections.abc import Sequence

from honed.core.entry import Entry
from honed.core.prompts import render


def as_lessons(entries: Sequence[Entry]) -> str:
    """Empty if there are no entries."""
    rules, examples = ([e for e in entries if e.kind == kind] for kind in ("rule", "example"))
    return render("core/lessons.md", rules=rules, examples=examples)


def ids_in(prompt: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"^- \[(e[1-9]\d{0,8})\] ", prompt, re.MULTILINE)))


def without_lessons(prompt: str) -> str:
    """So that what was recalled is not learned again as part of a task."""
    if not ids_in(prompt):
        return prompt
    entry = r"- \[e\d+\] .*(?:\n+  .*)*"
    heading = r"(?:Rules learned from earlier tasks|Earlier tasks and their right answers).*:"
    return re.sub(rf"(?m)(?:{heading}|^{entry})$\n*", "", prompt).strip()
