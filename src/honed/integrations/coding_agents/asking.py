"""Puts a step to the person: one that a guard asks about, or one that would change the guards."""

import json
import os
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from honed.core.conversation import ToolCall
from honed.integrations.coding_agents.project import (
    EXPORTS,
    HONED,
    Event,
    Project,
    allow_more_time,
    checksum,
    text_of,
)

if TYPE_CHECKING:
    from honed.guards.changes import Change
    from honed.guards.facts import Call
    from honed.guards.shell import Command

YES_SECONDS = 3600
_YES = r"(?i)(?:yes,? |honed allow |honed playbook approve )(e\d+|[0-9a-f]{8})(?: --.*)?"
_RUNNERS = r"python[\d.]*|py|uvx?|pipx|poetry|pdm|hatch|pixi|conda"
_READING = ("show", "list", "log", "diff", "why", "export", "backtest")
# In these modes, Claude Code is meant to show no question.
_UNATTENDED = ("bypassPermissions", "dontAsk")


def deny(reason: str) -> Event:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def ask(project: Project, event: Event, question: str, lesson: str = "") -> Event | None:
    """Nothing, if the person has just allowed this very step. A `lesson` is an entry's id."""
    given = event["tool_input"]
    step = {name: own for name, own in given.items() if name not in ("description", "timeout")}
    code = lesson or checksum([project.cwd, step])
    if not lesson and time.time() - (project.recall(f"asked-{code}") or 0) < YES_SECONDS:
        with suppress(OSError):  # A call that came with it has used the yes.
            os.remove(f"{project.folder}/.hooks/asked-{code}")
            return None
    if "honed_test" not in event:
        project.keep(f"asked-{code}", 0)
    command = f"honed playbook approve {code}" if lesson else f"honed allow {code}"
    if project.playbook != "default" or "--store" in project.options:
        command = _joined([*command.split(), *_where(project)])
    how = f'by replying "yes {code}", or with `{command}`'
    if project.client.can_ask and event.get("permission_mode") not in _UNATTENDED:
        reason = f"{question.strip()}\n(If no question is shown, the user can agree {how}.)"
        return {"permissionDecision": "ask", "permissionDecisionReason": reason}
    project.notices.append(f"{question.strip()}\nYou can agree {how}.")
    return deny(f"{question.strip()}\nOnly the user can agree to this, {how}. Tell them so.")


def allow(project: Project, code: str) -> bool:
    """Lets the step that was asked about go ahead once. False if there is none."""
    is_asked = code.isalnum() and project.recall(f"asked-{code}") is not None
    return is_asked and project.keep(f"asked-{code}", time.time())


def take_a_yes(project: Project, event: Event) -> str:
    """What to tell the agent, if the person's whole prompt agrees to what was put to them."""
    found = re.fullmatch(_YES, str(event.get("prompt", "")).strip(' \n`".!'))
    if not found or event.get("agent_id") or not allow(project, code := found[1].lower()):
        return ""
    if len(code) == len(checksum("")):
        return "The user has allowed that step, once. Make the very same call again."
    allow_more_time()
    project.notices.append(news := f"[{code}] is in force: {project.open().approve(code).text}")
    return news


def about_honed(project: Project, event: Event, asked: ToolCall) -> Event | None:
    """An agent may propose a lesson. To change those that there are, it needs a yes."""
    if not (call := _if_it_may_concern_honed(project, asked)):
        return None
    for command in call.script:
        if (words := _words_for_honed(command))[:1] == ["propose"]:
            return _propose(project, event, call, words)
    if call.fault and re.search(r"\bhoned\b", json.dumps(asked.arguments)):
        return deny(f"This may change Honed's lessons, and {call.fault}.")
    question = concern(project, asked)
    return ask(project, event, question) if question else None


def concern(project: Project, asked: ToolCall) -> str:
    """What to ask the person, if the call could approve, weaken or remove a lesson."""
    if not (call := _if_it_may_concern_honed(project, asked)):
        return ""
    commands = [words for words in map(_words_for_honed, call.script) if _changes_lessons(words)]
    what = [f"`{_joined(['honed', *words])}`" for words in commands]
    what += (change.path for change in call.files if _holds_lessons(project, change))
    return f"This can change the lessons and guards: {', '.join(what)}" if what else ""


def _if_it_may_concern_honed(project: Project, asked: ToolCall) -> "Call | None":
    if not project.is_named_in(asked.arguments):
        return None
    from honed.guards.facts import Call

    return Call(asked, 0, None, project.place)


def _words_for_honed(command: "Command") -> list[str]:
    words = [os.path.basename(word) for word in command.arguments]
    if "--help" in words:
        return []
    if "honed" in words and re.fullmatch(_RUNNERS, command.name):
        return command.arguments[len(words) - words[::-1].index("honed") :]
    return command.arguments if command.name == "honed" else []


def _changes_lessons(words: list[str]) -> bool:
    if words[:1] == ["playbook"] and words[1:]:
        return words[1] not in _READING or any(word.startswith("--version") for word in words)
    return words[:1] in (["init"], ["allow"], ["forget"])


def _holds_lessons(project: Project, change: "Change") -> bool:
    path, settings = change.absolute.rstrip("/"), f"{project.home}/{project.client.settings}"
    if path.startswith((project.store, f"{project.home}/.honed")):
        return True
    holds_the_hooks = f"{settings}/".startswith(f"{path}/") and path.startswith(project.home)
    if project.is_set_up and holds_the_hooks:
        return path == settings or change.deleted
    if change.path not in EXPORTS:
        return False
    block = re.search(r"(?s)<!-- honed:begin.*<!-- honed:end -->", text_of(path))
    if not block or change.kind == "append":
        return "honed:begin" in change.new
    if change.kind == "write":
        return block[0] not in change.new
    lines = [line.strip() for line in change.old.splitlines() if line.strip()]
    return not lines or any(line in block[0] for line in lines)


def _propose(project: Project, event: Event, call: "Call", words: list[str]) -> Event | None:
    """The lesson is tried and kept here. The agent's call becomes its approval, which is asked."""
    import subprocess

    if sum(command.name != "cd" for command in call.script) > 1 or "--store" in words:
        return deny("Run `honed propose` by itself, with its texts in single quotes.")
    allow_more_time()
    session = ["--session", event["transcript_path"]] if event.get("transcript_path") else []
    command = [*HONED, *words, *session, *_where(project), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        return deny(f"The lesson is not proposed yet. Mend it and try again.\n{done.stderr}")
    proposal = json.loads(done.stdout)
    question = f"Keep this lesson?\n{proposal['summary']}"
    reply = ask(project, event, question, proposal["id"])
    if reply and reply["permissionDecision"] == "ask":
        approval = _joined([*HONED, "playbook", "approve", proposal["id"], *_where(project)])
        approval = f"& {approval}" if call.name == "PowerShell" else approval
        reply["updatedInput"] = {"command": approval, "description": "Keep this lesson"}
    return reply


def _where(project: Project) -> list[str]:
    """An address may hold a password, and stays in HONED_STORE."""
    store = [] if "://" in project.store else ["--store", project.store]
    return ["--playbook", project.playbook, *store]


def _joined(words: list[str]) -> str:
    import shlex

    return shlex.join(words)
