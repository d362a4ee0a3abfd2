"""Stable names for jobs, calls and texts, and the time of day."""

import hashlib
from datetime import UTC, datetime, timedelta

import pydantic_core


def digest(*parts: object) -> str:
    return hashlib.sha256(pydantic_core.to_json(parts)).hexdigest()[:32]


def now() -> str:
    return ago(timedelta())


def ago(age: timedelta) -> str:
    return (datetime.now(UTC) - age).isoformat(timespec="seconds")
