"""Scores as a trend, with the playbook's versions on it, and what each day cost."""

from collections import defaultdict

from starlette.responses import Response
from starlette.routing import Route

from honed.store.activity import Tally, activity
from honed.web.book import BookPages
from honed.web.pages import Visit, get

POINTS_PLOTTED = 60


class ProgressPages(BookPages):
    @property
    def routes(self) -> list[Route]:
        return [get("/progress", self.progress)]

    def progress(self, visit: Visit) -> Response:
        """A line joins only scores of one model on the same tasks."""
        past = activity(self.book._store, self.book.name, POINTS_PLOTTED)
        tallies = [tally for tally in past.scores if tally.total]
        tallies.sort(key=lambda tally: (tally.when[:10], tally.version))
        lines: dict[tuple[str, str], list[tuple[float, Tally]]] = defaultdict(list)
        points = [(100 * (at + 0.5) / len(tallies), tally) for at, tally in enumerate(tallies)]
        for x, tally in points:
            lines[tally.series, tally.model].append((x, tally))
        costs = {
            day: past.priced.get(day, (usage.cost or 0, 0)) for day, usage in past.spending.items()
        }
        return visit.page(
            "progress.html",
            points=points,
            lines=list(lines.values()),
            spending=past.spending,
            costs=costs,
        )
