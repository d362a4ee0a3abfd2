"""The one-method protocol that every model fills, and how a role asks it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar, get_args

from honed.core.usage import Usage

T = TypeVar("T")
Role = Literal["generator", "evaluator", "repairer", "reflector", "curator", "grader"]
ROLES: tuple[Role, ...] = get_args(Role)
Finish = Literal["complete", "cut off", "refused"]


@dataclass(frozen=True)
class Request:
    """One self-contained prompt. `system` is the stable part, which a model may cache.

    `examples` are (prompt, reply) pairs that come before `prompt`. A model that can should hold
    its reply to `schema` or `choices`; the caller validates the reply either way. A small model
    also does better held to the regular expression `pattern`, which allows only likely replies.
    """

    role: Role
    system: str
    prompt: str
    examples: tuple[tuple[str, str], ...] = field(default=(), kw_only=True)
    schema: dict[str, Any] | None = field(default=None, kw_only=True)
    choices: tuple[str, ...] = field(default=(), kw_only=True)
    pattern: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = Usage(calls=1, cost=None)
    finish: Finish = "complete"


class Model(Protocol):
    @property
    def name(self) -> str:
        """Names the model and every setting that changes its replies. Never holds a key."""

    async def complete(self, request: Request) -> Reply:
        """Reply once, or raise `ModelError`."""


class Ask(Protocol):
    async def __call__(self, request: Request, read: Callable[[str], T]) -> T:
        """Call the role's model, on the record and within the run's budget.

        `read` turns the reply into a value; a `ValueError` from it marks the reply as unusable.
        """
