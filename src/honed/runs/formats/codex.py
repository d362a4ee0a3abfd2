"""Codex's rollouts: the Responses API's items, among events that mostly repeat them.

Calls are recorded as its hooks see them. Most models have only `exec`, which runs JavaScript, and
the commands and patches of such a script are in the events.
"""

import os
import re
import shlex
from urllib.parse import unquote

from honed.runs.formats.builder import Slot
from honed.runs.formats.parts import (
    Record,
    as_arguments,
    as_text,
    content_text,
    decoded,
    first,
    result_text,
)
from honed.runs.formats.session import Session

NAME = "codex"
_INSTRUCTIONS = ("# AGENTS.md instructions", "<user_instructions>")
# Such as <environment_context>…</environment_context>.
_CLIENTS_WORDS = re.compile(r"\s*<(\w+[_ ]\w+|skill)\b.*</\w+([_ ]\w+)*>\s*|</?image\b.*>", re.S)
_REQUEST = "## My request for Codex:"  # An editor puts its open files before this.
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_REJECTED = re.compile(r"((exec command|patch) |\w+ failed\b.*)rejected by user")
_REFUSED = re.compile(
    r"(\w+ (verification )?failed|Command blocked|failed to parse|Script (failed|error))"
)
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell_call")
_IN_A_SCRIPT = (
    r"""(?s)tools\.(?:(apply_patch)\(\s*|exec_command\(\s*\{[^{}]*?\bcmd["']?\s*:\s*)"""
    r"""(["'`])((?:\\.|(?!\2)[^\\])*)\2"""
)
_PATCH_VERBS = {"add": "Add", "delete": "Delete", "update": "Update"}
_RUNNING = "Process running with session ID"


def wrote(line: Record) -> bool:
    return "payload" in line and line.get("type") in ("session_meta", "response_item", "event_msg")


class Reader:
    def __init__(self, id: str, live: bool = False) -> None:
        self.session = Session(NAME, id, live)
        self._scripts: dict[object, str] = {}
        self._events = 0  # Since the latest script began.
        self._running: dict[str, Slot] = {}
        self._is_subagent: bool | None = None

    def read(self, line: Record) -> None:
        session, kind, item = self.session, line.get("type"), line.get("payload") or {}
        session.now = line.get("timestamp") or session.now
        if kind == "session_meta" and self._is_subagent is None:  # A fork repeats its parent's.
            session.id, source = str(item["id"]), item.get("source")
            self._is_subagent = isinstance(source, dict) and "subagent" in source
            session.is_in(item.get("cwd"), (item.get("git") or {}).get("branch"))
        elif self._is_subagent and not session.live:  # Its user is another agent.
            return
        elif kind == "turn_context":
            session.is_in(item.get("cwd"))
        elif kind == "event_msg" and item.get("type") == "item_completed":
            self._completed(item["item"])
        elif kind == "event_msg" and item.get("type") == "turn_aborted":
            if item.get("reason") == "interrupted":
                session.run.interrupt()
        elif kind == "response_item":
            self._item(item["type"], item)

    def _item(self, kind: str, item: Record) -> None:
        if kind == "message":
            self._message(item)
        elif kind == "custom_tool_call" and item["name"] == "exec":
            self._scripts[item["call_id"]], self._events = item["input"], 0
        elif kind.endswith("_call"):
            self._call(item)
        elif kind.endswith("_output") and item.get("call_id") in self._scripts:
            self._script_ended(self._scripts.pop(item["call_id"]), result_text(item.get("output")))
        elif kind.endswith("_output"):
            text, failed = _outcome(result_text(item.get("output")))
            slot = self.session.result(item.get("call_id"), text, failed)
            if slot and _REJECTED.match(text):
                self.session.run.interrupt(slot)

    def _call(self, item: Record) -> None:
        id, name = first(item, "call_id", "id"), first(item, "name", "type")
        given, space = first(item, "arguments", "input", "action"), item.get("namespace") or ""
        if name in _SHELLS:
            given = as_arguments(given)
            self._command(id, first(given, "cmd", "command"), given.get("workdir"))
        elif name == "apply_patch" and "input" in item:
            self.session.call(id, name, {"command": given})
        else:
            space = f"{space.rstrip('_')}__" if space.startswith("mcp__") else space
            self.session.call(id, space.removeprefix("functions") + name, given)

    def _command(self, id: object, command: object, folder: str | None) -> Slot:
        slot = self.session.call(id, "Bash", {"command": _as_typed(command)})
        if folder:
            folder = unquote(folder[7:]) if folder.startswith("file://") else folder
            start = self.session.place.get("cwd", "")
            self.session.placed(slot, {"cwd": os.path.join(start, folder)})
        return slot

    def _completed(self, item: Record) -> None:
        session, kind, id = self.session, item.get("type"), item.get("id")
        slot = session.run.find(id) if id else None
        failed = item.get("status", "completed") != "completed" or bool(item.get("exit_code"))
        if kind == "CommandExecution" and item.get("source") != "user_shell":
            slot = slot or self._running.pop(_as_typed(item["command"]), None)
            self._events += not slot
            slot = slot or self._command(id, item["command"], item.get("cwd"))
            text = f"Exit code {item.get('exit_code')}\n{item.get('aggregated_output') or ''}"
        elif kind == "FileChange" and not slot:
            self._events += 1
            slot = session.call(id, "apply_patch", {"command": _as_patch(item["changes"])})
            text = f"{item.get('stdout') or ''}{item.get('stderr') or ''}"
        elif kind == "McpToolCall" and not slot:
            slot = session.call(id, f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
            text = as_text(first(item, "result", "error"))
        else:
            return
        session.result(slot.id, text, failed)

    def _script_ended(self, script: str, text: str) -> None:
        """A call with no event was blocked, is still running, or is an earlier version's."""
        session, codes = self.session, re.findall(r'"exit_code":\s*(-?\d+)', text)[self._events :]
        has_failed, written = text.startswith("Script failed"), re.findall(_IN_A_SCRIPT, script)
        if not written and (has_failed or not self._events):
            session.run.finish(session.call(object(), "exec", script), text, has_failed)
        for is_patch, _, quoted in written[self._events :]:
            command = re.sub(r"(?s)\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), quoted)
            name = "apply_patch" if is_patch else "Bash"
            slot = session.call(object(), name, {"command": command})
            if has_failed and not codes:
                session.result(slot.id, text.rpartition("Script error:\n")[2], True)
                return
            if is_patch:
                session.result(slot.id, text, False)
            elif codes:
                session.result(slot.id, f"Exit code {codes[0]}\n{text}", codes.pop(0) != "0")
            else:
                session.result(slot.id, f"{_RUNNING}\n{text}", False)
                self._running[command] = slot

    def _message(self, item: Record) -> None:
        session, texts = self.session, [content_text([block]) for block in item["content"]]
        if item["role"] == "assistant":
            session.agent("\n".join(texts))
            return
        words = []
        for text in texts:
            session.shown(text)
            if text.startswith("<hook_prompt"):
                session.sent_back(text)
            if text.startswith(_INSTRUCTIONS):
                session.instructions = text
            elif item["role"] == "user" and not _CLIENTS_WORDS.fullmatch(text):
                words.append(text.rpartition(_REQUEST)[2].strip())
        session.user("\n".join(words))


def _as_typed(command: object) -> str:
    """Without the shell that Codex puts around it."""
    if not isinstance(command, list):
        return as_text(command)
    is_wrapped = len(command) == 3 and command[0].endswith("sh") and command[1] in ("-c", "-lc")
    return str(command[2]) if is_wrapped else shlex.join(command)


def _as_patch(changes: Record) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {_PATCH_VERBS[change['type']]} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if change["type"] == "add":
            lines += (f"+{line}" for line in change["content"].splitlines())
        lines += (change.get("unified_diff") or "").splitlines()
    return "\n".join([*lines, "*** End Patch"])


def _outcome(text: str) -> tuple[str, bool | None]:
    """Earlier versions give a command's exit code in JSON, and later ones above its output."""
    record = decoded(text)
    metadata = record.get("metadata") if isinstance(record, dict) else None
    if isinstance(metadata, dict) and (code := metadata.get("exit_code")) is not None:
        return f"Exit code {code}\n" * bool(code) + as_text(record.get("output")), bool(code)
    if found := _EXIT.search(text.partition("\nOutput:")[0]):
        return text, found[1] != "0"
    return text, True if _REJECTED.match(text) or _REFUSED.match(text) else None
