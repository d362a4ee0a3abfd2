"""A shop's weeks, as the pages open and save them."""

import datetime as dt
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from starlette.exceptions import HTTPException

from honed.schedule import Schedule, Scheduler, Seat, Week
from honed.schedule.hours import is_running
from honed.schedule.planning.facts import basis
from honed.schedule.planning.history import RotaEdit, RotaHistory
from honed.schedule.planning.plan import Advice, Plan
from honed.schedule.planning.released import was_valid
from honed.schedule.planning.telling import News, news
from honed.schedule.rules.checker import Checker
from honed.schedule.saving import Rotas, Saved
from honed.schedule.week import Slot
from honed.schedule.wishes.brief import Brief

Clock = Callable[[], dt.datetime]
WEEKS_LOOKED_BACK = 4
EXAMPLE = "example"


class Dates(NamedTuple):
    """A week in a list of them."""

    id: str
    start: dt.date
    days: int

    @classmethod
    def of(cls, saved: Saved) -> "Dates":
        days = saved.record.get("week", saved.record)["days"]
        return cls(saved.id, dt.date.fromisoformat(saved.start), days)

    @property
    def end(self) -> dt.date:
        return self.start + dt.timedelta(self.days - 1)

    @property
    def url(self) -> str:
        return f"/rota/{self.id}"

    @property
    def short_title(self) -> str:
        month = f" {self.start:%b}" * (self.start.month != self.end.month)
        return f"{self.start.day}{month} – {self.end.day} {self.end:%b}"

    @property
    def title(self) -> str:
        start, end = self.start, self.end
        first = f"{start.day}" + (f" {start:%B}" if start.month != end.month else "")
        return f"{first} – " * (start != end) + f"{end.day} {end:%B %Y}"


@dataclass(frozen=True)
class Rota:
    """One week at one revision. `weeks` are all of its shop's, and `moment` is now."""

    saved: Saved
    edits: Sequence[RotaEdit]
    weeks: Sequence[Dates]
    moment: dt.datetime
    scheduler: Scheduler

    @property
    def shop(self) -> str:
        return self.saved.shop or ""

    @property
    def dates(self) -> Dates:
        return Dates.of(self.saved)

    @property
    def url(self) -> str:
        return self.dates.url

    @cached_property
    def history(self) -> RotaHistory:
        return RotaHistory(self.edits, *self.dates)

    @property
    def plan(self) -> Plan:
        return self.history.plan

    @property
    def now(self) -> dt.datetime:
        return self.moment.astimezone(self.plan.week.timezone).replace(second=0, microsecond=0)

    @property
    def today(self) -> dt.date:
        return self.now.date()

    @cached_property
    def running(self) -> list[Slot]:
        week = self.plan.real_week
        slots = ((date, shift.name) for date, shift in week.slots)
        return [slot for slot in slots if is_running(week, Seat("", *slot), self.now)]

    @property
    def days_left(self) -> list[dt.date]:
        """Yesterday is one for as long as its night shift runs."""
        first = min([self.today, *(date for date, _ in self.running)])
        return [date for date in self.plan.week.dates if date >= first]

    @cached_property
    def news(self) -> list[News]:
        return news(self.plan, self.schedule.week)

    @cached_property
    def earlier(self) -> list[Plan]:
        """As they stand now, so that a late change there counts here."""
        weeks = looked_back(self.weeks, self.dates.start)
        plans = (RotaHistory(self.edits, *dates).plan for dates in weeks)
        return [plan for plan in plans if plan.seats]

    @cached_property
    def following(self) -> Plan | None:
        """The next week, once it is published. A draft gives way to this one."""
        weeks = looked_ahead(self.weeks, self.dates)
        plans = (RotaHistory(self.edits, *dates).plan for dates in weeks)
        return next((plan for plan in plans if plan.told is not None and plan.seats), None)

    @cached_property
    def week(self) -> Week:
        return self.week_of(self.plan)

    def week_of(self, plan: Plan) -> Week:
        """A version of this week, between the weeks around it."""
        week = plan.whole_week(self.earlier)
        return self.following.binding(week) if self.following else week

    def check(self, plan: Plan) -> Schedule:
        """Check a version of this week, with no model."""
        week = self.week if plan is self.plan else self.week_of(plan)
        return self.scheduler.check(week, plan.seats, plan.all_wishes, judge=False)

    def excusing_hours(self, plan: Plan, *names: str) -> Plan:
        """Add an exception for the hours that these people are short."""
        short = (b for b in self.check(plan).violations if b.rule == "min_hours")
        return plan.allowing(b.remedy for b in short if b.employee in names and plan.has_roster)

    def has_staff_of(self, week: Week) -> bool:
        """Whether most of the smaller staff is in the other. Nobody's own shop is the example."""
        ours, theirs = ({name.casefold() for name in w.employees} for w in (self.plan.week, week))
        is_most = 2 * len(ours & theirs) > min(len(ours), len(theirs))
        return is_most and not self.shop.startswith(EXAMPLE)

    @property
    def is_set_up(self) -> bool:
        return bool(self.plan.week.shifts and self.plan.week.employees)

    @cached_property
    def schedule(self) -> Schedule:
        """As the checker finds it now, with what a model last thought of this very roster."""
        plan = self.plan
        if not self.is_set_up:
            return Schedule(week=self.week, seats=(), violations=())
        found = self.check(plan)
        if not found.valid and self._is_as_released:
            musts = Brief(self.week, plan.all_wishes, plan.seats).musts
            if was_valid(Checker(found.week, musts), found.seats):
                found = replace(found, violations=(), newly_found=found.violations)
        opinions = {opinion.wish.text: opinion for opinion in self.advice.opinions}
        wishes = (
            opinions.get(o.wish.text, o) if o.met is None and o.confirmed else o
            for o in found.wishes
        )
        return replace(found, wishes=tuple(wishes))

    @property
    def _is_as_released(self) -> bool:
        """Whether an earlier release saved it, and it has not changed since."""
        then = replace(self.history, edits=[edit for edit in self.edits if edit.is_old])
        if not (then.own and self.plan.has_roster):
            return False
        return basis(then.plan) == basis(self.plan) and {*then.plan.seats} == {*self.plan.seats}

    @cached_property
    def brief(self) -> Brief:
        return Brief(self.week, [outcome.wish for outcome in self.schedule.wishes], self.plan.seats)

    @cached_property
    def advice(self) -> Advice:
        """What the last search said, less what a later change has outdated."""
        advice = self.plan.advice
        if not (advice.conflicts or advice.offers or advice.opinions):
            return advice
        then = self.history.plan_when_set(("advice",))
        if basis(then) != basis(self.plan):
            advice = replace(advice, conflicts=(), offers=())
        return advice if {*then.seats} == {*self.plan.seats} else replace(advice, opinions=())

    def then(self, edit: RotaEdit) -> "Rota":
        return replace(self, edits=self.history.then(edit).edits)

    def neighbour(self, step: int) -> Dates | None:
        index = self.weeks.index(self.dates) + step
        return self.weeks[index] if 0 <= index < len(self.weeks) else None


def looked_back(weeks: Sequence[Dates], start: dt.date) -> list[Dates]:
    since = start - dt.timedelta(weeks=WEEKS_LOOKED_BACK)
    return [week for week in weeks if week.start < start and week.end >= since]


def looked_ahead(weeks: Sequence[Dates], own: Dates) -> list[Dates]:
    return [week for week in weeks if week.start > own.end][:1]


@dataclass(frozen=True)
class Weeks:
    rotas: Rotas
    scheduler: Scheduler
    clock: Clock

    def find(self, id: str) -> Rota:
        for saved in self.rotas.weeks(id=id):
            if saved.shop:
                return self.open(saved)
        raise HTTPException(404, "There is no such week. It may have been deleted.")

    def open(self, saved: Saved) -> Rota:
        weeks, dates = self.of_shop(saved.shop or ""), Dates.of(saved)
        near = (*looked_back(weeks, dates.start), dates, *looked_ahead(weeks, dates))
        edits = self.rotas.edits(saved.shop or "", [week.id for week in near])
        return Rota(saved, edits, weeks, self.clock(), self.scheduler)

    def reached_from(self, rota: Rota) -> list[Rota]:
        """The other weeks with a roster that come after this one, or may still be running."""
        since = min(rota.dates.start, rota.today - dt.timedelta(1))
        others = (w for w in self.rotas.weeks(shop=rota.shop) if w.id != rota.saved.id)
        opened = (self.open(saved) for saved in others if Dates.of(saved).end >= since)
        return [other for other in opened if other.plan.has_roster]

    def of_shop(self, shop: str) -> list[Dates]:
        return list(map(Dates.of, self.rotas.weeks(shop=shop)))

    def current(self) -> list[Rota]:
        """Each shop's week of today, or else its next, or else its last."""
        chosen: dict[str, Saved] = {}
        for saved in self.rotas.weeks():
            last = chosen.get(saved.shop or "")
            if saved.shop and (last is None or Dates.of(last).end < self.clock().date()):
                chosen[saved.shop] = saved
        return list(map(self.open, chosen.values()))

    def blank(self, shop: str, start: dt.date, days: int) -> Rota:
        """A week that is not saved yet, with what the weeks before it have set."""
        return self.open(Saved(uuid.uuid4().hex[:10], shop, str(start), 1, {"days": days}))

    def begin(
        self, rota: Rota, says: str, plan: Plan | None = None, sheet: str | None = None
    ) -> str:
        """The new week's address, or that of the one which the shop has from that day."""
        plan = plan or rota.plan
        edit = rota.history.edit(plan, says, rota.moment.astimezone(plan.week.timezone), "start")
        return f"/rota/{self.rotas.add_week(rota.saved, [replace(edit, sheet=sheet)])}"
