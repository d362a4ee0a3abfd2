"""Points in recorded conversations, by which any proxy can go on where another left off."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import bindparam, select

from honed.core.run import Run, run_key
from honed.store.database import Rows, insert_new, matching
from honed.store.tables import marks, runs
from honed.support.identity import digest
from honed.support.records import dump, load

_ITS_RUN = (runs.c.playbook == marks.c.playbook) & (runs.c.id == marks.c.run_id)
_DROP = marks.delete().where(*matching(marks, "playbook"), marks.c.key.in_(bindparam("keys")))
_FIND = (
    select(marks.c.record, runs.c.feedback)
    .join(runs, _ITS_RUN)
    .where(*matching(marks, "playbook", "key"))
)


@dataclass(frozen=True)
class Mark:
    """A run after its reply number `turn`, when it had `length` messages. It holds no words.

    `said` is a digest of that reply, and `call_ids` has, for each of its messages, the id under
    which a result is awaited. The provider knows the reply as `alias`, and is `owed` the results
    of calls that were blocked. `unknown` says why some of the history is lacking. Of two marks on
    one `line`, the later is known to go on from the earlier.
    """

    run_id: str
    turn: int = 0
    length: int = 0
    said: str = ""
    call_ids: tuple[str | None, ...] = ()
    alias: str = ""
    owed: tuple[dict[str, Any], ...] = ()
    unknown: str = ""
    line: str = field(default_factory=lambda: uuid.uuid4().hex)


def latest_of(id: str, tenant: str | None) -> str:
    """The key of a run's latest mark."""
    return digest("run", run_key(id, tenant))


class Marks(Rows):
    def add(self, new: Mapping[str, Mark], run: Run) -> None:
        owner = {"playbook": self.playbook, "run_id": run.key}
        rows = [
            owner | {"key": key, "record": dump(mark) | {"run_id": run.id}}
            for key, mark in new.items()
        ]
        self.connection.execute(_DROP, {"its_playbook": self.playbook, "keys": [*new]})
        insert_new(self.connection, marks, rows)

    def lead_to(self, run: Run, new: Mapping[str, Mark]) -> bool:
        """Whether the run is known to go on from what is stored, with no need to compare them."""
        if not (found := self.find(key := latest_of(run.id, run.tenant))):
            return False
        (stored, has_feedback), own = found, new[key]
        is_same = (stored.run_id, stored.line) == (run.id, own.line)
        return is_same and stored.turn < own.turn and not has_feedback

    def find(self, key: str) -> tuple[Mark, bool] | None:
        """With whether its run has had feedback."""
        given = {"its_playbook": self.playbook, "its_key": key}
        row = self.connection.execute(_FIND, given).first()
        return (load(Mark, row.record), bool(row.feedback)) if row else None
