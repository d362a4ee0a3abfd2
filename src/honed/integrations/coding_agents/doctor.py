"""Finds what keeps an enforced guard from holding in a project's coding agents."""

import hashlib
import json
import os
import re
import shlex
import sqlite3
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from honed.core.entry import Entry
from honed.core.errors import HonedError
from honed.core.tools import ANSWER, action_of
from honed.guards.steps import as_events, read_events
from honed.integrations.coding_agents import setup
from honed.integrations.coding_agents.project import EXPORTS, OURS, Event, Project, text_of
from honed.integrations.coding_agents.sharing import shared_rules
from honed.support.location import checkout_of, git


def installed_hook(client: str, project: Project) -> str:
    """The command that the client runs before a call, or nothing."""
    ours = _hooks(project).get("PreToolUse")
    if ours or client != "claude-code":
        return str(ours[1]["command"]) if ours else ""
    plugins = _json(setup.home_of(client) / "plugins/installed_plugins.json").get("plugins", {})
    for name, enabled in _claude_settings(project).get("enabledPlugins", {}).items():
        if name.startswith("honed@") and enabled and plugins.get(name):
            return shlex.quote(f"{plugins[name][0]['installPath']}/hook")
    return ""


def enforced_rules(project: Project) -> tuple[list[Entry], list[str]]:
    """With their tests, which a hook leaves unread; and what keeps any from being read."""
    try:
        known = {rule.id for rule in project.rules() if rule.enforced}
        rules = list(project.open().snapshot().entries) if project.has_store else []
    except (HonedError, sqlite3.Error) as error:
        return [], [f"The guards can't be read: {error}"]
    for name in (name for name in EXPORTS if any(id.endswith(name) for id in known)):
        rules += shared_rules(text_of(f"{project.root}/{name}"), name)
    return [rule for rule in rules if rule.id in known], project.notices


def faults(client: str, project: Project, command: str, rules: Sequence[Entry]) -> Iterator[str]:
    """Each names its cure. `rules` are those that are shown as enforced."""
    again = f"Run `honed init {client}` again."
    if project.is_set_up:
        hooks = _hooks(project)
        if stale := [e for e in setup.EVENTS if e not in hooks or hooks[e][1].get("async")]:
            yield f"Its hooks for {', '.join(stale)} are missing or out of date. {again}"
        if git(project.home, "ls-files", project.client.settings):
            yield f"Git tracks {project.client.settings}, which names this machine's Python."
    if client == "codex":
        yield from _codex_faults(project)
    elif _claude_settings(project).get("disableAllHooks"):
        yield "Its settings have disableAllHooks. Take that out."
    reply = _send(command, project, {"hook_event_name": "Doctor"})
    if "guards" not in reply:
        yield f"Its hook doesn't work: {reply.get('systemMessage')} If Python has moved: {again}"
        return
    for rule in rules:
        if rule.id not in reply["guards"]:
            yield f"Its hook reads another store or playbook, which lacks {rule.id}. {again}"
        else:
            yield from _guard_faults(client, project, command, rule)


def advice(client: str, project: Project) -> str:
    """On a fault that there would be in a worktree that is yet to be made."""
    is_in_git = client == "codex" and checkout_of(project.home)
    if not is_in_git or git(project.home, "ls-files", ".codex"):
        return ""
    return (
        "Codex runs no hooks in a worktree that it makes itself, until Git has a file in .codex/:\n"
        "  touch .codex/.gitkeep && git add .codex/.gitkeep && git commit -m 'Keep .codex/'"
    )


def _guard_faults(client: str, project: Project, command: str, rule: Entry) -> Iterator[str]:
    guard, tools = rule.guard, project.client.tools.split()
    assert guard
    if not (guard.on == ANSWER or "mcp__" in guard.on or any(map(guard.may_see, tools))):
        yield f"{rule.id} watches {guard.on}, which this client doesn't have. Edit its --on."
        return
    if guard.judged and not ("--judge" in command or os.environ.get("HONED_MODEL")):
        cure = f"Run `honed init {client} --judge {client}`, or name another."
        yield f"{rule.id} needs a model, and blocks all that it watches until it has one. {cure}"
    for test in (*guard.blocks, *guard.allows):
        events = as_events(test, guard)
        event = _event_for(events, project.root) | {"honed_test": events}
        reply = _send(command, project, event)
        said = reply.get("reason") or reply.get("hookSpecificOutput", {})
        is_stopped = bool(re.search(rf"uard {re.escape(rule.id)}(:| asks)", str(said)))
        if is_stopped != (test in guard.blocks) and (is_stopped or not said):
            does = "blocks" if is_stopped else "lets through"
            yield f"{rule.id} fails its own test in the hook, which {does} {test}"


def _event_for(events: list[Any], root: str) -> Event:
    """As the client would send the test's last step."""
    _, step = read_events(events, root)
    if isinstance(step, str):
        return {"hook_event_name": "Stop", "last_assistant_message": step}
    given = dict(step.arguments)
    if action_of(step.tool) == "change" and "file_path" in given:
        given["file_path"] = str(Path(root, given["file_path"]))
    return {"hook_event_name": "PreToolUse", "tool_name": step.tool, "tool_input": given}


def _send(command: str, project: Project, event: Event) -> Event:
    text = json.dumps(event | {"cwd": project.root})
    done = subprocess.run(
        command, shell=True, input=text, capture_output=True, text=True, cwd=project.root
    )
    with suppress(ValueError):
        return dict(json.loads(done.stdout))
    return {"systemMessage": done.stderr.strip()}


def _codex_faults(project: Project) -> Iterator[str]:
    config: dict[str, Any] = {}
    with suppress(tomllib.TOMLDecodeError):
        config = tomllib.loads(text_of(str(setup.home_of("codex") / "config.toml")))
    if config.get("features", {}).get("hooks") is False:
        yield "Its config.toml turns the feature `hooks` off. Take that out."
    projects = config.get("projects", {})
    trusted = (at for at, own in projects.items() if own.get("trust_level") == "trusted")
    if not any(map(Path(project.home).is_relative_to, trusted)):
        yield "It skips the hooks of a project that it doesn't trust. Start it here, and say yes."
    states, waiting = config.get("hooks", {}).get("state", {}), []
    for event, (place, hook) in _hooks(project).items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        state = states.get(f"{project.home}/{project.client.settings}:{name}:{place}", {})
        # An approval is of the hook's exact definition.
        definition = {"event_name": name, "hooks": [{"async": False} | hook]}
        text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        approval = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
        if state.get("trusted_hash") != approval or state.get("enabled") is False:
            waiting.append(event)
    if waiting:
        yield f"It skips hooks that aren't approved: {', '.join(waiting)}. Approve them in /hooks."
    for folder in setup.codex_folders(Path(project.home)):
        if not folder.is_dir():
            yield f"It runs no hooks in a worktree that lacks {folder}. Commit a file in .codex/."


def _hooks(project: Project) -> dict[str, tuple[str, dict[str, Any]]]:
    """Honed's own for each event, with its place there."""
    events = _json(Path(project.home, project.client.settings)).get("hooks", {})
    return {
        event: (f"{group_number}:{number}", hook)
        for event, groups in events.items()
        for group_number, group in enumerate(groups)
        for number, hook in enumerate(group.get("hooks", ()))
        if OURS.search(hook.get("command", ""))
    }


def _claude_settings(project: Project) -> dict[str, Any]:
    of_the_user = setup.home_of("claude-code") / "settings.json"
    own = Path(project.root, ".claude/settings.json"), Path(project.home, project.client.settings)
    merged: dict[str, Any] = {"enabledPlugins": {}}
    for settings in map(_json, (of_the_user, *own)):
        plugins = merged["enabledPlugins"] | settings.get("enabledPlugins", {})
        merged |= settings | {"enabledPlugins": plugins}
    return merged


def _json(path: Path) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(text_of(str(path))))
    return {}
