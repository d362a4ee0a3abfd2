"""Reads what changed in a playbook, and why."""

from collections import defaultdict

from sqlalchemy import ColumnElement, or_, select

from honed.core.entry import Entry, Votes, number_of
from honed.core.evidence import Evidence
from honed.core.journal import Account, Edit, Version
from honed.store.history import History, as_entry
from honed.store.tables import revisions, versions


def log(history: History, limit: int | None, before: int | None) -> tuple[Version, ...]:
    last = history.head() if before is None else min(history.head(), before - 1)
    first = 1 if limit is None else max(1, last - limit + 1)
    touched = or_(revisions.c.since.between(first, last), revisions.c.until.between(first, last))
    edits = _edits(history, touched)
    return _versions(history, edits, versions.c.number.between(first, last))[::-1]


def account(history: History, id: str) -> Account:
    entry = history.entry(id)
    edits = _edits(history, revisions.c.entry == number_of(id))
    return Account(
        entry=entry,
        versions=_versions(history, edits, versions.c.number.in_(list(edits))),
        run=history.runs.find(entry.source_run or ""),
        evidence=history.merit.evidence().get(id, Evidence()),
        votes=history.merit.votes().get(id, Votes()),
    )


def _edits(history: History, which: ColumnElement[bool]) -> dict[int, list[Edit]]:
    query = select(revisions).filter_by(playbook=history.playbook).where(which)
    ended: dict[tuple[int, int], Entry] = {}
    edits = defaultdict(list)
    for row in history.connection.execute(query.order_by("since", "entry")).mappings():
        entry = ended[row["entry"], row["until"]] = as_entry(row)
        edits[row["since"]].append(Edit(ended.get((row["entry"], row["since"])), entry))
    return edits


def _versions(
    history: History, edits: dict[int, list[Edit]], which: ColumnElement[bool]
) -> tuple[Version, ...]:
    query = select(versions).filter_by(playbook=history.playbook).where(which)
    return tuple(
        Version(
            number=row.number,
            created=row.created,
            reason=row.reason,
            run_id=row.run_id,
            edits=tuple(edits.get(row.number, ())),
        )
        for row in history.connection.execute(query.order_by(versions.c.number))
    )
