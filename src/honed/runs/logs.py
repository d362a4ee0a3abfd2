"""Runs and feedback in bulk, from whole files."""

import logging
import pickle
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from honed.core.errors import InputError
from honed.core.feedback import Feedback
from honed.core.run import id_and_tenant
from honed.runs.formats.feedback import read_feedback
from honed.runs.formats.files import ANOTHER_TENANT, BadLine, id_of, read_files
from honed.runs.formats.parts import Record
from honed.runs.recording import as_run, record
from honed.store.database import Store
from honed.store.history import History
from honed.support.identity import as_tenant

_BATCH_BYTES = 2_000_000

_log = logging.getLogger("honed")


@dataclass(frozen=True)
class Recorded:
    ids: list[str]
    calls: int
    skipped: list[BadLine]


def record_files(
    store: Store,
    playbook: str,
    paths: Sequence[Path],
    tools: object = None,
    skip_bad: bool = False,
    tenant: object = None,
) -> Recorded:
    """Nothing is stored until every line is read. Meanwhile the runs wait on disk, masked."""
    bad: list[BadLine] = []
    calls: dict[str, int] = {}
    traces = read_files(paths, bad, tools, as_tenant(tenant))
    with tempfile.TemporaryFile() as waiting:
        batches = _set_aside(((at, as_run(trace, store.clean)) for at, trace in traces), waiting)
        if bad and not (skip_bad and batches):
            cure = " With --skip-bad, the other lines are." if batches else ""
            raise InputError("\n".join([*map(str, bad), f"Nothing was recorded.{cure}"]))
        for line in bad:
            _log.warning("Skipped %s", line)
        waiting.seek(0)
        for size in batches:  # One at a time, so that other writers get their turns.
            load = pickle.Unpickler(waiting).load
            places, logged = zip(*(load() for _ in range(size)), strict=True)
            for at in record(store, playbook, logged):
                (file, number), (run, _) = places[at], logged[at]
                reason = f"Another run has the id {run.id!r}, and is kept."
                bad.append(BadLine(file, number, reason))
                _log.warning("%s", bad[-1])
            calls |= {run.key: len(run.conversation.calls) for run, _ in logged}
    return Recorded([id_and_tenant(key)[0] for key in calls], sum(calls.values()), bad)


def _set_aside(items: Iterable[object], file: BinaryIO) -> list[int]:
    """Returns each batch's size. A batch has one pickler, which names each class only once."""
    sizes, end = [], -1
    for item in items:
        if file.tell() > end:
            pickler, end = pickle.Pickler(file), file.tell() + _BATCH_BYTES
            sizes.append(0)
        pickler.dump(item)
        sizes[-1] += 1
    return sizes


def feedback_in(
    path: Path, rows: list[tuple[int, Any]], history: History, end_user: bool, tenant: object
) -> list[tuple[str, Feedback]]:
    """All of a file's feedback, each with its run's key. It raises if any row is bad."""
    given, bad, blank = [], [], 0
    for line, row in rows:
        try:
            if isinstance(row, InputError):
                raise row
            if not (id := id_of(row)):
                raise InputError("It has no 'id'. Name the run that it is about.")
            if feedback := read_feedback(row.get("feedback") or row):
                marked = replace(feedback, end_user=end_user or feedback.end_user)
                given.append((_key_of(history, id, row, tenant), marked))
            blank += not feedback
        except InputError as error:
            bad.append(BadLine(str(path), line, str(error)))
    if bad:
        raise InputError("\n".join([*map(str, bad), "No feedback was given."]))
    if not given:
        raise InputError(f"{path} holds no feedback. Give each run's id, and passed or score.")
    if blank:
        _log.warning("%s: rows left out, since they give no feedback: %d.", path, blank)
    return given


def _key_of(history: History, id: str, row: Record, tenant: object) -> str:
    """Of the run that a row is about. A blank tenant names a run that has none, if there is one."""
    named = "" if row.get("tenant") is None else str(row["tenant"]).strip()
    if named and tenant is not None and str(tenant) != named:
        raise InputError(ANOTHER_TENANT.format(named))
    if tenant is None and "tenant" in row and (named or history.runs.has(id)):
        tenant = named
    return history.runs.key_of(id, tenant)
