"""The reviewer's pages: entries, versions, runs, and scores over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Route

from honed import Entry, HonedError, Playbook
from honed.store.activity import activity
from honed.store.database import Store
from honed.web.pages import Visit, get, go, post

T = TypeVar("T")
PAGE = 50
VERSIONS_ON_A_PAGE = 20
POINTS_PLOTTED = 60
STATUSES = ("proposed", "active", "provisional", "rejected", "retired")


@dataclass(frozen=True)
class ReviewPages:
    book: Playbook
    store: Store

    @property
    def routes(self) -> list[Route]:
        return [
            get("/playbook", self.entries),
            get("/playbook/{id}", self.entry),
            post("/playbook/{id}", self.decide),
            get("/versions", self.versions),
            get("/diff", self.diff),
            post("/rollback", self.rollback),
            get("/runs", self.runs),
            get("/run", self.run),
            get("/progress", self.progress),
        ]

    def entries(self, visit: Visit) -> Response:
        snapshot, status, words = (
            self.book.snapshot(),
            visit["status"],
            visit["q"].casefold().split(),
        )
        found = [e for e in snapshot.entries if not words or _holds(e, words)]
        listed = [e for e in found if (e.status == status if status else e.is_open)]
        listed.sort(key=lambda entry: (entry.status != "proposed", entry.answer is not None))
        shown, pages = _paged(visit, listed)
        ids = [entry.id for entry in shown]
        return visit.page(
            "entries.html",
            name=self.book.name,
            snapshot=snapshot,
            entries=shown,
            counts=dict.fromkeys(STATUSES, 0) | Counter(entry.status for entry in found),
            votes=self.book.votes(ids),
            evidence=self.book.evidence(ids),
            pages=pages,
        )

    def entry(self, visit: Visit, error: HonedError | None = None) -> Response:
        version = self.book.version  # Read first, so that it is never newer than what is shown.
        why = self.book.why(visit["id"])
        rivals = [self.book.why(id).entry for id in why.entry.rivals]
        return visit.page("entry.html", error, why=why, rivals=rivals, version=version)

    def decide(self, visit: Visit) -> Response:
        book, id = self.book.as_seen(visit.number("version")), visit["id"]
        scope: Any = visit["scope"] or None
        actions = {
            "approve": lambda: book.approve(id),
            "retire": lambda: book.retire(id),
            "pin": lambda: book.pin(id),
            "unpin": lambda: book.pin(id, False),
            "edit": lambda: book.edit(
                id, visit["text"], answer=visit["answer"] or None, scope=scope, link=visit["link"]
            ),
        }
        if visit["action"] not in actions:
            raise HTTPException(400, "This form asks for nothing that is known.")
        try:
            actions[visit["action"]]()
        except HonedError as error:
            return self.entry(visit, error)
        return go("/playbook" if visit["from"] == "list" else f"/playbook/{id}")

    def versions(self, visit: Visit) -> Response:
        head, page = self.book.version, visit.number("page", 1) or 1
        log = self.book.log(
            limit=VERSIONS_ON_A_PAGE, before=head + 1 - (page - 1) * VERSIONS_ON_A_PAGE
        )
        pages = _links(visit, page, more=bool(log) and log[-1].number > 1)
        return visit.page("versions.html", head=head, versions=log, pages=pages)

    def diff(self, visit: Visit, error: HonedError | None = None) -> Response:
        head = self.book.version
        new = head if error else visit.number("new", head)
        old = visit.number("old", max(0, new - 1))
        edits = self.book.diff(old, new)
        shown, pages = _paged(visit, edits)
        pages = {} if error else pages  # They would lead from the form's address.
        values = {"head": head, "old": old, "new": new, "total": len(edits), "pages": pages}
        return visit.page("diff.html", error, edits=shown, **values)

    def rollback(self, visit: Visit) -> Response:
        try:
            version = self.book.as_seen(visit.number("version")).rollback(visit.number("old"))
        except HonedError as error:
            return self.diff(visit, error)
        return go(f"/diff?new={version}")

    def runs(self, visit: Visit) -> Response:
        page = visit.number("page", 1) or 1
        runs = self.book.runs(
            limit=PAGE + 1, skip=(page - 1) * PAGE, failed=bool(visit["failed"]), search=visit["q"]
        )
        return visit.page(
            "runs.html", runs=runs[:PAGE], pages=_links(visit, page, len(runs) > PAGE)
        )

    def run(self, visit: Visit) -> Response:
        stored = self.book.stored_run(visit["id"])
        return visit.page("run.html", stored=stored, run=stored.run)

    def progress(self, visit: Visit) -> Response:
        past = activity(self.store, self.book.name)
        days = list(past.spending.items())[-POINTS_PLOTTED:]
        return visit.page("progress.html", scores=past.scores[-POINTS_PLOTTED:], days=days)


def _holds(entry: Entry, words: list[str]) -> bool:
    text = f"{entry.id} {entry.section} {entry.text} {entry.answer or ''}".casefold()
    return all(word in text for word in words)


def _paged(visit: Visit, items: Sequence[T]) -> tuple[Sequence[T], dict[str, str]]:
    page = visit.number("page", 1) or 1
    return items[(page - 1) * PAGE : page * PAGE], _links(visit, page, len(items) > page * PAGE)


def _links(visit: Visit, page: int, more: bool) -> dict[str, str]:
    near = {"Previous": page - 1, "Next": page + 1 if more else 0}
    query = dict(visit.request.query_params)
    return {label: f"?{urlencode(query | {'page': str(to)})}" for label, to in near.items() if to}
