"""The times that guards fired in real work, within one transaction."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Select, func, select

from honed.core.entry import id_of, number_of
from honed.core.errors import InputError
from honed.core.guard import Firing, firing_key
from honed.core.run import run_key
from honed.store.database import Rows
from honed.store.tables import firings
from honed.support.identity import now
from honed.support.masking import rewritten, without_secrets
from honed.support.prompts import clip
from honed.support.records import dump, load

TOKENS_KEPT = 100
_BLOCKED = firings.c.record["blocked"].as_boolean()


class Firings(Rows):
    def add(self, new: Iterable[Firing], run_id: str, tenant: str | None = None) -> None:
        owner = {"playbook": self.playbook, "run_id": run_key(run_id, tenant), "tenant": tenant}
        kept = (_as_kept(firing, run_id, is_owned=bool(run_id or tenant)) for firing in new)
        rows = [
            owner | {"entry": number_of(own.id), "key": firing_key(own.time), "record": dump(own)}
            for own in kept
        ]
        if rows:
            self.connection.execute(firings.insert(), rows)

    def latest(self, id: str, limit: int, skip: int = 0, *, blocked: bool = False) -> list[Firing]:
        query = self._of(id).where(_BLOCKED) if blocked else self._of(id)
        return self._read(query.order_by(firings.c.key.desc()).limit(limit).offset(skip))

    def total(self, id: str) -> int:
        return self.connection.scalar(self._of(id).with_only_columns(func.count())) or 0

    def named(self, id: str, key: str) -> Firing:
        if found := self._read(self._of(id).filter_by(key=key)):
            return found[0]
        raise InputError(f"{id} has no such firing. Its run may have been forgotten.")

    def in_run(self, key: str) -> list[Firing]:
        query = select(firings).filter_by(playbook=self.playbook, run_id=key)
        return sorted(self._read(query), key=lambda firing: firing.key)

    def overrule(self, firing: Firing) -> None:
        own = {"playbook": self.playbook, "entry": number_of(firing.id), "key": firing.key}
        record = dump(replace(firing, overruled=True))
        self.connection.execute(firings.update().filter_by(**own).values(record=record))

    def counts(self) -> dict[str, int]:
        """By entry id. An error counts only if it blocked the step."""
        fired = (firings.c.record["error"].as_string() == "") | _BLOCKED
        query = select(firings.c.entry, func.count()).filter_by(playbook=self.playbook)
        rows = self.connection.execute(query.where(fired).group_by(firings.c.entry))
        return {id_of(entry): count for entry, count in rows}

    def _of(self, id: str) -> Select[Any]:
        return select(firings).filter_by(playbook=self.playbook, entry=number_of(id))

    def _read(self, query: Select[Any]) -> list[Firing]:
        rows = self.connection.execute(query)
        return [load(Firing, row.record | {"tenant": row.tenant, "key": row.key}) for row in rows]


def _as_kept(firing: Firing, run_id: str, is_owned: bool) -> Firing:
    """No erasure could find one that has no owner, so that keeps nobody's words."""
    firing = replace(firing, run_id=run_id, time=firing.time or now())
    if not is_owned:
        return replace(firing, what=f"{firing.on}(…)", step="", evidence=firing.evidence and "…")
    firing = rewritten(firing, without_secrets)
    return replace(firing, what=clip(firing.what, TOKENS_KEPT))
