"""A playbook's runs, within one transaction."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from honed.core.identity import now
from honed.core.records import dump, load
from honed.core.run import Run
from honed.core.task import Case
from honed.store.database import upsert
from honed.store.tables import revisions, runs, steps


@dataclass(frozen=True)
class Runs:
    connection: Connection
    playbook: str

    def save(self, run: Run) -> None:
        row = {"playbook": self.playbook, "id": run.id, "record": dump(run), "created": now()}
        self.connection.execute(upsert(runs, **row))

    def find(self, id: str) -> Run | None:
        query = select(runs.c.record).filter_by(playbook=self.playbook, id=id)
        record = self.connection.scalar(query)
        return load(Run, record) if record else None

    def references(self) -> list[str]:
        """Those of the tasks that the playbook's entries were learned from."""
        learned = select(revisions.c.source_run).filter_by(playbook=self.playbook, until=None)
        records = self.connection.scalars(select(steps.c.record).where(steps.c.run_id.in_(learned)))
        return [text for record in records if (text := record["case"]["reference"]) is not None]

    def case_of(self, id: str) -> Case | None:
        """The task that a run was learned from, with its reference."""
        record = self.connection.scalar(select(steps.c.record).filter_by(run_id=id))
        return load(Case, record["case"]) if record else None
