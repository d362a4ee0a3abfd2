"""Saved weeks, as records that the store doesn't look into."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import select

from honed.core.errors import StaleError
from honed.core.identity import now
from honed.store.database import Store
from honed.store.tables import rotas


class Saved(NamedTuple):
    id: str
    revision: int
    record: Any


@dataclass(frozen=True)
class Rotas:
    store: Store
    playbook: str

    def find(self, id: str) -> Saved | None:
        return next(iter(self._where(rotas.c.id == id, limit=1)), None)

    def latest(self, limit: int, before: str = "9999") -> list[Saved]:
        """By their first day, and of two versions of a week the one saved last first."""
        return self._where(rotas.c.start < before, limit=limit)

    def save(self, id: str, revision: int, start: str, record: Any) -> None:
        """`revision` is the one that was read, or 0 for a new week."""
        key = {"playbook": self.playbook, "id": id}
        row = {"start": start, "revision": revision + 1, "record": record, "saved": now()}
        with self.store.transaction(write=True) as connection:
            own = rotas.update().filter_by(**key, revision=revision)
            if not revision:
                connection.execute(rotas.insert().values(**key, **row))
            elif not connection.execute(own.values(**row)).rowcount:
                raise StaleError("This week was changed elsewhere meanwhile.")

    def delete(self, id: str) -> None:
        with self.store.transaction(write=True) as connection:
            connection.execute(rotas.delete().filter_by(playbook=self.playbook, id=id))

    def _where(self, condition: Any, limit: int) -> list[Saved]:
        query = select(rotas.c.id, rotas.c.revision, rotas.c.record).where(condition)
        query = query.filter_by(playbook=self.playbook).limit(limit)
        with self.store.transaction() as connection:
            rows = connection.execute(query.order_by(rotas.c.start.desc(), rotas.c.saved.desc()))
            return [Saved(*row) for row in rows]
