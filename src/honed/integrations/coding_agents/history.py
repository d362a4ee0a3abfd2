"""An agent's steps so far, from its transcript, read as they will be for a backtest."""

import json
import os
import time
from contextlib import suppress
from glob import escape, glob

from honed.core.conversation import ToolCall
from honed.guards.facts import Past
from honed.integrations.coding_agents.project import Event
from honed.runs.formats import claude_code, codex
from honed.runs.formats.builder import Builder
from honed.runs.formats.parts import MISSHAPEN

# More than this would take a condition's loops past their limit.
LATEST_MESSAGES = 2_000
# Claude Code writes its transcript ten times a second, so a hook may be ahead of it.
LAG_SECONDS = 0.6
_TAIL = 1_000_000


def before(event: Event, step: ToolCall | str) -> tuple[Past, list[ToolCall]]:
    """What came before the step's turn, and the calls before it in that turn."""
    deadline = time.monotonic() + LAG_SECONDS
    while _is_behind(event, step) and time.monotonic() < deadline:
        time.sleep(0.03)
    try:
        run = _read(_transcript(event))
    except OSError as error:
        return Past(unknown=str(error)), []
    messages = list(run.build()[0].messages)
    if isinstance(step, str):
        if messages and messages[-1].role == "assistant":
            messages.pop()
        return Past(messages[-LATEST_MESSAGES:]), []
    # The client may have written this call already, and others that it asked for with it.
    alike = (s for s in reversed(run.slots) if s.result is None and s.arguments == step.arguments)
    own = run.find(event.get("tool_use_id") or object()) or next(alike, None)
    start = end = own.at if own else len(messages)
    while own and messages[start].parallel:
        start = max(slot.at for slot in run.slots if slot.at < start)
    turn = [message.call for message in messages[start:end] if message.call]
    return Past(messages[:start][-LATEST_MESSAGES:]), turn


def _transcript(event: Event) -> str:
    given = event.get("agent_transcript_path") or event.get("transcript_path")
    path = os.path.expanduser(given or "")
    is_named = "agent_transcript_path" in event or "turn_id" in event
    if (agent := event.get("agent_id")) and not is_named:
        # Claude Code names only the session's, and keeps its subagents' in a folder beside it.
        pattern = f"{escape(path.removesuffix('.jsonl'))}/subagents/**/agent-{escape(agent)}.jsonl"
        path = next(iter(glob(pattern, recursive=True)), path if agent in path else "")
    if not path:
        raise OSError("the client gave no transcript of this agent's earlier steps")
    return str(path)


def _is_behind(event: Event, step: ToolCall | str) -> bool:
    if "prompt_id" not in event:  # Codex writes each line at once.
        return False
    mark = json.dumps(step[-60:], ensure_ascii=False)[1:-1] if isinstance(step, str) else ""
    with suppress(OSError), open(_transcript(event), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
        said = [line for line in file if b'"type":"assistant"' in line]
        lines = said[-1:] if mark else said
        return not any((mark or event.get("tool_use_id", "")).encode() in line for line in lines)
    return True


def _read(path: str) -> Builder:
    reader: claude_code.Reader | codex.Reader | None = None
    with open(path, "rb") as file:
        for line in file:
            with suppress(*MISSHAPEN):  # The last one may be half written.
                row = json.loads(line)
                known = (
                    own.Reader("", live=True) for own in (claude_code, codex) if own.wrote(row)
                )
                if reader := reader or next(known, None):
                    reader.read(row)
    if not reader:
        raise OSError("the transcript holds no session")
    return reader.session.run
