"""A request's history, and the keys by which its conversation is known."""

import hashlib
from itertools import takewhile
from typing import Any

from honed.integrations.proxy.dialect import Dialect
from honed.runs.formats.parts import Record, as_arguments, first

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_INCIDENTAL = ("cache_control", "id", "status")


class Asked:
    """A request's messages: those `before` the agent's last `turn`, it, and the `news` since.

    `added` is all that is not in the conversation which its `key` names.
    """

    def __init__(self, api: Dialect, tenant: str | None) -> None:
        self.all, self.tenant, self.previous = api.history(), tenant, api.previous
        is_agents = list(map(api.is_agents, self.all))
        start = end = max((at + 1 for at, own in enumerate(is_agents) if own), default=0)
        while start and is_agents[start - 1]:
            start -= 1
        self.before, self.turn, self.news = self.all[:start], self.all[start:end], self.all[end:]
        self.instructions = list(takewhile(_instructs, self.before))
        self.added = self.all if self.previous else self.news
        self._earlier = gist(self.all[:end])
        self._whole = self._earlier + gist(self.news)
        self.size = len(self._whole)

    @property
    def key(self) -> str:
        """Of the conversation as it stood before this request."""
        if self.previous:
            return key_of("id", self.tenant, self.previous)
        return key_of("history", self.tenant, self._earlier)

    def keys_after(self, turn: list[Record], ids: list[str]) -> list[str]:
        """Those that the next request may have, after this reply."""
        keys = [key_of("id", self.tenant, id) for id in ids]
        if not self.previous:
            keys.append(key_of("history", self.tenant, self._whole + gist(turn)))
        return keys


def key_of(kind: str, tenant: str | None, text: str) -> str:
    named = f"{tenant!r} {text}".encode(errors="surrogatepass")
    return f"{kind} {hashlib.sha256(named).hexdigest()[:32]}"


def gist(item: Any) -> str:
    """What is left of messages whichever way a client rewrites them.

    Clients add nulls, drop thinking, move cache marks, respace JSON, and turn blocks into a text.
    """
    if isinstance(item, str):
        return item.strip()
    if isinstance(item, list):
        return "".join(map(gist, item))
    if not isinstance(item, dict):
        return str(item or "")
    if "role" in item:
        calls = item.get("tool_calls") or item.get("function_call")
        return f"\0{item['role']}{gist(item.get('content'))}{gist(calls) if calls else ''}"
    if item.get("type") in _THOUGHTS:
        return ""
    named = item.get("function") or item.get("custom") or item
    if "name" in named and "output" not in named:
        arguments = as_arguments(named.get("arguments") or named.get("input"))
        return f"\0{item.get('call_id') or item.get('id')}{named['name']}{arguments}"
    if (said := first(item, "text", "content", "output")) is not None:
        return gist(said)
    return str(sorted((k, v) for k, v in item.items() if v and k not in _INCIDENTAL))


def _instructs(message: Record) -> bool:
    return message.get("role") in ("system", "developer")
