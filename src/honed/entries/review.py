"""What a person's decisions do to entries, one at a time or in a whole file."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from honed.core.entry import Entry, number_of, worded_alike
from honed.core.journal import Copy
from honed.entries.guards import enforced, watching
from honed.entries.similarity import words
from honed.support import identity


def displaced(entry: Entry, entries: Iterable[Entry]) -> list[Entry]:
    """What approving it retires: its rivals, and those that once took its place."""
    return [e for e in entries if e.in_use and (e.id in entry.rivals or entry.id in e.contradicts)]


def look_alikes(entry: Entry, entries: Iterable[Entry]) -> list[Entry]:
    """The open rules that may contradict it. A guess from the wording, so it can only warn."""
    own = set(words(entry.text))
    return [
        other
        for other in (entries if entry.kind == "rule" and entry.is_open else ())
        if other.is_open and other.kind == "rule" and other.id not in (entry.id, *entry.rivals)
        if other.is_for(entry.tenant) or entry.is_for(other.tenant)
        if entry.id in other.rivals
        or (2 * len(own & _words(other.text)) >= len(own) and worded_alike(entry.text, other.text))
    ]


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(words(text))


def approved(entry: Entry, rivals: Iterable[Entry], enforce: bool = True) -> list[Entry]:
    """It takes the place of these rivals. Its guard is enforced, or else only watches."""
    guard = entry.guard
    if guard and not enforce:
        guard = watching(guard)
    # A judge costs a call for each step, which approving a proposed lesson doesn't ask for.
    elif guard and (entry.in_use or not guard.judged):
        guard = enforced(guard)
    return [
        replace(entry, status="active", pinned=entry.pinned and entry.is_open, guard=guard),
        *(replace(rival, status="retired") for rival in rivals),
    ]


def dismissed(entry: Entry) -> Entry:
    """Pinned, so that it is not learned again."""
    retired = entry.in_use or entry.status == "retired"
    return replace(entry, status="retired" if retired else "rejected", pinned=True)


def as_approved(entry: Entry) -> Entry:
    return replace(entry, status="active") if entry.status == "proposed" else entry


@dataclass(frozen=True)
class Export:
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
    past: Export | None,
    reviewed: bool,
    approve: bool,
    new_ids: Iterator[str],
) -> Intake:
    """A copy of this playbook has a `past`, and its ids hold. A person read a `reviewed` one."""
    named = {entry.id or f"#{at}": entry for at, entry in enumerate(copy.snapshot.entries)}
    known = _recognised(named, stored, copy.last_entry) if past else {}
    # An empty playbook takes the file's ids as they are.
    added = {
        name: name if number_of(name) and not stored else next(new_ids)
        for name in named
        if name not in known
    }
    now, ids, left_out = dict(stored), known | added, []
    for name, theirs in named.items():
        entry = _renamed(theirs, name, ids, own=past is not None)
        old = stored.get(entry.id)
        if approve:
            entry = as_approved(entry)
        elif old and old.status == "proposed" and reviewed and not copy.marks_proposals:
            entry = replace(entry, status="proposed")
        if not old:
            now[entry.id] = entry
        elif old.is_erased or (reviewed and not old.is_open):
            left_out += [old] if entry.is_open else []
        elif not reviewed:
            now[old.id] = _sourced_as(old, entry)
        elif past and old.id in past.exported and _is_untouched(entry, past.exported[old.id]):
            # Left as it was, so a later change here stands.
            now[old.id] = as_approved(old) if entry.status == "active" else old
        else:
            now[old.id] = _reviewed(entry, old)

    deleted = past.held - set(known.values()) if past else set()
    for id in sorted(deleted):
        if number_of(id) <= copy.last_entry and stored[id].is_open:
            now[id] = replace(stored[id], status="rejected", pinned=True)
    for id in ids.values() if reviewed or approve else ():
        newly = now[id].status == "active" and not (id in stored and stored[id].in_use)
        if newly and now[id].rivals:
            rivals = displaced(now[id], now.values())
            if kept := next((rival for rival in rivals if rival.edited), None):
                message = "%s stays proposed, since it contradicts %s, which a person has edited."
                logging.getLogger("honed").warning(message, id, kept.id)
                now[id] = replace(now[id], status="proposed")
            else:
                now |= {entry.id: entry for entry in approved(now[id], rivals)}
    return Intake([entry for id, entry in now.items() if entry != stored.get(id)], added, left_out)


def _is_untouched(entry: Entry, exported: Entry) -> bool:
    return as_approved(_sourced_as(exported, entry)) == as_approved(exported)


def _sourced_as(old: Entry, entry: Entry) -> Entry:
    """Whose an entry is, and where it came from, is not for a file to change."""
    names = ("source_run", "source_task", "created", "tenant", "shared_by", "from_end_user")
    return replace(entry, **{name: getattr(old, name) for name in names})


def _recognised(
    named: Mapping[str, Entry], stored: Mapping[str, Entry], last_exported: int
) -> dict[str, str]:
    """The stored ids of the entries that a playbook's own export holds."""
    since = {(e.text, e.answer): e.id for e in stored.values() if number_of(e.id) > last_exported}
    known = {}
    for name, entry in named.items():
        old = stored.get(entry.id)
        # Two stores that began as one playbook may each have given out the same id since.
        typed_anew = not entry.created and number_of(entry.id) > last_exported
        if old and entry.created in ("", old.created) and not typed_anew:
            known[name] = entry.id
        elif (entry.text, entry.answer) in since:  # An earlier import of this file's.
            known[name] = since.pop((entry.text, entry.answer))
    return known


def _renamed(entry: Entry, name: str, ids: Mapping[str, str], own: bool) -> Entry:
    """With this store's ids. Another playbook's rival counts only if the file holds it."""

    def here(rivals: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(ids.get(id, id) for id in rivals if own or id in ids)

    return replace(
        entry,
        id=ids[name],
        contradicts=here(entry.contradicts),
        merges=here(entry.merges),
        created=entry.created or identity.now(),
    )


def _reviewed(entry: Entry, old: Entry) -> Entry:
    """The file has the say on content. It can raise an entry's standing, but not lower it."""
    is_lower = old.status == "active" or entry.status == "proposed"
    return replace(
        _sourced_as(old, entry),
        status=old.status if is_lower else entry.status,
        edited=old.edited or entry.wording != old.wording,
    )
