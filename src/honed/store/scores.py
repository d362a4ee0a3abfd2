"""Votes on entries, which are opinions, and their trials, which are evidence."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, func, or_, select

from honed.core.entry import Entry, Votes, id_of, number_of
from honed.core.evidence import Evidence, Trial
from honed.store.database import Rows, insert_new, upsert
from honed.store.tables import exposures, runs, trials, votes
from honed.support.identity import digest
from honed.support.records import dump, load

_IMPORTED = ""  # No run has this id.


class Scores(Rows):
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
        present = select(trials).filter_by(wording=None).where(self._of(trials, ids))
        for row in self.connection.execute(present):
            found[id_of(row.entry)].append(load(Trial, row.record))
        live = defaultdict(list, self._live_scores(ids))
        return {
            id: Evidence(
                tuple(sorted(found[id], key=lambda t: (t.created, t.task, t.run_with))),
                shown=tuple(live[id, True]),
                withheld=tuple(live[id, False]),
            )
            for id in dict.fromkeys([*found, *(id for id, _ in live)])
        }

    def trials_of(self, run_id: str) -> list[tuple[str, Trial]]:
        """Those that a run was one half of, each with its entry's id."""
        halves = (trials.c.record[half].as_string() for half in ("run_with", "run_without"))
        query = select(trials).filter_by(playbook=self.playbook)
        rows = self.connection.execute(query.where(or_(*(half == run_id for half in halves))))
        return [(id_of(row.entry), load(Trial, row.record)) for row in rows]

    def expose(self, run_id: str, shown: Mapping[str, bool]) -> None:
        """Note which of the rules on trial a live run was shown, and which were withheld."""
        run = {"playbook": self.playbook, "run_id": run_id}
        rows = [run | {"entry": number_of(id), "shown": own} for id, own in shown.items()]
        if rows:
            insert_new(self.connection, exposures, rows)

    def add_evidence(self, evidence: Mapping[str, Evidence]) -> None:
        """A pair of runs counts once, however often it is looked at."""
        for id, own in evidence.items():
            for trial in own.trials:
                key = digest(trial.task, trial.run_with, trial.run_without)
                row = {"playbook": self.playbook, "entry": number_of(id), "record": dump(trial)}
                insert_new(self.connection, trials, [row | {"key": key}])

    def reword(self, old: Entry, new: Entry) -> None:
        """Set the old wording's evidence aside, and bring back any on the new one."""
        for table in (trials, exposures) if old.wording != new.wording else ():
            own = table.update().filter_by(playbook=self.playbook, entry=number_of(old.id))
            self.connection.execute(own.filter_by(wording=None).values(wording=digest(old.wording)))
            self.connection.execute(own.filter_by(wording=digest(new.wording)).values(wording=None))

    def keep_live_scores(self, run_ids: Sequence[str]) -> None:
        """These runs are about to be deleted. Their scores stay, under no run's id."""
        own = (exposures.c.playbook == self.playbook) & exposures.c.run_id.in_(run_ids)
        for row in self.connection.execute(self._exposed().where(own)).all():
            if (score := _score(row.feedback)) is not None:
                kept = exposures.update().filter_by(playbook=self.playbook, run_id=row.run_id)
                self.connection.execute(kept.values(run_id=uuid.uuid4().hex, score=score))
        self.connection.execute(exposures.delete().where(own))

    def _live_scores(self, ids: Collection[str] | None) -> dict[tuple[str, bool], list[float]]:
        """From the feedback as it now stands, by entry and by whether it was shown."""
        present = self._exposed().where(self._of(exposures, ids), exposures.c.wording.is_(None))
        found = defaultdict(list)
        for row in self.connection.execute(present):
            if (score := _score(row.feedback) if row.score is None else row.score) is not None:
                found[id_of(row.entry), row.shown].append(score)
        return {key: sorted(scores) for key, scores in found.items()}

    def _exposed(self) -> Select[Any]:
        own_run = (runs.c.playbook == self.playbook) & (runs.c.id == exposures.c.run_id)
        return select(exposures, runs.c.feedback).outerjoin(runs, own_run)

    def _of(self, table: Table, ids: Collection[str] | None) -> ColumnElement[bool]:
        own = table.c.playbook == self.playbook
        return own if ids is None else own & table.c.entry.in_(map(number_of, ids))

    def _set(self, id: str, run_id: str, count: Votes) -> None:
        key = {"playbook": self.playbook, "entry": number_of(id), "run_id": run_id}
        upsert(self.connection, votes, **key, **asdict(count))


def _score(feedback: Any) -> float | None:
    """An end user's feedback is no evidence."""
    if not feedback or feedback.get("end_user"):
        return None
    return float(feedback["passed"] if feedback.get("score") is None else feedback["score"])
