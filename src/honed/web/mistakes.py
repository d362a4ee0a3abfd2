"""The first page: a row for each lesson, with its mistake over time."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

from starlette.responses import Response

from honed import Mistake, Playbook
from honed.entries.mistakes import Fate
from honed.store.mistakes import Mistakes
from honed.support.identity import now
from honed.web.pages import Paging, Visit

BARS = 21
UNREAD_COUNTED = 1_000


@dataclass(frozen=True)
class Calendar:
    """The axis that all rows share. Each bar is so many `days`, and the last ends `today`."""

    today: date
    days: int

    @classmethod
    def covering(cls, rows: Sequence[Mistake]) -> "Calendar":
        today = date.fromisoformat(now()[:10])
        first = min((day for row in rows for day, _ in row.days), default=str(today))
        span = (today - date.fromisoformat(first)).days + 1
        return cls(today, max(1, math.ceil(span / BARS)))

    @property
    def first_day(self) -> date:
        before = timedelta(self.days * BARS - 1)
        return self.today - min(before, self.today - date.min)

    def bar_of(self, time: str) -> int:
        ago = (self.today - date.fromisoformat(time[:10])).days
        return BARS - 1 - min(BARS - 1, max(0, ago) // self.days)

    def blocks(self, row: Mistake) -> Iterator[tuple[int, Fate, float, float]]:
        """The parts of the stacked bars, each with its bottom and top as shares of the tallest."""
        bars: dict[int, Counter[Fate]] = defaultdict(Counter)
        for (day, fate), count in row.days.items():
            bars[self.bar_of(day)][fate] += count
        tallest = max((bar.total() for bar in bars.values()), default=1)
        for at, bar in bars.items():
            bottom = 0.0
            for fate in filter(bar.get, get_args(Fate)):
                top = bottom + bar[fate] / tallest
                yield at, fate, bottom, top
                bottom = top


def mistakes(book: Playbook, visit: Visit) -> Response:
    rows = book.mistakes()
    with book._history() as history:
        unread = Mistakes(history.connection, book.name, ()).unread(UNREAD_COUNTED + 1)
    paging = Paging(visit, len(rows))
    return visit.page(
        "mistakes.html",
        rows=rows,
        calendar=Calendar.covering(rows),
        unread=unread,
        most_unread=UNREAD_COUNTED,
        has_runs=bool(rows or book.runs(limit=1)),
        paging=paging,
    )
