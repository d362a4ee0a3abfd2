"""Honed's own JSON: every entry of a version, with its votes and trials."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, TypeVar

import pydantic

from honed.core.entry import Entry, Snapshot, Votes, number_of
from honed.core.errors import DamageError, InputError
from honed.core.evidence import Evidence, Trial
from honed.core.guard import Guard
from honed.core.journal import Copy
from honed.guards.vetting import check_syntax
from honed.support.identity import digest
from honed.support.records import load

T = TypeVar("T")
FORMAT = 2
# Files from before the scope `never` mark such examples by their section. See migration 0003.
_NEVER_SHOWN = ("wish readings", "standing wishes")


class Header(pydantic.BaseModel, extra="forbid"):
    honed: int = FORMAT
    origin: str = ""
    last_entry: int = pydantic.Field(default=0, ge=0, lt=10**9)
    stamp: str = ""
    tenant: str | None = pydantic.Field(default=None, exclude_if=lambda tenant: tenant is None)
    instructions: str = ""
    choices: tuple[str, ...] = ()

    @pydantic.field_validator("honed")
    @classmethod
    def _is_known(cls, format: int) -> int:
        if format > FORMAT:
            raise ValueError("a newer Honed wrote this file; upgrade to read it")
        return format


class _Merit(pydantic.BaseModel):
    helpful: pydantic.NonNegativeInt = 0
    harmful: pydantic.NonNegativeInt = 0
    trials: tuple[Trial, ...] = ()


def write(copy: Copy) -> str:
    entries = [
        as_record(entry)
        | asdict(copy.votes.get(entry.id, Votes()))
        | {"trials": list(map(asdict, copy.evidence.get(entry.id, Evidence()).trials))}
        for entry in copy.snapshot.entries
    ]
    document = header_of(copy).model_dump() | {"entries": entries}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def read(document: dict[str, Any], lines: Iterator[int]) -> Copy:
    """`lines` gives the line that each entry starts on."""
    records = document.pop("entries")
    header = checked(Header, document, 1)
    entries: list[tuple[int, Entry]] = []
    votes, evidence = {}, {}
    for record, line in zip(records, lines, strict=False):
        merit = checked(_Merit, record, line)
        entry = read_entry({k: v for k, v in record.items() if k not in _Merit.model_fields}, line)
        entries.append((line, entry))
        if entry.id:
            votes[entry.id] = Votes(merit.helpful, merit.harmful)
            evidence[entry.id] = Evidence(merit.trials)
    return Copy(**identity(header, entries), votes=votes, evidence=evidence)


def as_record(entry: Entry) -> dict[str, Any]:
    """A guard's `seal` names the condition that its evidence is for."""
    record = asdict(entry)
    if entry.guard:
        record["guard"]["seal"] = _seal(entry.guard, entry.text)
    return record


def _seal(guard: Guard, text: str) -> str:
    return digest(guard.condition, text if guard.judged else "")[:8]


def header_of(copy: Copy) -> Header:
    return Header(
        origin=copy.origin,
        last_entry=copy.last_entry,
        stamp=copy.stamp,
        tenant=copy.tenant,
        instructions=copy.snapshot.instructions,
        choices=copy.snapshot.choices,
    )


def identity(header: Header, entries: list[tuple[int, Entry]]) -> dict[str, Any]:
    """The fields of a copy, from a header and the entries with their lines."""
    first_lines: dict[str, int] = {}
    for line, entry in entries:
        if entry.id in first_lines:
            raise DamageError(line, f"{entry.id} is also on line {first_lines[entry.id]}")
        first_lines |= {entry.id: line} if entry.id else {}
    snapshot = Snapshot(
        instructions=header.instructions,
        choices=header.choices,
        entries=tuple(entry for _, entry in entries),
    )
    last = max([header.last_entry, *map(number_of, first_lines)])
    return {
        "snapshot": snapshot,
        "last_entry": header.last_entry or last,
        "origin": header.origin,
        "stamp": header.stamp,
        "tenant": header.tenant,
        "marks_proposals": header.honed > 1,
    }


def read_entry(fields: dict[str, Any], line: int) -> Entry:
    if unknown := sorted(set(fields) - {*Entry.__dataclass_fields__, "kind"}):
        raise DamageError(line, f"an entry has no field {unknown[0]!r}")
    status = str(fields.get("status", "active")).strip().lower()  # A reviewer types it.
    entry = checked(Entry, fields | {"status": status}, line)
    if not entry.text.strip():
        raise DamageError(line, "an entry needs text")
    if entry.kind == "example" and entry.section in _NEVER_SHOWN:
        return replace(entry, scope="never")
    if not (guard := entry.guard):
        return entry
    try:
        check_syntax(guard)
    except InputError as error:
        raise DamageError(line, str(error)) from None
    if fields["guard"].get("seal") not in (None, _seal(guard, entry.text)):
        guard = replace(guard, set_by="file", evidence="", convention=None)
    return replace(entry, guard=guard)


def checked(kind: type[T], value: object, line: int) -> T:
    try:
        return load(kind, value)
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise DamageError(line, f"{field!r}: " * bool(field) + first["msg"]) from None
