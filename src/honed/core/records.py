"""Core objects as the JSON that the store and files keep."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


def dump(value: object, *leave_out: str) -> Any:
    return _adapter(type(value)).dump_python(value, mode="json", exclude=set(leave_out))


def load(kind: type[T], record: Any) -> T:
    value: T = _adapter(kind).validate_python(record)
    return value


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
