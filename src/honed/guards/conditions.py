"""Conditions in CEL, which has no I/O and always ends. A hook imports this, so it stays light."""

import re
import time
from contextvars import ContextVar
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings

from honed.core.errors import InputError
from honed.core.guard import ANSWER
from honed.guards.facts import NAMES, Facts

MAX_CHARACTERS = 2_000
MAX_DATA_CHARACTERS = 4_000_000
MAX_SECONDS = 0.25
MAX_NESTED_LOOPS = 5
MAX_BUILT_CHARACTERS = 100_000_000
# Only these can make a value larger than the data, and a chain of them doubles it each time.
MAX_USES = {"+": 12, ".map(": 4, ".replace(": 0, ".join(": 0, ".format(": 0}
# Below this, the library's own limit of 10,000 loop steps bounds the time, and costs less.
UNTIMED_CHARACTERS = 50_000

_STRING = r'''[rR](?:""".*?"""|\'\'\'.*?\'\'\'|"[^"]*"|'[^']*')|("""|\'\'\'|"|')(?:\\.|.)*?\1'''
_NOT_CODE = re.compile(rf"{_STRING}|//[^\n]*", re.DOTALL)
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|filter|map)\s*\(\s*\w+\s*,")
_MIXED_NUMBERS = re.compile(r"_[-+*/<>=]+_[^(]*\(((int|double|string)\w*(, |\))){2}")
_PAST = frozenset({"calls", "messages", "task"})
_running: ContextVar["Evaluation"] = ContextVar("evaluation")


class ConditionError(Exception):
    """A condition gave no answer. That blocks nothing."""


def check_condition(on: str, condition: str) -> None:
    """Raises `InputError`, with the place, unless the condition can be a guard's."""
    if not on.strip():
        raise InputError("A guard needs the name of the tool that it watches, or 'answer'.")
    try:
        _program(condition, timed=False)
    except ConditionError as error:
        raise InputError(f"The condition is refused: {error}") from None
    absent = {"call"} if on == ANSWER else {"answer", "query"}
    if named := absent & _names(condition):
        raise InputError(f"The condition is refused: a guard on {on} can't see `{min(named)}`.")


def may_mix_numbers(condition: str) -> bool:
    """CEL can't multiply 59.99 by 2, and only the data will tell which kinds of number meet."""
    code = _code(condition)
    return bool(re.search("[*/]", code)) and "arguments" in code and "double(" not in code


def looks_back(condition: str) -> bool:
    """Whether it sees anything that came before its step."""
    return not _names(condition).isdisjoint({*_PAST, "last_result"})


class Evaluation:
    """Evaluates conditions on one step. They share its facts, which are costly to convert.

    Without the `past`, a condition errs only if its answer depends on what came before.
    """

    def __init__(self, facts: Facts, past: bool = True) -> None:
        self.facts, self.past, self.deadline = facts, past, 0.0
        self._values: dict[str, Any] = {}
        self._activation: cel.Activation | None = None
        self._commands = False

    def holds(self, condition: str) -> bool:
        """Raises `ConditionError` if it errs or exceeds a limit."""
        if self.facts.size > MAX_DATA_CHARACTERS:
            raise ConditionError(f"the conversation is over {MAX_DATA_CHARACTERS:,} characters")
        if self.facts.size * _growth(condition) > MAX_BUILT_CHARACTERS:
            raise ConditionError("with so many + in loops, it could take too much memory here")
        names = _names(condition)
        program = _program(condition, "map" in names or self.facts.size > UNTIMED_CHARACTERS)
        token = _running.set(self)
        try:
            activation = self._with(names if self.past else names - _PAST)
            self.deadline = time.thread_time() + MAX_SECONDS
            result = program.eval(activation)
        except (RuntimeError, ValueError) as error:
            raise ConditionError(_plain(str(error))) from None
        finally:
            _running.reset(token)
        if result.type() == cel.Type.BOOL:
            return result.value() is True
        if result.type() == cel.Type.ERROR:
            raise ConditionError(_plain(result.value()))
        raise ConditionError(f"it gave a {result.type().name().lower()}, not true or false")

    def _with(self, names: frozenset[str]) -> cel.Activation:
        if "commands" in names and not self._commands:  # The calls are made again, with them.
            self._values, self._commands = {}, True
        new = [name for name in NAMES if name in names and name not in self._values]
        if "sql" in names:
            self.facts.query("SELECT 1")  # The parser's import is no part of the time limit.
        if new or self._activation is None:
            self._values |= {name: self.facts.value(name, self._commands) for name in new}
            self._activation = _environment().Activation(self._values)
        return self._activation


@lru_cache(4096)
def _program(condition: str, timed: bool) -> cel.Expression:
    if len(condition) > MAX_CHARACTERS:
        raise ConditionError(f"it is over {MAX_CHARACTERS:,} characters; make it two guards")
    code = _code(condition)
    for use, most in MAX_USES.items():
        if "".join(code.split()).count(use) > most:
            limit = f"at most {most} times" if most else "not at all"
            raise ConditionError(f"`{use.strip('.(')}` may be used {limit}, to bound memory")
    if _nesting(condition) > MAX_NESTED_LOOPS:
        raise ConditionError(f"its loops are nested over {MAX_NESTED_LOOPS} deep")
    for loop in reversed(list(_LOOP.finditer(code))) if timed else ():
        condition = f"{condition[: loop.end()]} _late() ? _stop() : {condition[loop.end() :]}"
    try:
        program = _environment().compile(condition)
    except (RuntimeError, TypeError) as error:
        raise ConditionError(_plain(str(error))) from None
    if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ConditionError("it must give true or false")
    return program


def _code(condition: str) -> str:
    """With strings and comments blanked, so that places stay."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), condition)


def _nesting(condition: str) -> int:
    """How deep its loops go."""
    code, around, deepest = _code(condition), list[bool](), 0
    for bracket in re.finditer(rf"({_LOOP.pattern})|[()]", code):
        around = around[:-1] if bracket[0] == ")" else [*around, bool(bracket[1])]
        deepest = max(deepest, sum(around))
    return deepest


@lru_cache(4096)
def _growth(condition: str) -> float:
    """How many times the data's size a value can reach. Each loop can name one and reuse it."""
    code = _code(condition)
    stages = 1 + max(_nesting(condition), code.count(".map("))
    return float((1 + code.count("+") / stages) ** stages)


@lru_cache(4096)
def _names(condition: str) -> frozenset[str]:
    """Its variables and functions, and `map` and `commands` if it has them. No other field."""
    names = re.findall(r"(?<![\w.])\w+|(?<=\.)map\b", _code(condition))
    return frozenset(names + ["commands"] * ("commands" in condition))  # Or call["commands"].


def _plain(message: str) -> str:
    message = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$| \(in container ''\)", "", message)
    if _MIXED_NUMBERS.search(message):
        message += "\nWrite each number as a decimal, and each value as double(value)."
    return re.sub(r"ERROR: <input>:(\d+):(\d+): ", r"line \1, column \2: ", message)


def _last_result(tool: str, arguments: dict[str, Any] | None = None) -> Any:
    """Null unless the tool has been called, with those arguments, and didn't fail."""
    if not _running.get().past:
        raise LookupError("the earlier calls are not known")
    wanted = (arguments or {}).items()
    calls = (c for c in reversed(_running.get().facts.calls) if c["name"] == tool)
    own = (c for c in calls if all(c["arguments"].get(k) == v for k, v in wanted))
    return next((call["result"] for call in own if not call["failed"]), None)


def _time(text: str) -> datetime:
    """Unlike `timestamp`, it takes a bare date, or a time in the zone of `now`."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=_running.get().facts.now.tzinfo)


def _late() -> bool:
    return time.thread_time() > _running.get().deadline


def _stop() -> None:
    raise TimeoutError(f"it ran for over {MAX_SECONDS} seconds")


class _NoMessageTypes:
    """Conditions use none, and protobuf's own pool is slow to load."""

    def __getattr__(self, finder: str) -> Any:
        return {}.__getitem__  # Each of a pool's finders raises KeyError for an unknown name.


@cache
def _environment() -> cel.Env:
    kind = cel.Type

    def function(name: str, impl: Any, gives: cel.Type, *takes: list[cel.Type]) -> cel.FunctionDecl:
        overloads = [cel.Overload(f"{name}_{len(own)}", gives, own, impl=impl) for own in takes]
        return cel.FunctionDecl(name, overloads)

    text = kind.STRING
    return cel.NewEnv(
        descriptor_pool=_NoMessageTypes(),
        variables=dict.fromkeys(NAMES, kind.DYN)
        | {"task": text, "answer": text, "now": kind.TIMESTAMP},
        extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()],
        functions=[
            function("last_result", _last_result, kind.DYN, [text], [text, kind.MAP]),
            function("sum", sum, kind.DYN, [kind.LIST]),
            function("time", _time, kind.TIMESTAMP, [text]),
            function("sql", lambda sql: _running.get().facts.query(sql), kind.DYN, [text]),
            function("_late", _late, kind.BOOL, []),
            function("_stop", _stop, kind.DYN, []),
        ],
    )
