"""The runs that taught each entry: the first, and each whose lesson repeated it."""

from collections.abc import Iterable

from sqlalchemy import select

from honed.core.entry import id_of, number_of
from honed.core.journal import Source
from honed.core.run import id_and_tenant
from honed.store.database import Rows, insert_new
from honed.store.tables import runs, sources
from honed.support.identity import now


class Sources(Rows):
    def of(self, id: str) -> tuple[Source, ...]:
        """Oldest first."""
        query = select(sources).filter_by(playbook=self.playbook, entry=number_of(id))
        rows = self.connection.execute(query.order_by("created", "run_id"))
        return tuple(Source(*id_and_tenant(row.run_id), row.created) for row in rows)

    def taught_by(self, key: str) -> list[str]:
        """The entries that this run taught, or taught again."""
        query = select(sources.c.entry).filter_by(playbook=self.playbook, run_id=key)
        return list(map(id_of, self.connection.scalars(query)))

    def worded_by(self, key: str) -> list[str]:
        """The entries that may hold this run's words."""
        query = select(sources.c.entry).filter_by(playbook=self.playbook, run_id=key, worded=True)
        return list(map(id_of, self.connection.scalars(query)))

    def add(self, id: str, key: str, *, worded: bool) -> None:
        recorded = select(runs.c.created).filter_by(playbook=self.playbook, id=key)
        self._insert(id, [(key, worded, self.connection.scalar(recorded) or now())])

    def inherit(self, id: str, merged: Iterable[str], *, worded: bool = True) -> None:
        """Give an entry the sources of others. It is `worded` from them, or only says the same."""
        query = select(sources).filter_by(playbook=self.playbook).order_by(sources.c.worded.desc())
        rows = self.connection.execute(query.where(sources.c.entry.in_(map(number_of, merged))))
        self._insert(id, [(row.run_id, worded and row.worded, row.created) for row in rows])

    def withdraw(self, key: str) -> None:
        self.connection.execute(sources.delete().filter_by(playbook=self.playbook, run_id=key))

    def _insert(self, id: str, found: list[tuple[str, bool, str]]) -> None:
        own = {"playbook": self.playbook, "entry": number_of(id)}
        if rows := [own | {"run_id": k, "worded": w, "created": time} for k, w, time in found]:
            insert_new(self.connection, sources, rows)
