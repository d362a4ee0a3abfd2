"""The tables that hold a shop's weeks, their changes and its private links."""

import secrets
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    func,
    inspect,
    select,
)
from sqlalchemy.sql import Executable

from honed import StaleError
from honed.schedule.planning.history import RotaEdit, upgraded
from honed.support.columns import Text
from honed.support.identity import now
from honed.support.records import dump, load

Transaction = Callable[..., AbstractContextManager[Connection]]
# The store's migrations made these tables up to format 0002. Now the first saved week does.
metadata = MetaData()

# A saved week. A write names the `revision` that it read.
rotas = Table(
    "rotas",
    metadata,
    Column("playbook", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("start", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("record", JSON, nullable=False),
    Column("saved", Text, nullable=False),
    Column("shop", Text),
)

# A shop's changes, in order. A `lasting` one bears on other weeks than the one it was made in.
rota_edits = Table(
    "rota_edits",
    metadata,
    Column("playbook", Text, primary_key=True),
    Column("shop", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("rota", Text, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Column("record", JSON, nullable=False),
)

rota_links = Table(
    "rota_links",
    metadata,
    Column("token", Text, primary_key=True),
    Column("playbook", Text, nullable=False),
    Column("shop", Text, nullable=False),
    Column("person", Text, nullable=False),
)
# A revoked link keeps its row, so that publishing makes no new one.
_REVOKED = "revoked "
_IS_LIVE = ~rota_links.c.token.like(f"{_REVOKED}%")


class Saved(NamedTuple):
    """`shop` is None for a week of format 0001, which `record` then holds whole."""

    id: str
    shop: str | None
    start: str
    revision: int
    record: Any


@dataclass(frozen=True)
class Rotas:
    transaction: Transaction
    playbook: str

    def weeks(self, **where: str | None) -> list[Saved]:
        """By their first day, and of two versions of a week the one saved last first."""
        query = select(*(rotas.c[name] for name in Saved._fields))
        query = query.filter_by(playbook=self.playbook, **where)
        rows = self._read(query.order_by(rotas.c.start, rotas.c.saved.desc()))
        return [Saved(*row) for row in rows]

    def edits(self, shop: str, weeks: Collection[str]) -> list[RotaEdit]:
        """All that bear on these weeks, in order."""
        query = select(rota_edits.c.number, rota_edits.c.record).order_by(rota_edits.c.number)
        query = query.filter_by(playbook=self.playbook, shop=shop)
        rows = self._read(query.where(rota_edits.c.lasting | rota_edits.c.rota.in_(weeks)))
        records = ({"is_old": True, **record, "number": number} for number, record in rows)
        return upgraded([load(RotaEdit, record) for record in records])

    def add_week(self, week: Saved, edits: Sequence[RotaEdit]) -> str:
        """The week's id; or, if the shop already has a week from that day, that one's."""
        same = {"playbook": self.playbook, "shop": week.shop, "start": week.start}
        with self.transaction(write=True) as connection:
            metadata.create_all(connection)
            if begun := connection.scalar(select(rotas.c.id).filter_by(**same)):
                return str(begun)
            row = {"playbook": self.playbook, "saved": now(), **week._asdict()}
            connection.execute(rotas.insert().values(row))
            self._append(connection, week, edits)
        return week.id

    def adopt(self, week: Saved, edits: Sequence[RotaEdit]) -> None:
        """Gives a week of format 0001 its shop and its edits, unless another server just has."""
        own = rotas.update().filter_by(playbook=self.playbook, id=week.id, shop=None)
        with self.transaction(write=True) as connection:
            if connection.execute(own.values(shop=week.shop)).rowcount:
                self._append(connection, week, edits)

    def change(self, week: Saved, edit: RotaEdit) -> None:
        """Refused unless the week is still at the revision that was read."""
        own = rotas.update().filter_by(playbook=self.playbook, id=week.id, revision=week.revision)
        with self.transaction(write=True) as connection:
            if not connection.execute(own.values(revision=week.revision + 1, saved=now())).rowcount:
                raise StaleError("This week was changed elsewhere meanwhile.")
            self._append(connection, week, [edit])
            if edit.is_lasting:
                others = rotas.update().filter_by(playbook=self.playbook, shop=week.shop)
                others = others.where(rotas.c.id != week.id)
                connection.execute(others.values(revision=rotas.c.revision + 1))

    def note(self, week: Saved, edit: RotaEdit) -> None:
        """Keeps an edit that changes nothing, so that open pages stay up to date."""
        with self.transaction(write=True) as connection:
            self._append(connection, week, [edit])

    def delete(self, week: Saved, whole_shop: bool = False) -> None:
        """What a week set for other weeks stays, as long as there are any."""
        shop = {"playbook": self.playbook, "shop": week.shop}
        with self.transaction(write=True) as connection:
            connection.execute(rotas.delete().filter_by(**shop, id=week.id))
            connection.execute(rota_edits.delete().filter_by(**shop, rota=week.id, lasting=False))
            if whole_shop or not connection.scalar(select(rotas.c.id).filter_by(**shop).limit(1)):
                for table in (rotas, rota_edits, rota_links):
                    connection.execute(table.delete().filter_by(**shop))

    def links(self, shop: str) -> dict[str, str]:
        """Each person's token."""
        query = select(rota_links.c.person, rota_links.c.token)
        return dict(self._read(query.filter_by(playbook=self.playbook, shop=shop).where(_IS_LIVE)))

    def linked(self, token: str) -> tuple[str, str] | None:
        """The shop and the person that a token is for."""
        query = select(rota_links.c.shop, rota_links.c.person).where(_IS_LIVE)
        return next(iter(self._read(query.filter_by(playbook=self.playbook, token=token))), None)

    def link(self, shop: str, people: Iterable[str], anew: bool = False) -> None:
        """Whoever has a link keeps it. One that was revoked is only replaced `anew`."""
        with self.transaction(write=True) as connection:
            for person in people:
                own = {"playbook": self.playbook, "shop": shop, "person": person}
                if anew:
                    connection.execute(rota_links.delete().filter_by(**own).where(~_IS_LIVE))
                if not connection.scalar(select(rota_links.c.token).filter_by(**own)):
                    token = secrets.token_urlsafe(18)
                    connection.execute(rota_links.insert().values(**own, token=token))

    def revoke(self, shop: str, person: str) -> None:
        own = rota_links.update().filter_by(playbook=self.playbook, shop=shop, person=person)
        with self.transaction(write=True) as connection:
            connection.execute(own.values(token=_REVOKED + secrets.token_urlsafe(18)))

    def _read(self, query: Executable) -> list[Any]:
        with self.transaction() as connection:
            has_weeks = inspect(connection).has_table(rotas.name)
            return list(connection.execute(query)) if has_weeks else []

    def _append(self, connection: Connection, week: Saved, edits: Sequence[RotaEdit]) -> None:
        shop = {"playbook": self.playbook, "shop": week.shop}
        last = connection.scalar(select(func.max(rota_edits.c.number)).filter_by(**shop)) or 0
        for number, edit in enumerate(edits, start=last + 1):
            row = {**shop, "number": number, "rota": week.id, "lasting": edit.is_lasting}
            connection.execute(rota_edits.insert().values(**row, record=dump(edit, "number")))
