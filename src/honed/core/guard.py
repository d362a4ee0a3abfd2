"""A rule's condition, which code evaluates before a tool runs or an answer leaves."""

import os
from dataclasses import KW_ONLY, dataclass, field
from time import time_ns
from typing import Literal

from honed.core import tools
from honed.core.tools import ANSWER as ANSWER

Mode = Literal["watch", "enforce"]
# Begins the result of a call that never ran, so that any trace of the run shows it as such.
BLOCKED = "Error: blocked by guard"
# The result of a call that broke no rule, where a turn goes ahead whole or not at all.
WITHHELD = "Error: not made, since another call of this turn was blocked. Ask again if you need it."


@dataclass(frozen=True)
class Convention:
    """What reference queries agree on, in a form from which code can cure a query.

    `value` holds a filter's condition, a scale's factor, or the columns that refer to a key. A term
    is a filter that goes with some wording, which follows its condition, as a scale's unit does.
    """

    kind: Literal["filter", "term", "scale", "key"]
    table: str
    column: str
    value: tuple[str, ...]


@dataclass(frozen=True)
class Guard:
    """`block_if` is a condition in CEL. `on` is "answer", tools such as "a|b", or a pattern.

    If it is `judged`, a model decides by its rule's text, wherever the condition is empty or holds.
    One that watches only logs. A backtest changes no mode that was `set_by` anything else.
    `blocks` and `allows` are its own tests: steps as JSON, which it must block or let through.
    One that `asks` puts the step to a person, and blocks it wherever none can be asked.
    """

    on: str
    block_if: str
    mode: Mode = "watch"
    _: KW_ONLY
    set_by: Literal["backtest", "person", "references", "file"] = "backtest"
    evidence: str = ""
    convention: Convention | None = None
    blocks: tuple[str, ...] = ()
    allows: tuple[str, ...] = ()
    judged: bool = False
    asks: bool = False

    @property
    def condition(self) -> tuple[str, str, bool]:
        """What its mode and evidence belong to."""
        return self.on, self.block_if, self.judged

    def __str__(self) -> str:
        if not self.judged:
            return f"on {self.on}, {'ask' if self.asks else 'block'} if {self.block_if}"
        return f"on {self.on}, ask a model" + (f" if {self.block_if}" if self.block_if else "")

    @property
    def names(self) -> list[str]:
        """The tools that it lists. A pattern lists none."""
        return tools.names_in(self.on)

    def watches(self, step: str) -> bool:
        """`step` is a tool's name, or "answer"."""
        return tools.watches(self.on, step)

    @property
    def watches_files(self) -> bool:
        return self.on != "*" and self.watches("Write")

    def may_see(self, step: str) -> bool:
        return tools.may_see(self.on, step)


@dataclass(frozen=True, kw_only=True)
class Firing:
    """A guard's condition held for `what`, a call or an answer; or it ended in an `error`.

    `on` is that call's tool, or "answer". `step` is the same in the form of a guard's test, with
    what the condition could see. If a model judged it, `evidence` is that model's. A stored one has
    a `key`, and is `overruled` once a person has said that the step was fine.
    """

    id: str
    what: str
    blocked: bool
    error: str = ""
    run_id: str = ""
    time: str = ""
    on: str = ""
    step: str = ""
    evidence: str = ""
    tenant: str | None = None
    key: str = field(default="", compare=False)
    overruled: bool = False


def firing_key(time: str) -> str:
    """Keys sort by `time`, and within its second in the order of their making."""
    return f"{time} {time_ns()} {os.urandom(6).hex()}"


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """A guard, replayed over recorded runs. The tuples hold run ids.

    It fired on the `failed` and `passed` runs, and on `unjudged` ones, which have no feedback.
    In `stopped` runs it fired only on steps that were blocked at the time. `passes` counts all
    passed runs that used its tool. An error is a firing too: `unchecked` runs had one, and `error`
    is the first.
    """

    id: str
    mode: Mode
    failed: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    passes: int = 0
    error: str = ""
