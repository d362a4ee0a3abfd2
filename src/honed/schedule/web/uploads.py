"""A manager's files: they make a new shop, or update a week once the manager has seen how."""

import base64
import logging
import re
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PureWindowsPath

from starlette.datastructures import UploadFile
from starlette.responses import Response

from honed import InputError, StaleError
from honed.schedule import Scheduler
from honed.schedule.files.availability import with_availability
from honed.schedule.files.marks import UnclearLayoutError, UnclearMarkError
from honed.schedule.planning import importing
from honed.schedule.planning.facts import renamed
from honed.schedule.planning.importing import Choice
from honed.schedule.planning.plan import Plan, pattern_of
from honed.schedule.web.changes import Change
from honed.schedule.web.intake import IntakePages
from honed.schedule.web.saved import Rota, Weeks
from honed.schedule.web.week import WeekPages
from honed.support.identity import digest
from honed.web.pages import TOO_LARGE, UPLOAD_BYTES, Visit, go

Files = dict[str, tuple[str, bytes]]


@dataclass(frozen=True)
class Upload:
    """Until its files are read and agreed to, they stay in the form, and nothing is stored."""

    visit: Visit
    files: Files

    @property
    def meanings(self) -> dict[str, str]:
        answers = zip(self.visit.all("mark"), self.visit.all("meaning"), strict=False)
        return {mark: meaning for mark, meaning in answers if meaning.strip()}

    @property
    def source(self) -> str:
        return " and ".join(name for name, _ in self.files.values())

    @property
    def sheet(self) -> str:
        return self.files["availability"][0] if "availability" in self.files else ""

    @property
    def encoded(self) -> dict[str, tuple[str, str]]:
        return {key: (name, base64.b64encode(b).decode()) for key, (name, b) in self.files.items()}


def files_in(visit: Visit) -> Iterator[tuple[str, tuple[str, bytes]]]:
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


@contextmanager
def on_disk(files: Files) -> Iterator[tuple[dict[str, Path], list[str]]]:
    """With the warnings that this thread logs. They and any error name a file as it was sent."""
    notes: list[str] = []
    thread, log = threading.get_ident(), logging.getLogger("honed")
    with tempfile.TemporaryDirectory() as folder:
        paths = {key: Path(folder, key, _harmless(name)) for key, (name, _) in files.items()}

        def as_named(text: str) -> str:
            for key, path in paths.items():
                text = text.replace(str(path), files[key][0])
            return text

        def keep(record: logging.LogRecord) -> bool:
            if record.thread == thread:
                notes.append(as_named(record.getMessage()))
            return record.thread != thread

        for key, path in paths.items():
            path.parent.mkdir()
            path.write_bytes(files[key][1])
        log.addFilter(keep)
        try:
            yield paths, notes
        except InputError as error:
            error.args = (as_named(str(error)),)
            if isinstance(error, UnclearMarkError):
                error.doubt = as_named(error.doubt)
            raise
        finally:
            log.removeFilter(keep)


def _harmless(name: str) -> str:
    """Only the words of a name that someone sent become a path."""
    stem, suffix = (re.sub(r"[^\w -]+", "", part) for part in (Path(name).stem, Path(name).suffix))
    return f"{stem.strip()[:40] or 'shop'}.{suffix[:8]}"


@dataclass(frozen=True)
class Reading:
    """The week that files are about, if its shop has been set up, and that week with them."""

    rota: Rota | None
    plan: Plan
    is_roster: bool = False
    renamings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class UploadPages:
    """`standing` knows the playbook's standing wishes, which a new shop starts with."""

    weeks: Weeks
    standing: Scheduler

    def upload(self, visit: Visit) -> Response:
        try:
            upload = Upload(visit, dict(files_in(visit)))
            with on_disk(upload.files) as (paths, notes):
                read = self._read(upload, paths, notes)
            if read.rota is None:
                return self._new_shop(upload, read.plan)
            return self._update(upload, read.rota, read)
        except UnclearMarkError as unclear:
            return visit.page("rota/question.html", unclear=unclear, upload=upload)
        except UnclearLayoutError as unclear:
            return visit.page("rota/pointing.html", unclear=unclear, upload=upload)
        except InputError as error:
            if visit["id"]:
                return WeekPages(self.weeks).show(visit, error)
            return IntakePages(self.weeks).home(visit, error)

    def _read(self, upload: Upload, paths: dict[str, Path], notes: list[str]) -> Reading:
        visit, meanings = upload.visit, upload.meanings
        rota = self.weeks.find(visit["id"]) if visit["id"] else None
        if roster := next(filter(importing.is_roster, paths.values()), None):
            return self._roster(rota, roster, meanings)
        if "store" in paths:
            read = self._shop(upload, rota, paths["store"])
        elif rota and paths:
            read = Reading(
                rota, importing.without_filed_leave(rota.history, rota.plan, upload.sheet)
            )
        else:
            wanted = "a file" if rota else "the shop's workbook"
            raise InputError(f"Choose {wanted} first.")
        plan, sheet = read.plan, paths.get("availability")
        week = with_availability(plan.week, sheet, meanings) if sheet else plan.week
        plan = replace(plan, week=week, notes=tuple(dict.fromkeys(notes)))
        if sheet and visit["usual"] == "on":
            plan = plan.with_usual(availability=pattern_of(week).availability)
        elif sheet and not visit["usual"]:
            usual = importing.sheets_pattern(plan, sheet, meanings)
            plan = plan if usual is None else plan.with_usual(availability=usual)
        return replace(read, plan=plan)

    def _shop(self, upload: Upload, rota: Rota | None, path: Path) -> Reading:
        visit = upload.visit
        read = partial(importing.read_plan, path, upload.meanings, not upload.sheet)
        file = read(rota.plan.week if rota else None)
        if not rota and not visit["separate"] and (rota := self._week_for(file)):
            file = read(rota.plan.week)
        if not rota:
            return Reading(None, file)
        filed, renamings = importing.filed(rota.history), []
        plan = importing.without_filed_leave(rota.history, rota.plan, upload.sheet)
        for kind, old, new in list(importing.respelt(plan, file, filed)):
            if old not in visit.all("apart"):
                plan = renamed(plan, kind, old, new)
                renamings.append((old, new))
        return Reading(rota, importing.updated(plan, file, filed, rota.now), False, (*renamings,))

    def _roster(self, rota: Rota | None, path: Path, meanings: dict[str, str]) -> Reading:
        """A week's own download. From the first page, it goes to the week that it fits."""
        if rota:
            return Reading(rota, importing.with_roster(rota.plan, path, meanings), True)
        for dates in (dates for shop in self.weeks.current() for dates in reversed(shop.weeks)):
            with suppress(InputError):
                return self._roster(self.weeks.find(dates.id), path, meanings)
        raise InputError(
            "That is a week's rota, and it fits none here. Open its week, and upload it there."
        )

    def _week_for(self, plan: Plan) -> Rota | None:
        """A file whose own dates have gone by is about the shop's current week."""
        week = plan.week
        for rota in self.weeks.current():
            if not rota.has_staff_of(week):
                continue
            if week.dates[-1] < rota.dates.start:
                return rota
            for dates in rota.weeks:
                if dates.start <= week.dates[-1] and week.start <= dates.end:
                    return self.weeks.find(dates.id)
            return self.weeks.blank(rota.shop, week.start, week.days)
        return None

    def _new_shop(self, upload: Upload, plan: Plan) -> Response:
        shop = digest(digest(upload.encoded), upload.visit["separate"])[:10]
        standing = self.standing.read_wishes(plan.week)
        wishes = (replace(wish, must=wish.must and wish.confirmed) for wish in standing)
        plan = plan.with_usual(wishes=tuple(wishes))
        plan = replace(plan, currency=upload.visit["currency"].strip()[:4])
        rota = self.weeks.blank(shop, plan.week.start, plan.week.days)
        if rota.weeks and rota.dates.start not in (dates.start for dates in rota.weeks):
            rota = self.weeks.blank(uuid.uuid4().hex[:10], plan.week.start, plan.week.days)
        return go(self.weeks.begin(rota, f"Made from {upload.source}", plan, upload.sheet))

    def _update(self, upload: Upload, rota: Rota, read: Reading) -> Response:
        visit, is_saved, stale = upload.visit, rota.dates in rota.weeks, None
        offer = importing.roster_choices if read.is_roster else importing.choices_for
        offered = offer(rota.history, read.plan, rota.now)
        shown = digest([choice.id for choice in offered])
        if visit["agreed"] and visit["agreed"] != shown and any(c.lines for c in offered):
            stale = StaleError("This week was changed elsewhere meanwhile.")
        is_agreed = visit["agreed"] == shown

        def is_taken(choice: Choice) -> bool:
            if is_agreed and choice.lines:
                return choice.id in visit.all("take")
            return not choice.overrides

        taken = list(filter(is_taken, offered))
        plan = importing.chosen(rota.history, taken)
        edit = rota.history.edit(plan, f"Updated from {upload.source}", rota.now)
        edit = replace(edit, sheet=None if read.is_roster else upload.sheet)
        change = Change.of(edit, rota, self.weeks, by_hand=read.is_roster)
        if is_agreed and (visit["sure"] or not change.rewrite):
            if not is_saved:
                return go(self.weeks.begin(rota, f"Made from {upload.source}", plan, upload.sheet))
            self.weeks.rotas.change(rota.saved, change.edit)
            return go(f"{rota.url}?done={rota.saved.revision + 1}")
        return visit.page(
            "rota/preview.html",
            stale,
            rota=rota,
            is_saved=is_saved,
            upload=upload,
            read=read,
            choices=[choice for choice in offered if choice.lines],
            taken=taken,
            rewrite=change.rewrite,
            agreed=shown,
            separate=uuid.uuid4().hex,
        )
