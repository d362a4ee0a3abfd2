"""Answers one hook event. It never grants a permission, and never fails or holds up the agent.

It runs before every tool call, so nothing slow may be imported here, not even indirectly.
"""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from honed.integrations.coding_agents.clients import CLIENTS
from honed.integrations.coding_agents.project import Project, find_project

Event = dict[str, Any]
GIVE_UP_SECONDS = 8
# How long the recorder is waited for. After that, it goes on by itself.
RECORDING_SECONDS = {"Stop": 4, "SessionEnd": 1}


def main(arguments: list[str]) -> None:
    """Unknown arguments are passed over: a usage error's status, 2, would block the agent."""
    words = [word for argument in arguments for word in _split(argument)]
    options = dict(pairwise(words))
    client = next((word for word in words if word in CLIENTS), "")
    if hasattr(signal, "SIGALRM"):
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(GIVE_UP_SECONDS)
    gc.disable()  # It ends before there is anything to collect.
    try:
        serve(client, options.get("--store"), options.get("--playbook", "default"))
        sys.stdout.flush()
    finally:
        os._exit(0)


def serve(client: str, store: str | None, playbook: str) -> None:
    try:
        if client not in CLIENTS:
            raise ValueError(f"name the client, {' or '.join(CLIENTS)}")
        event = json.loads(sys.stdin.buffer.read())
        handler = _HANDLERS.get(event["hook_event_name"])
        project = handler and find_project(client, event.get("cwd"), store, playbook)
        if handler and project and (reply := handler(project, event)):
            reply = {"hookEventName": event["hook_event_name"], **reply}
            print(json.dumps({"hookSpecificOutput": reply}))
    except Exception as error:
        print(f"Honed let this event pass: {error!r}", file=sys.stderr, flush=True)


def _give_up(*_: object) -> None:
    try:  # Not `print`, which the alarm may have interrupted.
        os.write(2, b"Honed let this event pass: it took over %d seconds.\n" % GIVE_UP_SECONDS)
    finally:
        os._exit(0)


def _give_lessons(project: Project, event: Event) -> Event | None:
    from honed.integrations.coding_agents import lessons

    rules, prompt = project.rules(), event.get("prompt")
    text = lessons.at_the_start(rules) if prompt is None else lessons.for_a_prompt(rules, prompt)
    return {"additionalContext": text} if text else None


def _check_call(project: Project, event: Event) -> Event | None:
    from honed.integrations.coding_agents.calls import reason_to_deny

    reason = reason_to_deny(project, event)
    return {"permissionDecision": "deny", "permissionDecisionReason": reason} if reason else None


def _record(project: Project, event: Event) -> None:
    """It prints nothing, since any reply to a Stop makes the agent go on."""
    if event.get("transcript_path"):
        project.record(event, RECORDING_SECONDS[event["hook_event_name"]])


def _split(argument: str) -> list[str]:
    return argument.split("=", 1) if argument.startswith("--") else [argument]


_HANDLERS: dict[str, Callable[[Project, Event], Event | None]] = {
    "SessionStart": _give_lessons,
    "UserPromptSubmit": _give_lessons,
    "PreToolUse": _check_call,
    "Stop": _record,
    "SessionEnd": _record,
}
