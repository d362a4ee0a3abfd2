"""What a playbook holds, and the same as lessons for a prompt."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from honed.core.conversation import ToolCall
from honed.core.guard import Guard

# `never` is for an application's own records, which are no lesson for any agent.
Scope = Literal["always", "similar", "never"]
Status = Literal["active", "provisional", "proposed", "rejected", "retired"]
GuardState = Literal["enforced", "watching", "waiting", "off"]
BYTES_PER_TOKEN = 4
ALIKE = 0.6
ERASED = "[erased]"
LESSON = r"- \[(e\d+)\] .*(?:\n+  .*)*"
_HEADING = r"(?:Rules learned from earlier tasks|Earlier tasks and their right answers).*:"
_LESSONS = rf"{_HEADING}\s*?(?:\n{LESSON})+\n*"
_EXPORTED = r'<!-- (honed:begin|\{"honed")'
_ID = re.compile(r"e[1-9][0-9]{0,8}")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A rule, or a worked example: then `text` is a task and `answer` its checked answer.

    An example may show the `tool_calls` that it took, and the `working` from them to the answer.
    `link` names the documentation or service version that it rests on. Nothing automatic changes a
    `pinned` entry. One that `contradicts` or `merges` others is shown only in their place.
    A rule may have a `guard`, by which code checks it. One with a `tenant` is for that tenant
    alone, until it is `shared_by` it. Nothing automatic rewords an entry that a person has
    `edited`, or trusts one that came `from_end_user` feedback. A proposal that `needs_trial` may
    also be settled by one.
    """

    id: str = ""
    text: str
    answer: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    working: str = ""
    section: str = "general"
    scope: Scope = "always"
    status: Status = "active"
    pinned: bool = False
    link: str | None = None
    contradicts: tuple[str, ...] = ()
    merges: tuple[str, ...] = ()
    source_run: str | None = None
    source_task: str | None = None
    created: str = ""
    guard: Guard | None = None
    tenant: str | None = None
    edited: bool = False
    from_end_user: bool = False
    shared_by: str | None = None
    needs_trial: bool = False

    def __hash__(self) -> int:
        return hash(self.text)  # Trials hash hundreds at a time, and all the fields take long.

    def is_for(self, tenant: str | None) -> bool:
        return self.tenant in (None, tenant)

    @property
    def is_erased(self) -> bool:
        return self.text == ERASED and not self.is_open

    @property
    def wording(self) -> tuple[str, str | None]:
        return self.text, self.answer

    @cached_property
    def tokens(self) -> int:
        """Its size in a prompt, from its bytes, since text outside ASCII takes more tokens."""
        calls = "".join(f"{c.tool}{c.arguments}{c.result}" for c in self.tool_calls)
        whole = f"{self.text}{calls}{self.working}{self.answer or ''}"
        return len(whole.encode()) // BYTES_PER_TOKEN + 4

    @property
    def kind(self) -> Literal["rule", "example"]:
        return "rule" if self.answer is None else "example"

    @property
    def in_use(self) -> bool:
        return self.status in ("active", "provisional")

    @property
    def is_on_trial(self) -> bool:
        untried = self.status == "provisional" and self.kind == "rule"
        return untried and self.in_prompts and not self.pinned

    @property
    def awaits_trial(self) -> bool:
        """Whether it is a proposal that only a trial may be shown."""
        is_free = not (self.rivals or self.pinned or self.from_end_user)
        return self.status == "proposed" and self.needs_trial and is_free

    @property
    def guard_state(self) -> GuardState | None:
        """What its guard does now. One that is `waiting` does nothing until it is approved."""
        if not self.guard:
            return None
        if not self.in_use:
            return "waiting" if self.is_open else "off"
        return "enforced" if self.guard.mode == "enforce" else "watching"

    @property
    def enforced(self) -> bool:
        return self.guard_state == "enforced"

    @property
    def in_prompts(self) -> bool:
        """Not if code enforces it, or is still testing a convention that it mined."""
        guard = self.guard
        by_code = guard and ((self.enforced and not guard.judged) or guard.convention)
        return self.in_use and self.scope != "never" and not (by_code or self.teaches_a_mask)

    @property
    def teaches_a_mask(self) -> bool:
        """Whether it is a learned example, from which a model would copy "[email]" as a value."""
        if self.answer is None or not self.source_run or self.edited:
            return False
        copied = self.answer + "".join(str(call.arguments) for call in self.tool_calls)
        return "[email]" in copied or "[secret]" in copied

    @property
    def is_open(self) -> bool:
        """In use, or waiting for a person."""
        return self.status not in ("rejected", "retired")

    @property
    def rivals(self) -> tuple[str, ...]:
        return self.contradicts + self.merges


# Entries as they would stand in place of today's. Of two with one id, the later counts.
Variant = tuple[Entry, ...]


def with_status(status: Status, entries: Iterable[Entry]) -> Variant:
    return tuple(replace(entry, status=status) for entry in entries)


def ids(entries: Iterable[Entry]) -> str:
    return ", ".join(entry.id for entry in entries)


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


def id_of(number: int) -> str:
    return f"e{number}"


def number_of(id: str) -> int:
    """0 for what is no entry's id."""
    return int(id[1:]) if _ID.fullmatch(id) else 0


def numbers(text: str) -> set[str]:
    """Whatever a model says, two rules with different numbers are not one."""
    return set(re.findall(r"\d+(?:[.,:]\d+)*", text))


def worded_alike(one: str, other: str) -> bool:
    """Whether most words are the same and in the same order. It says nothing of the meaning."""
    from difflib import SequenceMatcher  # Not above, since a hook imports this module.

    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (one, other))
    return SequenceMatcher(None, ours, theirs).ratio() >= ALIKE


def as_lessons(entries: Sequence[Entry]) -> str:
    """Entries as text for another agent's prompt. Their ids let a trace tell what it was shown."""
    rules = [f"- [{e.id}] {_indented(e.text, 2)}" for e in entries if e.kind == "rule"]
    examples = [line for e in entries if e.kind == "example" for line in _example(e)]
    parts = {
        "Rules learned from earlier tasks:": rules,
        "Earlier tasks and their right answers, as examples:": examples,
    }
    return "\n\n".join("\n".join([title, *own]) for title, own in parts.items() if own).strip()


def _example(entry: Entry) -> Iterator[str]:
    yield f"- [{entry.id}] Task: {_indented(entry.text, 4)}"
    for call in entry.tool_calls:
        made = f"{_indented(call.tool, 4)}({json.dumps(call.arguments, ensure_ascii=False)})"
        yield f"  Tool call: {made} returned: {_indented(call.result, 4)}"
    yield f"  Answer: {_indented(entry.answer or '', 4)}"


def _indented(text: str, width: int) -> str:
    """So that no line of it can pose as another entry."""
    first, *rest = f"{text}\n".splitlines()
    return "\n".join([first, *(line and " " * width + line for line in rest)])


def ids_in(prompt: str, *, anywhere: bool = False) -> tuple[str, ...]:
    """The entries that it shows. A user's own list may look like one, so by default only those
    under Honed's headings or in an export count."""
    if not (anywhere or re.search(_EXPORTED, prompt)):
        prompt = "\n".join(found[0] for found in re.finditer(_LESSONS, prompt))
    return tuple(dict.fromkeys(re.findall(r"^- \[(e[1-9]\d{0,8})\] ", prompt, re.MULTILINE)))


def without_lessons(prompt: str) -> str:
    """So that what was recalled is not learned again as part of a task."""
    rest, count = re.subn(_LESSONS, "", prompt)
    return rest.strip() if count else prompt
