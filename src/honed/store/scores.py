"""Votes on entries, which are opinions, and their trials, which are evidence."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, Connection, Table, func, select

from honed.core.entry import Votes, id_of, number_of
from honed.core.evidence import Evidence, Trial
from honed.core.identity import digest
from honed.core.records import dump, load
from honed.store.database import insert_new, upsert
from honed.store.tables import exposures, runs, trials, votes

_IMPORTED = ""  # No run has this id.


@dataclass(frozen=True)
class Scores:
    connection: Connection
    playbook: str

    def votes(self, ids: Collection[str] | None = None) -> dict[str, Votes]:
        query = select(votes.c.entry, func.sum(votes.c.helpful), func.sum(votes.c.harmful))
        rows = self.connection.execute(query.where(self._of(votes, ids)).group_by(votes.c.entry))
        return {id_of(entry): Votes(helpful, harmful) for entry, helpful, harmful in rows}

    def vote(self, run_id: str, opinions: Mapping[str, bool]) -> None:
        for id, helpful in opinions.items():
            self._set(id, run_id, Votes(int(helpful), int(not helpful)))

    def withdraw(self, run_id: str) -> None:
        self.connection.execute(votes.delete().filter_by(playbook=self.playbook, run_id=run_id))

    def add_votes(self, counts: Mapping[str, Votes]) -> None:
        for id, count in counts.items():
            self._set(id, _IMPORTED, count)

    def evidence(self, ids: Collection[str] | None = None) -> dict[str, Evidence]:
        found = defaultdict(list)
        for row in self.connection.execute(select(trials).where(self._of(trials, ids))):
            found[id_of(row.entry)].append(load(Trial, row.record))
        live = self._live_scores(ids)
        return {
            id: Evidence(
                tuple(sorted(found[id], key=lambda t: (t.created, t.task, t.run_with))),
                shown=tuple(live[id, True]),
                withheld=tuple(live[id, False]),
            )
            for id in dict.fromkeys([*found, *(id for id, _ in live)])
        }

    def expose(self, run_id: str, shown: Mapping[str, bool]) -> None:
        """Note which of the rules on trial a live run was shown, and which were withheld."""
        run = {"playbook": self.playbook, "run_id": run_id}
        rows = [run | {"entry": number_of(id), "shown": own} for id, own in shown.items()]
        insert_new(self.connection, exposures, rows)

    def add_evidence(self, evidence: Mapping[str, Evidence]) -> None:
        """A pair of runs counts once, however often it is looked at."""
        for id, own in evidence.items():
            for trial in own.trials:
                key = digest(trial.task, trial.run_with, trial.run_without)
                row = {"playbook": self.playbook, "entry": number_of(id), "record": dump(trial)}
                insert_new(self.connection, trials, [row | {"key": key}])

    def _live_scores(self, ids: Collection[str] | None) -> dict[tuple[str, bool], list[float]]:
        """From the feedback as it now stands, by entry and by whether it was shown."""
        own_run = (runs.c.playbook == self.playbook) & (runs.c.id == exposures.c.run_id)
        query = select(exposures.c.entry, exposures.c.shown, runs.c.feedback).join(runs, own_run)
        found = defaultdict(list)
        for entry, shown, said in self.connection.execute(query.where(self._of(exposures, ids))):
            if said:
                score = said.get("score")
                found[id_of(entry), shown].append(float(said["passed"] if score is None else score))
        return found

    def _of(self, table: Table, ids: Collection[str] | None) -> ColumnElement[bool]:
        own = table.c.playbook == self.playbook
        return own if ids is None else own & table.c.entry.in_(map(number_of, ids))

    def _set(self, id: str, run_id: str, count: Votes) -> None:
        key = {"playbook": self.playbook, "entry": number_of(id), "run_id": run_id}
        upsert(self.connection, votes, **key, **asdict(count))
