"""A week's page, and what leaves from it: downloads, and the next week."""

import datetime as dt
import itertools
import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Route

from honed import HonedError, StaleError
from honed.schedule import Schedule, Scheduler, Week, save
from honed.schedule.clock import DAY_NAMES, WEEKDAYS
from honed.schedule.rules.openings import fitting_shifts
from honed.schedule.sequel import repeated
from honed.schedule.wishes.demand import with_extra_shift
from honed.web.pages import Visit, get, go, post
from honed.web.rota.changes import ACTIONS, Changes
from honed.web.rota.intake import download
from honed.web.rota.saved import Rota, Weeks

KINDS = {
    "apart": "Keep people apart",
    "together": "Put people together",
    "day_off": "A day off",
    "prefer_shift": "Prefers a shift",
    "avoid_shift": "Avoids a shift",
    "extra_shift": "An extra shift",
    "extra_staff": "Extra people on a shift",
    "more_hours": "More hours",
    "fewer_hours": "Fewer hours",
    "fair_weekends": "Share weekends fairly",
    "free_text": "None of these: leave it to the model",
}
DOWNLOADS = {"xlsx": "Workbook", "csv": "CSV", "ics": "Calendar", "html": "Page"}


@dataclass(frozen=True)
class WeekPages:
    weeks: Weeks
    scheduler: Scheduler

    @property
    def routes(self) -> list[Route]:
        return [
            get("/rota/{id}", self.show),
            get("/rota/{id}/roster.{suffix}", self.download),
            post("/rota/{id}", self.change),
            post("/rota/{id}/next", self.next_week),
            post("/rota/{id}/delete", self.delete),
        ]

    def show(self, visit: Visit, error: HonedError | None = None) -> Response:
        rota = self.weeks.find(visit["id"])
        schedule = self._checked(rota)
        week, opinions = schedule.week, {o.wish.text: o for o in rota.outcomes.opinions}
        wishes = [opinions.get(o.wish.text, o) if o.met is None else o for o in schedule.wishes]
        has_extra = any(o.wish.kind == "extra_shift" and not o.wish.shifts for o in wishes)
        offered = with_extra_shift(week) if has_extra else week
        return visit.page(
            "week.html",
            error,
            rota=rota,
            week=week,
            schedule=schedule,
            last_week=self.weeks.before(rota),
            wishes=wishes,
            standing={wish.text for wish in self.scheduler.read_wishes(week)},
            fits=lambda name, date: fitting_shifts(week, name, date),
            options=lambda name, date: _options(offered, name, schedule.shifts_of(name, date)),
            today=dt.datetime.now(week.timezone).date(),
            kinds=KINDS,
            weekdays=dict(zip(WEEKDAYS, DAY_NAMES, strict=True)),
            downloads=DOWNLOADS,
        )

    def change(self, visit: Visit) -> Response:
        if not (action := ACTIONS.get(visit["action"])):
            raise HTTPException(400, "This form asks for nothing that is known.")
        try:
            rota = self._as_seen(visit)
            self.weeks.save(action(Changes(self.scheduler, rota, self.weeks.week_of(rota), visit)))
        except HonedError as error:
            return self.show(visit, error)
        return go(
            rota.url + ("#wishes" if visit["action"] in ("wish", "correct", "unwish") else "")
        )

    def next_week(self, visit: Visit) -> Response:
        new = Rota(
            source="last week",
            follows=visit["id"],
            week=repeated(self.weeks.find(visit["id"]).week),
        )
        same = (other for other in self.weeks.latest() if other.week.start == new.week.start)
        begun = next((other for other in same if other.follows in ("", new.follows)), None)
        return go((begun or self.weeks.save(new)).url)

    def delete(self, visit: Visit) -> Response:
        try:
            self.weeks.rotas.delete(self._as_seen(visit).id)
        except StaleError as error:
            return self.show(visit, error)
        return go("/")

    def download(self, visit: Visit) -> Response:
        rota = self.weeks.find(visit["id"])
        if visit["suffix"] not in DOWNLOADS or rota.seats is None:
            raise HTTPException(404, "There is no such roster to download.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"roster-{rota.week.start}.{visit['suffix']}")
            save(self._checked(rota), path)
            return download(path.name, path.read_bytes())

    def _as_seen(self, visit: Visit) -> Rota:
        rota = self.weeks.find(visit["id"])
        if visit.number("revision") != rota.revision:
            raise StaleError("This week was changed elsewhere meanwhile.")
        return rota

    def _checked(self, rota: Rota) -> Schedule:
        week, seats = self.weeks.week_of(rota), rota.seats or ()
        result = self.scheduler.check(week, seats, rota.wishes, absent=rota.absent, judge=False)
        last = rota.outcomes
        return replace(
            result, conflicts=last.conflicts, remedies=last.remedies, changes=last.changes or ()
        )


def _options(week: Week, name: str, current: list[str]) -> list[tuple[str, str, bool]]:
    """The value, label and state of each thing that a cell can be set to."""
    most = 2 if week.employees[name].split_shifts else 1
    sets = [list(s) for n in range(most + 1) for s in itertools.combinations(week.shifts, n)]
    sets += [current] if sorted(current) not in map(sorted, sets) else []
    return [(json.dumps(s), " + ".join(s) or "–", sorted(s) == sorted(current)) for s in sets]
