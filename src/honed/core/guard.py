"""A rule's condition, which code evaluates before a tool runs or an answer leaves."""

import os
from dataclasses import dataclass, field
from time import time_ns
from typing import Literal

Mode = Literal["watch", "enforce"]
ANSWER = "answer"
# Begins the result of a call that never ran, so that any trace of the run shows it as such.
BLOCKED = "Error: blocked by guard"
# One tool by its names in Claude Code and Codex, whose hooks and rollouts name it differently.
SHELL_TOOLS = frozenset({"Bash", "shell", "shell_command", "exec_command", "local_shell_call"})


@dataclass(frozen=True)
class Convention:
    """What reference queries agree on, in a form from which code can cure a query.

    `value` holds a filter's condition, a scale's factor, or the columns that refer to a key.
    """

    kind: Literal["filter", "scale", "key"]
    table: str
    column: str
    value: tuple[str, ...]


@dataclass(frozen=True)
class Guard:
    """`on` is a tool's name or "answer", and `block_if` a condition in CEL.

    One that watches only logs. A backtest changes no mode that was `set_by` anything else.
    """

    on: str
    block_if: str
    mode: Mode = "watch"
    set_by: Literal["backtest", "person", "references"] = field(default="backtest", kw_only=True)
    evidence: str = field(default="", kw_only=True)
    convention: Convention | None = field(default=None, kw_only=True)

    @property
    def watched(self) -> frozenset[str]:
        """A guard on a shell tool holds under each of its names."""
        return SHELL_TOOLS if self.on in SHELL_TOOLS else frozenset([self.on])


@dataclass(frozen=True, kw_only=True)
class Firing:
    """A guard's condition held for `what`, a call or an answer; or it ended in an `error`."""

    id: str
    what: str
    blocked: bool
    error: str = ""
    run_id: str = ""
    time: str = ""


def firing_key(time: str) -> str:
    """Keys sort by `time`, and within its second in the order of their making."""
    return f"{time} {time_ns()} {os.urandom(6).hex()}"


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """A guard, replayed over recorded runs. The tuples hold run ids.

    It fired on the `failed` and `passed` runs, and on `unjudged` ones, which have no feedback.
    `passes` counts all passed runs that used its tool. `error` is from the first `unchecked` run.
    """

    id: str
    mode: Mode
    failed: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    passes: int = 0
    error: str = ""
