"""Reads the runs in a file, in bounded memory: lines of {id, messages}, spans or Langfuse's."""

import json
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from honed.core.errors import InputError
from honed.formats.json_values import read_values
from honed.traces import langfuse, otlp
from honed.traces.feedback import read_feedback
from honed.traces.messages import MESSAGES, read_request
from honed.traces.parts import MISSHAPEN, Record, as_text, decoded
from honed.traces.trace import Trace

# A line's number, with its run or with what is wrong with it.
Found = tuple[int, Trace | InputError]


def read_traces(path: Path) -> Iterator[Found]:
    # A trace's spans are strewn through a file, so they wait in a temporary database.
    with closing(sqlite3.connect("")) as spans:
        spans.execute("CREATE TABLE spans (trace, line, span)")
        for line, value in read_values(path):
            if isinstance(value, dict) and "resourceSpans" in value:
                yield from _tried(line, partial(_keep_spans, spans, line, value))
            else:
                yield from _tried(line, partial(_read_line, value))
        yield from _read_spans(path, spans)


def id_of(row: Any) -> str:
    id = row.get("id") if isinstance(row, dict) else None
    return str(id) if type(id) in (str, int) and str(id).strip() else ""


def _read_line(row: Any) -> Trace:
    if isinstance(row, InputError):
        raise row
    if id_of(row) and "observations" in row and "messages" not in row:
        return langfuse.read(row)
    if not (id_of(row) and any(name in row for name in MESSAGES)):
        raise InputError("Each line is an object with an 'id' and 'messages'.")
    feedback = decoded(row.get("feedback"))
    return replace(
        read_request(row, as_text(row.get("task"))),
        id=id_of(row),
        time=_time(row.get("time")),
        feedback=None if feedback in (None, "") else read_feedback(feedback),
    )


def _time(given: object) -> str:
    try:
        return datetime.fromisoformat(str(given).strip()).isoformat() if given else ""
    except ValueError:
        raise InputError(f"Write the time {given!r} like 2027-04-05T09:30:00Z.") from None


def _keep_spans(spans: sqlite3.Connection, line: int, export: Record) -> None:
    rows = [(id, line, json.dumps(span)) for id, span in otlp.spans_in(export)]
    spans.executemany("INSERT INTO spans VALUES (?, ?, ?)", rows)


def _read_spans(path: Path, spans: sqlite3.Connection) -> Iterator[Found]:
    others = 0
    rows = spans.execute("SELECT trace, line, span FROM spans ORDER BY trace, line")
    for id, group in groupby(rows, lambda row: row[0]):
        _, lines, raw = zip(*group, strict=True)
        read = partial(otlp.read, id, list(map(json.loads, raw)))
        found = list(_tried(lines[0], read, f"Trace {id}: "))
        others += not found
        yield from found
    if others:
        message = "%s: traces left out, since no model or agent took part in them: %d."
        logging.getLogger("honed").warning(message, path, others)


def _tried(line: int, read: Callable[[], Trace | None], place: str = "") -> Iterator[Found]:
    try:
        if trace := read():
            yield line, trace
    except InputError as error:
        yield line, InputError(f"{place}{error}")
    except MISSHAPEN as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        yield line, InputError(f"{place}It is not as its format defines it ({cause}).")
