"""Tells which format a playbook's file is in, and reads or writes it."""

import json
import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from honed.core.errors import DamageError, InputError
from honed.core.journal import Copy
from honed.entries.formats import agents, block, foreign, markdown, native, skill
from honed.entries.recall import fit_the_prefix
from honed.support.files import opening, read_text, write_whole

FileFormat = Literal["json", "markdown", "ace", "skillbook", "skill", "agents"]
_WRITERS: dict[FileFormat, Callable[[Copy], str]] = {
    "json": native.write,
    "ace": foreign.write_paper,
    "skillbook": foreign.write_skillbook,
}
_ENDINGS: dict[str, FileFormat] = {
    ".skillbook.json": "skillbook",
    ".json": "json",
    ".md": "markdown",
    ".txt": "ace",
}


_log = logging.getLogger("honed")


def write_copy(copy: Copy, path: Path, format: FileFormat | None, known: Collection[str]) -> None:
    """No line that a person wrote is lost. `known` are the texts that the playbook has held."""
    if format == "skill" or (not format and (path.name == skill.FILE or not path.suffix)):
        format, path = "skill", _skill_file(path)
    elif not format and path.name.lower() in agents.NAMES:
        format = "agents"
    by_ending = (own for ending, own in _ENDINGS.items() if path.name.lower().endswith(ending))
    format = format or next(by_ending, None)
    if not format or format not in get_args(FileFormat):
        raise InputError(
            f"{path}: end the name in {', '.join(_ENDINGS)}, "
            f"or give one of the formats {', '.join(get_args(FileFormat))}."
        )
    with opening(path):
        old = path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""
    with _naming(path):
        if format in ("markdown", "agents", "skill") and "\0" in old:
            raise DamageError(1, "this is not UTF-8 text; save it as UTF-8")
        if format == "skill":
            new = skill.write(_shared(copy, path), path.parent.absolute().name, old)
        elif format in ("markdown", "agents"):
            new = _in_markdown(copy, path, old, format, known)
        else:
            if old.strip():
                _must_be_a_playbook(path)
            new = _WRITERS[format](copy if format == "json" else _shared(copy, path))
    write_whole(path, new.encode(errors="surrogateescape"))


def _in_markdown(
    copy: Copy, path: Path, old: str, format: FileFormat, known: Collection[str]
) -> str:
    export = markdown.own_part(old) if block.split(old)[1] is None else None
    before, after = (old[: export.start()], old[export.end() :]) if export else (old, "")
    if format == "markdown" and (export or not old.strip()):
        return before + markdown.write(copy) + after
    return agents.write(_shared(copy, path), before + after, known)


def _shared(copy: Copy, path: Path) -> Copy:
    """For a file that is shown whole, to whoever asks."""
    entries = [entry for entry in copy.snapshot.entries if entry.scope != "never"]
    if count := sum(entry.is_open for entry in entries if not entry.is_for(copy.tenant)):
        _log.warning("%s can't keep tenants apart, so their entries are left out: %d.", path, count)
    shared = tuple(entry for entry in entries if entry.is_for(copy.tenant))
    return replace(copy, snapshot=replace(copy.snapshot, entries=shared))


def _must_be_a_playbook(path: Path) -> None:
    with suppress(InputError):
        if read_copy(path)[1] in _WRITERS:
            return
    raise InputError(f"{path} is not a playbook, so it is left as it was. Name another file.")


def _skill_file(path: Path) -> Path:
    folder = path.parent if path.name == skill.FILE else path
    if not skill.is_valid_name(folder.absolute().name):
        raise InputError(
            f"{folder}: a skill has its folder's name, which may hold only lower-case letters, "
            "digits and hyphens. Choose one such as sql-lessons."
        )
    return folder / skill.FILE


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DamageError as damage:
        raise InputError(f"{path}, {damage}. Nothing was changed.") from None


def read_copy(path: Path) -> tuple[Copy, FileFormat]:
    with _naming(path):
        copy, format = _read(text := read_text(path), path)
    is_export = markdown.own_part(text) or block.split(text)[1] is not None
    if not (copy.snapshot.entries or copy.origin or is_export or format in ("json", "skillbook")):
        raise InputError(f"{path} holds no entries. Check that it is a playbook.")
    return copy, format


def scoped(copy: Copy, format: FileFormat) -> Copy:
    """A large file from elsewhere would fill the prefix with whatever comes first in it."""
    if copy.origin or format == "json" or fit_the_prefix(copy.snapshot.entries):
        return copy
    similar = tuple(replace(entry, scope="similar") for entry in copy.snapshot.entries)
    return replace(copy, snapshot=replace(copy.snapshot, entries=similar))


def _read(text: str, path: Path) -> tuple[Copy, FileFormat]:
    suffix = path.suffix.lower()
    if suffix == ".json" or text.lstrip().startswith("{"):
        return _read_json(text)
    first = next((x for x in text.split("\n") if x.strip() and not x.startswith("#")), "")
    if foreign.BULLET.fullmatch(first) or (suffix == ".txt" and not first.startswith(("-", "<"))):
        return foreign.read_paper(text), "ace"
    if block.split(text)[1] is None:
        if markdown.is_marked(text) or suffix not in (".md", ".mdc", ".markdown"):
            return markdown.read(text), "markdown"
        with suppress(DamageError):
            if path.name.lower() not in agents.NAMES:
                return markdown.read(text), "markdown"
    copy, left_out = agents.read(text)
    if left_out:
        _log.warning("%s: these are not read as rules: %s.", path, "; ".join(left_out))
    return copy, "agents"


def _read_json(text: str) -> tuple[Copy, FileFormat]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise DamageError(error.lineno, f"this is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise DamageError(1, "this nests too deeply, or has too long a number") from None
    if isinstance(document, dict) and isinstance(document.get("entries"), list):
        return native.read(document, _lines_of_members(text, "entries")), "json"
    if isinstance(document, dict) and isinstance(document.get("skills"), dict):
        lines = _lines_of_members(text, "skills")
        return foreign.read_skillbook(document["skills"], lines), "skillbook"
    raise DamageError(1, "a playbook is an object with 'entries', or a skillbook with 'skills'")


def _lines_of_members(text: str, key: str) -> Iterator[int]:
    """The line that each member of a list or object starts on, which `json` doesn't tell."""
    opening = re.search(rf'"{key}"\s*:\s*([\[{{])', text)
    at, line, counted = opening.end() if opening else 0, 1, 0
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,:]*")
    while opening:
        for part in range(1 if opening[1] == "[" else 2):
            at = gap.match(text, at).end()  # type: ignore[union-attr]
            if part == 0:
                line, counted = line + text.count("\n", counted, at), at
                yield line
            at = decoder.raw_decode(text, at)[1]
    while True:
        yield 1
