"""What differs between the coding agents. Their hooks share one protocol."""

from typing import NamedTuple


class Client(NamedTuple):
    """`settings` is the project's file of hooks, and `home` the user's folder of transcripts."""

    title: str
    settings: str
    events: tuple[str, ...]
    home: str
    home_variable: str


_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
CLIENTS = {
    # A turn that the user interrupts has no Stop, so the end of a session records too.
    "claude-code": Client(
        "Claude Code",
        ".claude/settings.local.json",
        (*_EVENTS, "SessionEnd"),
        "~/.claude",
        "CLAUDE_CONFIG_DIR",
    ),
    "codex": Client("Codex", ".codex/hooks.json", _EVENTS, "~/.codex", "CODEX_HOME"),
}
