"""The commands that a shell tool's call would run, for conditions to see as `call.commands`.

Nothing is expanded or run: a variable stays `$NAME`, and a script's own commands stay unseen.
So does the command after `uv run`, `npx`, `docker exec` or `ssh`: it runs in another environment,
and a rule against a bare `pytest` often asks for just that.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

DEEPEST = 8
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# Programs that run the command which follows them, with their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "caffeinate": "-t -w",
    "command": "",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout --wait --conflict-exit-code",
    "ionice": "-c -n --class --classdata",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e --input --output --error",
    "sudo": "-u -g -C -D -p -T -U --user --group --chdir",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
# Programs that run a command for the files that they find, with the options that begin one.
_FINDERS = {
    "find": "-exec -execdir -ok -okdir",
    "fd": "-x -X --exec --exec-batch",
    "fdfind": "-x -X --exec --exec-batch",
}


class Command(TypedDict):
    """`name` is the program without its folder, and `arguments` its words without their quotes."""

    name: str
    arguments: list[str]


def commands_in(arguments: Mapping[str, Any]) -> list[Command]:
    """Those in a call's `command` or `cmd`, which is a script or a list of words."""
    given = arguments.get("command", arguments.get("cmd"))
    if isinstance(given, list):
        return list(_command([str(word) for word in given], "", DEEPEST))
    return list(_script(given, DEEPEST)) if isinstance(given, str) else []


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _script(text: str, depth: int) -> Iterator[Command]:
    nodes = [_parser().parse(text.encode(errors="replace")).root_node]
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.named_children)
        if node.type in ("declaration_command", "unset_command"):  # Such as `export`.
            yield from _command([_word(child) for child in node.children], "", depth)
        elif node.type == "command":
            words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            stdin = ""
            for redirect in _redirects(node):
                # The grammar reads `git push > log --force` as having two destinations.
                words += redirect.children_by_field_name("destination")[1:]
                if redirect.type == "herestring_redirect":
                    stdin = _word(redirect.children[-1])
                stdin += "".join(_text(c) for c in redirect.children if c.type == "heredoc_body")
            yield from _command(list(map(_word, words)), stdin, depth)


def _redirects(command: "Node") -> Iterator["Node"]:
    """The grammar hangs those of a list's last command on the whole list."""
    yield from command.children_by_field_name("redirect")
    node = command
    while (above := node.parent) and above.type in ("list", "pipeline") and not node.next_sibling:
        node = above
    if above and above.type == "redirected_statement":
        yield from above.children_by_field_name("redirect")


def _command(words: list[str], stdin: str, depth: int) -> Iterator[Command]:
    """It, and then what it runs: `sudo npm i` is both `sudo` and `npm`."""
    if not (words and words[0] and depth):
        return
    name, arguments = words[0].rpartition("/")[2], words[1:]
    yield Command(name=name, arguments=arguments)
    if name in _WRAPPERS:
        yield from _command(_wrapped(name, arguments), stdin, depth - 1)
    elif name in _FINDERS:
        for action in _actions(name, arguments):
            yield from _command(action, "", depth - 1)
    elif name == "eval":
        yield from _script(" ".join(arguments), depth - 1)
    elif name == "trap" and arguments[1:] and not arguments[0].startswith("-"):
        yield from _script(arguments[0], depth - 1)
    elif name == "su":
        scripts = (word for option, word in pairwise(arguments) if option in ("-c", "--command"))
        yield from _script(next(scripts, ""), depth - 1)
    elif name == "watch":
        yield from _script(" ".join(_after_options(arguments, "-n --interval")), depth - 1)
    elif name in _SHELLS:
        operands = _after_options(arguments, "-o +o -O")
        options = arguments[: len(arguments) - len(operands)]
        inline = any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options)
        yield from _script("".join(operands[:1]) if inline else stdin * (not operands), depth - 1)


def _wrapped(name: str, arguments: list[str]) -> list[str]:
    if name == "command" and arguments[:1] in (["-v"], ["-V"]):  # It only looks the program up.
        return []
    words = _after_options(arguments, _WRAPPERS[name])
    if name == "flock" and words[1:2] in (["-c"], ["--command"]):
        return ["sh", "-c", *words[2:]]
    return words[1:] if name in ("timeout", "flock") else words  # After a duration, or a file.


def _actions(name: str, arguments: list[str]) -> Iterator[list[str]]:
    """Each ends at `;`, or for `find` at a `+` after `{}`."""
    words = iter(arguments)
    for option in words:
        if option in _FINDERS[name].split():
            action: list[str] = []
            for word in words:
                if word == ";" or (name, word, action[-1:]) == ("find", "+", ["{}"]):
                    break
                action.append(word)
            yield action


def _after_options(words: list[str], with_a_value: str) -> list[str]:
    at, valued = 0, with_a_value.split()
    while at < len(words) and (words[at] in valued or re.match(r"-|\w+=", words[at])):
        at += 1 + _takes_the_next(words[at], valued)
    return words[at:]


def _takes_the_next(option: str, valued: list[str]) -> bool:
    """Among joined letters, as in `-Eu dev`, the first that takes a value takes the rest."""
    letters = option[1:] if re.fullmatch(r"-\w+", option) else ""
    takers = [f"-{letter}" in valued for letter in letters]
    return option in valued or (any(takers) and not any(takers[:-1]))


def _word(node: "Node") -> str:
    try:
        [word] = shlex.split(_text(node))
    except ValueError:  # It holds an expansion with spaces, such as `$(git rev-parse HEAD)`.
        return _text(node)
    return word


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
