"""Refuses requests that another site, or a stranger, could have sent."""

import base64
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from honed.support.hosts import is_local_name
from honed.support.identity import digest

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
YEAR = 365 * 24 * 3600
_HOW_TO_ENTER = "Open the address that `honed serve` printed, or give the token as password."


@dataclass
class Access:
    """`open_paths` carry a secret of their own, and may be read without the token."""

    app: ASGIApp
    token: str | None
    open_paths: re.Pattern[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        in_address = self._is_token(request.query_params.get("token", "").encode())

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(_HEADERS)
                if in_address:
                    cookie = f"{self._cookie}; Path=/; Max-Age={YEAR}; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", cookie)
            await send(message)

        answer = self._refusal(request, in_address)
        is_opened = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if in_address and is_opened:  # So that an address copied from the browser holds no token.
            bare = request.url.remove_query_params("token")
            answer = RedirectResponse(f"/{bare.path.lstrip('/')}?{bare.query}".rstrip("?"), 303)
        return await (answer or self.app)(scope, receive, with_headers)

    @cached_property
    def _cookie(self) -> str:
        """Its name differs between servers, since a browser gives all ports the same cookies."""
        return f"honed-{digest('name', self.token)[:8]}={digest('value', self.token)}"

    def _is_token(self, given: bytes) -> bool:
        return bool(self.token and secrets.compare_digest(given, self.token.encode()))

    def _refusal(self, request: Request, in_address: bool) -> Response | None:
        scope, headers = request.scope, request.headers
        host, is_reading = headers.get("host", ""), request.method in ("GET", "HEAD")
        if self.token:
            is_open = is_reading and self.open_paths.fullmatch(scope["path"])
            name, _, value = self._cookie.partition("=")
            cookie = request.cookies.get(name, "")
            is_known = secrets.compare_digest(cookie.encode(), value.encode())
            if not (is_open or in_address or is_known or self._is_token(_password(headers))):
                ask = {"WWW-Authenticate": 'Basic realm="Honed", charset="UTF-8"'}
                return PlainTextResponse(_HOW_TO_ENTER, 401, ask)
        elif not is_local_name(host):
            return PlainTextResponse("Open this page as localhost or 127.0.0.1.", 403)
        foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        foreign = foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign and not is_reading:
            return PlainTextResponse("This form was sent from another site.", 403)
        return None


def _password(headers: Headers) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    return given.encode("latin-1")
