"""Scores as a trend, with the playbook's versions on it, and what each day cost."""

from collections import defaultdict

from starlette.responses import Response

from honed import Playbook
from honed.store.activity import Tally, activity
from honed.web.pages import Visit

POINTS_PLOTTED = 60


def progress(book: Playbook, visit: Visit) -> Response:
    """A line joins only scores of one model on the same tasks."""
    past = activity(book._store, book.name, POINTS_PLOTTED)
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
