"""The first page: the shops, and a new one from nothing or from the example."""

import datetime as dt
import re
import uuid
from dataclasses import dataclass, replace
from functools import partial

from starlette.responses import Response

from honed import HonedError, InputError
from honed.schedule import Week
from honed.schedule.files.shop import example_shop, example_week
from honed.schedule.files.tables import at
from honed.schedule.files.values import a_zone
from honed.schedule.planning.plan import Plan, pattern_of
from honed.schedule.web.forms import Filled, a_currency, a_day, a_name, zones
from honed.schedule.web.saved import EXAMPLE, Weeks
from honed.web.pages import Visit, download, go

LENGTHS = {"7": "A week", "14": "Two weeks", "28": "Four weeks"}


@dataclass(frozen=True)
class IntakePages:
    weeks: Weeks

    def home(self, visit: Visit, error: HonedError | None = None) -> Response:
        return visit.page(
            "rota/home.html",
            error,
            rotas=self.weeks.current(),
            key=uuid.uuid4().hex[:10],
            monday=_next_monday(self.weeks.clock().date()),
            zones=zones(),
            lengths=LENGTHS,
            filled=partial(Filled, visit, error),
        )

    def new_shop(self, visit: Visit) -> Response:
        """The form brings the shop's key, so that sending it twice makes one shop."""
        try:
            with at("The first day"):
                start = a_day(visit["start"])
            if visit["days"] not in LENGTHS:
                raise InputError("Choose how long each rota is.")
            zone, days = a_zone(visit["timezone"], "The shop"), int(visit["days"])
            week = Week(start=start, days=days, timezone=zone, shifts={}, employees={})
            with at("Currency"):
                currency = a_currency(visit["currency"].strip())
            plan = Plan(shop_name=a_name(visit["name"]), currency=currency, week=week)
        except InputError as error:
            return self.home(visit, error)
        shop = visit["key"] if re.fullmatch("[0-9a-f]{10}", visit["key"]) else uuid.uuid4().hex[:10]
        if begun := self.weeks.of_shop(shop):
            return go(begun[0].url)
        return go(self.weeks.begin(self.weeks.blank(shop, start, days), "Set up the shop", plan))

    def example(self, _: Visit) -> Response:
        if begun := [rota for rota in self.weeks.current() if rota.shop == EXAMPLE]:
            return go(begun[0].url)
        week = example_week(not_before=_next_monday(self.weeks.clock().date()))
        week, usual = replace(week, rules=()), pattern_of(week)
        plan = Plan(shop_name="The example shop", currency="€", week=week, usual=usual)
        rota = self.weeks.blank(EXAMPLE, week.start, week.days)
        return go(self.weeks.begin(rota, "Made from the example", plan, sheet=""))


def template(_: Visit) -> Response:
    return download("shop.xlsx", example_shop(".xlsx"))


def _next_monday(today: dt.date) -> dt.date:
    return today + dt.timedelta(7 - today.weekday())
