"""What is written as it happens: every model call, and the totals of scores and spending."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import Table, Update, bindparam, select

from honed.core.feedback import Feedback
from honed.core.model import Reply, Request
from honed.core.run import run_key
from honed.core.score import Step
from honed.core.usage import Usage
from honed.store.database import Rows, Store, matching
from honed.store.tables import calls, spending, tallies
from honed.support.identity import now
from honed.support.masking import rewritten
from honed.support.records import dump, load

_DAY = len("2000-01-01")
_RECORD = calls.insert()
_TRIES = select(calls.c.reply, calls.c.fault).where(*matching(calls, "key")).order_by(calls.c.id)
_MODEL = select(calls.c.model).filter_by(role="generator").where(*matching(calls, "run_id"))
_DESCRIBE = (
    tallies.update()
    .where(*matching(tallies, "playbook", "name", "stage"), tallies.c.model.is_(None))
    .values(model=_MODEL.limit(1).scalar_subquery())
)


@dataclass(frozen=True)
class Log:
    store: Store
    playbook: str
    tenant: str | None = None

    def record(
        self, key: str, run_id: str, model: str, request: Request, reply: Reply, fault: str
    ) -> None:
        kept = rewritten(reply, self.store.clean)
        row = {
            "key": key,
            "playbook": self.playbook,
            "run_id": run_key(run_id, self.tenant),
            "role": request.role,
            "model": model,
            "request": dump(rewritten(request, self.store.clean)),
            "reply": dump(kept),
            # A masked reply is never replayed, since the agent would go on from other words.
            "fault": self.store.clean(fault) or ("" if kept == reply else "was masked"),
            "created": now(),
            "tenant": self.tenant,
        }
        # A call that a power cut loses is only made again.
        with self.store.transaction(write=True, durable=False) as connection:
            connection.execute(_RECORD, row)
            Tallies(connection, self.playbook).add_call(reply.usage)

    def replay(self, key: str) -> Reply | None:
        with self.store.transaction() as connection:
            tries = connection.execute(_TRIES, {"its_key": key}).all()
        spent = Usage()
        for record, fault in tries:
            reply = load(Reply, record)
            spent += reply.usage
            if not fault:
                return replace(reply, usage=spent)
        return None


class Tallies(Rows):
    def add_step(
        self, job: str, stage: str, passed: bool, score: float | None, erred: bool, sign: int = 1
    ) -> None:
        counts = _counts(passed, score, erred, sign)
        self._add(tallies, {"name": job, "stage": stage}, counts, created=now())

    def describe(self, job: str, stage: str, step: Step) -> None:
        """Note a stage's version, task file and model, from its first step that had a model."""
        own = {"its_playbook": self.playbook, "its_name": job, "its_stage": stage}
        about = {"version": step.run.version, "tasks": step.case.place.rpartition(", ")[0]}
        self.connection.execute(_DESCRIBE, own | about | {"its_run_id": step.run.key})

    def add_feedback(self, time: str, given: Iterable[Feedback], sign: int = 1) -> None:
        day, counts = time[:_DAY], [_counts(one.passed, one.score, False, sign) for one in given]
        sums = {name: sum(own[name] for own in counts) for name in counts[0]}
        self._add(tallies, {"name": day, "stage": "feedback"}, sums, created=day)

    def add_call(self, usage: Usage) -> None:
        priced = {"cost": usage.cost or 0, "unpriced": int(usage.cost is None)}
        self._add(spending, {"day": now()[:_DAY]}, asdict(usage) | priced)

    def _add(
        self, table: Table, key: Mapping[str, str], counts: Mapping[str, Any], **first: str
    ) -> None:
        key = {"playbook": self.playbook, **key}
        values = {f"its_{name}": value for name, value in {**key, **counts}.items()}
        if not self.connection.execute(_adding(table, tuple(key), tuple(counts)), values).rowcount:
            self.connection.execute(table.insert(), {**key, **counts, **first})


def _counts(passed: bool, score: float | None, erred: bool, sign: int) -> dict[str, float]:
    value = passed if score is None else score
    return {"passed": sign * passed, "total": sign, "errors": sign * erred, "score": sign * value}


@cache
def _adding(table: Table, key: tuple[str, ...], counts: tuple[str, ...]) -> Update:
    sums = {name: table.c[name] + bindparam(f"its_{name}") for name in counts}
    return table.update().where(*matching(table, *key)).values(sums)
