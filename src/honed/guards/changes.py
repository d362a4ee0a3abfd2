"""The files that a call would change, by any route that the call itself shows."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, Literal

from honed.core.conversation import Place
from honed.core.guard import Guard
from honed.guards.facts import FILE, Call, Facts, Record
from honed.support.location import git

if TYPE_CHECKING:
    from honed.guards.shell import Command

Kind = Literal["edit", "write", "append", "delete"]
# A path as it is written, what happens there, the new text and the old.
Found = tuple[str, Kind, str, str]
# Where a step is taken to be, if it doesn't say.
ANY_PROJECT = "/project"
MOST_MATCHES = 500
# Programs that change the files which they name, with their options that take a value.
_PROGRAMS: dict[str, tuple[Kind, str]] = {
    **dict.fromkeys(("rm", "unlink", "rmdir", "shred", "del", "erase", "rd"), ("delete", "")),
    **dict.fromkeys(("cp", "copy", "mv", "move", "ln", "rsync"), ("write", "-t -S")),
    "install": ("write", "-t -m -o -g"),
    "sponge": ("write", ""),
    "tee": ("write", ""),
    "touch": ("append", "-d -r -t"),
    "truncate": ("edit", "-s -r"),
}
_CMDLETS = {
    **dict.fromkeys(("set-content", "out-file", "new-item", "tee-object"), "tee"),
    **dict.fromkeys(("move-item", "rename-item"), "mv"),
    "add-content": "touch",
    "clear-content": "truncate",
    "copy-item": "cp",
    "remove-item": "rm",
}
_OUTPUT_OPTIONS = {"curl": "-o --output", "wget": "-O --output-document", "sort": "-o --output"}
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): *(.*?)\s*$"


class Change(Record):
    """`path` is within the project, or else absolute. `old` and `new` may share lines."""

    FIELDS = FILE

    def __init__(self, found: Found, place: Place, command: "Command | None" = None) -> None:
        written, self.kind, self.new, self.old = found
        self.command, self.deleted, self._place = command, self.kind == "delete", place
        self.root = root = _whole(place.get("root") or ANY_PROJECT, "/")
        folder = folder_of(place, command)
        self.absolute = inside = _whole(re.sub(r"^\$\{?PWD\}?", ".", written), folder)
        if place.get("live"):  # A link leads to the same file.
            root, inside = (_whole(os.path.realpath(own), "/") for own in (root, inside))
        slash = "/" if written.endswith("/") else ""
        self.path, self.absolute = inside.removeprefix(f"{root}/") + slash, self.absolute + slash

    @property
    def added(self) -> str:
        return _lines_beyond(self.new, self.old)

    @property
    def removed(self) -> str:
        return _lines_beyond(self.old, self.new)

    @property
    def existed(self) -> bool:
        """Where the step doesn't say, a file that is written whole is taken to be new."""
        if self._place.get("live"):
            return os.path.lexists(self.absolute)
        return self._is_among("existing", "committed")

    @property
    def committed(self) -> bool:
        if self._place.get("live"):
            return bool(git(self._place["root"], "ls-tree", "HEAD", "--", self.path))
        return self._is_among("committed", "existing")

    def _is_among(self, name: str, other: str) -> bool:
        """By the step's list of this `name` or, for a file that is written whole, the `other`."""
        if (listed := self._place.get(name)) is None:
            if self.kind != "write":
                return True
            listed = self._place.get(other) or ()
        return self.path in listed or self.absolute in listed


def folder_of(place: Place, command: "Command | None") -> str:
    start = _whole(place.get("cwd") or ".", place.get("root") or ANY_PROJECT)
    return _whole(command.shell.folder, start) if command else start


def _whole(path: str, folder: str) -> str:
    path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", path)).replace("\\", "/")
    return posixpath.normpath(path if path[1:3] == ":/" else posixpath.join(folder, path))


def _lines_beyond(text: str, other: str) -> str:
    known = set(other.splitlines())
    return "\n".join(line for line in text.splitlines() if line not in known) if other else text


def by_file(facts: Facts, call: Call, guard: Guard) -> list[Facts]:
    """The call as an `Edit`, or a `Write`, of each file in turn. Raises `ValueError` if unread."""
    views, own = [], call.arguments if call.action == "change" else {}
    for change in call.files:
        name = "Write" if change.kind == "write" and guard.watches("Write") else "Edit"
        if not (guard.watches(name) or (own and call.name in guard.names)):
            continue
        texts = {"new_string": change.new, "old_string": change.old, "content": change.new}
        arguments = {"file_path": change.absolute, **texts, **own}
        if call.place:
            arguments["file_path"] = change.absolute
        asked = replace(call.asked, tool=name, arguments=arguments)
        view = Call(asked, call.turn, None, call.place)
        vars(view).update(script=[], files=[change])
        views.append(Facts(facts.past, view, call, change.command))
    if call.fault:
        raise ValueError(call.fault)
    return views


def changes_of(call: Call) -> list[Change]:
    if call.action == "change":
        return [Change(found, call.place) for found in _by_a_tool(call.arguments)]
    changes = []
    for command in call.script:
        for written, kind, new, old in _by_a_command(command):
            for path in command.shell.values(written):
                if path and not re.match(r"(?i)/dev/|\$null$|nul$|-$", path):
                    change = Change((path, kind, new, old), call.place, command)
                    changes += _matching(change, call.place) or [change]
    return changes


def _matching(change: Change, place: Place) -> list[Change]:
    """The files that a pattern stands for, as far as they are known."""
    if not re.search(r"[*?]", change.path):
        return []
    from fnmatch import fnmatchcase
    from glob import iglob

    listed = dict.fromkeys([*place.get("existing", ()), *place.get("committed", ())])
    known = (_whole(path, change.root) for path in listed if fnmatchcase(path, change.path))
    paths = islice(iglob(change.absolute) if place.get("live") else known, MOST_MATCHES)
    return [Change((path, change.kind, change.new, ""), place, change.command) for path in paths]


def _by_a_tool(arguments: Mapping[str, Any]) -> Iterator[Found]:
    def text(record: Mapping[str, Any], *names: str) -> str:
        return str(next((record[name] for name in names if record.get(name)), ""))

    if not (path := text(arguments, "file_path", "notebook_path", "path")):
        yield from _by_a_patch(text(arguments, "command", "input", "patch", "arguments"))
    elif "content" in arguments:
        yield path, "write", text(arguments, "content"), ""
    else:
        for edit in arguments.get("edits") or [arguments]:
            new = text(edit, "new_string", "new_source", "newText")
            yield path, "edit", new, text(edit, "old_string", "oldText")


def _by_a_patch(patch: str) -> Iterator[Found]:
    """In Codex's own format, or as a unified diff."""
    patch = re.sub(r"(?m)^--- /dev/null.*\n\+\+\+ (?:b/)?([^\t\n]+).*", r"*** Add File: \1", patch)
    patch = re.sub(r"(?m)^--- (?:a/)?([^\t\n]+).*\n\+\+\+ /dev/null", r"*** Delete File: \1", patch)
    patch = re.sub(r"(?m)^--- .*\n\+\+\+ (?:b/)?([^\t\n]+).*", r"*** Update File: \1", patch)
    parts = re.split(_PATCH_HEADER, patch)
    for at in range(1, len(parts), 3):
        verb, path, body = parts[at : at + 3]
        lines = [line for line in body.splitlines() if line]
        new, old = ("\n".join(x[1:] for x in lines if x[0] in signs) for signs in ("+ ", "- "))
        if verb == "Delete File" or parts[at + 3 : at + 4] == ["Move to"]:
            yield path, "delete", "", ""
        else:
            yield path, "edit" if verb == "Update File" else "write", new, old


def _by_a_command(command: "Command") -> Iterator[Found]:
    for operator, path in command.writes:
        yield path, "append" if operator == ">>" else "write", command.output, ""
    name, words, text = command.name, command.arguments, command.stdin
    if name == "git" and words[:1] in (["rm"], ["mv"], ["apply"]) and "--cached" not in words:
        name, *words = words
    if name in _CMDLETS:
        name, words, text = _CMDLETS[name], *_as_in_sh(name, words, text)
    if name in ("apply_patch", "applypatch", "apply", "patch"):
        yield from _by_a_patch(text or "\n".join(words))
    elif name in ("sed", "gsed", "perl"):
        yield from _in_place(name, words)
    elif name == "dd":
        yield from ((word[3:], "write", "", "") for word in words if word.startswith("of="))
    elif name in _OUTPUT_OPTIONS:
        yield from ((path, "write", "", "") for path in _values(words, _OUTPUT_OPTIONS[name]))
    elif name == "find" and "-delete" in words:
        yield command.shell.values("{}")[0], "delete", "", ""
    elif name in _PROGRAMS:
        yield from _by_a_program(name, words, text)


def _by_a_program(name: str, words: list[str], text: str) -> Iterator[Found]:
    kind, valued = _PROGRAMS[name]
    paths = _operands(words, valued)
    if kind == "write" and valued:  # It copies or moves.
        targets = _values(words, "-t") or paths[-1:]
        paths = paths if "-t" in words else paths[:-1]
        for source, target in ((source, target) for source in paths for target in targets):
            is_folder = len(paths) > 1 or "-t" in words or target.endswith(("/", "."))
            if is_folder or not posixpath.splitext(target)[1]:
                yield posixpath.join(target, posixpath.basename(source)), kind, "", ""
            if not is_folder:
                yield target, kind, "", ""
        kind, paths = "delete", paths if name in ("mv", "move") else []
    for path in paths:
        yield path, "append" if "-a" in words or "--append" in words else kind, text, ""
        if kind == "delete" and not posixpath.splitext(path)[1] and not path.endswith("/"):
            yield f"{path}/", kind, "", ""  # It may be a folder, which goes with all in it.


def _in_place(name: str, words: list[str]) -> Iterator[Found]:
    if not any(re.match(r"-[Enrsuzpl0-9]*i|--in-place", word) for word in words):
        return
    words = ["-e" if re.fullmatch(r"-[Enrplia0-9]+e|--expression", w) else w for w in words if w]
    scripts, paths = _values(words, "-e -f"), _operands(words, "-e -f")
    if not scripts and name != "perl":
        scripts, paths = paths[:1], paths[1:]
    script = "\n".join(scripts)
    swaps = re.findall(r"s([^\w\s\\])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1", script)
    inserted = re.findall(r"(?:^|[\d$/])[aic][\\ ]\s*(.*)", script)
    new = "\n".join([*(swap[2] for swap in swaps), *inserted])
    yield from ((path, "edit", new, "") for path in paths)


def _as_in_sh(name: str, words: list[str], text: str) -> tuple[list[str], str]:
    """A cmdlet's paths, and the text that it writes."""
    words = [word.lower() if word.startswith("-") else word for word in words]
    paths = _operands(words, "-value -encoding -itemtype -erroraction -inputobject -filter")
    if _CMDLETS[name] not in ("tee", "touch"):
        return [path for own in paths for path in own.split(",")], ""
    return paths[:1], "\n".join([text, *_values(words, "-value -inputobject"), *paths[1:]]).strip()


def _operands(words: list[str], with_a_value: str) -> list[str]:
    valued = with_a_value.split()
    return [w for before, w in pairwise(["", *words]) if before not in valued and w[:1] != "-"]


def _values(words: list[str], options: str) -> list[str]:
    return [word for option, word in pairwise(words) if option in options.split()]
