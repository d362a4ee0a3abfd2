"""A form that was sent from a week's page: its values, and what comes of it."""

import datetime as dt
import zoneinfo
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

from honed import InputError, StaleError
from honed.schedule import Window
from honed.schedule.files.tables import at
from honed.schedule.files.times import minutes, window
from honed.schedule.files.values import some_words
from honed.schedule.planning.history import Kind
from honed.schedule.planning.plan import Plan
from honed.schedule.web.saved import Rota
from honed.support.identity import digest
from honed.web.pages import Visit

T = TypeVar("T")
LONGEST_NAME = 60
YEARS = range(2000, 2200)
_ONLY_ADD = ("add_people", "leave", "premium", "wish", "set_up")


class Done(NamedTuple):
    """The week after a form, what to call the change, and the page to go on to.

    If it was done `by_hand`, it may change shifts that have begun.
    """

    plan: Plan
    says: str
    screen: str = ""
    kind: Kind = "change"
    by_hand: bool = False


@dataclass(frozen=True)
class Form:
    rota: Rota
    visit: Visit

    @property
    def plan(self) -> Plan:
        return self.rota.plan

    def __getitem__(self, field: str) -> str:
        return some_words(self.visit[field])

    def value(self, field: str, label: str, read: Callable[[str], T]) -> T | None:
        """None if it is blank."""
        with at(label):
            return read(self[field]) if self[field] else None

    def one_of(self, field: str, known: Collection[str], noun: str) -> str:
        if self.visit[field] not in known:
            raise InputError(f"Choose one of this week's {noun}.")
        return self.visit[field]

    def pick(self, field: str, items: Iterable[T], noun: str) -> tuple[T, tuple[T, ...]]:
        """The item whose digest was sent, and the others."""
        known = {digest(item): item for item in items}
        return known.pop(self.one_of(field, known, noun)), tuple(known.values())

    def some_of(self, field: str, known: Collection[str]) -> tuple[str, ...]:
        chosen = self.visit.all(field)
        if unknown := [value for value in chosen if value not in known]:
            raise InputError(f"This week has no {unknown[0]!r}. Choose again.")
        return tuple(value for value in known if value in chosen)

    def person(self, field: str = "name") -> str:
        return self.one_of(field, self.plan.week.employees, "people")

    def day(self, field: str = "date") -> dt.date:
        days = list(map(str, self.plan.week.dates))
        return dt.date.fromisoformat(self.one_of(field, days, "days"))

    def hours(self, first: str = "from", last: str = "to") -> Window | None:
        start, end = self.value(first, "From", minutes), self.value(last, "To", minutes)
        if start is None or end is None:
            if start != end:
                raise InputError("Give both the start and the end of those hours.")
            return None
        return window(start, end)


def a_name(text: str) -> str:
    name = some_words(text)
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give a name of up to {LONGEST_NAME} letters.")
    return name


def a_day(text: str) -> dt.date:
    with suppress(ValueError):
        if (date := dt.date.fromisoformat(text)).year in YEARS:
            return date
    raise ValueError(f"{text!r} is not a date. Write it as 2027-01-31")


def a_currency(text: str) -> str:
    if len(text) > 4 or any(map(str.isdigit, text)):
        raise ValueError("give a sign or a short name, such as £ or CHF")
    return text


@cache
def zones() -> list[str]:
    """Those worth offering."""
    every = sorted(zoneinfo.available_timezones())
    return ["UTC", *(zone for zone in every if "/" in zone and "Etc" not in zone)]


@dataclass(frozen=True)
class Filled:
    """A form's values: what was typed, if it has just been refused, and otherwise its own.

    After a change elsewhere, what was typed would hide that change, and then overwrite it.
    """

    visit: Visit
    error: Exception | None
    action: str

    @property
    def was_refused(self) -> bool:
        if isinstance(self.error, StaleError) and self.action not in _ONLY_ADD:
            return False
        return self.visit.request.method == "POST" and self.visit["action"] == self.action

    def __call__(self, field: str, own: object = None) -> str:
        if self.was_refused:
            return self.visit[field]
        return "" if own is None else f"{own:.10g}" if isinstance(own, float) else str(own)

    def has(self, field: str, value: str, own: Collection[str] = ()) -> bool:
        return value in (self.visit.all(field) if self.was_refused else own)
