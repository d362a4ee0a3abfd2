"""Passes the model's tries on as one reply, and holds back what may yet be blocked."""

import json
import time
from collections import defaultdict
from collections.abc import Collection

import httpx2

from honed.integrations.proxy.dialect import Dialect, Kind, RefusedError, Try
from honed.integrations.proxy.wire import Caller
from honed.runs.formats.parts import Record

# Load balancers and clients hang up on a stream that is silent for long.
QUIET_SECONDS = 10


class EndedError(Exception):
    """The upstream failed, and the caller has been given its words."""


class Relay:
    """Unless the caller asked for a stream, nothing is sent before the end."""

    def __init__(self, api: Dialect, caller: Caller) -> None:
        self._api, self._caller, self._streams = api, caller, bool(api.body.get("stream"))
        self._shown: list[tuple[Try, int]] = []
        self._is_open, self._unsent, self._sent_at = False, "", time.monotonic()
        self._begin_try(Try())

    @property
    def shown(self) -> list[Record]:
        """The parts of the caller's reply so far."""
        return [reply.parts[at] for reply, at in self._shown]

    async def hear(self, response: httpx2.Response, holds: Collection[Kind]) -> Try:
        """Reads one try. Parts of the kinds that it `holds` wait for `show`."""
        self._begin_try(reply := Try())
        if "text/event-stream" in response.headers.get("content-type", ""):
            await self._listen(response, holds)
        else:
            head = json.loads(content := await response.aread())
            if head.get("error") and not any(map(head.get, ("choices", "output", "content"))):
                await self.fail_as(response)
            self._content = content
            reply.head, reply.parts = head, dict(enumerate(self._api.parts(head)))
        return reply

    def show(self, reply: Try, places: Collection[int]) -> None:
        """Lets these parts go to the caller."""
        if reply is not self._reply:
            self._begin_try(reply)
        if self._streams and (opening := self._api.opening(reply.head)) and not self._is_open:
            self._is_open = True
            self._write(opening)
        for at in sorted(set(places) - self._indexes.keys()):
            self._indexes[at] = len(self._shown)
            self._shown.append((reply, at))
            if self._streams:
                events = self._held.pop(at, None) or self._api.events(reply.parts[at])
                self._write(events, self._indexes[at])

    async def end(self, whole: Record, is_untouched: bool) -> None:
        if self._streams:
            self._write(self._api.ending(whole))
            await self._caller.stream(self._unsent + self._api.last_words, ends=True)
        else:
            as_it_came = is_untouched and self._content
            await self._caller.reply(200, as_it_came or json.dumps(whole).encode())

    async def fail(self, error: RefusedError) -> None:
        if self._caller.has_begun:
            await self._caller.stream(self._api.written(error.body, None), ends=True)
        else:
            await self._caller.refuse(error)

    async def fail_as(self, response: httpx2.Response) -> None:
        """Gives the caller the upstream's own error, and raises."""
        content = await response.aread()
        if self._caller.has_begun:
            said = f"The upstream answered {response.status_code}: {response.text}"
            raise RefusedError(response.status_code, said)
        kind = response.headers.get("content-type", "")
        await self._caller.reply(response.status_code, content, kind)
        raise EndedError

    def _begin_try(self, reply: Try) -> None:
        self._reply, self._content = reply, b""
        self._held: dict[int, list[Record]] = defaultdict(list)
        self._indexes: dict[int, int] = {}

    async def _listen(self, response: httpx2.Response, holds: Collection[Kind]) -> None:
        reply, is_first = self._reply, not self._is_open
        async for sent in httpx2.EventSource(response, max_event_size=None):
            if sent.data.startswith("[DONE]"):
                reply.is_whole |= bool(self._api.last_words)
            elif sent.data:
                await self._take(json.loads(sent.data), holds, is_first)
            if self._streams and (self._unsent or time.monotonic() > self._sent_at + QUIET_SECONDS):
                await self._caller.stream(self._unsent or ":\n\n")
                self._unsent, self._sent_at = "", time.monotonic()
        if not reply.is_whole:
            raise RefusedError(502, "The upstream's stream ended before its reply did.", retry=True)

    async def _take(self, event: Record, holds: Collection[Kind], is_first: bool) -> None:
        place = self._api.hear(event, self._reply)
        if place == "failure" and not self._streams:
            raise RefusedError(502, f"The upstream failed: {json.dumps(event)}", retry=True)
        if place == "failure":
            await self._caller.stream(self._unsent + self._api.written(event, None), ends=True)
            raise EndedError
        if not self._streams:
            return
        if isinstance(place, int) and place in self._indexes:
            self._write([event], self._indexes[place])
        elif isinstance(place, int):
            self._held[place].append(event)
            if self._may_show(place, holds):
                self.show(self._reply, [at for at in self._reply.parts if at <= place])
        elif (place == "opening" and is_first) or (place == "aside" and "text" not in holds):
            self._is_open |= place == "opening"
            self._write([event])

    def _may_show(self, place: int, holds: Collection[Kind]) -> bool:
        """A thought goes with what follows it, and nothing overtakes any other held part."""
        parts, kind = self._reply.parts, self._api.kind
        earlier = {kind(part) for at, part in parts.items() if at < place} - {"thought"}
        return not any(own in holds for own in (kind(parts[place]), *earlier))

    def _write(self, events: list[Record], index: int | None = None) -> None:
        self._unsent += "".join(self._api.written(event, index) for event in events)
