"""The store of an event's project, as a hook reaches it: quickly, and without ever creating it."""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from honed.core.entry import Entry, id_of
from honed.integrations.coding_agents.clients import CLIENTS

STORE = ".honed/store.db"
BUSY_SECONDS = 1
_RULES = """
    SELECT entry, text, scope, pinned FROM revisions
    WHERE playbook = ? AND until IS NULL AND status IN ('active', 'provisional') AND answer IS NULL
    ORDER BY entry
"""


class Project(NamedTuple):
    store: str
    playbook: str

    def rules(self) -> list[Entry]:
        """Those in use. SQLite is read directly, since SQLAlchemy is too slow to load."""
        if "://" in self.store:
            from honed import Playbook

            entries = Playbook(self.playbook, self.store).snapshot().entries
            return [entry for entry in entries if entry.in_use and entry.kind == "rule"]
        with closing(sqlite3.connect(self.store, timeout=BUSY_SECONDS)) as connection:
            rows = connection.execute(_RULES, [self.playbook]).fetchall()
        return [
            Entry(id=id_of(number), text=text, scope=scope, pinned=bool(pinned))
            for number, text, scope, pinned in rows
        ]

    def in_the_background(self, event: dict[str, Any], seconds: float) -> None:
        """Hands an event to the recorder. Its complaints go to a log beside the store."""
        import subprocess

        recorder = "honed.integrations.coding_agents.recorder"
        log = os.devnull if "://" in self.store else Path(self.store).with_name("hook.log")
        with Path(log).open("a") as complaints, suppress(subprocess.TimeoutExpired):
            subprocess.Popen(
                [sys.executable, "-P", "-m", recorder, self.playbook],
                stdin=subprocess.PIPE,
                stdout=complaints,
                stderr=complaints,
                env=os.environ | {"HONED_STORE": self.store},  # An address may hold a password.
                start_new_session=True,
            ).communicate(json.dumps(event).encode(), seconds)


def find_project(client: str, cwd: str | None, store: str | None, playbook: str) -> Project | None:
    """The nearest folder that was set up, or else the nearest with a store."""
    if store := store or os.environ.get("HONED_STORE"):
        store = store.removeprefix("sqlite:///")
        if "://" in store:
            return Project(store, playbook)
    here = Path(cwd or Path.cwd())
    # The agent may have left the folder in which it was started.
    folders = [here, *here.parents, Path(os.environ.get("CLAUDE_PROJECT_DIR") or here)]
    folders.sort(key=lambda folder: not (folder / CLIENTS[client].settings).is_file())
    stores = (folder / Path(store or STORE).expanduser() for folder in folders)
    return next((Project(str(path), playbook) for path in stores if path.is_file()), None)
