"""Core objects as the JSON that the store and files keep."""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, TypeGuard, TypeVar

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json, to_jsonable_python

T = TypeVar("T")


def dump(value: object, *leave_out: str) -> Any:
    return _adapter(type(value)).dump_python(value, mode="json", exclude=set(leave_out))


def load(kind: type[T], record: Any) -> T:
    value: T = _adapter(kind).validate_python(record)
    return value


def dump_json(value: object) -> bytes:
    return _adapter(type(value)).dump_json(value)


def load_json(kind: type[T], content: bytes) -> T:
    value: T = _adapter(kind).validate_json(content)
    return value


def as_text(value: object) -> str:
    """What a user's function returned: itself if it is text, or else its JSON."""
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()


def as_json(value: object) -> Any:
    """A function's arguments as JSON data. A `Decimal` stays a number, and not pydantic's text."""
    return _with_numbers(_adapter(object).dump_python(value, by_alias=True))


def _with_numbers(value: object) -> Any:
    if isinstance(value, dict):
        return {str(as_json(key)): _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_numbers, value))
    return float(value) if isinstance(value, Decimal) else to_jsonable_python(value, fallback=str)


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def is_model_type(kind: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
