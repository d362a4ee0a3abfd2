"""What a coding agent's actions add up to: what has changed, what has succeeded, its branch."""

import copy
import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from honed.guards.changes import Change, folder_of
from honed.guards.facts import Call, Facts
from honed.guards.shell import Command, after_options
from honed.support.location import git

# How the clients say that a command was left running, and that one which failed did run.
_UNFINISHED = ("running in background", "moved to the background", "running with session id")
_RAN = ("exit code", "exited with code")


def by_command(facts: Facts, call: Call) -> list[Facts]:
    """So that in `pytest && git push`, the push comes after tests that have succeeded."""
    views = []
    for command in call.script:
        view = copy.copy(call)
        vars(view).pop("commands", None)
        vars(view).update(script=[command], files=[f for f in call.files if f.command is command])
        views.append(Facts(facts.past, view, call, command))
    return views


def changed(facts: Facts, files: str) -> bool:
    return any(isinstance(done, Change) and _is_among(done, files) for done in _done(facts))


def succeeded(facts: Facts, files: str = "") -> list[dict[str, object]]:
    """The commands known to have succeeded, each once, since one of the `files` last changed."""
    found: dict[tuple[str, ...], dict[str, object]] = {}
    for done in _done(facts):
        if isinstance(done, Command):
            found[done.name, *done.arguments] = {"name": done.name, "arguments": done.arguments}
        elif files and _is_among(done, files):
            found.clear()
    return list(found.values())


def _is_among(change: Change, files: str) -> bool:
    """`files` is patterns with | between them. Each may begin in any folder of the project."""
    path = f"/{change.path}"
    patterns = (f"*/{pattern.strip().replace('**/', '*')}" for pattern in files.split("|"))
    return not os.path.isabs(change.path) and any(fnmatchcase(path, own) for own in patterns)


def _done(facts: Facts) -> Iterator[Change | Command]:
    if facts.past.unknown:
        raise LookupError("the earlier calls are not known")
    for call in facts.past.calls:
        opening = call.text[:200].lower()
        if call.failed and not (call.script and any(words in opening for words in _RAN)):
            continue
        is_left = call.arguments.get("run_in_background") or call.name == "Monitor"
        is_open = call.pending or is_left or any(words in opening for words in _UNFINISHED)
        sure = [] if call.failed or is_open else [c for c in call.script if c.decides]
        yield from _effects(call, call.script, sure) if call.script else call.files
    if facts.line and facts.command:
        yield from _effects(facts.line, _before(facts), facts.command.needs)


def _effects(call: Call, ran: list[Command], sure: list[Command]) -> Iterator[Change | Command]:
    for command in ran:
        yield from (change for change in call.files if change.command is command)
        if command.name and command in sure:
            yield command


def _before(facts: Facts) -> list[Command]:
    """The commands of the step's own line that come before the one in view."""
    script = facts.line.script if facts.line else []
    return script[: script.index(facts.command)] if facts.command else []


def branch(facts: Facts) -> str:
    """Empty if there is none, or if a recorded session doesn't show it."""
    place = facts.step.place if isinstance(facts.step, Call) else facts.past.place
    if place.get("live"):
        folder = folder_of(place, facts.command)
        name = git(folder if os.path.isdir(folder) else place["cwd"], "branch", "--show-current")
    elif not (name := place.get("branch", "")):
        for call in facts.past.calls:
            name = str(call.place.get("branch", name))
            if not call.failed:
                name = _switched(name, call.script)
    return _switched(str(name), _before(facts))


def _switched(name: str, commands: Iterable[Command]) -> str:
    for command in (command for command in commands if command.name == "git"):
        verb, *words = after_options(command.arguments, "-c -C") or [""]
        named = [word for word in words if not word.startswith("-")]
        if verb not in ("switch", "checkout") or not named or "--" in words:
            continue
        is_new = not {"-b", "-B", "-c", "-C", "--create", "--orphan"}.isdisjoint(words)
        is_a_file = named[1:] or named[0] == "." or named[0].rpartition(".")[2] != named[0]
        if is_new or verb == "switch" or not is_a_file:
            name = named[0]
    return name
