"""What a playbook holds."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["always", "similar"]
Status = Literal["active", "provisional", "proposed", "rejected", "retired"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A rule, or a worked example: then `text` is a task and `answer` its checked answer."""

    id: str = ""
    text: str
    answer: str | None = None
    section: str = "general"
    scope: Scope = "always"
    status: Status = "active"
    source_run: str | None = None
    source_task: str | None = None
    created: str = ""

    @property
    def kind(self) -> Literal["rule", "example"]:
        return "rule" if self.answer is None else "example"

    @property
    def in_use(self) -> bool:
        return self.status in ("active", "provisional")


@dataclass(frozen=True)
class Votes:
    """Opinions on an entry, one for each run. They are not evidence that it is true."""

    helpful: int = 0
    harmful: int = 0


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """One immutable version of a playbook. Version 0 is the empty one."""

    version: int = 0
    instructions: str = ""
    choices: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()


@dataclass(frozen=True)
class Recalled:
    """The entries that one task is shown. `similar` ends with the nearest.

    `shortlist` holds the playbook's choices that these entries leave likely.
    """

    always: tuple[Entry, ...] = ()
    similar: tuple[Entry, ...] = ()
    shortlist: tuple[str, ...] = ()

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self.always + self.similar


def plain(text: str) -> str:
    """Two texts that agree in this form say the same thing."""
    return " ".join(text.casefold().split()).rstrip(".?!")
