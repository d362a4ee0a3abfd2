"""Keeps a lesson that a coding agent drafted, as a proposal that waits for a person."""

from contextlib import suppress
from pathlib import Path

from honed import Entry, InputError, Playbook
from honed.entries.guards import GuardChange, with_guard
from honed.guards.vetting import KnownTools
from honed.integrations.coding_agents.recorder import record_session
from honed.support.identity import now, plain
from honed.support.masking import without_secrets


def propose(book: Playbook, text: str, guard: GuardChange, session: Path | None) -> Entry:
    """It takes the place of a proposal with the same text. The `session` is recorded first."""
    if not text.strip():
        raise InputError("A lesson needs text.")
    if guard.block_if and not (guard.blocks and guard.allows):
        raise InputError("Give the guard a step it --blocks, and a near miss that it --allows.")
    source = None
    with suppress(InputError):  # The client may not have written it yet.
        source = record_session(book, session, "") if session else None
    with book._memory.history(write=True) as history:
        same = [e for e in history.snapshot().entries if e.is_open and plain(e.text) == plain(text)]
        entry = Entry(
            id=next((e.id for e in same if not e.in_use), None) or next(history.new_ids()),
            text=without_secrets(text),
            status="proposed",
            contradicts=tuple(other.id for other in same if other.in_use),
            source_run=source,
            created=now(),
        )
        entry = with_guard(entry, guard, KnownTools(*history.runs.tools()))
        history.write([entry], "proposed by a coding agent")
    return entry
