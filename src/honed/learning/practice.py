"""Tries a failed task again with its new rules, until a run shows the calls to make."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from honed.core.delta import Add, Change, Delta, Revise
from honed.core.entry import Entry

ROUNDS = 2
# Answers the task with these entries, and tells whether it passed and what that run taught.
Retry = Callable[[tuple[Entry, ...]], Awaitable[tuple[bool, Delta]]]


async def practise(delta: Delta, retry: Retry) -> Delta:
    """The score stays that of the first run. A retry sees the rules, never the reference."""
    latest = delta
    for _ in range(ROUNDS):
        if not _rules(latest) or _worked(delta):
            break
        rules = (
            replace(rule, id=f"new{number}", status="provisional")
            for number, rule in enumerate(_rules(delta), start=1)
        )
        passed, latest = await retry(tuple(rules))
        if worked := _worked(latest):
            others = tuple(change for change in delta.changes if not _is_example(change))
            delta = replace(delta, changes=worked + others)
        if passed:
            break
        # A rule that disputes one of this task's own has no id to name it by.
        new = (rule for rule in _rules(latest) if not any(i.startswith("new") for i in rule.rivals))
        latest = Delta(tuple(map(Add, new)), refused=latest.refused, dropped=latest.dropped)
        delta += latest
    return delta


def _rules(delta: Delta) -> list[Entry]:
    return [c.entry for c in delta.changes if isinstance(c, Add) and c.entry.kind == "rule"]


def _worked(delta: Delta) -> tuple[Change, ...]:
    return tuple(c for c in delta.changes if isinstance(c, Add | Revise) and c.entry.tool_calls)


def _is_example(change: Change) -> bool:
    return isinstance(change, Add | Revise) and change.entry.kind == "example"
