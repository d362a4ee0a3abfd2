"""A playbook's versions: the log, the difference between two, and rolling back."""

from starlette.responses import Response

from honed import HonedError, Playbook
from honed.store.journal import changed_settings
from honed.web.pages import Paging, Visit, go

VERSIONS_ON_A_PAGE = 20


def versions(book: Playbook, visit: Visit) -> Response:
    head = book.version
    paging = Paging(visit, head, VERSIONS_ON_A_PAGE)
    log = book.log(limit=paging.size, before=head + 1 - paging.start)
    with book._history() as history:
        told = {v.number: changed_settings(history, v.number - 1, v.number) for v in log}
    return visit.page("versions.html", head=head, versions=log, told=told, paging=paging)


def diff(book: Playbook, visit: Visit, error: HonedError | None = None) -> Response:
    head = book.version
    new = head if error else visit.number("new", head)
    old = visit.number("old", max(0, new - 1))
    edits = book.diff(old, new)
    paging = Paging(visit, len(edits))
    with book._history() as history:
        told = changed_settings(history, old, new)
    shown, values = edits[paging.start : paging.stop], {"head": head, "old": old, "new": new}
    return visit.page("diff.html", error, edits=shown, told=told, paging=paging, **values)


def rollback(book: Playbook, visit: Visit) -> Response:
    old = visit.number("old")
    try:
        version = book.as_seen(visit.number("version")).rollback(old)
    except HonedError as error:
        return diff(book, visit, error)
    return go(f"/diff?new={version}", f"The playbook reads as version {old} did.")
