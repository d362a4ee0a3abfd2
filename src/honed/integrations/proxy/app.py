"""The proxy as a web application: who may use it, and where each request goes."""

import asyncio
import json
import posixpath
import re
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import httpx2
import uvicorn
from starlette.types import Receive, Scope, Send

from honed.core.errors import BlockedError, HonedError, InputError, StoreError
from honed.core.guard import ANSWER
from honed.core.model import Model
from honed.integrations.proxy.chat import Chat
from honed.integrations.proxy.dialect import Dialect, RefusedError
from honed.integrations.proxy.exchange import Exchange
from honed.integrations.proxy.history import key_of
from honed.integrations.proxy.ledger import Ledger
from honed.integrations.proxy.messages import Messages
from honed.integrations.proxy.responses import Responses
from honed.integrations.proxy.wire import Caller, Upstream, passed_on, unreachable
from honed.models.judging import Judge
from honed.playbook import Playbook
from honed.runs.formats.feedback import read_feedback
from honed.runs.formats.parts import MISSHAPEN, Record, decoded
from honed.support.background import Deadline, in_own_thread
from honed.support.hosts import is_local_name

# Longer than clients and load balancers keep a connection, so that it is they who close it.
KEEP_ALIVE_SECONDS = 75
STOPPING_SECONDS = 20
_DIALECTS: dict[str, type[Dialect]] = {
    "/chat/completions": Chat,
    "/responses": Responses,
    "/v1/messages": Messages,
}
# Here a model's turn reaches the caller in a way of its own, or later.
_TURNS = re.compile(
    r"/(batches|threads(/[^/]+)?/runs(/.*)?|realtime(/.*)?|(agents/|live/)?sessions(/.*)?)"
    r"(?<!/cancel)$"
)
_NO_TURNS = re.compile(r"/(count_tokens|input_tokens|compact|assistants.*|agents.*)$")
_CONVERSATION = re.compile(r"/v1/conversations(?:/([^/]+)/items)?")
_RESPONSE = re.compile(r"/v1/responses/([^/]+)")


def dialect_of(path: str) -> type[Dialect] | None:
    """Whichever way the path is spelt, since the upstream may take it."""
    path = posixpath.normpath(path).lower().replace("//", "/")
    path = "/v1/messages" if path == "/messages" else path
    return next((dialect for end, dialect in _DIALECTS.items() if path.endswith(end)), None)


class Proxy:
    """Without a `judge`, each request's own model is one."""

    def __init__(
        self, book: Playbook, upstream: Upstream, judge: Model | None, token: str | None
    ) -> None:
        self._book, self._upstream, self._judge, self._token = book, upstream, judge, token
        self._ledger = Ledger(book)
        book.recall("Warm up.", guarded=True)  # No request should wait for what loads only once.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self._ledger.scribe.flush()
            await in_own_thread(self._book.flush, self._ledger.requests.deadline)
            return await send({"type": "lifespan.shutdown.complete"})
        caller = Caller(scope, receive, send)
        try:
            self._admit(caller)
            await self._route(caller)
        except RefusedError as error:
            await caller.refuse(error)
        except HonedError as error:
            status = {InputError: 400, StoreError: 503}
            own = next((code for kind, code in status.items() if isinstance(error, kind)), 502)
            await caller.refuse(RefusedError(own, str(error), retry=own == 503))
        return None

    def _admit(self, caller: Caller) -> None:
        given = caller.header("x-honed-token").encode()
        if self._token and not secrets.compare_digest(given, self._token.encode()):
            raise RefusedError(401, "Give the proxy's token in the header x-honed-token.")
        if not (self._token or is_local_name(caller.header("host"))):
            raise RefusedError(403, "Reach it as localhost or 127.0.0.1, or give it a token.")
        if caller.header("origin") or caller.header("sec-fetch-site") not in ("", "none"):
            raise RefusedError(403, "The proxy takes no requests from web pages.")
        if caller.header("upgrade").lower() == "websocket":
            raise RefusedError(400, "What passes over a WebSocket can't be checked. Use HTTP.")
        if not caller.scope["raw_path"].startswith(b"/"):
            raise RefusedError(400, "Give the proxy as the base URL, not as an HTTP proxy.")

    async def _route(self, caller: Caller) -> None:
        path, posts = caller.scope["path"], caller.scope["method"] == "POST"
        dialect = dialect_of(path) if posts else None
        if path.removeprefix("/v1").startswith("/honed/"):
            own = {"feedback": self._feedback, "check": self._check}.get(path.rpartition("/")[2])
            if not (own and posts):
                raise RefusedError(404, "There are POST /honed/feedback and POST /honed/check.")
            reply = await own(caller, _as_object(await caller.read()))
            await caller.reply(200, json.dumps(reply).encode())
        elif dialect:
            content = await caller.read()
            await _until_it_hangs_up(caller, self._serve(caller, dialect, content))
        elif caller.header("content-type").startswith("multipart/") and not _TURNS.search(path):
            await self._pass_on(caller, None)
        else:
            content = await caller.read()
            await _until_it_hangs_up(caller, self._pass_on_other(caller, content))

    async def _serve(self, caller: Caller, dialect: type[Dialect], content: bytes) -> None:
        body = _as_object(content)
        try:
            api = dialect(body)
            exchange = Exchange(self._ledger, self._upstream, self._judge, caller, api)
        except MISSHAPEN:
            raise RefusedError(400, f"The request's {dialect.listed} can't be read.") from None
        if not api.uncheckable:
            return await exchange.run()
        may_call = api.previous or any(map(body.get, ("tools", "functions", "prompt")))
        await self._refuse_if_guarded(caller, api.uncheckable, "" if may_call else ANSWER)
        await self._pass_on(caller, content)
        return None

    async def _pass_on_other(self, caller: Caller, content: bytes) -> None:
        path, deadline = posixpath.normpath(caller.scope["path"]), self._deadline()
        body = decoded(content.decode(errors="replace"))
        body = body if isinstance(body, dict) else {}
        if caller.scope["method"] == "POST":
            if _TURNS.search(path) or (body.get("tools") and not _NO_TURNS.search(path)):
                await self._refuse_if_guarded(caller, path, "")
            elif path.endswith("/completions"):
                await self._refuse_if_guarded(caller, path, ANSWER)
            elif conversation := _CONVERSATION.fullmatch(path):
                return await self._add_items(caller, conversation[1], body)
        own_path = b""
        if asked := _RESPONSE.match(path):  # Its first id may be that of a try that was blocked.
            key = key_of("id", caller.tenant(), asked[1])
            known = await self._ledger.find(key, caller.tenant(), deadline)
            if known and known.mark.alias:
                own_path = path.replace(asked[1], known.mark.alias).encode()
        return await self._pass_on(caller, content, own_path)

    async def _pass_on(self, caller: Caller, content: bytes | None, path: bytes = b"") -> None:
        """Without `content`, the request's body is streamed."""
        headers = passed_on(caller.scope["headers"], as_sent=True)
        body = caller.chunks() if content is None else content
        try:
            async with await self._upstream.send(caller, headers, body, path) as reply:
                await caller.begin(reply.status_code, passed_on(reply.headers.raw, as_sent=True))
                async for chunk in reply.stream:  # type: ignore[union-attr]
                    await caller.write(chunk)
                await caller.write(b"", ends=True)
        except httpx2.HTTPError as error:
            if not caller.has_begun:  # Otherwise the server drops the connection, as it should.
                raise unreachable(error) from None

    async def _add_items(self, caller: Caller, id: str | None, body: Record) -> None:
        """What is put into a conversation at the provider is part of its history."""
        try:
            async with await self._upstream.post(caller, body) as reply:
                content = await reply.aread()
        except httpx2.HTTPError as error:
            raise unreachable(error) from None
        if reply.is_success:
            items, own = body.get("items") or [], id or _as_object(content).get("id", "")
            await self._ledger.add_items(own, caller.tenant(), items, not id, self._deadline())
        caller.extra = passed_on(reply.headers.raw)
        await caller.reply(reply.status_code, content)

    async def _refuse_if_guarded(self, caller: Caller, what: str, step: str) -> None:
        await self._ledger.read_guards(self._deadline())
        if self._ledger.may_block(caller.tenant(), step):
            raise RefusedError(
                400,
                f"Guards are enforced, and with {what} a reply can't be checked. Ask for one reply "
                "at a time, from /v1/chat/completions, /v1/responses or /v1/messages.",
            )

    async def _feedback(self, caller: Caller, body: Record) -> Record:
        id, tenant = body.get("id") or caller.name, caller.tenant(body.get("tenant"))
        if not (id and (said := read_feedback(body))):
            raise InputError("Give the run's id, and passed or a score.")
        try:
            async with asyncio.timeout(self._deadline().left()):
                await asyncio.shield(self._ledger.scribe.flush())
                await in_own_thread(self._book.feedback, id, tenant=tenant, **vars(said))
        except TimeoutError:
            raise StoreError("The store has not taken the feedback yet. Send it again.") from None
        caller.run = re.sub(r"[\0-\x1f\x7f]", "", str(id)).strip()
        return {"id": id}

    async def _check(self, caller: Caller, body: Record) -> Record:
        if not isinstance(calls := body.get("calls"), list):
            raise InputError('Give "calls": a list, each {"name": …, "arguments": {…}}.')
        tenant = caller.tenant(body.get("tenant"))
        await self._ledger.read_guards(self._deadline())
        guards = self._ledger.guards(caller.name, tenant, Judge(self._judge))
        try:
            reasons = await guards.acheck_turn(calls, body.get("messages"), tools=body.get("tools"))
        except BlockedError as error:
            reasons = [str(error)] * len(calls)
        return {"reasons": reasons}

    def _deadline(self) -> Deadline:
        return Deadline(self._ledger.requests.deadline)


def server(app: Proxy) -> uvicorn.Server:
    """It logs no request, since a query may hold a key."""
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="error",
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=STOPPING_SECONDS,
    )
    return uvicorn.Server(config)


def _as_object(content: bytes) -> Record:
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(content), dict):
            return body
    raise RefusedError(400, "The body must be one JSON object, and not compressed.")


async def _until_it_hangs_up(caller: Caller, work: Coroutine[Any, Any, None]) -> None:
    """Cancelling the work closes its connection to the upstream, which then stops too."""
    working, watching = asyncio.create_task(work), asyncio.create_task(caller.hung_up())
    watching.add_done_callback(lambda _: working.cancel())
    try:
        with suppress(asyncio.CancelledError):
            await working
    finally:
        watching.cancel()
