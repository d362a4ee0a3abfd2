"""Deletes runs a few at a time, so that other writers get their turns and the file shrinks."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, bindparam, select, tuple_

from honed.store.database import Store
from honed.store.runs import drop_unused_preambles
from honed.store.scores import Scores
from honed.store.tables import calls, effects, firings, jobs, marks, rulings, runs, steps

ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Forgetting:
    store: Store
    playbook: str

    def runs(self, keys: Sequence[str], *which: ColumnElement[bool]) -> int:
        """With their feedback and calls, and what their jobs recorded of them."""
        deleted = 0
        for some in in_batches(keys):
            with self.turn() as connection:
                deleted += self._delete(connection, runs.c.id.in_(some), *which)
        return deleted

    def older_than(self, time: str, unlearned: bool) -> tuple[int, int]:
        """Returns how many were deleted, and how many were kept for their `unlearned` feedback.

        A run is as old as its own time says, and at least as old as its recording.
        """
        old = self.keys(runs.c.created <= time)
        # No column holds a run's own time, and it may be in any zone.
        for page in self.pages(runs, runs.c.created > time):
            old += (row.id for row in page if _is_by(row.record.get("time"), time))
        taught = runs.c.feedback.is_(None) | (runs.c.learned == runs.c.signal)
        deleted = self.runs(old) if unlearned else self.runs(old, taught)
        # These may have no run: they were dedupe's, or their process was killed.
        self.rows(calls, calls.c.created <= time)
        self.rows(firings, firings.c.key <= time)
        return deleted, len(old) - deleted

    def keys(self, which: ColumnElement[bool]) -> list[str]:
        query = select(runs.c.id).filter_by(playbook=self.playbook).where(which)
        with self.store.transaction() as connection:
            return list(connection.scalars(query.order_by(runs.c.created)))

    def rows(
        self, table: Table, *which: ColumnElement[bool], test: Callable[[Any], object] = bool
    ) -> None:
        """Delete the rows that meet the conditions and pass the test."""
        key = table.primary_key.columns
        one = table.delete().where(*(column == bindparam(column.name) for column in key))
        for page in self.pages(table, *which):
            if keys := [{c.name: row._mapping[c] for c in key} for row in page if test(row)]:
                with self.turn() as connection:
                    connection.execute(one, keys)

    def rewrite(self, table: Table, change: Callable[[Any], Mapping[str, Any] | None]) -> None:
        """Give each row the values that `change` returns for it, if any."""
        for page in self.pages(table):
            if changed := [(row, values) for row in page if (values := change(row))]:
                with self.turn() as connection:
                    for row, values in changed:
                        own = (column == row._mapping[column] for column in table.primary_key)
                        connection.execute(table.update().where(*own).values(values))

    def pages(self, table: Table, *which: ColumnElement[bool]) -> Iterator[Sequence[Row[Any]]]:
        """Of this playbook, where the table says whose a row is."""
        own = [table.c.playbook == self.playbook] if "playbook" in table.c else []
        key = [column for column in table.primary_key if column.name != "playbook"]
        first = query = select(table).where(*own, *which).order_by(*key).limit(ROWS_AT_ONCE)
        while True:
            with self.store.transaction() as connection:
                page = connection.execute(query).all()
            if not page:
                return
            yield page
            query = first.where(tuple_(*key) > tuple(page[-1]._mapping[c] for c in key))

    @contextmanager
    def turn(self) -> Iterator[Connection]:
        """A transaction, and then a pause as long, since SQLite's lock has no queue."""
        with self.store.transaction(write=True) as connection:
            began = time.monotonic()
            yield connection
            self.store.backend.release_pages(connection)
        time.sleep(time.monotonic() - began)

    def _delete(self, connection: Connection, *which: ColumnElement[bool]) -> int:
        own = and_(runs.c.playbook == self.playbook, *which)
        found = connection.execute(select(runs.c.id, runs.c.preamble).where(own)).all()
        ids = [row.id for row in found]
        bereft = select(steps.c.job).where(steps.c.run_id.in_(ids)).distinct()
        for job in connection.scalars(bereft).all():
            end_job(connection, job)
        connection.execute(steps.delete().where(steps.c.run_id.in_(ids)))
        Scores(connection, self.playbook).keep_live_scores(ids)
        for table in (calls, firings, marks):
            made = table.delete().filter_by(playbook=self.playbook)
            connection.execute(made.where(table.c.run_id.in_(ids)))
        # That the call was made stays known, so that it is not made again.
        connection.execute(effects.update().where(effects.c.run_id.in_(ids)).values(record=None))
        connection.execute(runs.delete().where(own))
        drop_unused_preambles(connection, self.playbook, {row.preamble for row in found})
        return len(found)


def _is_by(own: str | None, time: str) -> bool:
    try:
        moment = datetime.fromisoformat(own or "")
    except ValueError:  # It has no date of its own.
        return False
    return moment.replace(tzinfo=moment.tzinfo or UTC) <= datetime.fromisoformat(time)


def end_job(connection: Connection, job: str) -> None:
    """A job that has lost part of its record can't resume, so the same command starts anew."""
    name, generation = job.split(".")
    own = jobs.update().filter_by(name=name, generation=int(generation))
    connection.execute(own.values(finished=True))
    connection.execute(rulings.delete().filter_by(job=job))


def in_batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[at : at + ROWS_AT_ONCE] for at in range(0, len(items), ROWS_AT_ONCE))
