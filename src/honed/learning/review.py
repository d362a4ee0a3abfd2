"""What a person's decisions do to entries, one at a time or in a whole file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from honed.core import identity
from honed.core.entry import Entry, number_of
from honed.core.journal import Copy


def approved(entry: Entry, entries: Mapping[str, Entry]) -> list[Entry]:
    """An approved entry takes the place of its rivals."""
    rivals = (entries[id] for id in entry.rivals if id in entries)
    return [
        replace(entry, status="active", pinned=entry.pinned and entry.is_open),
        *(replace(rival, status="retired") for rival in rivals if rival.in_use),
    ]


def dismissed(entry: Entry) -> Entry:
    """Pinned, so that it is not learned again."""
    return replace(entry, status="retired" if entry.in_use else "rejected", pinned=True)


@dataclass(frozen=True)
class Intake:
    """The entries to write for a file. `added` maps the ids in it to those of the new entries."""

    entries: list[Entry]
    added: dict[str, str]
    left_out: list[Entry]


def take_in(
    copy: Copy, stored: Mapping[str, Entry], own: bool, reviewed: bool, new_ids: Iterator[str]
) -> Intake:
    """`own` is a copy of this same playbook, whose ids hold. A person has read a `reviewed` one."""
    known, added, left_out = {}, {}, []
    since = {(e.text, e.answer): e.id for e in stored.values() if number_of(e.id) > copy.last_entry}
    for position, entry in enumerate(copy.snapshot.entries):
        old, name = stored.get(entry.id), entry.id or f"#{position}"
        # Two stores that began as one playbook may each have given out the same id since.
        if own and old and entry.created in ("", old.created):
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
        else:
            now[id] = _reviewed(entry, stored[id]) if reviewed and id in stored else entry
    for id in stored if own else ():
        if id not in known.values() and number_of(id) <= copy.last_entry and stored[id].is_open:
            now[id] = replace(stored[id], status="rejected", pinned=True)
    for id in ids.values() if reviewed else ():
        if now[id].status == "active" and not (id in stored and stored[id].in_use):
            now |= {entry.id: entry for entry in approved(now[id], now)}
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
