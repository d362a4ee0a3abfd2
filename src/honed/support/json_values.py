"""Reads JSON Lines a line at a time, or JSON that is laid out over many lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.support.files import MAX_SIZE, read_lines, read_text, too_large

_VALUE = re.compile(r"\S")
_OPENS_A_LAYOUT = re.compile(r'[\s\[{]+("\w+": ?[\[{]+\s*)?')
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value with its line, a list's items singly. An `InputError` stands for a bad line."""
    lines = enumerate(read_lines(path), start=1)
    start, opening = next(((number, line) for number, line in lines if line.strip()), (0, ""))
    if _OPENS_A_LAYOUT.fullmatch(opening):
        if path.stat().st_size > MAX_SIZE:
            raise too_large(path)
        values = values_in(opening + "".join(line for _, line in lines), start)
    else:
        numbered = chain([(start, opening)], lines)
        values = ((number, _parsed(line)) for number, line in numbered if line.strip())
    for number, value in values:
        for item in value if isinstance(value, list) else [value]:
            yield number, item


def read_json(path: Path) -> Any:
    """The one value in a file."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}). Correct it.") from None


def _parsed(line: str) -> Any:
    if not line.isascii() and _UNDECODED.search(line):
        return InputError("This is not UTF-8 text. Save the file as UTF-8.")
    try:
        return json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return InputError("This is not one JSON object.")


def values_in(text: str, line: int = 1) -> Iterator[tuple[int, Any]]:
    """JSON values that follow each other, with their lines. An `InputError` ends them."""
    at, decoder = 0, json.JSONDecoder()
    while found := _VALUE.search(text, at):
        start = found.start()
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line of JSON Lines that is cut short shows only where the next one starts.
            end = len(text[: error.pos].rstrip()) if error.colno == 1 else error.pos
            line += text.count("\n", start, end)
            yield line, InputError(f"not valid JSON ({error.msg}). Correct it.")
            return
        except (ValueError, RecursionError):
            yield line, InputError("nested too deeply, or a number is too long. Correct it.")
            return
        yield line, value
        line += text.count("\n", start, at)
