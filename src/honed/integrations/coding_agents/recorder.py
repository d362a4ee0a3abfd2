"""Records a session in a process of its own, which the agent need not wait for.

python -m honed.integrations.coding_agents.recorder PLAYBOOK NOTES < event.json
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from honed import HonedError, Playbook
from honed.runs.formats.builder import Trace
from honed.runs.formats.files import read_traces
from honed.runs.recording import as_run, record

NOTES_KEPT_SECONDS = 30 * 24 * 3600


def record_session(book: Playbook, transcript: Path, last_words: str) -> str | None:
    """Returns the id of its latest run."""
    store, trace = book._store, None
    for trace, following in pairwise(chain(_readable(transcript, last_words), [None])):
        with book._memory.history() as history:
            # A run that has a successor was complete when that was recorded.
            if following and history.runs.has(following.id):
                continue
        # A run that was judged keeps its answer, so its session goes on under another id.
        while trace and record(store, book.name, [as_run(trace, store.clean)]):
            trace = replace(trace, id=f"{trace.id}+")
    return trace.id if trace else None


def _readable(transcript: Path, last_words: str) -> Iterator[Trace]:
    for line, found in read_traces(transcript, last_words):
        if isinstance(found, Trace):
            yield found
        else:
            print(f"Skipped {transcript}, line {line}: {found}", file=sys.stderr)


if __name__ == "__main__":
    event = json.load(sys.stdin)
    for note in Path(sys.argv[2]).glob("*-*"):
        with suppress(OSError):  # Another recorder was quicker.
            if note.stat().st_mtime < time.time() - NOTES_KEPT_SECONDS:
                note.unlink()
    transcript = Path(event["transcript_path"]).expanduser()
    try:
        record_session(Playbook(sys.argv[1]), transcript, event.get("last_assistant_message") or "")
    except HonedError as error:
        sys.exit(f"The session was not recorded. {error}")
