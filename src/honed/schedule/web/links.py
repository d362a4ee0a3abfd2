"""What a person's private link opens: their own published shifts, and nothing else."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources

import icalendar
from starlette.responses import PlainTextResponse, Response

from honed.schedule.hours import paid_hours
from honed.schedule.output.calendars import calendar_of, events, sequence_at
from honed.schedule.planning.plan import Duty
from honed.schedule.planning.telling import duties
from honed.schedule.web.saved import Dates, Rota, Weeks
from honed.schedule.week import in_order
from honed.web.pages import Visit

_KEPT_IN_THE_CALENDAR = dt.timedelta(weeks=5)
# A person's link is its own password, and opens only these.
OPEN_PATHS = re.compile(r"/my/[\w-]+(/shifts\.ics|/style\.css|/icon\.svg)?")
_OWN_FILES = {
    "style.css": ("honed.schedule.web", "my.css", "text/css"),
    "icon.svg": ("honed.web", "icon.svg", "image/svg+xml"),
}
_DEAD_LINK = "This link does not work. Ask your manager for a new one."
_PRIVATE = {"X-Robots-Tag": "noindex"}


def events_of(rota: Rota, only: str | None = None) -> Iterator[icalendar.Event]:
    """With each shift that a calendar may once have been given, and that is gone, cancelled."""
    # Two shops may both have an Ana. A week of format 0001 keeps the names that it gave out.
    prefix = "" if "week" in rota.saved.record else f"{rota.shop}/"
    return events(
        rota.plan.real_week,
        in_order(rota.plan.real_week, rota.plan.seats),
        rota.history.lost_seats(in_a_link=only is not None),
        sequence_at(rota.history.own[0].at) + rota.saved.revision,
        only,
        lambda name: prefix + rota.plan.key_of("person", name),
    )


@dataclass(frozen=True)
class LinkPages:
    weeks: Weeks

    def show(self, visit: Visit) -> Response:
        file = visit.request.path_params.get("file")
        if file in _OWN_FILES:
            package, name, kind = _OWN_FILES[file]
            content = resources.files(package).joinpath("static", name).read_bytes()
            return Response(content, media_type=kind)
        linked = self.weeks.rotas.linked(visit["token"])
        if not linked or file not in (None, "shifts.ics"):
            return PlainTextResponse(_DEAD_LINK, 404)
        shop, person = linked
        saved, since = self.weeks.rotas.weeks(shop=shop), self.weeks.clock() - _KEPT_IN_THE_CALENDAR
        recent = [week for week in saved if Dates.of(week).end >= since.date()] or saved[-1:]
        rotas = list(map(self.weeks.open, recent))
        title, name = rotas[-1].plan.shop_name, rotas[-1].plan.names.get(("person", person), person)
        # Whoever has been taken off the staff sees no later week.
        rotas = [r for r in rotas if r.plan.told is not None and _is_in(r, name)]
        if file:
            shifts = (event for rota in rotas for event in events_of(rota, name))
            content = calendar_of(shifts, f"{title} shifts")
            return Response(content, headers=_PRIVATE, media_type="text/calendar")
        coming = [_own_week(rota, name) for rota in rotas if rota.days_left]
        page = visit.page("rota/my.html", shop=title, name=name, weeks=coming)
        page.headers.update(_PRIVATE)
        return page


def _own_week(rota: Rota, name: str) -> tuple[Rota, tuple[Duty, ...], float]:
    """With someone's shifts and hours. No rule is checked, which would take most of the time."""
    week, own = rota.plan.real_week, [seat for seat in rota.plan.seats if seat.employee == name]
    return rota, duties(week, own, name), paid_hours(week, own)


def _is_in(rota: Rota, name: str) -> bool:
    person = rota.plan.week.employees.get(name)
    is_staff = person is not None and any(map(person.is_employed, rota.plan.week.dates))
    return is_staff or name in (rota.plan.told or {})
