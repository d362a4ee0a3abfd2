"""Reads the runs in a file, in bounded memory: a log, a tracer's export or a transcript."""

import json
import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.runs.formats import claude_code, codex, langfuse, otlp
from honed.runs.formats.builder import Trace
from honed.runs.formats.feedback import read_feedback
from honed.runs.formats.messages import MESSAGES, read_request
from honed.runs.formats.parts import MISSHAPEN, Record, as_text, decoded
from honed.runs.formats.session import Session
from honed.runs.formats.tools import read_tools, read_tools_file
from honed.support.identity import as_tenant
from honed.support.json_values import read_values

# A line's number, with its run or with what is wrong with it.
Found = tuple[int, Trace | InputError]
Reader = claude_code.Reader | codex.Reader
ANOTHER_TENANT = "It names the tenant {!r}, and --tenant another."
_LINES_TO_TELL = 10
_TRACERS: dict[str, Any] = {"otlp": otlp, "langfuse": langfuse}
_log = logging.getLogger("honed")


@dataclass(frozen=True)
class BadLine:
    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}"


def read_files(
    paths: Iterable[Path], bad: list[BadLine], tools: object = None, tenant: str | None = None
) -> Iterator[tuple[tuple[str, int], Trace]]:
    """Each trace, with its file and line. The lines that can't be read are added to `bad`."""
    named = isinstance(tools, str | os.PathLike)
    schemas = read_tools_file(Path(str(tools))) if named else read_tools(tools or [])
    for path in paths:
        for line, trace in read_traces(path):
            if isinstance(trace, InputError):
                bad.append(BadLine(str(path), line, str(trace)))
            elif tenant and trace.tenant not in (None, tenant):
                bad.append(BadLine(str(path), line, ANOTHER_TENANT.format(trace.tenant)))
            else:
                if schemas and not trace.conversation.tools:
                    trace = replace(trace, conversation=replace(trace.conversation, tools=schemas))
                yield (str(path), line), replace(trace, tenant=tenant) if tenant else trace


def read_traces(path: Path, last_words: str = "") -> Iterator[Found]:
    """`last_words` are a coding agent's, which its transcript may not hold yet."""
    values = read_values(path)
    opening = list(islice(values, _LINES_TO_TELL))
    if reader := _reader_for(opening, path.stem):
        yield from _read_transcript(path, chain(opening, values), reader, last_words)
        return
    empty = True
    for found in _read_log(path, chain(opening, values)):
        empty = False
        yield found
    if empty:
        yield 1, InputError("It holds no runs. Write one {id, messages} on each line.")


def is_transcript(path: Path) -> bool:
    """Whether a coding agent wrote it. A pipe is not looked into, since that would use it up."""
    opening = islice(read_values(path), _LINES_TO_TELL)
    return path.suffix == ".jsonl" and path.is_file() and _reader_for(opening, "") is not None


def _reader_for(opening: Iterable[tuple[int, Any]], id: str) -> Reader | None:
    rows = [value for _, value in opening if isinstance(value, dict) and "messages" not in value]
    readers = (c.Reader(id) for c in (claude_code, codex) if any(map(c.wrote, rows)))
    return next(readers, None)


def _read_log(path: Path, values: Iterator[tuple[int, Any]]) -> Iterator[Found]:
    # A trace's spans are strewn through a file, so they wait in a temporary database.
    with closing(sqlite3.connect("")) as spans:
        spans.execute("CREATE TABLE spans (tracer, trace, line, span)")
        for line, value in values:
            row = value if isinstance(value, dict) else {}
            tracers = (name for name, own in _TRACERS.items() if own.wrote(row))
            if tracer := next(tracers, None):
                yield from _tried(line, partial(_keep_spans, spans, tracer, line, value))
            else:
                yield from _tried(line, partial(_read_line, value))
        yield from _read_spans(path, spans)


def _read_transcript(
    path: Path, values: Iterator[tuple[int, Any]], reader: Reader, last_words: str
) -> Iterator[Found]:
    session, line = reader.session, 0
    broken: list[Found] = []  # The last line may be one that the client is still writing.
    for line, value in values:
        yield from broken
        broken = [(line, value)] if isinstance(value, InputError) else []
        if not broken:
            yield from _tried(line, partial(reader.read, value))
            yield from _complete_runs(session, line)
    session.end(last_words)
    yield from _complete_runs(session, line)
    if broken:
        _log.warning("%s, line %d is left out, since it is not complete yet.", path, line)
    if not session.runs:
        _log.warning("%s is left out, since no agent answers a user in it.", path)


def _complete_runs(session: Session, line: int) -> Iterator[Found]:
    while session.complete:
        yield line, session.complete.pop(0)


def id_of(row: Any) -> str:
    id = row.get("id") if isinstance(row, dict) else None
    return str(id) if type(id) in (str, int) and str(id).strip() else ""


def _read_line(row: Any) -> Trace:
    if isinstance(row, InputError):
        raise row
    if not (id_of(row) and any(name in row for name in MESSAGES)):
        raise InputError("Each line is an object with an 'id' and 'messages'.")
    feedback = decoded(row.get("feedback"))
    return replace(
        read_request(row, as_text(row.get("task"))),
        id=id_of(row),
        time=_time(row.get("time")),
        tenant=as_tenant(row.get("tenant")),
        feedback=None if feedback in (None, "") else read_feedback(feedback),
    )


def _time(given: object) -> str:
    try:
        return datetime.fromisoformat(str(given).strip()).isoformat() if given else ""
    except ValueError:
        raise InputError(f"Write the time {given!r} like 2027-04-05T09:30:00Z.") from None


def _keep_spans(spans: sqlite3.Connection, tracer: str, line: int, export: Record) -> None:
    rows = [(tracer, id, line, json.dumps(span)) for id, span in _TRACERS[tracer].spans_in(export)]
    spans.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", rows)


def _read_spans(path: Path, spans: sqlite3.Connection) -> Iterator[Found]:
    others = 0
    rows = spans.execute("SELECT * FROM spans ORDER BY tracer, trace, line")
    for (tracer, id), group in groupby(rows, lambda row: row[:2]):
        *_, lines, raw = zip(*group, strict=True)
        read = partial(_TRACERS[tracer].read, id, list(map(json.loads, raw)))
        found = list(_tried(lines[0], read, f"Trace {id}: "))
        others += not found
        yield from found
    if others:
        message = "%s: traces left out, since no model or agent took part in them: %d."
        _log.warning(message, path, others)


def _tried(line: int, read: Callable[[], Trace | None], place: str = "") -> Iterator[Found]:
    try:
        if trace := read():
            yield line, trace
    except InputError as error:
        yield line, InputError(f"{place}{error}")
    except MISSHAPEN as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        yield line, InputError(f"{place}It is not as its format defines it ({cause}).")
