"""The library's events behind services, with habits that their descriptions don't tell.

The archive returns ids, and cards are fetched apart. The schedule returns cards, but ids in its
short mode. Weeks go by UTC unless asked otherwise. A cancelled event keeps its bookings as
`visitors`. In version 2, `visitors` holds bookings for every event, and `attended` those who came.
"""

import random
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, Literal
from zoneinfo import ZoneInfo

from honed import tool
from honed.library import database

Branch = Literal["Central", "Riverside", "Hillcrest"]
Clock = Literal["utc", "local"]
THIS_YEAR = 2026
FIRST_WEEK = 10
_NAMES: dict[str, Branch] = {"CEN": "Central", "RIV": "Riverside", "HIL": "Hillcrest"}
# Hours into a week at which its events start. Sunday evening is already Monday in UTC.
_STARTS = (34, 90, 163)
_ZONE = ZoneInfo("America/Chicago")


@dataclass(frozen=True)
class Event:
    id: str
    branch: Branch
    starts: datetime
    visitors: int
    status: str


class Services:
    def __init__(self, version: Literal[1, 2] = 1) -> None:
        self._version, self._events = version, {event.id: event for event in _events()}
        self.tools: list[Callable[..., Any]] = [
            tool(side_effects=False)(own) for own in (self.schedule, self.archive, self.cards)
        ]

    def schedule(
        self, branch: Branch, year: int, week: int, clock: Clock = "utc", short: bool = False
    ) -> list[Any]:
        """A week's events in 2026."""
        if year != THIS_YEAR:
            raise LookupError(f"{year} is not on the schedule, but in the archive")
        ids = [event.id for event in self.week(branch, year, week, clock)]
        return list(ids) if short else self.cards(ids)

    def archive(self, branch: Branch, year: int, week: int, clock: Clock = "utc") -> list[str]:
        """A week's events in an earlier year."""
        if year >= THIS_YEAR:
            raise LookupError(f"{year} is not in the archive")
        return [event.id for event in self.week(branch, year, week, clock)]

    def cards(self, ids: list[str]) -> list[dict[str, Any]]:
        """Details of events."""
        if unknown := [id for id in ids if id not in self._events]:
            raise LookupError(f"no event has the id {unknown[0]}")
        return [self._card(self._events[id]) for id in ids]

    def week(self, branch: Branch, year: int, week: int, clock: Clock) -> list[Event]:
        zone = _ZONE if clock == "local" else UTC
        own = (event for event in self._events.values() if event.branch == branch)
        return [e for e in own if e.starts.astimezone(zone).isocalendar()[:2] == (year, week)]

    def _card(self, event: Event) -> dict[str, Any]:
        card = {"id": event.id, "status": event.status, "visitors": event.visitors}
        if self._version == 1:
            return card
        return card | {"visitors": event.visitors * 4 // 3 + 5, "attended": event.visitors}


def _events() -> Iterator[Event]:
    query = (
        "SELECT branch, year, 'A' || id, visitors, status FROM archive UNION ALL "
        "SELECT branch, year, 'E' || id, visitors, status FROM events ORDER BY 1, 2, 3"
    )
    with closing(sqlite3.connect(":memory:")) as connection:
        database.fill(connection)
        rows = connection.execute(query).fetchall()
    for (code, year), group in groupby(rows, key=lambda row: row[:2]):
        own = list(group)
        random.Random(f"{code} {year}").shuffle(own)
        for number, (_, _, id, visitors, status) in enumerate(own):
            week, turn = divmod(number, len(_STARTS))
            monday = datetime.fromisocalendar(year, FIRST_WEEK + week, 1).replace(tzinfo=_ZONE)
            yield Event(id, _NAMES[code], monday + timedelta(hours=_STARTS[turn]), visitors, status)
