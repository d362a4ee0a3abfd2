"""The commands that a shell tool's call would run, for conditions to see as `call.commands`.

Nothing is expanded or run: a variable stays `$NAME`, and a script's own commands stay unseen.
So does the command after `uv run`, `npx`, `docker exec` or `ssh`: it runs in another environment,
and a rule against a bare `pytest` often asks for just that.
"""

import copy
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile, pairwise, takewhile
from typing import Any

from honed.guards.shell_syntax import RESERVED, Statement, statements_in, unescaped

DEEPEST = 8
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# Programs that run the command which follows them, with their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "caffeinate": "-t -w",
    "call": "",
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
    "wsl": "-d -u --distribution --user --cd",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
# Programs that run a command for the files that they find, with the options that begin one.
_FINDERS = {
    "find": "-exec -execdir -ok -okdir",
    "fd": "-x -X --exec --exec-batch",
    "fdfind": "-x -X --exec --exec-batch",
}
_ASSIGNMENT = re.compile(r"(\w+)(?:\[.*?\])?\+?=")


class Shell:
    """What the commands so far have set. `folder` is relative to where the line began."""

    def __init__(self, dialect: str) -> None:
        self.dialect, self.depth, self.folder, self.pipefail = dialect, 0, "", False
        self.variables: dict[str, list[str]] = {}

    def values(self, word: str) -> list[str]:
        """What a word can be, by the line's own variables: several, in a `for` loop."""
        words = self.variables.get("{}", [word]) if word == "{}" else [word]
        for variable in list(re.finditer(r"\$(\w+)|\$\{(\w+)\}", word))[:3] if "$" in word else ():
            values = self.variables.get(variable[1] or variable[2], [variable[0]])[:20]
            words = [own.replace(variable[0], value, 1) for own in words for value in values]
        return words


class Command:
    """`name` is the program without its folder, and `arguments` its words without their quotes.

    It runs only if those that it `needs` have succeeded. If it `decides`, the line can't succeed
    unless it does. One with no name is only a redirection.
    """

    def __init__(self, words: list[str], stdin: str, shell: Shell) -> None:
        name, *self.arguments = words or [""]
        self.name = name.replace("\\", "/").rpartition("/")[2]
        if self.name.lower().endswith((".exe", ".cmd", ".bat", ".ps1")):
            self.name = self.name[:-4].lower()
        elif shell.dialect != "sh":
            self.name = self.name.lower()
        self.stdin, self.shell, self.decides = stdin, copy.copy(shell), True
        self.writes: list[tuple[str, str]] = []
        self.needs: list[Command] = []

    @property
    def output(self) -> str:
        """What it prints, as far as the line itself shows."""
        if self.name in ("echo", "printf", "write-output"):
            words = dropwhile(lambda word: word in ("-e", "-n", "-en", "-ne"), self.arguments)
            text = " ".join(words)
            return unescaped(text) if self.name == "printf" or "-e" in self.arguments else text
        return self.stdin if self.name in ("cat", "tee") else ""


def commands_in(arguments: Mapping[str, Any], tool: str = "") -> list[Command]:
    """Those in a call's `command` or `cmd`, which is a script or a list of words.

    Raises `ValueError` if one of them could be missed.
    """
    given = arguments.get("command", arguments.get("cmd"))
    shell = Shell("powershell" if tool == "PowerShell" else "sh")
    try:
        if isinstance(given, list):
            return _command([str(word) for word in given], "", shell)
        return _script(given, shell) if isinstance(given, str) else []
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it is nested too deeply"
        raise ValueError(f"the command can't be read, since {cause}; write it simply") from None


def _script(text: str, shell: Shell, dialect: str = "") -> list[Command]:
    shell = copy.copy(shell)
    shell.dialect = dialect or shell.dialect
    return _statements(statements_in(text, shell.dialect), shell)


def _statements(statements: list[Statement], shell: Shell) -> list[Command]:
    """Only `&&` passes a success on: `pytest | tail` and `pytest; ls` succeed when tests fail."""
    found, chain, pipeline = list[Command](), list[Command](), list[Command]()
    piped, is_sure = "", True
    for statement in statements:
        own = _statement(statement, piped, shell)
        deciding = [command for command in own if command.decides]
        pipeline = pipeline + deciding if shell.pipefail else deciding
        for command in own:
            command.needs, command.decides = chain + command.needs, False
        found += own
        piped = own[0].output if own and statement.then == "|" else ""
        if statement.then == "|":
            continue
        chain, pipeline = chain + pipeline if is_sure else [], []
        if statement.then in ("||", "&"):
            chain, is_sure = [], statement.then == "&"
        elif statement.then != "&&" and statement is not statements[-1]:
            chain, is_sure = [], True
    for command in chain:
        command.decides = True
    return found


def _statement(statement: Statement, piped: str, shell: Shell) -> list[Command]:
    words = list(dropwhile(RESERVED.__contains__, statement.words))
    program = list(dropwhile(_ASSIGNMENT.match, words))
    if words[:1] in (["for"], ["select"]) and words[1:]:
        shell.variables, program = shell.variables | {words[1]: words[3:] or ["$"]}, []
    elif not program or program[0] == "export":
        pairs = (word.partition("=") for word in words if "=" in word)
        shell.variables = shell.variables | {name: shell.values(own) for name, _, own in pairs}
    own = _command(program, statement.stdin or piped, shell)
    if statement.writes:
        own = own or [Command([], "", shell)]
        own[0].writes = statement.writes
    own += _statements(statement.group, copy.copy(shell))
    if "!" in statement.words[: len(statement.words) - len(words)]:
        own = _aside(own)
    own += _aside(_statements(statement.substituted, copy.copy(shell)))
    name = program[0].lower() if program else ""
    if name in ("cd", "pushd", "set-location") and (folder := after_options(program[1:], "")):
        shell.folder = posixpath.join(shell.folder, shell.values(folder[-1])[0])
    elif name == "set" and "pipefail" in program:
        shell.pipefail = "+o" not in program
    return own


def _aside(commands: list[Command]) -> list[Command]:
    for command in commands:
        command.decides = False
    return commands


def _command(words: list[str], stdin: str, shell: Shell) -> list[Command]:
    """It, and then what it runs: `sudo npm i` is both `sudo` and `npm`."""
    words = list(dropwhile(RESERVED.__contains__, words))
    if not (words and words[0]):
        return []
    if shell.depth > DEEPEST:
        raise RecursionError
    names, inner, found = shell.values(words[0]), copy.copy(shell), []
    inner.depth += 1
    for name in names:
        program = [name] if name == words[0] else name.split()
        command = Command([*program, *words[1:]], stdin, shell)
        found += [command, *_run_by(command, inner)]
    return found


def _run_by(command: Command, shell: Shell) -> list[Command]:
    name, arguments = command.name, command.arguments
    if name in _WRAPPERS:
        return _command(_wrapped(name, arguments), command.stdin, shell)
    if name in _FINDERS:
        pattern = next((word for option, word in pairwise(arguments) if option == "-name"), "*")
        starts = list(takewhile(lambda word: not word.startswith("-"), arguments)) or ["."]
        found = {"{}": [posixpath.join(start, pattern) for start in starts]}
        command.shell.variables = shell.variables = shell.variables | found
        return _aside([c for own in _actions(name, arguments) for c in _command(own, "", shell)])
    if name in ("eval", "iex", "invoke-expression"):
        return _script(" ".join(after_options(arguments, "")) or command.stdin, shell)
    if name == "trap" and arguments[1:] and not arguments[0].startswith("-"):
        return _aside(_script(arguments[0], shell))
    if name == "su":
        scripts = (word for option, word in pairwise(arguments) if option in ("-c", "--command"))
        return _script(next(scripts, ""), shell)
    if name == "watch":
        return _aside(_script(" ".join(after_options(arguments, "-n --interval")), shell))
    if name in ("start", "start-process"):
        words = [w for w in arguments if not re.fullmatch(r"/\w+|-[A-Z]\w+|", w)]
        passed = re.findall(r"[^\s,]+", " ".join(words[1:]))
        return _aside(_command([*words[:1], *passed], "", shell))
    if name in ("cmd", "powershell", "pwsh"):
        return _script(_for_windows(command), shell, "cmd" if name == "cmd" else "powershell")
    if name not in _SHELLS:
        return []
    operands = after_options(arguments, "-o +o -O")
    options = arguments[: len(arguments) - len(operands)]
    shell.pipefail = "pipefail" in options
    if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options):
        return _script("".join(operands[:1]), shell, "sh")
    return _script(command.stdin, shell, "sh") if not operands or "-s" in options else []


def _for_windows(command: Command) -> str:
    """The script that `cmd` or PowerShell is given."""
    for at, word in enumerate(command.arguments):
        rest = " ".join(command.arguments[at + 1 :])
        if re.fullmatch(r"(?i)/{1,2}[ck]|-c(om\w*)?", word):
            return command.stdin if rest == "-" else rest
        if re.fullmatch(r"(?i)-e(c|n\w*)?", word):
            raise ValueError("it is encoded")
    return " ".join(after_options(command.arguments, "-ExecutionPolicy")) or command.stdin


def _wrapped(name: str, arguments: list[str]) -> list[str]:
    if name == "command" and arguments[:1] in (["-v"], ["-V"]):  # It only looks the program up.
        return []
    words = after_options(arguments, _WRAPPERS[name])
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


def after_options(words: list[str], with_a_value: str) -> list[str]:
    at, valued = 0, with_a_value.split()
    while at < len(words) and (words[at] in valued or re.match(r"-|\w+=", words[at])):
        at += 1 + _takes_the_next(words[at], valued)
    return words[at:]


def _takes_the_next(option: str, valued: list[str]) -> bool:
    """Among joined letters, as in `-Eu dev`, the first that takes a value takes the rest."""
    letters = option[1:] if re.fullmatch(r"-\w+", option) else ""
    takers = [f"-{letter}" in valued for letter in letters]
    return option in valued or (any(takers) and not any(takers[:-1]))
