"""Tells which format a playbook's file is in, and reads or writes it."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from honed.core.errors import InputError
from honed.core.journal import Copy
from honed.formats.files import read_text, write_whole
from honed.memory.formats import foreign, markdown, native, skill
from honed.memory.formats.damage import DamageError

FileFormat = Literal["json", "markdown", "ace", "skillbook", "skill"]
_WRITERS: dict[FileFormat, Callable[[Copy], str]] = {
    "json": native.write,
    "markdown": markdown.write,
    "ace": foreign.write_paper,
    "skillbook": foreign.write_skillbook,
}
_ENDINGS: dict[str, FileFormat] = {
    ".skillbook.json": "skillbook",
    ".json": "json",
    ".md": "markdown",
    ".txt": "ace",
}


def write_copy(copy: Copy, path: Path, format: FileFormat | None) -> None:
    if format == "skill" or (not format and (path.name == skill.FILE or not path.suffix)):
        return _write_skill(copy, path.parent if path.name == skill.FILE else path)
    format = format or next(
        (f for end, f in _ENDINGS.items() if path.name.lower().endswith(end)), None
    )
    if format not in _WRITERS:
        raise InputError(
            f"{path}: end the name in {', '.join(_ENDINGS)}, "
            f"or give one of the formats {', '.join(_WRITERS)}, skill."
        )
    return write_whole(path, _WRITERS[format](copy).encode())


def _write_skill(copy: Copy, folder: Path) -> None:
    if not skill.is_valid_name(name := folder.absolute().name):
        raise InputError(
            f"{folder}: a skill has its folder's name, which may hold only lower-case letters, "
            "digits and hyphens. Choose one such as sql-lessons."
        )
    write_whole(folder / skill.FILE, skill.write(copy, name).encode())


def read_copy(path: Path) -> tuple[Copy, FileFormat]:
    try:
        copy, format = _read(read_text(path), path.suffix.lower())
    except DamageError as damage:
        raise InputError(
            f"{path}, line {damage.line}: {damage.cause}. Nothing was changed."
        ) from None
    if not (copy.origin or copy.snapshot.entries or format == "json"):
        raise InputError(f"{path} holds no entries. Check that it is a playbook.")
    return copy, format


def _read(text: str, suffix: str) -> tuple[Copy, FileFormat]:
    if suffix == ".json" or text.lstrip().startswith("{"):
        return _read_json(text)
    first = next((x for x in text.split("\n") if x.strip() and not x.startswith("#")), "")
    if foreign.BULLET.fullmatch(first) or (suffix == ".txt" and not first.startswith(("-", "<"))):
        return foreign.read_paper(text), "ace"
    return markdown.read(text), "markdown"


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
        return foreign.read_skillbook(
            document["skills"], _lines_of_members(text, "skills")
        ), "skillbook"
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
