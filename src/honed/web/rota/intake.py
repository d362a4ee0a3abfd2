"""The first page: saved weeks, and a new one from the example or from a manager's files."""

import base64
import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from starlette.datastructures import UploadFile
from starlette.responses import Response
from starlette.routing import Route

from honed import HonedError, InputError
from honed.schedule import Week, read_week
from honed.schedule.files.availability import UnclearMarkError
from honed.schedule.files.store import example_store, example_week
from honed.web.pages import TOO_LARGE, UPLOAD_BYTES, UPLOAD_MEGABYTES, Visit, get, go, post
from honed.web.rota.saved import Rota, Weeks

Files = dict[str, tuple[str, bytes]]


@dataclass(frozen=True)
class IntakePages:
    weeks: Weeks

    @property
    def routes(self) -> list[Route]:
        return [
            get("/", self.home),
            get("/template.xlsx", lambda _: download("store.xlsx", example_store(".xlsx"))),
            post("/rota/example", self.example),
            post("/rota/upload", self.upload),
        ]

    def home(self, visit: Visit, error: HonedError | None = None) -> Response:
        return visit.page("home.html", error, rotas=self.weeks.latest(), limit=UPLOAD_MEGABYTES)

    def example(self, _: Visit) -> Response:
        return go(self.weeks.save(Rota(source="the example", week=example_week())).url)

    def upload(self, visit: Visit) -> Response:
        """Until its files can be read, they stay in the form, and nothing is stored."""
        meanings = dict(zip(visit.all("mark"), visit.all("meaning"), strict=False))
        try:
            files = dict(_files(visit))
            week, notes = _read(files, meanings)
        except UnclearMarkError as unclear:
            kept = {key: (name, base64.b64encode(b).decode()) for key, (name, b) in files.items()}
            where = str(unclear).partition(": ")[0]
            asked = {"mark": unclear.mark, "where": where, "files": kept, "meanings": meanings}
            return visit.page("question.html", None, **asked)
        except InputError as error:
            return self.home(visit, error)
        source = " and ".join(name for name, _ in files.values())
        return go(self.weeks.save(Rota(source=source, week=week, notes=notes)).url)


def download(name: str, content: bytes) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=saved_as, media_type="application/octet-stream")


def _files(visit: Visit) -> Iterator[tuple[str, tuple[str, bytes]]]:
    for key in ("store", "availability"):
        given = visit.form.get(key)
        if isinstance(given, UploadFile) and given.filename:
            name, content = given.filename, given.file.read(UPLOAD_BYTES + 1)
        elif visit[f"{key}_name"]:
            name, content = visit[f"{key}_name"], _decoded(visit[key])
        else:
            continue
        if len(content) > UPLOAD_BYTES:
            raise InputError(f"{name} is too large. {TOO_LARGE}")
        yield key, (PureWindowsPath(name).name, content)


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise InputError("The file did not come back whole. Upload it again.") from None


def _read(files: Files, meanings: dict[str, str]) -> tuple[Week, tuple[str, ...]]:
    if "store" not in files:
        raise InputError("Choose the store's workbook first.")
    with tempfile.TemporaryDirectory() as folder, _warnings() as notes:
        # A name that someone sent is shown, but never becomes a path.
        suffixes = {
            k: "".join(filter(str.isalnum, Path(f[0]).suffix))[:8] for k, f in files.items()
        }
        paths = {key: Path(folder, f"{key}.{suffixes[key]}") for key in files}

        def as_named(text: str) -> str:
            for key, path in paths.items():
                text = text.replace(str(path), files[key][0])
            return text

        for key, path in paths.items():
            path.write_bytes(files[key][1])
        try:
            sheet = paths.get("availability")
            week = read_week(paths["store"], availability=sheet, meanings=meanings)
        except InputError as error:
            error.args = (as_named(str(error)),)
            raise
        return week, tuple(map(as_named, notes))


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Those that this thread logs."""
    notes: list[str] = []
    thread, log = threading.get_ident(), logging.getLogger("honed")

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            notes.append(record.getMessage())
        return record.thread != thread

    log.addFilter(keep)
    try:
        yield notes
    finally:
        log.removeFilter(keep)
