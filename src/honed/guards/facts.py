"""What a condition sees: its step, and the conversation so far."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from numbers import Number
from typing import TYPE_CHECKING, Any, ClassVar

from honed.core.conversation import Conversation, Message, Place, ToolCall, ToolSchema
from honed.core.tools import action_of
from honed.guards.arguments import JsonSchema, as_received
from honed.guards.reading import EACH, Tree

if TYPE_CHECKING:
    from honed.guards.changes import Change
    from honed.guards.shell import Command

_SURROGATE = re.compile("[\ud800-\udfff]")
_COMMANDS = {EACH: dict.fromkeys(("name", "arguments"))}
FILE = dict.fromkeys(("path", "added", "removed", "deleted", "existed", "committed"))
_CALL = {
    **dict.fromkeys(("name", "arguments", "turn")),
    "commands": _COMMANDS,
    "files": {EACH: FILE},
}
_EARLIER_CALL = _CALL | dict.fromkeys(("result", "failed", "pending"))
_QUERY: dict[str, Any] = {
    **dict.fromkeys(("kinds", "tables", "paths", "columns", "conditions")),
    "statements": {EACH: dict.fromkeys(("kind", "tables", "has_where"))},
    "reads": {EACH: dict.fromkeys(("table", "columns", "joined"))},
    "joins": {EACH: dict.fromkeys(("left", "right"))},
    "values": {EACH: dict.fromkeys(("column", "scale", "truncated"))},
}
# The fields that each fact has. Below None, only the data can tell.
FIELDS: dict[str, Any] = {
    "call": _CALL,
    "calls": {EACH: _EARLIER_CALL},
    "messages": {EACH: dict.fromkeys(("role", "text", "turn"))},
    "query": _QUERY,
    "sql": _QUERY,
    "succeeded": _COMMANDS,
    "succeeded_since_change": _COMMANDS,
}


class ConditionError(Exception):
    """A condition gave no answer."""


@dataclass(frozen=True)
class Schema:
    """A database's columns by table, and its dialect of SQL. A query can be read without one."""

    tables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dialect: str = ""


class Record:
    """It has the `FIELDS` that conditions name. Each is worked out only if it is read."""

    FIELDS: ClassVar[Mapping[str, Any]]


class Call(Record):
    """It is `pending` from when it is allowed until it has returned."""

    FIELDS = _EARLIER_CALL

    def __init__(self, asked: ToolCall, turn: int, schema: JsonSchema | None, place: Place) -> None:
        self.action, self.place = action_of(asked.tool), place
        self.asked, self.name, self.turn, self._schema = asked, asked.tool, turn, schema
        self.text, self.failed, self.pending, self.fault = "", False, True, ""

    def finish(self, result: str, failed: bool) -> None:
        self.text, self.failed, self.pending = result, failed, False
        vars(self).pop("result", None)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return as_received(self.asked.arguments, self._schema)

    @property
    def as_received(self) -> ToolCall:
        result = "(It has not returned yet.)" if self.pending else self.text
        return ToolCall(self.name, self.arguments, result, self.failed)

    @cached_property
    def script(self) -> "list[Command]":
        """Empty if its command can't be read, and `fault` then says why."""
        from honed.guards.shell import commands_in

        try:
            return [] if self.action == "change" else commands_in(self.arguments, self.name)
        except ValueError as error:
            self.fault = str(error)
            return []

    @cached_property
    def commands(self) -> list[dict[str, Any]]:
        return [{"name": own.name, "arguments": own.arguments} for own in self.script if own.name]

    @cached_property
    def files(self) -> "list[Change]":
        from honed.guards.changes import changes_of

        return changes_of(self)

    @cached_property
    def result(self) -> Any:
        try:
            return None if self.pending else json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text


class Past:
    """A conversation so far. It only grows, so that a step costs no more late than early.

    A `turn` begins each time that the user speaks, and `blocks` counts the agent's blocked tries
    within it. If it is `unknown`, that says why, and a condition that depends on it errs.
    `place` is that of the steps which don't have their own.
    """

    def __init__(
        self,
        messages: Iterable[Message] = (),
        tools: Iterable[ToolSchema] = (),
        *,
        time: str = "",
        database: Schema | None = None,
        unknown: str = "",
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.database, self.unknown, self._time = database or Schema(), unknown, time
        self.place: Place = {}
        self.calls: list[Call] = []
        self.messages: list[dict[str, Any]] = []
        self.turn = self.blocks = 0
        self._all: list[Message | Call] = []
        self._index: dict[Hashable, list[Call]] = defaultdict(list)
        self._indexed, self._is_counted = 0, False
        for message in messages:
            self.add(message)

    @property
    def now(self) -> datetime:
        moment = datetime.fromisoformat(self._time) if self._time else datetime.now(UTC)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @property
    def task(self) -> str:
        return "\n\n".join(said["text"] for said in self.messages if said["role"] == "user")

    @property
    def conversation(self) -> Conversation:
        messages = (
            Message("tool", call=own.as_received) if isinstance(own, Call) else own
            for own in self._all
        )
        return Conversation(tuple(messages), tuple(self.tools.values()))

    def before(self, call: Call) -> "Past":
        """As it was when one of its latest calls was asked for."""
        earlier = copy.copy(self)
        earlier.calls = self.calls[: self.calls.index(call)]
        earlier._all = self._all[: self._all.index(call)]
        earlier._index, earlier._indexed = defaultdict(list), 0
        return earlier

    def append(self, call: Call) -> None:
        self.calls.append(call)
        self._all.append(call)

    def add(self, message: Message) -> None:
        if not message.call:
            self._all.append(message)
        if call := message.call:
            self.append(made := self.prepare(call, message.place))
            made.finish(call.result, call.failed or call.blocked)
            # Calls that were asked for together are one try.
            self._is_counted &= message.parallel
            if call.blocked and not self._is_counted:
                self.blocks, self._is_counted = self.blocks + 1, True
        elif message.is_block:
            self.blocks += 1
        elif message.role != "system":  # Not every framework shows the instructions.
            if message.role == "user":
                self.turn, self.blocks = self.turn + 1, 0
            self.messages.append({"role": message.role, "text": message.text, "turn": self.turn})

    def prepare(self, asked: ToolCall, place: Place | None = None) -> Call:
        tool = self.tools.get(asked.tool)
        return Call(asked, self.turn, tool.parameters if tool else None, place or self.place)

    def last_call(self, tool: str, arguments: Mapping[str, Any]) -> Call | None:
        """The latest that had these arguments, and has returned without failing."""
        for call in self.calls[self._indexed :]:
            self._index[call.name].append(call)
            for key in _keys(call.name, call.arguments):
                self._index[key].append(call)
        self._indexed = len(self.calls)
        fewest = min((self._index[key] for key in (tool, *_keys(tool, arguments))), key=len)
        for call in reversed(fewest):
            same = all(call.arguments.get(name) == value for name, value in arguments.items())
            if same and not (call.failed or call.pending):
                return call
        return None


def _keys(tool: str, arguments: Mapping[str, Any]) -> list[Hashable]:
    return [
        (tool, name, value)
        for name, value in arguments.items()
        if isinstance(value, str | int | float)
    ]


class Facts:
    """One step, a call or the answer, after its past. It may be one `command` of a `line`."""

    def __init__(
        self,
        past: Past,
        step: Call | str,
        line: Call | None = None,
        command: "Command | None" = None,
    ) -> None:
        self.past, self.step, self.line, self.command = past, step, line, command
        self.queries: dict[tuple[str, str], Any] = {}

    def values(self, wanted: Mapping[str, Tree]) -> dict[str, Any]:
        """By name. What this step or an unknown past doesn't have is left out."""
        values: dict[str, Any] = {"now": self.past.now} if "now" in wanted else {}
        for name in ("calls", "messages", "task"):
            if name in wanted and not self.past.unknown:
                values[name] = pruned(getattr(self.past, name), wanted[name])
        if "branch" in wanted:
            from honed.guards.actions import branch

            values["branch"] = held(branch(self))
        if isinstance(self.step, Call):
            if "call" in wanted:
                values["call"] = _fields_of(self.step, _CALL, wanted["call"])
                if self.step.fault and values["call"].keys() & {"commands", "files"}:
                    raise ValueError(self.step.fault)
                if self.past.unknown:
                    values["call"].pop("turn", None)
            return values
        if "answer" in wanted:
            values["answer"] = held(self.step)
        if "query" in wanted:
            values["query"] = pruned(self._query_in(self.step), wanted["query"])
        return values

    def query(self, sql: str, dialect: str = "") -> Any:
        """Raises `ValueError` if it can't be read."""
        from honed.sql.query import Query  # The SQL parser is slow to import.

        if (sql, dialect) not in self.queries:
            known = self.past.database
            schema = Schema(known.tables, dialect or known.dialect)
            self.queries[sql, dialect] = Query(sql, schema).facts()
        return self.queries[sql, dialect]

    def _query_in(self, answer: str) -> Any:
        """Prose has no statements."""
        from honed.guards.sql_text import is_surely_sql, sql_in

        try:
            return self.query(sql_in(answer))
        except ValueError:
            if is_surely_sql(answer):
                raise
            return self.query("")


def pruned(value: Any, wanted: Tree) -> Any:
    """The parts of a value that are read, as CEL can hold them."""
    if isinstance(value, Record):
        return _fields_of(value, value.FIELDS, wanted)
    if wanted is None or EACH in wanted:
        if isinstance(value, list):
            return [pruned(item, wanted and wanted[EACH]) for item in value]
        return held(value)
    if isinstance(value, dict):
        return {name: pruned(value[name], own) for name, own in wanted.items() if name in value}
    # Nothing of it can be read, but that it is there.
    return value[:0] if isinstance(value, str | list) else held(value)


def _fields_of(record: Record, fields: Mapping[str, Any], wanted: Tree) -> dict[str, Any]:
    if wanted is None or EACH in wanted:
        wanted = dict.fromkeys(fields)
    return {
        name: pruned(getattr(record, name), own) for name, own in wanted.items() if name in fields
    }


def held(value: Any) -> Any:
    """JSON as CEL can hold it: it has no integers beyond 64 bits, and no half of an emoji."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if value is None or isinstance(value, bool | float):
        return value
    if isinstance(value, Mapping):
        return {held(str(key)): held(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(held, value))
    if isinstance(value, Number) and not (isinstance(value, int) and abs(value) < 2**63):
        return float(str(value))
    return value if isinstance(value, int) else str(value)
