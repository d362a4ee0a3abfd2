"""Writes docs/reference.md from the code. `make reference` runs it, and a test keeps it current."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import click

import honed
import honed.schedule
from honed.cli.main import main

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
HEAD = """\
# Reference

This page is made from the code. `honed COMMAND --help` lists a command's options, and
`help(honed.NAME)` says more about a name. An argument followed by `=` is optional. These names, and
the [adapters for guards](guards.md#in-your-agent), keep working in later releases. Others may not.
"""


def first_sentence(thing):
    text = (thing if isinstance(thing, str) else thing.__doc__) or ""
    if dataclasses.is_dataclass(thing) and text.startswith(f"{thing.__name__}("):
        return ""
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split()).replace("|", r"\|")


def commands(name, command):
    if isinstance(command, click.Group):
        for word, inner in sorted(command.commands.items()):
            yield from commands(f"{name} {word}", inner)
    elif not command.hidden:
        pieces = command.collect_usage_pieces(click.Context(command))[1:]
        usage = " ".join([name, *pieces]).replace("|", r"\|")
        yield f"`{usage}`", first_sentence(command.help)


def call(name, function):
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    listed = (
        str(p.replace(annotation=p.empty)) if p.default is p.empty else f"{p.name}=" for p in own
    )
    return f"`{name}({', '.join(listed)})`"


def members(kind):
    for name, member in inspect.getmembers(kind):
        if name.startswith("_") or (name.startswith("a") and hasattr(kind, name[1:])):
            continue
        if isinstance(member, property):
            yield f"`{name}`", first_sentence(member)
        elif inspect.isfunction(member):
            twin = f" Async: `a{name}`." if hasattr(kind, f"a{name}") else ""
            yield call(name, member), f"{first_sentence(member)}{twin}".strip()


def names(module, leave_out):
    for name in sorted(module.__all__, key=str.casefold):
        thing = getattr(module, name)
        if inspect.isfunction(thing):
            yield call(name, thing), first_sentence(thing)
        elif typing.get_origin(thing):
            alias = re.sub(r"(?:\w+\.)+", "", str(thing)).replace("|", r"\|")
            yield f"`{name}`", f"`{alias}`"
        elif thing not in leave_out:
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            own = ", ".join(f"`{f.name}`" for f in fields if not f.name.startswith("_"))
            yield f"`{name}`", f"{first_sentence(thing)} {own and f'Fields: {own}.'}".strip()


def table(heading, column, rows, about=""):
    lines = [f"## {heading}", "", *([about, ""] if about else []), f"| {column} | |", "|---|---|"]
    return "\n".join([*lines, *(f"| {name} | {text} |" for name, text in rows), ""])


def page():
    classes = [honed.Playbook, honed.Recording, honed.Guards, honed.ExportedPlaybook, honed.Agent]
    parts = [HEAD, table("Commands", "Command", commands("honed", main))]
    for kind in classes:
        made = "" if kind in (honed.Recording, honed.Guards) else call(kind.__name__, kind) + "\n\n"
        parts.append(table(kind.__name__, "Member", members(kind), made + first_sentence(kind)))
    parts.append(table("The rest of honed", "Name", names(honed, classes)))
    parts.append(table("honed.schedule", "Name", names(honed.schedule, ())))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
