"""What every command sends out: an exit status, JSON, and text that is safe in a terminal."""

import io
import json
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import click

import honed
from honed.core.words import counted

# A label, its text, and the style of both.
Row = tuple[str, str, str]

BLANK: Row = ("", "", "")

JSON_STREAM = "honed.json"

LABEL_WIDTH = 11
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Exit(IntEnum):
    DONE = 0
    CHECKS_FAILED = 1
    BAD_INPUT = 2
    SERVICE_FAILED = 3
    INTERRUPTED = 130


def write_any_letter() -> None:
    """Redirected output is UTF-8. On Windows it would be in a code page, which lacks most."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    """Control codes are shown, not obeyed."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def command_line(words: str) -> str:
    """A command to suggest, on the same playbook and store as the one that is running."""
    given, line = click.get_current_context().params, f"honed {words}"
    if given["playbook"] != "default":
        line += f" --playbook {shlex.quote(given['playbook'])}"
    if store := given["store"]:  # An address may hold a password.
        line += f" --store {'URL' if '://' in store else shlex.quote(store)}"
    return printable(line)


def emit(result: dict[str, Any]) -> None:
    click.echo(json.dumps(result), file=click.get_current_context().meta[JSON_STREAM])


def wants_json() -> bool:
    return JSON_STREAM in click.get_current_context().meta


def respond(result: dict[str, Any], message: str) -> None:
    """A command's result: as JSON if that was asked for, and otherwise in words."""
    if wants_json():
        emit(result)
    else:
        say(message)


def say(message: str, style: str = "", *, err: bool = False) -> None:
    click.echo(_styled(printable(message), style), err=err)


def show(rows: Iterable[Row], *, err: bool = False) -> None:
    click.echo(labelled(rows), err=err, nl=False)


def labelled(rows: Iterable[Row]) -> str:
    """Long texts wrap beside their label. Rich's grid would take twenty times as long."""
    width, lines = max(20, shutil.get_terminal_size().columns - LABEL_WIDTH - 1), []
    for label, text, style in rows:
        for line in printable(text).split("\n"):
            for part in textwrap.wrap(line, width, break_on_hyphens=False) or [""]:
                label = _styled(printable(label).rjust(LABEL_WIDTH), style or "dim")
                lines.append(f"{label} {_styled(part, style)}\n")
                label = ""
    return "".join(lines)


def _styled(text: str, style: str) -> str:
    """`style` is a colour, "bold" or "dim"."""
    look: Any = {style: True} if style in ("bold", "dim") else {"fg": style}
    return click.style(text, **look) if style and not os.environ.get("NO_COLOR") else text


def usage_line(usage: "honed.Usage") -> str:
    return (
        f"{counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in "
        f"({usage.cached_tokens:,} cached), {usage.output_tokens:,} out, "
        f"{usage.seconds:.0f} s, {usage.price or 'cost unknown'}"
    )
