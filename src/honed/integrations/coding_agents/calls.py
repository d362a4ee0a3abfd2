"""Asks a project's guards about a call that a coding agent is about to make."""

import json
import sys
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any

from honed.core.conversation import Message, ToolCall
from honed.core.guard import BLOCKED, Firing
from honed.guards.conditions import ConditionError, Evaluation, looks_back
from honed.guards.facts import Facts
from honed.integrations.coding_agents.loading import load_quickly
from honed.integrations.coding_agents.project import Project

# Each is at most a few hundred thousand characters.
RUNS_LOOKED_BACK = 8
# A guard may be wrong, and must not trap the agent. Its user is there to ask.
WAY_OUT = "Don't work around this. If the task needs that very call, stop and ask the user."


def reason_to_deny(project: Project, event: dict[str, Any]) -> str:
    """Empty if no enforced guard forbids the call. A condition that errs forbids nothing."""
    call = ToolCall(event["tool_name"], dict(event["tool_input"]), "")
    what = f"{call.tool}({json.dumps(call.arguments, ensure_ascii=False)})"

    @cache
    def evaluation(with_the_past: bool) -> Evaluation:
        return Evaluation(Facts(_before(call, event) if with_the_past else (), call))

    firings, reasons = [], []
    if watching := [found for found in project.guards() if call.tool in found[2].watched]:
        load_quickly()
    for id, text, guard in watching:
        try:
            condition, blocks = guard.block_if, guard.mode == "enforce"
            if evaluation(looks_back(condition)).holds(condition):
                firings.append(Firing(id=id, what=what, blocked=blocks))
                reasons += [f"{BLOCKED} {id}: {text}"] * blocks
        except ConditionError as error:
            firings.append(Firing(id=id, what=what, blocked=False, error=str(error)))
    try:
        if firings:
            project.note(firings, str(event.get("session_id", "")))
    except Exception as error:  # The guard holds all the same.
        print(f"A guard fired, which was not recorded: {error!r}", file=sys.stderr)
    return "\n".join([*reasons, WAY_OUT]) if reasons else ""


def _before(call: ToolCall, event: dict[str, Any]) -> Sequence[Message]:
    """The session's latest turns, from its transcript."""
    from pathlib import Path

    from honed.core.errors import InputError
    from honed.traces.files import read_traces

    if event.get("agent_id") or not event.get("transcript_path"):
        raise ConditionError("the client gave no transcript of this agent's earlier steps")
    # Last words make a run even of a request that the agent has not yet acted on.
    found = read_traces(Path(event["transcript_path"]).expanduser(), last_words="(A call.)")
    try:
        runs = deque((run for _, run in found if not isinstance(run, InputError)), RUNS_LOOKED_BACK)
    except InputError as error:
        raise ConditionError(str(error)) from None
    if not runs:
        raise ConditionError("the transcript holds no session")
    messages = [message for run in runs for message in run.conversation.messages][:-1]
    # The client may have written this call already, and others that it asked for with it.
    while messages and (last := messages[-1].call) and not last.result:
        messages.pop()
        if last.tool == call.tool and last.arguments == call.arguments:
            break
    return messages
