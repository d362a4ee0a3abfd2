"""Reads what changed in a playbook, and why."""

from collections import defaultdict

from sqlalchemy import ColumnElement, or_, select

from honed.core.entry import Entry, Snapshot, Votes, number_of
from honed.core.evidence import Evidence
from honed.core.journal import Edit, Explanation, Version, edits
from honed.core.run import id_and_tenant
from honed.store.history import History, as_entry
from honed.store.runs import source_key
from honed.store.tables import revisions, versions


def log(history: History, limit: int | None, before: int | None) -> tuple[Version, ...]:
    last = history.head() if before is None else min(history.head(), before - 1)
    first = 1 if limit is None else max(1, last - limit + 1)
    touched = or_(revisions.c.since.between(first, last), revisions.c.until.between(first, last))
    wanted = versions.c.number.between(first, last)
    return _versions(history, _edits(history, touched), wanted)[::-1]


def diff(history: History, old: int, new: int) -> tuple[Edit, ...]:
    """Reads only the entries that changed between the two."""
    first, last = sorted((old, new))
    later = history.snapshot(last, after=first)
    ended = revisions.c.until.between(first + 1, last) & (revisions.c.since <= first)
    earlier = Snapshot(entries=history.entries_where(ended))
    return edits(earlier, later) if old <= new else edits(later, earlier)


def changed_settings(history: History, old: int, new: int) -> list[tuple[str, str, str]]:
    """The instructions and choices that differ, each with its name, old text and new text."""
    before, after = ((told, ", ".join(own)) for told, own in map(history.settings, (old, new)))
    pairs = zip(("Instructions", "Choices"), before, after, strict=True)
    return [(name, was, is_now) for name, was, is_now in pairs if was != is_now]


def explain(history: History, id: str) -> Explanation:
    entry = history.entry(id)
    own = _edits(history, revisions.c.entry == number_of(id))
    return Explanation(
        entry=entry,
        versions=_versions(history, own, versions.c.number.in_(list(own))),
        run=history.runs.find(source_key(entry)),
        sources=history.sources.of(id),
        evidence=history.scores.evidence([id]).get(id, Evidence()),
        votes=history.scores.votes([id]).get(id, Votes()),
    )


def _edits(history: History, which: ColumnElement[bool]) -> dict[int, list[Edit]]:
    query = select(revisions).filter_by(playbook=history.playbook).where(which)
    ended: dict[tuple[int, int], Entry] = {}
    found = defaultdict(list)
    for row in history.connection.execute(query.order_by("since", "entry")).all():
        _, number, since, until = row[:4]
        entry = ended[number, until] = as_entry(row)
        found[since].append(Edit(ended.get((number, since)), entry))
    return found


def _versions(
    history: History, by_version: dict[int, list[Edit]], which: ColumnElement[bool]
) -> tuple[Version, ...]:
    query = select(versions).filter_by(playbook=history.playbook).where(which)
    return tuple(
        Version(
            number=row.number,
            created=row.created,
            reason=row.reason,
            run_id=run_id or None,
            tenant=tenant,
            edits=tuple(by_version.get(row.number, ())),
        )
        for row in history.connection.execute(query.order_by(versions.c.number))
        for run_id, tenant in [id_and_tenant(row.run_id or "")]
    )
