"""Core objects as the JSON that the store and files keep."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

T = TypeVar("T")


def dump(value: object, *leave_out: str) -> Any:
    return _adapter(type(value)).dump_python(value, mode="json", exclude=set(leave_out))


def load(kind: type[T], record: Any) -> T:
    value: T = _adapter(kind).validate_python(record)
    return value


def as_text(value: object) -> str:
    """What a user's function returned: itself if it is text, or else its JSON."""
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
