"""A week's screens and forms, and what leaves from it: downloads, and the next week."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response

from honed import HonedError, InputError, StaleError
from honed.schedule import OutOfTimeError
from honed.schedule.output.calendars import calendar_of
from honed.schedule.output.writing import content
from honed.schedule.planning.history import RotaEdit
from honed.schedule.planning.plan import next_start
from honed.schedule.web.actions import (
    absence,
    by_hand,
    patterns,
    people,
    shop,
    solving,
    telling,
    wishes,
)
from honed.schedule.web.changes import Change
from honed.schedule.web.forms import Done, Filled, Form
from honed.schedule.web.grid import Grid
from honed.schedule.web.links import events_of
from honed.schedule.web.saved import Rota, Weeks
from honed.schedule.web.screens import DOWNLOADS, SCREENS
from honed.schedule.web.wording import cash
from honed.web.pages import Visit, download, go

ACTIONS: dict[str, Callable[[Form], Done]] = {
    action.__name__: action
    for action in (
        *(solving.solve, solving.mend, solving.accept, absence.sick, absence.back),
        *(by_hand.day, by_hand.times, by_hand.pin, by_hand.give, by_hand.leave_open),
        *(by_hand.allow, by_hand.disallow, telling.publish, telling.told),
        *(people.add_people, people.person, people.wages, people.remove_person),
        *(people.availability, people.leave, people.cancel_leave),
        *(shop.set_up, shop.shift, shop.remove_shift, shop.limits),
        *(shop.settings, shop.premium, shop.remove_premium),
        *(patterns.habits, patterns.make_usual, patterns.usual),
        *(wishes.wish, wishes.confirm, wishes.correct, wishes.unwish),
        *(wishes.rule, wishes.remove_rule),
    )
}


@dataclass(frozen=True)
class WeekPages:
    weeks: Weeks

    def show(self, visit: Visit, error: HonedError | None = None) -> Response:
        """The screen that the address names, or that a refused form came from."""
        rota, screen = self.weeks.find(visit["id"]), visit["screen"] or "week"
        if screen not in SCREENS:
            raise HTTPException(404, "A week has no such page.")
        try:
            values = SCREENS[screen](Form(rota, visit))
        except InputError as gone:  # It was about someone, or a shift, that is no longer there.
            screen, values, error = "week", SCREENS["week"](Form(rota, visit)), error or gone
        is_done = visit["done"] == str(rota.saved.revision) and not error
        others = self.weeks.reached_from(rota) if is_done or screen == "week" else []
        if is_done and screen not in ("week", "publish") and rota.plan.has_roster:
            others.append(rota)
        unsettled = (r for r in others if r.days_left and (r.news or not r.schedule.valid))
        return visit.page(
            f"rota/{screen}.html",
            error,
            rota=rota,
            plan=rota.plan,
            week=rota.schedule.week,
            schedule=rota.schedule,
            grid=Grid(rota),
            screen=screen,
            news=rota.news,
            unsettled=sorted(unsettled, key=lambda other: other.dates.start),
            links=self.weeks.rotas.links(rota.shop),
            done=rota.history.own[-1] if is_done else None,
            filled=partial(Filled, visit, error),
            cash=partial(cash, rota.plan.currency),
            **values,
        )

    def change(self, visit: Visit) -> Response:
        if visit["action"] not in (*ACTIONS, "undo"):
            raise HTTPException(400, "This form asks for nothing that is known.")
        try:
            rota = self._as_seen(visit)
            change, screen = self._change(rota, visit)
            if question := _question(change, rota, visit):
                return question
            if change.edit.facts or change.edit.undoes or visit["action"] in ("solve", "mend"):
                self._save(rota, change.edit)
                return go(_address(rota, screen, rota.saved.revision + 1))
        except OutOfTimeError:
            cure = "Nothing was changed. Try again, or with fewer musts."
            return self.show(visit, HonedError(f"The solver found no rota in time. {cure}"))
        except HonedError as error:
            return self.show(visit, error)
        return go(_address(rota, screen))

    def _change(self, rota: Rota, visit: Visit) -> tuple[Change, str]:
        """With the screen to go on to. A form that opened over one leads `back` to it."""
        if visit["action"] == "undo":
            edit = rota.history.undo(visit.number("edit"), rota.now)
            screen = visit["screen"] if visit["screen"] in SCREENS else ""
            return Change.of(edit, rota, self.weeks, by_hand=True), screen
        plan, says, screen, kind, is_by_hand = ACTIONS[visit["action"]](Form(rota, visit))
        if visit["back"] in SCREENS and not screen.startswith("#"):
            screen = visit["back"]
        edit = rota.history.edit(plan, says, rota.now, kind)
        return Change.of(edit, rota, self.weeks, is_by_hand), screen

    def _save(self, rota: Rota, edit: RotaEdit) -> None:
        after = rota.then(edit)
        after.schedule  # noqa: B018  A week that can't be checked could never be opened again.
        self.weeks.rotas.change(rota.saved, edit)
        if after.plan.told is not None:
            known = () if rota.plan.told is None else rota.plan.names
            keys = (after.plan.key_of("person", person.name) for person in Grid(after).people)
            self.weeks.rotas.link(rota.shop, [key for key in keys if ("person", key) not in known])

    def link(self, visit: Visit) -> Response:
        """Ends someone's link, or makes a new one. No undo brings an old one back."""
        rota = self.weeks.find(visit["id"])
        if ("person", visit["person"]) not in rota.plan.names:
            raise HTTPException(404, "This shop has no such person.")
        if visit["revoke"]:
            self.weeks.rotas.revoke(rota.shop, visit["person"])
        else:
            self.weeks.rotas.link(rota.shop, [visit["person"]], anew=True)
        return go(_address(rota, "publish#links"))

    def sentence(self, visit: Visit) -> Response:
        """The rule in a form that is being filled in, told back. It changes nothing."""
        try:
            return PlainTextResponse(wishes.told_back(Form(self.weeks.find(visit["id"]), visit)))
        except InputError as error:
            return PlainTextResponse(str(error), 400)

    def next_week(self, visit: Visit) -> Response:
        rota = self.weeks.find(visit["id"])
        start, days = next_start(rota.plan.week), rota.dates.days
        if (later := rota.neighbour(1)) and (later.start - start).days < days:
            url = later.url
        else:
            url = self.weeks.begin(self.weeks.blank(rota.shop, start, days), "Began the week")
        return go(_with_query(url, {key: visit[key] for key in ("screen", "person", "shift")}))

    def delete(self, visit: Visit) -> Response:
        try:
            self.weeks.rotas.delete(self._as_seen(visit).saved, whole_shop=bool(visit["whole"]))
        except StaleError as error:
            return self.show(visit, error)
        return go("/rota")

    def download(self, visit: Visit) -> Response:
        rota = self.weeks.find(visit["id"])
        offered = ("xlsx", "csv") if visit["hours"] else DOWNLOADS
        if visit["suffix"] not in offered or not rota.plan.has_roster:
            raise HTTPException(404, "There is no such roster to download.")
        suffix, hours = f".{visit['suffix']}", bool(visit["hours"])
        name = f"{'hours' if hours else 'roster'}-{rota.week.start}{suffix}"
        if suffix != ".ics":
            return download(name, content(rota.schedule, suffix, hours))
        # A later calendar cancels what this one holds, and no draft that was never given out. The
        # note is safe on a GET: it sets no fact, so it tells nobody and outdates no open page.
        if not rota.history.is_downloaded:
            note = rota.history.edit(rota.plan, "Downloaded the calendar", rota.now, "download")
            self.weeks.rotas.note(rota.saved, note)
        return download(name, calendar_of(events_of(rota)))

    def _as_seen(self, visit: Visit) -> Rota:
        rota = self.weeks.find(visit["id"])
        if visit.number("revision") != rota.saved.revision:
            raise StaleError("This week was changed elsewhere meanwhile.")
        return rota


def _question(change: Change, rota: Rota, visit: Visit) -> Response | None:
    """Before a change alters what was worked, or an undo what is published."""
    if visit["sure"]:
        return None
    published = change.republished if change.edit.undoes else []
    if not ((rewrite := change.rewrite) or published):
        return None
    error = rewrite.error if rewrite else None
    values = {"edit": change.edit, "rewrite": rewrite, "published": published}
    return visit.page("rota/sure.html", error, rota=rota, **values)


def _address(rota: Rota, screen: str, done: int = 0) -> str:
    name, mark, anchor = screen.partition("#")
    query = {"screen": name != "week" and name, "done": done}
    return f"{_with_query(rota.url, query)}{mark}{anchor}"


def _with_query(url: str, values: Mapping[str, object]) -> str:
    query = urlencode({key: value for key, value in values.items() if value})
    return f"{url}?{query}" if query else url
