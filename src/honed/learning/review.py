"""What a person's decisions do to entries, one at a time or in a whole file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from honed.core import identity
from honed.core.entry import Entry, number_of
from honed.core.journal import Copy


def approved(entry: Entry, entries: Iterable[Entry]) -> list[Entry]:
    """An approved entry takes the place of its rivals, and of those that once took its own."""
    rivals = (
        other for other in entries if other.id in entry.rivals or entry.id in other.contradicts
    )
    return [
        replace(entry, status="active", pinned=entry.pinned and entry.is_open),
        *(replace(rival, status="retired") for rival in rivals if rival.in_use),
    ]


def dismissed(entry: Entry) -> Entry:
    """Pinned, so that it is not learned again."""
    return replace(entry, status="retired" if entry.in_use else "rejected", pinned=True)


def as_exported(entry: Entry) -> Entry:
    """In a file for review, a proposal reads as if it had been accepted."""
    return replace(entry, status="active") if entry.status == "proposed" else entry


@dataclass(frozen=True)
class Past:
    """The entries as they were `exported`, if known, and the ids that a file may have `held`."""

    exported: Mapping[str, Entry]
    held: set[str]


@dataclass(frozen=True)
class Intake:
    """The entries to write for a file. `added` maps the ids in it to those of the new entries."""

    entries: list[Entry]
    added: dict[str, str]
    left_out: list[Entry]


def take_in(
    copy: Copy,
    stored: Mapping[str, Entry],
    past: Past | None,
    reviewed: bool,
    new_ids: Iterator[str],
) -> Intake:
    """A copy of this playbook has a `past`, and its ids hold. A person read a `reviewed` one."""
    own, exported = past is not None, past.exported if past else {}
    known, added, left_out = {}, {}, []
    since = {(e.text, e.answer): e.id for e in stored.values() if number_of(e.id) > copy.last_entry}
    for position, entry in enumerate(copy.snapshot.entries):
        old, name = stored.get(entry.id), entry.id or f"#{position}"
        # Two stores that began as one playbook may each have given out the same id since.
        typed_anew = not entry.created and number_of(entry.id) > copy.last_entry
        if own and old and entry.created in ("", old.created) and not typed_anew:
            known[name] = entry.id
        elif own and (entry.text, entry.answer) in since:  # An earlier import of this file's.
            known[name] = since.pop((entry.text, entry.answer))
        else:
            added[name] = entry.id if number_of(entry.id) and not stored else next(new_ids)

    now, ids, today = dict(stored), known | added, identity.now()
    for position, entry in enumerate(copy.snapshot.entries):
        id = ids[entry.id or f"#{position}"]
        rivals = (tuple(ids.get(i, i) for i in part if own or i in ids) for part in _rivals(entry))
        entry = replace(entry, id=id, contradicts=next(rivals), merges=next(rivals))
        entry = entry if entry.created else replace(entry, created=today)
        if reviewed and id in stored and not stored[id].is_open:
            left_out.append(stored[id])
        elif reviewed and id in exported and entry == as_exported(exported[id]):
            now[id] = as_exported(stored[id])  # Left as it was, so a later change here stands.
        else:
            now[id] = _reviewed(entry, stored[id]) if reviewed and id in stored else entry
    for id in sorted(past.held - set(known.values())) if past else ():
        if number_of(id) <= copy.last_entry and stored[id].is_open:
            now[id] = replace(stored[id], status="rejected", pinned=True)
    for id in ids.values() if reviewed else ():
        newly = now[id].status == "active" and not (id in stored and stored[id].in_use)
        if newly and now[id].rivals:
            now |= {entry.id: entry for entry in approved(now[id], now.values())}
    return Intake([entry for id, entry in now.items() if entry != stored.get(id)], added, left_out)


def _rivals(entry: Entry) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return entry.contradicts, entry.merges


def _reviewed(entry: Entry, old: Entry) -> Entry:
    """The file has the say on content. It can raise an entry's standing, but not lower it."""
    return replace(
        entry,
        status="active" if old.status == "active" else entry.status,
        source_run=old.source_run,
        source_task=old.source_task,
        created=old.created,
    )
