"""An event's project, as a hook reaches it: quickly, and without ever creating its store.

SQLite is used directly, since SQLAlchemy alone would take several times a hook's whole budget.
Even pathlib is worth avoiding.
"""

import json
import os
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any
from zlib import crc32

from honed.core.errors import HonedError, StoreError
from honed.core.tools import may_see
from honed.integrations.coding_agents.clients import CLIENTS
from honed.support.location import (
    DEFAULT_STORE,
    checkout_of,
    folders_from,
    in_main_checkout,
    make_ignored_folder,
)

if TYPE_CHECKING:
    from honed import Entry, Firing, Playbook

Event = dict[str, Any]
HONED = [sys.executable, "-P", "-m", "honed"]  # The agent may not run in this environment.
OURS = re.compile(r"""\bhoned(\.exe)?["']? hook (claude-code|codex)\b""")
# The files in which a team commits its export.
EXPORTS = ("AGENTS.md", "CLAUDE.md")
# The client itself waits a little longer.
SLOW_SECONDS = 100
BUSY_SECONDS = 0.5
KEPT_OF_A_CALL = 400
_RULES = """
    SELECT 'e' || entry, text, scope, pinned, guard,
        until IS NULL AND status IN ('active', 'provisional')
    FROM revisions WHERE playbook = ? AND answer IS NULL AND tenant IS NULL {} ORDER BY entry
"""
_NOTE = "INSERT INTO firings (playbook, entry, key, run_id, record) VALUES (?, ?, ?, ?, ?)"

_OF_A_GUARD = ("on", "block_if", "mode", "judged", "asks")


def allow_seconds(seconds: int) -> None:
    """After that, whatever runs fails, so that the hook answers before the client gives up."""

    def give_up(*_: object) -> None:
        signal.alarm(1)  # In case this is caught, and the work goes on.
        raise HonedError(f"it took over {seconds} seconds")

    if hasattr(signal, "SIGALRM"):
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(seconds)


def allow_more_time() -> None:
    """For a step that needs a model, a backtest or all of Honed. Only a hook has a limit."""
    if hasattr(signal, "SIGALRM") and signal.alarm(0):
        allow_seconds(SLOW_SECONDS)


def text_of(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def checksum(value: object) -> str:
    return f"{crc32(json.dumps(value, sort_keys=True).encode()):08x}"


class Project:
    """`root` is its folder in this checkout, and `home` the one that was set up.

    `options` are the hook's own. `notices` are for the person.
    """

    def __init__(self, client: str, cwd: str | None, options: dict[str, str]) -> None:
        self.client, self.options, self.cwd = CLIENTS[client], options, os.path.abspath(cwd or ".")
        self.playbook, self.by_plugin = options.get("--playbook", "default"), "--plugin" in options
        self.notices: list[str] = []
        store = options.get("--store") or os.environ.get("HONED_STORE") or DEFAULT_STORE
        store = os.path.expanduser(store.removeprefix("sqlite:///"))
        self.root, self.home = self._find("" if "://" in store or os.path.isabs(store) else store)
        self.place = {"root": self.root, "cwd": self.cwd, "live": True}
        self.is_set_up = self._has_hooks(self.home)
        self.store = store if "://" in store else os.path.join(self.home, store)
        self.has_store = "://" in store or os.path.isfile(self.store)
        beside = os.path.join(self.home, DEFAULT_STORE) if "://" in store else self.store
        self.folder = os.path.dirname(beside)

    def _find(self, store: str) -> tuple[str, str]:
        """The nearest folder that was set up, or else has this store, or else is a checkout."""
        # The agent may have left the folder in which it was started.
        starts = [self.cwd, *filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")])]
        folders = [at for start in starts for at in folders_from(start)]
        places = [(at, own) for at in folders for own in dict.fromkeys((at, in_main_checkout(at)))]
        stored = [place for place in places if store and os.path.isfile(f"{place[1]}/{store}")]
        set_up = (place for place in [*stored, *places] if self._has_hooks(place[1]))
        checkout = checkout_of(starts[-1]) or starts[-1]
        return next(set_up, stored[0] if stored else (checkout, in_main_checkout(checkout)))

    def _has_hooks(self, folder: str) -> bool:
        return bool(OURS.search(text_of(f"{folder}/{self.client.settings}")))

    def rules(self, step: str = "") -> list["Entry"]:
        """Those in use, or whose guards see a `step`: the store's, and then the committed export's.

        The store has the say on whatever it has ever held.
        """
        shared = _entries((row for name in EXPORTS for row in self._exported(name)), step)
        stored = self._stored(step, earlier=bool(shared))
        held = {_gist(entry) for entry in stored} if shared else set()
        news = {_gist(entry): entry for entry in shared if _gist(entry) not in held}
        return [*(entry for entry in stored if entry.in_use), *news.values()]

    def _stored(self, step: str, earlier: bool) -> list["Entry"]:
        """With the `earlier` forms of each rule, as retired ones."""
        if not self.has_store:
            if self.is_set_up or "--store" in self.options:
                raise StoreError(f"there is no store at {self.store}")
            return []
        if "://" in self.store:
            from honed.integrations.coding_agents.sharing import rows_on_a_server

            return _entries(rows_on_a_server(self.open(), earlier), step)
        wanted = ["AND guard LIKE '{%'" if step else "", "" if earlier else "AND until IS NULL"]
        with self._connected() as connection:
            rows = connection.execute(_RULES.format(" ".join(wanted)), [self.playbook])
            return _entries(rows, step)

    def _exported(self, name: str) -> list[Any]:
        """Reading an export is slow, so each new text of it is read once."""
        path = os.path.join(self.root, name)
        if "<!-- honed:begin" not in (text := text_of(path)):
            return []
        if (rows := self.recall(key := f"export-{name}-{checksum(text)}")) is None:
            from honed.integrations.coding_agents.sharing import rows_in

            allow_more_time()
            self.keep(key, rows := rows_in(text, name))
        if isinstance(rows, str):
            self.notices.append(rows)
            return []
        return list(rows)

    def is_named_in(self, arguments: object) -> bool:
        """Whether a call might concern Honed itself, or one of its files."""
        own = (os.path.dirname(self.client.settings), os.path.basename(self.store))
        return any(map(json.dumps(arguments).__contains__, ("honed", *EXPORTS, *own)))

    def open(self) -> "Playbook":
        """All of Honed, which is slow to load."""
        from honed import Playbook

        return Playbook(self.playbook, self.store)

    def recall(self, name: str) -> Any:
        """What an earlier hook kept under this name, or None."""
        with suppress(ValueError):
            return json.loads(text_of(f"{self.folder}/.hooks/{name}"))

    def keep(self, name: str, value: object) -> bool:
        """False if it can't be written."""
        with suppress(OSError):
            make_ignored_folder(notes := f"{self.folder}/.hooks")
            with open(partial := f"{notes}/{os.getpid()}", "w") as file:
                json.dump(value, file)
            os.replace(partial, f"{notes}/{name}")
            return True
        return False

    def note(self, firings: Sequence["Firing"], session: str) -> None:
        """For `playbook why`. What the store can't take at once waits in its queue on disk."""
        from dataclasses import replace

        from honed.core.entry import number_of
        from honed.core.guard import firing_key
        from honed.support.masking import rewritten, without_secrets

        now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
        masked = (rewritten(firing, without_secrets) for firing in firings if number_of(firing.id))
        kept = [replace(f, what=f.what[:KEPT_OF_A_CALL], run_id=session, time=now) for f in masked]
        if not kept:
            return
        if "://" not in self.store:
            rows = [
                (self.playbook, number_of(own.id), firing_key(now), session, json.dumps(vars(own)))
                for own in kept
            ]
            with suppress(sqlite3.OperationalError), self._connected() as connection, connection:
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.executemany(_NOTE, rows)
                return
        from honed.runs.outbox import News

        self.open()._outbox.put(News(session, firings=tuple(kept)), BUSY_SECONDS)

    def record(self, event: Event, seconds: float) -> None:
        """Starts the recorder, and waits so long. Its complaints go to a log."""
        import subprocess

        if not (self.has_store and event.get("transcript_path")):
            return
        recorder = "honed.integrations.coding_agents.recorder"
        if not os.path.isdir(self.folder):  # As with a store on a server.
            make_ignored_folder(self.folder)
        with open(os.path.join(self.folder, "hook.log"), "a") as complaints:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", recorder, self.playbook, f"{self.folder}/.hooks"],
                stdin=subprocess.PIPE,
                stdout=complaints,
                stderr=complaints,
                env=os.environ | {"HONED_STORE": self.store},  # An address may hold a password.
                start_new_session=True,
            )
        assert process.stdin
        with process.stdin as pipe:
            pipe.write(json.dumps(event).encode())
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)

    def _connected(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.store, timeout=BUSY_SECONDS))


def _entries(rows: Iterable[Sequence[Any]], step: str) -> list["Entry"]:
    guarded = ((row, json.loads(row[4] or "null")) for row in rows)
    wanted = [(row, own) for row, own in guarded if not step or (own and may_see(own["on"], step))]
    if not wanted:
        return []
    from honed.core.entry import Entry  # Most calls are watched by none, and so never load these.
    from honed.core.guard import Guard

    entries = []
    for (id, text, scope, pinned, _, in_use), own in wanted:
        guard = own and Guard(**{name: own[name] for name in _OF_A_GUARD if name in own})
        entry = {"id": id, "text": text, "scope": scope, "pinned": pinned, "guard": guard}
        entries.append(Entry(**entry, status="active" if in_use else "retired"))
    return entries


def _gist(entry: "Entry") -> object:
    guard = entry.guard
    return entry.text, guard and (guard.condition, guard.mode, guard.asks)
