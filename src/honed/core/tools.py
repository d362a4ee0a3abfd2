"""Which steps a guard's `on` names. Most hooks need no more than this, so it stays light."""

import re
from functools import lru_cache
from typing import Literal

ANSWER = "answer"
# One tool by its names in Claude Code and Codex, whose hooks and rollouts name it differently.
SHELL_TOOLS = frozenset({"Bash", "shell", "shell_command", "exec_command", "local_shell_call"})
# Those that a guard on Bash, Write or Edit watches too. An MCP server's tools have only names.
_RUNS = {*SHELL_TOOLS, "PowerShell", "Monitor"}
_WRITES, _EDITS = {"Write", "apply_patch"}, {"Edit", "MultiEdit", "NotebookEdit"}
_OF_MCP = {
    "Bash": "bash|shell|exec_command|start_process|(run|execute)_(shell_|terminal_)?(command|cmd)",
    "Write": "(write|create)_file",
    "Edit": "edit_file",
}


def names_in(on: str) -> list[str]:
    """The tools that it lists. A pattern lists none."""
    return on.split("|") if re.fullmatch(r"[\w.:/|-]+", on) else []


@lru_cache(4096)
def watches(on: str, step: str) -> bool:
    if on == step or ANSWER in (on, step):
        return on == step
    names = {step}
    if action_of(step) == "run":
        names |= SHELL_TOOLS
    elif action_of(step) == "change":
        names |= {"Edit", "Write"} if _built_in(step) in _WRITES else {"Edit"}
    if listed := names_in(on):
        return not names.isdisjoint(listed)
    try:
        return on == "*" or any(re.search(on, name) for name in names)
    except re.error:  # No pattern, so only the tool of that very name.
        return False


def may_see(on: str, step: str) -> bool:
    """A guard on files also sees commands, since they may change some."""
    return watches(on, step) or (action_of(step) == "run" and watches(on, "Write"))


@lru_cache(4096)
def action_of(tool: str) -> Literal["run", "change", ""]:
    """Whether a coding agent's tool runs commands, or changes files."""
    if _built_in(tool) in _RUNS:
        return "run"
    return "change" if _built_in(tool) in _WRITES | _EDITS else ""


def _built_in(tool: str) -> str:
    """For an MCP server's tool, the client's own that does the same."""
    if not tool.startswith("mcp__"):
        return tool
    alike = (own for own, names in _OF_MCP.items() if re.fullmatch(f"mcp__.*__({names})", tool))
    return next(alike, tool)
