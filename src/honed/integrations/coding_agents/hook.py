"""Answers one hook event. It never grants a permission, and its status is always 0.

It runs before every tool call, so nothing slow may be imported here, not even indirectly.
"""

import gc
import json
import os
import sys
from collections.abc import Callable
from itertools import pairwise

from honed.core.tools import action_of
from honed.integrations.coding_agents.clients import CLIENTS
from honed.integrations.coding_agents.project import Event, Project, allow_seconds

GIVE_UP_SECONDS = 8


def main(arguments: list[str]) -> None:
    """Unknown arguments are passed over: a usage error's status, 2, would block the agent."""
    gc.disable()  # It ends before there is anything to collect.
    try:
        words = [word for argument in arguments for word in _split(argument)]
        client = next((word for word in words if word in CLIENTS), "")
        if reply := _reply(client, dict(pairwise([*words, ""]))):
            print(json.dumps(reply), flush=True)
    finally:
        os._exit(0)


def _reply(client: str, options: dict[str, str]) -> Event | None:
    """A guard's own failure is a denial. What fails here has kept the guards from being known."""
    try:
        allow_seconds(GIVE_UP_SECONDS)
        if client not in CLIENTS:
            raise ValueError(f"name the client, {' or '.join(CLIENTS)}")
        event = json.loads(sys.stdin.buffer.read())
        handler = _HANDLERS.get(event["hook_event_name"])
        project = Project(client, event.get("cwd"), options)
        if not handler or (project.by_plugin and project.is_set_up):  # Its own hooks answer.
            return None
        reply = handler(project, event) or {}
        if project.notices:
            reply["systemMessage"] = "\n".join(project.notices)
        if "hookSpecificOutput" in reply:
            reply["hookSpecificOutput"]["hookEventName"] = event["hook_event_name"]
        return reply
    except Exception as error:
        notice = f"Honed let this event pass, with no lessons or guards: {error}. Run honed doctor."
        print(notice, file=sys.stderr, flush=True)
        return {"systemMessage": notice}
    finally:
        allow_seconds(0)


def _give_lessons(project: Project, event: Event) -> Event | None:
    from honed.integrations.coding_agents.asking import take_a_yes
    from honed.integrations.coding_agents.lessons import new_lessons

    text = f"{take_a_yes(project, event)}\n\n{new_lessons(project, event)}".strip()
    return {"hookSpecificOutput": {"additionalContext": text}} if text else None


def _check_call(project: Project, event: Event) -> Event | None:
    rules, given = project.rules(tool := event["tool_name"]), event.get("tool_input")
    if not (rules or (action_of(tool) and project.is_named_in(given))):
        return None
    from honed.integrations.coding_agents.checking import before_a_call

    event["tool_input"] = given if isinstance(given, dict) else {"command": given}
    decision = before_a_call(project, event, rules)
    return {"hookSpecificOutput": decision} if decision else None


def _check_stop(project: Project, event: Event) -> Event | None:
    from honed.integrations.coding_agents.checking import reason_to_go_on

    if event.get("agent_type") == "":  # One of Claude Code's own helpers, with no transcript.
        return None
    if reason := reason_to_go_on(project, event):
        return {"decision": "block", "reason": reason}
    if event["hook_event_name"] == "Stop":
        project.record(event, 0 if "--no-wait" in project.options else 4)
    return None


def _split(argument: str) -> list[str]:
    return argument.split("=", 1) if argument.startswith("--") else [argument]


_HANDLERS: dict[str, Callable[[Project, Event], Event | None]] = {
    "SessionStart": _give_lessons,
    "SubagentStart": _give_lessons,
    "UserPromptSubmit": _give_lessons,
    "PreToolUse": _check_call,
    "Stop": _check_stop,
    "SubagentStop": _check_stop,
    "SessionEnd": lambda project, event: project.record(event, 1),
    "Doctor": lambda project, _: {"guards": [entry.id for entry in project.rules() if entry.guard]},
}
