"""Removes what some runs said from everything that holds it. Counts and scores stay.

The steps come in such an order that, after a crash, the same erasure finds what is left.
"""

import json
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from sqlalchemy import Table, select, union

from honed.core.entry import ERASED, Entry, id_of, worded_alike
from honed.core.errors import InputError, StoreError
from honed.core.journal import OVERRULED, Erased
from honed.core.run import OF, Run, id_and_tenant, run_key
from honed.store import journal
from honed.store.backends import BUSY_SECONDS
from honed.store.database import Store
from honed.store.forgetting import Forgetting, end_job, in_batches
from honed.store.history import History, as_entry
from honed.store.local import drop_copies, refuse_queued
from honed.store.quotations import ids_named, without_entries
from honed.store.runs import drop_unused_preambles, packed, source_key, unpacked
from honed.store.tables import (
    calls,
    effects,
    exposures,
    firings,
    listing,
    results,
    revisions,
    rulings,
    runs,
    sources,
    steps,
    trials,
    versions,
    votes,
)
from honed.store.vectors import Vectors
from honed.support.identity import as_tenant, digest
from honed.support.masking import mask
from honed.support.records import dump


def erase(vectors: Vectors, playbook: str, ids: Sequence[str], tenant: object) -> Erased:
    """From the store of these `vectors`. With `ids`, the tenant only says whose they are."""
    store = vectors.store
    try:
        if ids:
            erased = _erase_runs(store, playbook, ids, tenant)
        elif name := as_tenant(tenant):
            erased = _erase_tenant(store, name)
        else:
            raise InputError("Say what to erase: runs by their ids, or a tenant.")
        vectors.keep_only_those_of_entries()
        drop_copies(store)
        store.compact(erasing=True)
    except StoreError as error:
        raise StoreError(f"The erasure is not complete. {error}") from error
    return erased


def _erase_runs(store: Store, playbook: str, ids: Sequence[str], tenant: object) -> Erased:
    """A run that was forgotten can still be erased, if it has left anything."""
    with store.transaction() as connection:
        history = History(connection, playbook)
        taught = history.entries_where(revisions.c.source_run.in_(ids))
        gone = {*map(source_key, taught), *_keys_in(history, versions, firings, sources)}
        keys = {history.runs.key_of(id, tenant, gone) for id in ids}
        own = (entry for entry in taught if source_key(entry) in keys)
        tasks = {(e.tenant or e.shared_by, e.source_task) for e in own if e.source_task}
        for run in filter(None, map(history.runs.find, keys)):
            tasks |= {(run.tenant, run.task.text), (run.tenant, mask(run.task.text))}
    with store.alone(playbook, BUSY_SECONDS):
        return _Erasure(Forgetting(store, playbook), keys, tasks=tasks).run()


def _erase_tenant(store: Store, tenant: str) -> Erased:
    """From every playbook in the store."""
    own = [select(t.c.playbook).filter_by(tenant=tenant) for t in (runs, revisions, calls, firings)]
    for table in (votes, sources):
        is_tenants = table.c.run_id.endswith(OF + tenant, autoescape=True)
        own.append(select(table.c.playbook).where(is_tenants))
    with store.transaction(write=True) as connection:
        refuse_queued(connection, run_key("", tenant))
        names = connection.scalars(union(*own)).all()
        tasks = connection.scalars(select(effects.c.task).distinct())
        for some in in_batches([task for task in tasks if task.endswith(OF + tenant)]):
            connection.execute(effects.delete().where(effects.c.task.in_(some)))
    done = []
    for name in names:
        with store.alone(name, BUSY_SECONDS):
            with store.transaction() as connection:
                keys = _keys_in(History(connection, name), versions, votes, exposures, sources)
            keys = {key for key in keys if key.endswith(OF + tenant)}
            forgetting = Forgetting(store, name)
            keys.update(forgetting.keys(runs.c.tenant == tenant))
            done.append(_Erasure(forgetting, keys, tenant).run())
    return Erased(sum(one.runs for one in done), sum(one.entries for one in done))


def _keys_in(history: History, *tables: Table) -> set[str]:
    named = (select(table.c.run_id).filter_by(playbook=history.playbook) for table in tables)
    return set(filter(None, history.connection.scalars(union(*named))))


@dataclass
class _Erasure:
    """`tasks` finds the trials and replays that Honed made of the runs, with their tenants."""

    forgetting: Forgetting
    keys: set[str]
    tenant: str | None = None
    tasks: set[tuple[str | None, str]] = field(default_factory=set)
    salt: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self) -> Erased:
        if self.tasks:
            self.keys |= {run.key for run in self._all_runs() if self._is_rerun(run)}
        with self.forgetting.turn() as connection:
            history = History(connection, self._playbook)
            for key in () if self.tenant else self.keys:
                refuse_queued(connection, key)
            tests = self._overruled_steps(history)
            taught = self._retire(history, tests)
        entries = {entry.id for entry in taught}
        texts = {task for _, task in self.tasks} | tests
        texts |= {text for entry in taught for text in (entry.text, entry.source_task) if text}
        self._clear_prompts(entries, self._clear_lessons(entries) if entries else set())
        self._clear_firings(entries)
        self._clear_records(texts - {ERASED}, entries)
        self.forgetting.rewrite(revisions, partial(_without_tests, tests))
        deleted = self.forgetting.runs(sorted(self.keys))
        self._clear_journal(entries)
        return Erased(deleted, len(entries))

    @cached_property
    def _ids(self) -> set[str]:
        return {id_and_tenant(key)[0] for key in self.keys} - {""}

    @cached_property
    def _asked_as(self) -> set[str]:
        """Guards may have been told only a run's id, or the session of a run SESSION.2."""
        named = map(id_and_tenant, self.keys)
        sessions = {run_key(id.rpartition(".")[0], tenant) for id, tenant in named if "." in id}
        return (self.keys | self._ids | sessions) - {""}

    @property
    def _playbook(self) -> str:
        return self.forgetting.playbook

    def _all_runs(self) -> Iterator[Run]:
        for page in self.forgetting.pages(runs):
            with self.forgetting.store.transaction() as connection:
                found = list(unpacked(connection, self._playbook, page))
            yield from found

    def _is_rerun(self, run: Run) -> bool:
        is_honeds = run.best.by != "agent" and bool(run.drafts or run.error)
        return is_honeds and (run.tenant, mask(run.task.text)) in self.tasks

    def _overruled_steps(self, history: History) -> set[str]:
        """The runs' steps that became tests of a guard, when a person overruled its block."""
        query = select(versions).filter_by(playbook=self._playbook, reason=OVERRULED)
        steps: set[str] = set()
        for row in history.connection.execute(query).all():
            if row.run_id in self._asked_as:
                for edit in journal.diff(history, row.number - 1, row.number):
                    steps |= _allowed(edit.after) - _allowed(edit.before)
        return steps

    def _retire(self, history: History, tests: set[str]) -> list[Entry]:
        """Every revision of the entries to erase. The new version tells other processes."""
        ever = history.entries_where()
        own = {e.id for e in ever if e.source_run and source_key(e) in self.keys}
        own |= {e.id for e in ever if self.tenant and self.tenant in (e.tenant, e.shared_by)}
        own |= {id for key in self.keys for id in history.sources.worded_by(key)}
        wordings = {entry.id: entry.text for entry in ever}
        for entry in ever:  # The curator words a rule from those that it merges or revises.
            revised = (id for id in entry.contradicts if id in own)
            if own & {*entry.merges} or any(worded_alike(entry.text, wordings[i]) for i in revised):
                own.add(entry.id)
        now = history.snapshot().entries
        changed = [_blank(entry) for entry in now if entry.id in own]
        changed += (_without(tests, e) for e in now if e.id not in own and tests & _allowed(e))
        reason = f"erased by hand; runs: {len(self.keys):,}, entries: {len(own):,}"
        history.write(changed, reason, keep_evidence=True)
        return [entry for entry in ever if entry.id in own]

    def _clear_lessons(self, entries: Collection[str]) -> set[str]:
        """Other runs were shown the entries, and their prompts hold them. Returns those runs."""
        exposed = set()
        cleared: list[Run] = []
        for run in (run for run in self._all_runs() if run.key not in self.keys):
            if any(id in entries for id in run.shown):
                exposed.add(run.key)
            if (without := without_entries(run, entries)) != run:
                cleared.append(without)
                exposed.add(run.key)
            if cleared[100:]:
                self._rewrite(cleared)
                cleared = []
        self._rewrite(cleared)
        return exposed

    def _rewrite(self, cleared: Sequence[Run]) -> None:
        with self.forgetting.turn() as connection:
            before = set()
            for run in cleared:
                key = {"playbook": self._playbook, "id": run.key}
                before.add(connection.scalar(select(runs.c.preamble).filter_by(**key)))
                row = packed(connection, self._playbook, run)
                connection.execute(runs.update().filter_by(**key).values(row))
                listed = listing.delete().filter_by(playbook=self._playbook, run_id=run.key)
                connection.execute(listed)
            drop_unused_preambles(connection, self._playbook, before)

    def _clear_prompts(self, entries: set[str], exposed: set[str]) -> None:
        """The curator's calls that belong to no run may have read any."""
        has_run = select(runs.c.id).filter_by(playbook=self._playbook, id=calls.c.run_id).exists()

        def holds_text(call: Any) -> bool:
            if call.run_id in exposed or (self.tenant and call.tenant == self.tenant):
                return True
            return bool(entries and entries & ids_named(json.dumps(call.request)))

        self.forgetting.rows(calls, test=holds_text)
        self.forgetting.rows(calls, calls.c.role == "curator", ~has_run)

    def _clear_firings(self, entries: set[str]) -> None:
        def holds_text(row: Any) -> bool:
            is_tenants = self.tenant and row.tenant == self.tenant
            return is_tenants or row.run_id in self._asked_as or id_of(row.entry) in entries

        self.forgetting.rows(firings, test=holds_text)

    def _clear_records(self, texts: set[str], entries: set[str]) -> None:
        """Jobs keep copies of entries, tasks and whole runs, so that they can resume."""

        def holds_text(row: Any) -> bool:
            return any(text in texts or text in self._ids for text in _strings(row.record))

        self.forgetting.rows(results, test=holds_text)
        for page in self.forgetting.pages(rulings):
            for job in {row.job for row in filter(holds_text, page)}:
                with self.forgetting.turn() as connection:
                    end_job(connection, job)

        def without_lessons(step: Any) -> dict[str, Any] | None:
            is_held = texts.intersection(_strings(step.record.get("learned")))
            return {"record": step.record | {"learned": {}}} if is_held else None

        def without_task(trial: Any) -> dict[str, Any] | None:
            task = f"{ERASED} {self._alias(trial.record['task'])[:8]}"
            blank = {"task": task, "run_with": "", "run_without": ""}
            return {"record": trial.record | blank} if holds_text(trial) else None

        if entries:
            self.forgetting.rewrite(steps, without_lessons)
        self.forgetting.rewrite(trials, without_task)

    def _clear_journal(self, entries: set[str]) -> None:
        """A run's id may say whose it was, and a reason may quote what its version wrote."""
        pages = self.forgetting.pages(revisions, revisions.c.text != ERASED)
        written = {row.since for page in pages for row in page if id_of(row.entry) in entries}

        def without_reason(version: Any) -> dict[str, Any] | None:
            if version.run_id in self.keys:
                return {"run_id": None, "reason": ERASED}
            is_quoted = version.number in written or self._may_quote(version.reason, entries)
            return {"reason": ERASED} if is_quoted else None

        def without_voter(vote: Any) -> dict[str, Any] | None:
            return {"run_id": self._alias(vote.run_id)} if vote.run_id in self.keys else None

        blank = dump(_blank(Entry(text="")), "id", "created")
        self.forgetting.rewrite(votes, without_voter)
        self.forgetting.rewrite(versions, without_reason)
        self.forgetting.rewrite(revisions, lambda row: blank if id_of(row.entry) in entries else {})
        for table in (exposures, sources):
            self.forgetting.rows(table, test=lambda row: row.run_id in self.keys)

    def _alias(self, text: str) -> str:
        """The same for the same text, so that what counted as one still does."""
        return digest(self.salt, text)

    def _may_quote(self, reason: str, entries: set[str]) -> bool:
        """A finding names a run by its id, and one on a guard may quote its condition."""
        runs = {word.rstrip(".,:") for word in re.findall(r"\brun (\S+)", reason)}
        guards = re.findall(r"\be\d+\b", reason) if reason.startswith("guards:") else ()
        return bool(self._ids & runs or entries.intersection(guards))


def _blank(entry: Entry) -> Entry:
    return Entry(id=entry.id, text=ERASED, status="retired", pinned=True, created=entry.created)


def _allowed(entry: Entry | None) -> set[str]:
    return set(entry.guard.allows) if entry and entry.guard else set()


def _without(tests: set[str], entry: Entry) -> Entry:
    assert entry.guard
    allows = tuple(test for test in entry.guard.allows if test not in tests)
    return replace(entry, guard=replace(entry.guard, allows=allows))


def _without_tests(tests: set[str], revision: Any) -> dict[str, Any] | None:
    if tests and tests & _allowed(entry := as_entry(revision)):
        return {"guard": dump(_without(tests, entry).guard)}
    return None


def _strings(record: Any) -> Iterator[str]:
    if isinstance(record, str):
        yield record
    elif isinstance(record, dict | list):
        for item in record.values() if isinstance(record, dict) else record:
            yield from _strings(item)
