"""A playbook's versions: the log, the difference between two, and rolling back."""

from starlette.responses import Response
from starlette.routing import Route

from honed import HonedError
from honed.store.journal import changed_settings
from honed.web.book import BookPages
from honed.web.pages import Paging, Visit, get, go, post

VERSIONS_ON_A_PAGE = 20


class VersionPages(BookPages):
    @property
    def routes(self) -> list[Route]:
        return [
            get("/versions", self.versions),
            get("/diff", self.diff),
            post("/rollback", self.rollback),
        ]

    def versions(self, visit: Visit) -> Response:
        head = self.book.version
        paging = Paging(visit, head, VERSIONS_ON_A_PAGE)
        log = self.book.log(limit=paging.size, before=head + 1 - paging.start)
        with self.book._history() as history:
            told = {v.number: changed_settings(history, v.number - 1, v.number) for v in log}
        return visit.page("versions.html", head=head, versions=log, told=told, paging=paging)

    def diff(self, visit: Visit, error: HonedError | None = None) -> Response:
        head = self.book.version
        new = head if error else visit.number("new", head)
        old = visit.number("old", max(0, new - 1))
        edits = self.book.diff(old, new)
        paging = Paging(visit, len(edits))
        with self.book._history() as history:
            told = changed_settings(history, old, new)
        shown, values = edits[paging.start : paging.stop], {"head": head, "old": old, "new": new}
        return visit.page("diff.html", error, edits=shown, told=told, paging=paging, **values)

    def rollback(self, visit: Visit) -> Response:
        old = visit.number("old")
        try:
            version = self.book.as_seen(visit.number("version")).rollback(old)
        except HonedError as error:
            return self.diff(visit, error)
        return go(f"/diff?new={version}", f"The playbook reads as version {old} did.")
