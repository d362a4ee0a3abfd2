"""A playbook's versions, entries and votes, within one transaction."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, fields

from sqlalchemy import ColumnElement, Connection, Integer, cast, func, or_, select

from honed.core.delta import Applied, Delta, apply, targets, undo
from honed.core.entry import Entry, Snapshot, Votes
from honed.core.errors import InputError
from honed.core.identity import now
from honed.store.database import upsert
from honed.store.tables import playbooks, revisions, versions, votes

_ENTRY_FIELDS = [field.name for field in fields(Entry) if field.name != "id"]


@dataclass(frozen=True)
class History:
    connection: Connection
    playbook: str

    def head(self) -> int:
        return self._counter("head")

    def snapshot(self, version: int | None = None) -> Snapshot:
        head = self.head()
        version = head if version is None else version
        if not 0 <= version <= head:
            raise InputError(
                f"The playbook {self.playbook!r} has no version {version}. Its newest is {head}."
            )
        instructions, choices = self._settings(version)
        until = revisions.c.until
        entries = self._entries(revisions.c.since <= version, or_(until.is_(None), until > version))
        return Snapshot(
            version=version, instructions=instructions, choices=choices, entries=entries
        )

    def votes(self) -> dict[str, Votes]:
        query = (
            select(votes.c.entry, func.sum(cast(votes.c.helpful, Integer)), func.count())
            .where(votes.c.playbook == self.playbook)
            .group_by(votes.c.entry)
        )
        rows = self.connection.execute(query)
        return {_id(entry): Votes(helpful, total - helpful) for entry, helpful, total in rows}

    def commit(self, delta: Delta, *, base: int, reason: str, run_id: str | None = None) -> Applied:
        """Apply a delta that was made against version `base`. Its votes need a `run_id`."""
        named = [id for change in delta.changes for id in targets(change)]
        editable = self._current(named, revisions.c.since <= base)
        new_ids = map(_id, itertools.count(self._counter("last_entry") + 1))
        applied = apply(delta, {entry.id: entry for entry in editable}, new_ids)
        if applied.written:
            self._write(applied.written, *self._settings(self.head()), reason, run_id)
        for entry in self._current(delta.votes):
            vote = {"entry": _number(entry.id), "helpful": delta.votes[entry.id]}
            self.connection.execute(upsert(votes, playbook=self.playbook, run_id=run_id, **vote))
        return applied

    def configure(self, instructions: str, choices: tuple[str, ...]) -> None:
        if (instructions, choices) != self._settings(self.head()):
            self._write((), instructions, choices, "set the instructions and choices")

    def restore(self, version: int, ids: Collection[str], reason: str) -> int:
        """Make a new version in which these entries read as they did in `version`."""
        head = self.snapshot()
        entries = [entry for entry in undo(head, self.snapshot(version)) if entry.id in ids]
        self._write(entries, head.instructions, head.choices, reason)
        return self.head()

    def _write(
        self,
        entries: Sequence[Entry],
        instructions: str,
        choices: tuple[str, ...],
        reason: str,
        run_id: str | None = None,
    ) -> None:
        execute, number = self.connection.execute, self.head() + 1
        last_entry = max([self._counter("last_entry"), *(_number(entry.id) for entry in entries)])
        execute(upsert(playbooks, name=self.playbook, head=number, last_entry=last_entry))
        execute(
            versions.insert().values(
                playbook=self.playbook,
                number=number,
                instructions=instructions,
                choices=choices,
                reason=reason,
                run_id=run_id,
                created=now(),
            )
        )
        for entry in entries:
            row = asdict(entry)
            key = {"playbook": self.playbook, "entry": _number(row.pop("id"))}
            execute(revisions.update().filter_by(**key, until=None).values(until=number))
            execute(revisions.insert().values(**key, **row, since=number))

    def _counter(self, name: str) -> int:
        query = select(playbooks.c[name]).where(playbooks.c.name == self.playbook)
        return self.connection.scalar(query) or 0

    def _settings(self, version: int) -> tuple[str, tuple[str, ...]]:
        query = select(versions).filter_by(playbook=self.playbook, number=version)
        row = self.connection.execute(query).first()
        return (row.instructions, tuple(row.choices)) if row else ("", ())

    def _current(self, ids: Iterable[str], *also: ColumnElement[bool]) -> tuple[Entry, ...]:
        numbers = [_number(id) for id in ids if re.fullmatch(r"e[1-9]\d{0,8}", id)]
        return self._entries(revisions.c.entry.in_(numbers), revisions.c.until.is_(None), *also)

    def _entries(self, *conditions: ColumnElement[bool]) -> tuple[Entry, ...]:
        query = select(revisions).where(revisions.c.playbook == self.playbook, *conditions)
        rows = self.connection.execute(query.order_by(revisions.c.entry)).mappings()
        return tuple(
            Entry(id=_id(row["entry"]), **{name: row[name] for name in _ENTRY_FIELDS})
            for row in rows
        )


def _id(number: int) -> str:
    return f"e{number}"


def _number(id: str) -> int:
    return int(id.removeprefix("e"))
