"""Runs as the rows of a table, to count, filter, sort and search without reading them.

Recording only marks a run as `unlisted`. Whoever next needs the listing brings it up to date.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, count, islice, takewhile
from typing import Any, get_args

from sqlalchemy import ColumnElement, func, select

from honed.core.errors import StoreError
from honed.core.feedback import Outcome, StoredRun
from honed.core.run import OF, Run
from honed.store.database import Rows, Store, matching
from honed.store.runs import Runs
from honed.store.search import holding, terms_of, text_of
from honed.store.tables import listing, runs

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SORTS = ("time", "turns", "calls", "blocks")
RUNS_AT_ONCE = 200
MANY_RUNS = 5_000
_UNLISTED = select(runs.c.id, runs.c.unlisted).where(
    *matching(runs, "playbook"), runs.c.unlisted.is_not(None)
)


@dataclass(frozen=True)
class Listing(Rows):
    """The runs that meet all the `conditions`."""

    conditions: tuple[ColumnElement[bool], ...] = ()

    def where(
        self,
        *conditions: ColumnElement[bool],
        outcome: str = "",
        search: str = "",
        tenant: str = "",
        id: str = "",
    ) -> "Listing":
        """What is empty filters nothing. A tenant's letter case doesn't count."""
        own, new = listing.c, [*conditions, holding(search, self.connection.dialect.name)]
        if outcome:
            new.append(own.outcome == outcome)
        if tenant:
            new.append(own.tenant == tenant.casefold())
        if id:
            new.append((own.run_id == id) | own.run_id.startswith(id + OF, autoescape=True))
        return Listing(self.connection, self.playbook, (*self.conditions, *new))

    def counts(self) -> dict[str, int]:
        """By outcome."""
        sums = (func.count().filter(listing.c.outcome == outcome) for outcome in OUTCOMES)
        query = select(*sums).where(listing.c.playbook == self.playbook, *self.conditions)
        return dict(zip(OUTCOMES, self.connection.execute(query).one(), strict=True))

    def days(self) -> dict[str, int]:
        """How many there are on each day."""
        day = select(func.substr(listing.c.time, 1, len("2000-01-01")).label("day"))
        days = day.where(listing.c.playbook == self.playbook, *self.conditions).subquery()
        return dict(self.connection.execute(select(days, func.count()).group_by(days.c.day)).all())

    def page(
        self, limit: int, skip: int, sort: str = "created", rising: bool = False
    ) -> list[StoredRun]:
        own = listing.c
        query = select(own.run_id).filter_by(playbook=self.playbook).where(*self.conditions)
        query = query.order_by(own[sort] if rising else own[sort].desc(), own.run_id)
        keys = self.connection.scalars(query.limit(limit).offset(skip)).all()
        return Runs(self.connection, self.playbook).named(keys)


def catch_up(store: Store, playbook: str) -> None:
    """List the runs that are new or have changed. Writers wait only while a few are stored."""
    with store.transaction() as connection:
        unlisted = connection.execute(_UNLISTED, {"its_playbook": playbook}).all()
    if len(unlisted) > MANY_RUNS:
        notice = f"Indexing {len(unlisted):,} new runs. This is done once."
        logging.getLogger("honed").warning(notice, extra={"is_notice": True})
    for at in range(0, len(unlisted), RUNS_AT_ONCE):
        _list(store, playbook, dict(unlisted[at : at + RUNS_AT_ONCE]))


def _list(store: Store, playbook: str, marks: Mapping[str, int]) -> None:
    """A run that has changed or gone meanwhile no longer has its mark, and is left out."""
    with store.transaction() as connection:
        found = Runs(connection, playbook).named(list(marks))
    rows = {stored.run.key: _row(stored) | {"playbook": playbook} for stored in found}
    with store.transaction(write=True, durable=False) as connection:
        marked = select(runs.c.id, runs.c.unlisted).filter_by(playbook=playbook)
        now = connection.execute(marked.where(runs.c.id.in_(rows))).all()
        if same := [key for key, mark in now if mark == marks[key]]:
            own = runs.update().filter_by(playbook=playbook).where(runs.c.id.in_(same))
            connection.execute(own.values(unlisted=None))
            old = listing.delete().filter_by(playbook=playbook)
            connection.execute(old.where(listing.c.run_id.in_(same)))
            connection.execute(listing.insert(), [rows[key] for key in same])


def _row(stored: StoredRun) -> dict[str, Any]:
    run = stored.run
    return {
        "run_id": run.key,
        "created": stored.created,
        "time": time_of(stored),
        "version": run.version,
        "tenant": (run.tenant or "").casefold(),
        "outcome": stored.outcome,
        **sizes_of(run),
        "terms": terms_of(stored),
    }


def time_of(stored: StoredRun) -> str:
    """When it took place, in UTC: by its own time if it has one, and no later than its record."""
    try:
        own = datetime.fromisoformat(stored.run.time)
        in_utc = own.replace(tzinfo=own.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return stored.created
    return min(in_utc.isoformat(timespec="seconds"), stored.created)


def sizes_of(run: Run) -> dict[str, int]:
    """How often the user spoke, a tool was called, and a guard blocked a step."""
    messages, calls = run.conversation.messages, run.conversation.calls
    answers = sum(message.is_block for message in messages)
    drafts = sum(any(verdict.guard for verdict in draft.verdicts) for draft in run.drafts)
    return {
        "turns": sum(message.role == "user" and not message.is_block for message in messages),
        "calls": len(calls),
        "blocks": sum(call.blocked for call in calls) + (answers or drafts),
    }


def find_runs(
    store: Store,
    playbook: str,
    limit: int,
    skip: int,
    failed: bool,
    search: str,
    tenant: str | None,
    id: str | None,
) -> list[StoredRun]:
    """The newest first. The listing narrows a search down, and each run found is then read."""
    words = search.casefold().split()

    def holds(stored: StoredRun) -> bool:
        is_named = tenant in (None, stored.run.tenant) and id in (None, stored.run.id)
        text = text_of(stored) if words else ""
        return is_named and (stored.failed or not failed) and all(word in text for word in words)

    is_listed = (failed or words) and try_catching_up(store, playbook)
    with store.transaction() as connection:
        read: Callable[[int, int], list[StoredRun]]
        read = partial(Runs(connection, playbook).latest, tenant=tenant, id=id)
        if not (failed or words):
            return read(limit, skip)
        if is_listed:
            listed, outcome = Listing(connection, playbook), "failed" if failed else ""
            read = listed.where(outcome=outcome, search=search, tenant=tenant or "").page
        pages = (read(RUNS_AT_ONCE, at) for at in count(0, RUNS_AT_ONCE))
        found = filter(holds, chain.from_iterable(takewhile(bool, pages)))
        return list(islice(found, skip, skip + limit))


def try_catching_up(store: Store, playbook: str) -> bool:
    """False if that takes a write, and the store can only be read."""
    try:
        catch_up(store, playbook)
    except StoreError:
        return False
    return True
