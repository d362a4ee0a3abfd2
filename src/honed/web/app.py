"""The web application: a playbook's pages, and the application that is mounted beside them."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from honed import HonedError, Playbook
from honed.schedule.web.app import mount
from honed.store.listing import try_catching_up
from honed.web import entries, mistakes, progress, review, runs, versions
from honed.web.access import YEAR, Access
from honed.web.pages import SECTIONS, Visit, get, go, post, problem

_SIDE = "honed-side"


def create_app(
    playbook: str,
    store: str | None,
    models: dict[str, Any],
    token: str | None,
    clock: Callable[[], dt.datetime] = lambda: dt.datetime.now(dt.UTC),
) -> Starlette:
    book = Playbook(playbook, store)
    book.snapshot()  # A bad store is reported now, and the first page finds the entries read.
    try_catching_up(book._store, playbook)
    application = mount(book, book._store.transaction, models, clock)
    routes = [
        get("/", partial(_welcome, book)),
        post("/", _choose_a_side),
        get("/mistakes", partial(mistakes.mistakes, book)),
        get("/review", partial(review.queue, book)),
        get("/review/new", partial(review.new, book)),
        post("/review/new", partial(review.add, book)),
        post("/review/try", partial(review.try_condition, book)),
        get("/playbook", partial(entries.list_entries, book)),
        get("/playbook/{id}", partial(entries.show_entry, book)),
        post("/playbook/{id}", partial(entries.decide, book)),
        get("/runs", partial(runs.list_runs, book)),
        get("/run", partial(runs.show_run, book)),
        post("/run", partial(runs.give_feedback, book)),
        get("/progress", partial(progress.progress, book)),
        get("/versions", partial(versions.versions, book)),
        get("/diff", partial(versions.diff, book)),
        post("/rollback", partial(versions.rollback, book)),
        Mount("/static", StaticFiles(packages=[("honed.web", "static")])),
    ]
    app = Starlette(
        routes=[*application.routes, *routes],
        middleware=[Middleware(Access, token=token, open_paths=application.open_paths)],
        exception_handlers={HonedError: problem, HTTPException: problem},
    )
    app.state.application = application
    return app


def _welcome(book: Playbook, visit: Visit) -> Response:
    """Leads on by what this browser chose, or else by what the store holds. An empty one asks."""
    if side := visit.request.cookies.get(_SIDE):
        return _enter(visit, side)
    if visit.request.app.state.application.is_in_use():  # It writes to the playbook too.
        return _enter(visit, "application")
    if book.version or book.runs(limit=1):
        return _enter(visit, "playbook")
    return visit.page("welcome.html")


def _choose_a_side(visit: Visit) -> Response:
    response = _enter(visit, visit["side"])
    response.set_cookie(_SIDE, visit["side"], max_age=YEAR, httponly=True)
    return response


def _enter(visit: Visit, side: str) -> Response:
    application = visit.request.app.state.application
    return go(application.path if side == "application" else SECTIONS["Mistakes"])
