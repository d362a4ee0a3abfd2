"""Moves a playbook between its store and a copy in a file."""

import logging
import re
from dataclasses import replace
from functools import reduce
from operator import xor
from pathlib import Path

from honed.core.entry import Entry, number_of
from honed.core.errors import InputError
from honed.core.evidence import Evidence, Trial
from honed.core.journal import Copy, Edit
from honed.entries.formats.files import FileFormat, read_copy, scoped, write_copy
from honed.entries.guards import GuardChange, reworded, with_guard
from honed.entries.recall import left_out
from honed.entries.review import Export, as_approved, take_in
from honed.entries.versions import Memory
from honed.guards.vetting import vet
from honed.store import journal
from honed.store.history import History
from honed.support.identity import digest, given, plain
from honed.support.records import dump

IMPORTED = "imported"

_log = logging.getLogger("honed")
_STAMPED = ("on", "block_if", "mode", "set_by", "evidence", "convention")


def export_file(
    memory: Memory, path: Path, format: FileFormat | None, version: int | None, tenant: str | None
) -> None:
    with memory.history() as history:
        if not history.head() and path.exists():
            raise InputError(f"{history.emptiness()} {path} is left as it was.")
        copy = _copy_of(history, version, tenant)
        known = {plain(entry.text) for entry in history.entries_where()}
    write_copy(copy, path, format, known)


def import_file(memory: Memory, path: Path, approve: bool) -> tuple[Edit, ...]:
    copy, format = read_copy(path)
    with memory.history(write=True) as history:
        edits = _take(history, copy, format, path.name, approve)
    memory.wrote(len(edits))
    return edits


def _copy_of(history: History, version: int | None, tenant: str | None) -> Copy:
    """It holds no run's words but those of its entries."""
    snapshot = history.snapshot(version)
    last = max((number_of(entry.id) for entry in snapshot.entries), default=0)
    own = (entry for entry in snapshot.entries if tenant is None or entry.is_for(tenant))
    return Copy(
        snapshot=replace(snapshot, entries=tuple(map(_without_its_source, own))),
        origin=history.origin(),
        last_entry=history.last_entry() if snapshot.version == history.head() else last,
        stamp=f"{_stamp(snapshot.entries):x}",
        tenant=tenant,
        votes=history.scores.votes(),
        evidence={
            id: Evidence(tuple(map(_without_its_task, own.trials)))
            for id, own in history.scores.evidence().items()
        },
    )


def _without_its_source(entry: Entry) -> Entry:
    if entry.shared_by:  # Even the id of a tenant's run may say whose it was.
        return replace(entry, source_run=None, source_task=None, shared_by=None)
    return replace(entry, source_task=None) if entry.source_run else entry


def _without_its_task(trial: Trial) -> Trial:
    """Trials of one task still count as one."""
    is_a_name = re.fullmatch(r"Task [0-9a-f]{8}", trial.task)
    return trial if is_a_name else replace(trial, task=f"Task {digest(trial.task)[:8]}")


def _take(
    history: History, copy: Copy, format: FileFormat, name: str, approve: bool
) -> tuple[Edit, ...]:
    before, theirs = history.snapshot(), copy.snapshot
    stored = {entry.id: entry for entry in before.entries}
    own = bool(copy.origin) and copy.origin == history.origin()
    # An empty playbook takes the file's ids as they are, and goes on from them.
    taken = 0 if stored else max([copy.last_entry, *(number_of(e.id) for e in theirs.entries)])
    past = _past(history, copy.stamp) if own else None
    if past and copy.tenant:
        past = replace(past, held={id for id in past.held if stored[id].is_for(copy.tenant)})
    if format == "agents":
        copy, past = _beyond_the_known(copy, stored, past)
    reviewed = format in ("markdown", "agents")
    intake = take_in(scoped(copy, format), stored, past, reviewed, approve, history.new_ids(taken))
    entries = []
    for entry in intake.entries:
        old = stored.get(entry.id)
        if entry.guard and entry.is_open and entry.guard != (old and old.guard):
            entry = _with_files_guard(entry, old, past, name)
        if entry != old:
            entries.append(entry)

    ours = (before.instructions, before.choices)
    settings = (theirs.instructions, theirs.choices) if own or not any(ours) else ours
    if entries or settings != ours:
        history.write(entries, f"{IMPORTED} {name}", settings=settings)
        if copy.origin and not stored:
            history.adopt(copy.origin, copy.last_entry)
    new = intake.added
    history.scores.add_votes({new[id]: votes for id, votes in copy.votes.items() if id in new})
    history.scores.add_evidence({new[id]: e for id, e in copy.evidence.items() if id in new})
    shared = (entry for entry in (*before.entries, *entries) if entry.is_for(copy.tenant))
    if new and (notice := left_out({entry.id: entry for entry in shared}.values())):
        _log.warning("%s", notice)
    for entry in intake.left_out:
        message = "%s has been %s since the export, and stays so. To bring it back, approve it."
        _log.warning(message, entry.id, entry.status)
    return tuple(Edit(stored.get(entry.id), entry) for entry in entries)


def _with_files_guard(entry: Entry, old: Entry | None, past: Export | None, file: str) -> Entry:
    """A guard that was edited in a file starts again, like one that was edited by a command."""
    guard = entry.guard
    assert guard
    try:
        # One that only watches may wait to be mended, as after a block was overruled.
        vet(guard if guard.mode == "enforce" else replace(guard, allows=()))
    except InputError as error:
        raise InputError(f"{file}, {entry.text[:60]!r}: {error} Nothing was changed.") from None
    exported = past.exported.get(entry.id) if past else None
    before = exported and exported.guard
    if not (old and (guard.set_by == "file" or (before and before.condition != guard.condition))):
        return entry
    raised = before and (before.mode, guard.mode) == ("watch", "enforce")
    change = GuardChange(
        guard.on,
        guard.block_if,
        raised or None,
        ("", *guard.blocks),
        ("", *guard.allows),
        judge=guard.judged,
        ask=guard.asks if raised else None,
    )
    entry = with_guard(reworded(replace(entry, text=old.text, guard=old.guard), entry.text), change)
    if not raised and entry.guard != old.guard:
        cure = "To enforce it, backtest or approve it."
        _log.warning("The guard of %s was edited, so it only watches. %s", entry.id, cure)
    return entry


def _beyond_the_known(
    copy: Copy, stored: dict[str, Entry], past: Export | None
) -> tuple[Copy, Export | None]:
    """A hand-written rule is added once. An export leaves it out of its block, like a proposal."""
    entries = copy.snapshot.entries
    written = {plain(entry.text) for entry in entries if not entry.id}
    known = {plain(entry.text) for entry in (*stored.values(), *entries) if entry.id}
    if past:
        exported = (past.exported.get(id, stored[id]) for id in past.held)
        shown = (e for e in exported if e.in_use and e.is_for(copy.tenant) and e.scope != "never")
        past = replace(past, held={e.id for e in shown if plain(e.text) not in written})
    else:  # Another playbook's block is imported again after each pull.
        same = {(entry.text, entry.created) for entry in stored.values()}
        entries = tuple(entry for entry in entries if (entry.text, entry.created) not in same)
    new = tuple(entry for entry in entries if entry.id or plain(entry.text) not in known)
    return replace(copy, snapshot=replace(copy.snapshot, entries=new)), past


def _past(history: History, stamp: str) -> Export:
    """Walk back to the version that was exported. A copy of the playbook may never have had it."""
    log, state = journal.log(history, None, None), _stamp(history.snapshot().entries)
    for version in log:
        if f"{state:x}" == stamp:
            then = {e.id: e for e in history.snapshot(version.number).entries if e.is_open}
            return Export(then, set(then))
        state = reduce(xor, (_mark(e.before) ^ _mark(e.after) for e in version.edits), state)
    imports = (version for version in log if version.reason.startswith(IMPORTED))
    return Export({}, {e.entry.id for version in imports for e in version.edits if not e.before})


def _stamp(entries: tuple[Entry, ...]) -> int:
    return reduce(xor, map(_mark, entries), 0)


def _mark(entry: Entry | None) -> int:
    """Only fields off their default count, so that a new one changes no stamp in a user's file."""
    if not (entry and entry.is_open):
        return 0
    if entry.scope == "never":  # As it was stamped before migration 0003.
        entry = replace(entry, scope="similar")
    fields = given(replace(as_approved(entry), shared_by=None))
    if guard := entry.guard:
        counted = {*_STAMPED, *given(guard)}
        fields["guard"] = {name: value for name, value in dump(guard).items() if name in counted}
    return int(digest(fields)[:12], 16)
