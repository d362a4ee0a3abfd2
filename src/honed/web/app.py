"""The web application: a playbook's pages, and the application that is mounted beside them."""

import datetime as dt
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from honed import HonedError, Playbook
from honed.schedule.web.app import mount
from honed.store.listing import try_catching_up
from honed.web.access import Access
from honed.web.entries import EntryPages
from honed.web.mistakes import MistakePages
from honed.web.pages import problem
from honed.web.progress import ProgressPages
from honed.web.review import ReviewPages
from honed.web.runs import RunPages
from honed.web.versions import VersionPages
from honed.web.welcome import WelcomePage

_PLAYBOOK_PAGES = (MistakePages, ReviewPages, EntryPages, RunPages, ProgressPages, VersionPages)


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
        *WelcomePage(book, application).routes,
        *application.routes,
        *(route for kind in _PLAYBOOK_PAGES for route in kind(book).routes),
        Mount("/static", StaticFiles(packages=[("honed.web", "static")])),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Access, token=token, open_paths=application.open_paths)],
        exception_handlers={HonedError: problem, HTTPException: problem},
    )
    app.state.application = application
    return app
