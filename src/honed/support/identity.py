"""Stable names for tenants, jobs, calls and texts, and the time of day."""

import hashlib
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import pydantic_core

from honed.core.errors import InputError
from honed.support.masking import well_formed


def digest(*parts: object) -> str:
    return hashlib.sha256(pydantic_core.to_json(parts)).hexdigest()[:32]


def given(record: Any) -> dict[str, object]:
    """A dataclass's fields that aren't at their default, so that a new field changes no digest."""
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {field.name: value for field, value in values if value != field.default}


def plain(text: str) -> str:
    """Two texts that agree in this form say the same thing."""
    return " ".join(text.casefold().split()).rstrip(".?!")


def as_id(name: object) -> str:
    """A program may name a run, or a tenant, by a number or a UUID."""
    return well_formed(str(name))


def as_tenant(name: object) -> str | None:
    """An empty name is refused: taken for none, it would show a customer's lessons to all."""
    if name is not None and not str(name).strip():
        raise InputError("The tenant's name is empty. Name the customer, or give no tenant.")
    return None if name is None else as_id(name)


def now() -> str:
    return ago(timedelta())


def ago(age: timedelta) -> str:
    return (datetime.now(UTC) - age).isoformat(timespec="seconds")
