"""What all pages share: the form that came in, and the template that goes out."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlencode

from jinja2 import ChoiceLoader, PackageLoader
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from honed import HonedError, InputError, StaleError
from honed.support.html import templates
from honed.web.wording import FILTERS

PAGE = 50
UPLOAD_MEGABYTES = 5
UPLOAD_BYTES = UPLOAD_MEGABYTES * 1024 * 1024
# Both files of a week may come back in base64, with the answer to a question about them.
_REQUEST_BYTES = 3 * UPLOAD_BYTES
TOO_LARGE = f"A file may be up to {UPLOAD_MEGABYTES} MB. Remove its pictures and other sheets."
SECTIONS = {
    name: f"/{name.lower()}"
    for name in ("Mistakes", "Review", "Playbook", "Runs", "Progress", "Versions")
}
_SAVED = "honed-saved"

_templates = templates("honed.web", "templates")
_loaders = [PackageLoader("honed.web")]
_templates.loader = ChoiceLoader(_loaders)
_templates.globals["sections"] = SECTIONS
_templates.filters.update(FILTERS)


def add_templates(package: str, helpers: dict[str, Any]) -> None:
    """Lets pages use those in a package's folder `templates`, which may extend the shared ones."""
    _loaders.append(PackageLoader(package))
    _templates.globals.update(helpers)


@dataclass(frozen=True)
class Application:
    """Pages that begin at `path`. Its `open_paths` are read without the token."""

    title: str
    path: str
    routes: Sequence[BaseRoute]
    open_paths: re.Pattern[str]
    is_in_use: Callable[[], bool]


@dataclass(frozen=True)
class Visit:
    """A request with its form read, so that a handler can be a plain function."""

    request: Request
    form: FormData

    def __getitem__(self, name: str) -> str:
        """From the path, the form or the query; empty if absent."""
        value = self.request.path_params.get(name) or self.form.get(name)
        value = value or self.request.query_params.get(name, "")
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def all(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def number(self, name: str, default: int | None = None) -> int:
        if self[name].isascii() and self[name].isdecimal() and len(self[name]) < 10:
            return int(self[name])
        if self[name] or default is None:
            raise InputError(f"{name} must be a whole number, not {self[name]!r}.")
        return default

    def link(self, **changes: object) -> str:
        """This page's query with these changes, from its first page on. Empty values go."""
        query = {**self.request.query_params, "page": "", **changes}
        return f"?{urlencode({name: value for name, value in query.items() if value})}"

    def page(self, template: str, error: HonedError | None = None, **values: Any) -> Response:
        """With an `error`, the page names it and can fill in again what was typed."""
        message, status = str(error or ""), 200
        if isinstance(error, StaleError):
            message += " Your change was not saved. This is how it stands now."
        if error:
            status = 409 if isinstance(error, StaleError) else 400
            status = status if isinstance(error, InputError) else 503
        saved = unquote(self.request.cookies.get(_SAVED, ""))
        values |= {"visit": self, "error": message, "saved_notice": saved}
        response = HTMLResponse(_templates.get_template(template).render(values), status)
        if saved:
            response.delete_cookie(_SAVED)
        return response


@dataclass(frozen=True)
class Paging:
    """Which of so many things a visit asks for. Past the last page, it gets the last."""

    visit: Visit
    total: int
    size: int = PAGE

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def page(self) -> int:
        return min(self.visit.number("page", 1) or 1, self.last)

    @property
    def start(self) -> int:
        return (self.page - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)


def go(path: str, saved: str = "") -> Response:
    """The next page says what was `saved`, once."""
    response = RedirectResponse(path, 303)
    if saved:  # Cut, since a browser drops a long cookie.
        response.set_cookie(_SAVED, quote(saved[:300], safe=""), max_age=60, httponly=True)
    return response


def download(name: str, content: bytes) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=saved_as, media_type="application/octet-stream")


def get(path: str, handler: Callable[[Visit], Response]) -> Route:
    return Route(path, _endpoint(handler), methods=["GET"])


def post(path: str, handler: Callable[[Visit], Response]) -> Route:
    return Route(path, _endpoint(handler), methods=["POST"])


async def problem(request: Request, error: Exception) -> Response:
    """For an error that no form is there to show."""
    visit = Visit(request, FormData())
    if not isinstance(error, HTTPException):
        return visit.page("base.html", error if isinstance(error, HonedError) else None)
    response = visit.page("base.html", InputError(error.detail))
    response.status_code = error.status_code
    return response


def _endpoint(handler: Callable[[Visit], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "Send the form with its length.")
        if int(request.headers.get("content-length", 0)) > _REQUEST_BYTES:
            raise HTTPException(413, TOO_LARGE)
        async with request.form(max_fields=20_000, max_part_size=_REQUEST_BYTES) as form:
            # In a thread, so that a slow solve holds up nobody else.
            return await run_in_threadpool(handler, Visit(request, form))

    return endpoint
