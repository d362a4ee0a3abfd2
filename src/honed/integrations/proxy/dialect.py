"""What the proxy must know of an API. A reply, in any of them, is a head and a list of parts."""

import json
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

from honed.core.model import Request
from honed.runs.formats.parts import Record

Kind = Literal["text", "thought", "call", "other"]
# Where an event belongs: to the part at an index, to the reply's end, or to none.
Place = int | Literal["opening", "end", "failure", "aside"]
# What the model is told of a blocked turn: each call with its result, or why not that answer.
Objection = list[tuple[Record, str]] | str
NOT_MADE = "This call was not made."


class RefusedError(Exception):
    """The proxy's own error, for the caller."""

    def __init__(self, status: int, message: str, *, retry: bool = False) -> None:
        super().__init__(message)
        self.status, self.retry = status, retry

    @property
    def body(self) -> Record:
        """In a shape that the SDKs of all three APIs read, as a reply or as a stream's event."""
        kind = "api_error" if self.status >= 500 else "invalid_request_error"
        error = {"message": f"Honed: {self}", "code": None, "param": None}
        return {"type": "error", **error, "error": {"type": kind, **error}}


@dataclass
class Try:
    """One try of the model's. A dialect keeps `notes` while it reads the stream."""

    head: Record = field(default_factory=dict)
    parts: dict[int, Record] = field(default_factory=dict)
    is_whole: bool = False
    notes: dict[Any, Any] = field(default_factory=dict)

    def in_order(self) -> list[Record]:
        return [self.parts[at] for at in sorted(self.parts)]


class Dialect(ABC):
    """One request's API. It is made for that request, and may remember what it has streamed."""

    listed = "messages"

    def __init__(self, body: Record) -> None:
        self.body = body

    # The request.

    @abstractmethod
    def history(self) -> list[Record]:
        """Its instructions, and then its messages."""

    def is_agents(self, message: Record) -> bool:
        return message.get("role") == "assistant"

    @property
    def previous(self) -> str:
        """The id of a history that the provider holds, and that the request goes on from."""
        return ""

    @property
    def uncheckable(self) -> str:
        """What it asks for that can't be held and checked."""
        return ""

    @abstractmethod
    def hosted(self) -> list[str]:
        """The names of its tools that the provider runs."""

    @abstractmethod
    def request(self, lessons: str, alias: str, owed: list[Record]) -> Record:
        """For the upstream, which knows `previous` as `alias`, and still awaits what is `owed`."""

    def again(self, request: Record, parts: list[Record], objection: Objection) -> Record:
        turn = self.turn(parts) if parts else []
        return request | {self.listed: [*request[self.listed], *turn, *self.told(objection)]}

    def told(self, objection: Objection) -> list[Record]:
        if isinstance(objection, str):
            return [{"role": "user", "content": objection}]
        return self.results(objection)

    @abstractmethod
    def results(self, results: list[tuple[Record, str]]) -> list[Record]:
        """The messages that give these calls these errors."""

    @abstractmethod
    def question(self, request: Request, schema: Record | None) -> Record:
        """A judge's request to the same model."""

    # The reply.

    @abstractmethod
    def parts(self, whole: Record) -> list[Record]: ...

    @abstractmethod
    def kind(self, part: Record) -> Kind:
        """A call is one that the caller would run."""

    def calls(self, parts: list[Record]) -> list[Record]:
        return [part for part in parts if self.kind(part) == "call"]

    @abstractmethod
    def turn(self, parts: list[Record]) -> list[Record]:
        """As messages of the next request."""

    @abstractmethod
    def whole(self, head: Record, parts: list[Record]) -> Record: ...

    @abstractmethod
    def own(self, text: str, call: tuple[str, Record] | None = None) -> Record:
        """A whole reply that no provider wrote: a text or else a call."""

    def usage(self, read: int, written: int) -> Record:
        return {"input_tokens": read, "output_tokens": written}

    def ids(self, whole: Record, parts: list[Record]) -> list[str]:
        """What a later request's `previous` may call this reply."""
        return []

    # The stream.

    @abstractmethod
    def hear(self, event: Record, reply: Try) -> Place:
        """Adds an upstream's event to the reply. What belongs to the end is left to `ending`."""

    @abstractmethod
    def opening(self, head: Record) -> list[Record]: ...

    @abstractmethod
    def events(self, part: Record) -> list[Record]:
        """For a part that has none of its own."""

    @abstractmethod
    def ending(self, whole: Record) -> list[Record]: ...

    @abstractmethod
    def written(self, event: Record, index: int | None) -> str:
        """As the next event of the caller's stream, where its part has this index."""

    last_words = ""


def as_event(event: Record) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def new_id(prefix: str) -> str:
    return f"{prefix}{uuid.uuid4().hex}"


def with_lessons(instructions: Any, lessons: str) -> Any:
    """They come last, so that what the provider has cached stays whole."""
    if isinstance(instructions, list):
        return [*instructions, {"type": "text", "text": lessons}]
    return f"{instructions}\n\n{lessons}" if instructions else lessons


def added(one: Any, other: Any) -> Any:
    """The usage of two tries."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: added(one.get(name), other.get(name)) for name in one | other}
    if isinstance(one, int | float) and isinstance(other, int | float):
        return other if isinstance(other, bool) else one + other
    return one if other is None else other
