"""The runs in which a lesson's mistake was made: those that taught it, and its guard's firings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, func, select, text, union_all

from honed.core.entry import Entry, number_of
from honed.store.database import Rows
from honed.store.history import as_entry
from honed.store.tables import WAITING, firings, listing, revisions, runs, sources, versions

_RECORD = firings.c.record
_BLOCKED = _RECORD["blocked"].as_boolean()
# An error or a false alarm is the guard's mistake, and not the agent's.
_WAS_RIGHT = (_RECORD["error"].as_string() == "") & _RECORD["overruled"].as_boolean().is_not(True)


class Moment(NamedTuple):
    """A time, and the version that was made then."""

    time: str
    version: int


@dataclass(frozen=True)
class Mistakes(Rows):
    """What is known of the mistakes of the entries with these `ids`."""

    ids: Collection[str]

    def taught(self) -> Sequence[Any]:
        """Rows of an entry's number, a run's key, and that run's time, version and outcome."""
        return self._with_runs(sources, func.coalesce(listing.c.time, sources.c.created))

    def fired(self) -> Sequence[Any]:
        """The same, and then the firing's key and whether it blocked.

        The time, version and outcome are null if its run is not stored.
        """
        return self._with_runs(firings, listing.c.time, firings.c.key, _BLOCKED)

    def revisions(self) -> Iterator[tuple[Entry, Moment]]:
        """Each state that the entries have had, oldest first."""
        made = (versions.c.playbook == self.playbook) & (versions.c.number == revisions.c.since)
        times = select(versions.c.created).where(made).scalar_subquery()
        query = select(revisions, times).where(self._own(revisions)).order_by(revisions.c.since)
        for row in self.connection.execute(query):
            yield as_entry(row[:-1]), Moment(row[-1], row.since)

    def made_in(self) -> ColumnElement[bool]:
        """For the listing: the runs that taught one of the entries, or set off its guard."""
        keys = (self._rows_of(table).add_columns(table.c.run_id) for table in (sources, firings))
        return listing.c.run_id.in_(union_all(*keys))

    def unread(self, most: int) -> int:
        """How many runs wait for `learn`, which is what finds a repeat, up to so many."""
        query = select(runs.c.id).filter_by(playbook=self.playbook).where(text(WAITING))
        oldest = query.order_by(runs.c.created, runs.c.id).limit(most)
        return len(self.connection.scalars(oldest).all())

    def _with_runs(self, table: Table, time: ColumnElement[Any], *more: Any) -> Sequence[Any]:
        own = (listing.c.playbook == self.playbook) & (listing.c.run_id == table.c.run_id)
        columns = table.c.entry, table.c.run_id, time, listing.c.version, listing.c.outcome
        query = self._rows_of(table).add_columns(*columns, *more).outerjoin(listing, own)
        return self.connection.execute(query).all()

    def _rows_of(self, table: Table) -> Select[Any]:
        query: Select[Any] = select().select_from(table).where(self._own(table))
        return query.where(_WAS_RIGHT) if table is firings else query

    def _own(self, table: Table) -> ColumnElement[bool]:
        numbers = map(number_of, self.ids)
        return (table.c.playbook == self.playbook) & table.c.entry.in_(numbers)
