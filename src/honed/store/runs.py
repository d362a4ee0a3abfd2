"""A playbook's runs and their feedback, by their keys, within one transaction."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from time import time_ns
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, select, text

from honed.core.conversation import ToolSchema
from honed.core.entry import Entry
from honed.core.errors import InputError
from honed.core.feedback import Feedback, StoredRun
from honed.core.run import Run, id_and_tenant, run_key
from honed.core.score import Step
from honed.core.task import Case
from honed.store.database import Rows, insert_new, matching, upsert
from honed.store.log import Tallies
from honed.store.tables import WAITING, preambles, runs, steps
from honed.support.identity import as_id, digest, given, now
from honed.support.records import dump, load

_STUMBLED = "stumbled"
_RUNS_FOR_TOOLS = 200
_DECLARED = "declared "
_FOLLOWED_UP = "followed up"
_KEY = matching(runs, "playbook", "id")
_ADD, _CHANGE = runs.insert(), runs.update().where(*_KEY)
_RUN = select(runs).where(*_KEY)
_SHARING = select(runs.c.id).where(*matching(runs, "playbook", "tenants_id")).limit(2)
_FEEDBACK = select(runs.c.created, runs.c.feedback).where(*_KEY)
_TAKEN = select(runs.c.id).where(*matching(runs, "playbook"), runs.c.id.in_(bindparam("ids")))


class Runs(Rows):
    def save(self, run: Run, *, teaches: bool = False) -> None:
        """A run that `teaches` was real work, so a stumble or a later turn in it is a signal."""
        upsert(self.connection, runs, **self._row(run, now()))
        if teaches and (signal := _own_signal(run)):
            # A conversation that has grown is read again, and what it has taught stays.
            self._update(run.key, runs.c.feedback.is_(None), signal=signal, learned=None)

    def add(self, new: Sequence[tuple[Run, Feedback | None]]) -> None:
        """As `save` and then `give_logged` would, for real work whose ids are not `taken`."""
        time, judged, others = now(), [], []
        for run, feedback in new:
            row = self._row(run, time)
            if feedback:
                name = digest(given(feedback))
                said = {"feedback": dump(feedback), "signal": name, "logged_feedback": name}
                judged.append(row | said)
            else:
                others.append(row | {"signal": _own_signal(run)})
        for rows in filter(None, [judged, others]):
            self.connection.execute(_ADD, rows)
        if judged:
            Tallies(self.connection, self.playbook).add_feedback(time, [f for _, f in new if f])

    def taken(self, keys: Collection[str]) -> set[str]:
        return set(self.connection.scalars(_TAKEN, {"its_playbook": self.playbook, "ids": [*keys]}))

    def key_of(self, name: object, tenant: object, gone: Iterable[str] = ()) -> str:
        """The key of the run that a person names, which may be among those that are `gone`.

        With no `tenant`, only one run may have the id. An empty one names the run that has none.
        """
        id = as_id(name)
        key = run_key(id, None if tenant is None else as_id(tenant))
        keys = self.taken([key]) | {own for own in gone if id_and_tenant(own)[0] == id}
        if tenant is None:
            named = {"its_playbook": self.playbook, "its_tenants_id": id}
            keys.update(self.connection.scalars(_SHARING, named))
        else:
            keys &= {key}
        if len(keys) > 1:
            unowned = ", or an empty one for the run that has none" if key in keys else ""
            raise InputError(f"Several runs have the id {id!r}. Name the tenant{unowned}.")
        if not keys:
            raise self._missing(key)
        return keys.pop()

    def find(self, key: str) -> Run | None:
        rows = self.connection.execute(_RUN, self._key(key)).all()
        return next(unpacked(self.connection, self.playbook, rows), None)

    def has(self, key: str) -> bool:
        return bool(self.taken([key]))

    def latest(
        self, limit: int, skip: int, tenant: str | None = None, id: str | None = None
    ) -> list[StoredRun]:
        query = self._own(runs).order_by(runs.c.created.desc(), runs.c.id)
        query = query if tenant is None else query.where(runs.c.tenant == tenant)
        if id is not None:
            sharing = self.connection.scalars(self._own(runs.c.id).where(runs.c.tenants_id == id))
            query = query.where(runs.c.id.in_([id, *sharing]))
        return self._stored(query.limit(limit).offset(skip))

    def named(self, keys: Sequence[str]) -> list[StoredRun]:
        """In the order of these keys."""
        found = self._stored(self._own(runs).where(runs.c.id.in_(keys)))
        places = {key: at for at, key in enumerate(keys)}
        return sorted(found, key=lambda stored: places[stored.run.key])

    def unlist(self, key: str) -> None:
        self._update(key, unlisted=time_ns())

    def after(self, key: str, limit: int, held_out: bool) -> list[StoredRun]:
        """In the order of their keys. Runs that are `held_out` only scored a version."""
        query = self._own(runs).where(runs.c.id > key).order_by(runs.c.id).limit(limit)
        scoring = (steps.c.run_id == runs.c.id) & ~steps.c.stage.startswith("epoch")
        return self._stored(query if held_out else query.where(~exists().where(scoring)))

    def tools(self) -> tuple[dict[str, ToolSchema], frozenset[str]]:
        """The tools that recent runs list or that were declared, and the names of those called."""
        declared = select(preambles.c.record).filter_by(playbook=self.playbook)
        records = self.connection.scalars(declared.where(preambles.c.key.startswith(_DECLARED)))
        listed = [load(ToolSchema, tool) for record in records for tool in record["tools"]]
        recent = [stored.run.conversation for stored in self.latest(_RUNS_FOR_TOOLS, 0)]
        listed += (tool for conversation in reversed(recent) for tool in conversation.tools)
        called = frozenset(call.tool for conversation in recent for call in conversation.calls)
        return {tool.name: tool for tool in listed}, called

    def declare(self, tools: Sequence[str]) -> None:
        """Name the tools of an agent whose runs don't list them."""
        record = {"messages": [], "tools": [{"name": name} for name in tools]}
        row = {"playbook": self.playbook, "key": _DECLARED + digest(record), "record": record}
        insert_new(self.connection, preambles, [row])

    def stored(self, key: str) -> StoredRun:
        if found := self._stored(self._own(runs).where(runs.c.id == key)):
            return found[0]
        raise self._missing(key)

    def source_of(self, entry: Entry) -> StoredRun | None:
        return self.stored(key) if self.has(key := source_key(entry)) else None

    def _missing(self, key: str) -> InputError:
        id, tenant = id_and_tenant(key)
        whose = f" of the tenant {tenant!r}" if tenant else ""
        cure = "Check the id and --store, and that the run was recorded."
        if other := self.connection.scalar(select(runs.c.playbook).filter_by(id=key).limit(1)):
            cure = f"The playbook {other!r} has: name it with --playbook."
        return InputError(f"The playbook {self.playbook!r} has no run {id!r}{whose}. {cure}")

    def give(self, key: str, feedback: Feedback) -> str | None:
        """Returns why it was refused, if it was."""
        stored = self.connection.execute(_FEEDBACK, self._key(key)).one()
        tallies = Tallies(self.connection, self.playbook)
        if earlier := _feedback(stored):
            if feedback.end_user and not earlier.end_user:
                kept = f"The run {id_and_tenant(key)[0]!r} keeps the feedback that it has."
                return f"{kept} An end user's can't replace it."
            tallies.add_feedback(stored.created, [earlier], sign=-1)
        tallies.add_feedback(stored.created, [feedback])
        self._update(key, feedback=dump(feedback), signal=digest(given(feedback)))
        return None

    def give_logged(self, key: str, feedback: Feedback) -> None:
        """Feedback from a run's own line. Reading it again undoes none that was given since."""
        name, own = digest(given(feedback)), runs.c.logged_feedback
        news = (own != name) | (own.is_(None) & runs.c.feedback.is_(None))
        if self._update(key, news, logged_feedback=name) and (refusal := self.give(key, feedback)):
            logging.getLogger("honed").warning("%s", refusal)

    def waiting(self, follow_ups: bool) -> list[str]:
        """The keys of the runs whose signal has not been learned from, oldest first."""
        query = self._own(runs.c.id).where(text(WAITING)).order_by(runs.c.created, runs.c.id)
        query = query if follow_ups else query.where(runs.c.signal != _FOLLOWED_UP)
        return list(self.connection.scalars(query))

    def corrected(self) -> list[str]:
        """The runs whose feedback has changed since they were learned from."""
        query = self._own(runs.c.id).where(text(WAITING), runs.c.learned.is_not(None))
        return list(self.connection.scalars(query.order_by(runs.c.created, runs.c.id)))

    def signal(self, key: str) -> str:
        """Names what there is to learn from a run. It changes with the feedback."""
        return self.connection.scalar(self._own(runs.c.signal).where(runs.c.id == key)) or ""

    def recent_cases(self, limit: int) -> list[Case]:
        return self._cases(self._own(runs).order_by(runs.c.created.desc(), "id").limit(limit))

    def unlearn(self, key: str) -> bool:
        """True if feedback that has since been corrected was learned from."""
        return self._update(key, runs.c.learned != runs.c.signal, learned=None)

    def learn_again(self, key: str) -> None:
        self._update(key, runs.c.learned == runs.c.signal, learned=None)

    def claim(self, key: str, signal: str) -> bool:
        """Mark a run as learned from. False if another process did, or its signal has changed."""
        return self._update(key, runs.c.signal == signal, runs.c.learned.is_(None), learned=signal)

    def case_of(self, entry: Entry) -> Case | None:
        """The task that an entry was learned from, if its answer can be graded."""
        key = source_key(entry)
        if record := self.connection.scalar(select(steps.c.record).filter_by(run_id=key)):
            return load(Case, record["case"])
        cases = self._cases(self._own(runs).where(runs.c.id == key))
        return next((case for case in cases if case.reference is not None), None)

    def _cases(self, query: Select[Any]) -> list[Case]:
        """Real work as tasks to try lessons on. An end user's word is no reference there."""
        cases = []
        for stored in self._stored(query.where(runs.c.signal.is_not(None))):
            case, end_user = judged(stored).case, stored.feedback and stored.feedback.end_user
            cases.append(replace(case, reference=None) if end_user else case)
        return cases

    def _stored(self, query: Select[Any]) -> list[StoredRun]:
        rows = self.connection.execute(query).all()
        found = zip(rows, unpacked(self.connection, self.playbook, rows), strict=True)
        scored = select(steps.c.run_id, steps.c.record).filter_by(error="")
        scored = scored.where(steps.c.run_id.in_([row.id for row in rows]))
        grades = {row.run_id: row.record for row in self.connection.execute(scored)}
        own = []
        for row, run in found:
            graded: dict[str, Any] = {}
            # The step of a run that was learned from later only repeats its signal.
            if (step := grades.get(row.id)) and not (row.signal or row.learned):
                graded = {"grade": step["passed"], "reference": step["case"]["reference"]}
                graded |= {"score": step.get("score"), "remarks": step.get("feedback", "")}
            own.append(StoredRun(run=run, created=row.created, feedback=_feedback(row), **graded))
        return own

    def _own(self, what: Any) -> Select[Any]:
        return select(what).where(runs.c.playbook == self.playbook)

    def _update(self, key: str, *conditions: ColumnElement[bool], **values: Any) -> bool:
        own = _CHANGE.where(*conditions) if conditions else _CHANGE
        return bool(self.connection.execute(own, self._key(key) | values).rowcount)

    def _key(self, key: str) -> dict[str, Any]:
        return {"its_playbook": self.playbook, "its_id": key}

    def _row(self, run: Run, time: str) -> dict[str, Any]:
        names = {"id": run.key, "tenant": run.tenant, "tenants_id": run.tenant and run.id}
        record = packed(self.connection, self.playbook, run)
        times = {"created": time, "unlisted": time_ns()}
        return {"playbook": self.playbook, **times, **names, **record}


def source_key(entry: Entry) -> str:
    return run_key(entry.source_run or "", entry.tenant or entry.shared_by)


def judged(stored: StoredRun) -> Step:
    """Real work, as its feedback or else its checks judge it.

    Its reference is the correction, or an answer that a person has passed.
    """
    run, feedback, right = stored.run, stored.feedback, None
    if feedback:
        right = (run.answer or None) if feedback.passed else feedback.correction
    case = Case(run.task.text, right, place=f"run {run.id}", tenant=run.tenant)
    verdict = feedback or Feedback(run.passed)
    return Step(case=case, run=run, passed=verdict.passed, note=verdict.note, score=verdict.score)


def packed(connection: Connection, playbook: str, run: Run) -> dict[str, Any]:
    """The run's `record`, and the key of its `preamble`: the opening that many runs share."""
    record = dump(run)
    messages, tools = record["conversation"]["messages"], record["conversation"]["tools"]
    opening = list(takewhile(lambda message: message["role"] == "system", messages))
    record["conversation"] = {"messages": messages[len(opening) :], "tools": []}
    for draft, stored in zip(run.drafts, record["drafts"], strict=True):
        if draft.tool_calls and draft.tool_calls == run.conversation.calls:
            stored["tool_calls"] = None
    if not (opening or tools):
        return {"record": record, "preamble": None}
    shared = {"messages": opening, "tools": tools}
    key = digest(shared)
    insert_new(connection, preambles, [{"playbook": playbook, "key": key, "record": shared}])
    return {"record": record, "preamble": key}


def unpacked(connection: Connection, playbook: str, rows: Iterable[Any]) -> Iterator[Run]:
    """From rows that have a run's `record` and `preamble`."""
    known: dict[str | None, Any] = {None: {"messages": [], "tools": []}}
    for row in rows:
        if row.preamble not in known:
            query = select(preambles.c.record).filter_by(playbook=playbook, key=row.preamble)
            known[row.preamble] = connection.scalar(query)
        shared, record = known[row.preamble], row.record
        messages = [*shared["messages"], *record.get("conversation", {}).get("messages", ())]
        calls = [message["call"] for message in messages if message["call"]]
        drafts = [
            draft | {"tool_calls": calls} if draft["tool_calls"] is None else draft
            for draft in record["drafts"]
        ]
        conversation = {"messages": messages, "tools": shared["tools"]}
        yield load(Run, record | {"drafts": drafts, "conversation": conversation})


def drop_unused_preambles(connection: Connection, playbook: str, keys: set[str | None]) -> None:
    used = select(runs.c.id).filter_by(playbook=playbook, preamble=preambles.c.key)
    own = preambles.delete().filter_by(playbook=playbook)
    connection.execute(own.where(preambles.c.key.in_(keys - {None}), ~used.exists()))


def _own_signal(run: Run) -> str | None:
    if run.stumbled:
        return _STUMBLED
    return _FOLLOWED_UP if run.may_correct else None


def _feedback(row: Any) -> Feedback | None:
    return load(Feedback, row.feedback) if row.feedback else None
