"""The table of runs, one run as a conversation, and feedback on it."""

from collections import defaultdict
from urllib.parse import urlencode

from starlette.responses import Response

from honed import Entry, Guard, HonedError, Playbook, StoredRun
from honed.core.run import STOPS
from honed.entries.mistakes import lessons_in
from honed.guards.backtest import Replayed, replay_run
from honed.store.listing import OUTCOMES, SORTS, Listing, sizes_of, time_of
from honed.store.mistakes import Mistakes
from honed.web.pages import Paging, Visit, go

_DESCRIBING = {"sizes_of": sizes_of, "time_of": time_of}


def list_runs(book: Playbook, visit: Visit) -> Response:
    """`lesson` keeps the runs that made an entry's mistake or, if it is "none", no entry's."""
    outcome = visit["outcome"] if visit["outcome"] in OUTCOMES else ""
    sort = visit["sort"] if visit["sort"] in SORTS else SORTS[0]
    lesson = visit["lesson"]
    ids = list(lessons_in(book.snapshot().entries)) if lesson == "none" else [lesson]
    with book._history(listed=True) as history:
        filters = {"search": visit["q"], "tenant": visit["tenant"].strip(), "id": visit["id"]}
        found = Listing(history.connection, book.name).where(**filters)
        if lesson:
            made_in = Mistakes(history.connection, book.name, ids).made_in()
            found = found.where(~made_in if lesson == "none" else made_in)
        counts = found.counts()
        paging = Paging(visit, counts[outcome] if outcome else sum(counts.values()))
        found = found.where(outcome=outcome)
        runs = found.page(paging.size, paging.start, sort, rising=bool(visit["rising"]))
    values = {"counts": counts, "outcome": outcome, "sort": sort, "paging": paging}
    return visit.page("runs.html", None, runs=runs, **values, **_DESCRIBING)


def show_run(book: Playbook, visit: Visit, error: HonedError | None = None) -> Response:
    """If several runs have the id, and no tenant is named, they are listed."""
    tenant = visit.request.query_params.get("tenant")
    if tenant is None and book.runs(id=visit["id"], limit=2)[1:]:
        return go(f"/runs?{urlencode({'id': visit['id']})}")
    stored = book.stored_run(visit["id"], tenant=tenant)
    run = stored.run
    with book._history() as history:
        taught = history.current(history.sources.taught_by(run.key))
        firings, trials = history.firings.in_run(run.key), history.scores.trials_of(run.id)
    return visit.page(
        "run.html",
        error,
        stored=stored,
        marks=_marks(book, visit, stored),
        taught=taught,
        firings=firings,
        trials=trials,
        stop=STOPS[run.stop],
        **_DESCRIBING,
    )


def give_feedback(book: Playbook, visit: Visit) -> Response:
    named = {"id": visit["id"], "tenant": visit["tenant"]}
    try:
        book.feedback(
            named["id"],
            tenant=named["tenant"],
            passed=visit["passed"] == "yes",
            note=visit["note"],
            correction=visit["correction"].strip() or None,
            score=visit["score"].strip() or None,
        )
    except HonedError as error:
        return show_run(book, visit, error)
    return go(f"/run?{urlencode(named)}", "The feedback is saved. honed learn will read it.")


def _marks(book: Playbook, visit: Visit, stored: StoredRun) -> dict[int, list[Replayed]]:
    """By place, where guards fire in a replay: the one that the address gives, or else all."""
    if visit["block_if"]:
        guards = [Entry(text="", guard=Guard(visit["on"], visit["block_if"]))]
    elif visit["guard"]:
        guards = [book.why(visit["guard"]).entry]
    else:
        guards = [e for e in book.snapshot().entries if e.guard and e.is_open]
    marks = defaultdict(list)
    for replayed in replay_run(guards, stored):
        if not replayed.stopped:  # The conversation shows that itself.
            marks[replayed.place].append(replayed)
    return dict(marks)
