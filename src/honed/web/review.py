"""The queue of proposals, a new entry, and a condition tried as it is typed."""

from starlette.responses import Response

from honed import Entry, HonedError, InputError, Playbook
from honed.core.entry import number_of
from honed.entries.guards import GuardChange, with_guard
from honed.guards.backtest import standing
from honed.guards.vetting import KnownTools
from honed.web import forms
from honed.web.dossiers import dossiers, try_guards
from honed.web.pages import Paging, Visit, go
from honed.web.wording import fault_in

PROPOSALS_ON_A_PAGE = 10
_BLANK = forms.fields_of(Entry(text="")) | {"answer": "", "tenant": ""}


def queue(book: Playbook, visit: Visit) -> Response:
    """The focus is on the proposal that comes `after` the one last decided."""
    snapshot = book.snapshot()
    waiting = [entry.id for entry in snapshot.entries if entry.status == "proposed"]
    paging = Paging(visit, len(waiting), PROPOSALS_ON_A_PAGE)
    shown = waiting[paging.start : paging.stop]
    later = [id for id in shown if number_of(id) > number_of(visit["after"])]
    return visit.page(
        "review.html",
        dossiers=dossiers(book, shown),
        focus=next(iter(later or shown), ""),
        version=snapshot.version,
        paging=paging,
    )


def new(book: Playbook, visit: Visit, error: HonedError | None = None) -> Response:
    typed = forms.changes(visit, _BLANK)
    fault = forms.guard_fault(visit, typed, error)
    return visit.page("new.html", error, fields=_BLANK | typed, fault=fault)


def add(book: Playbook, visit: Visit) -> Response:
    typed = {"text": ""} | forms.changes(visit, _BLANK)
    try:
        entry = book.add(**forms.as_arguments(visit, typed))
    except HonedError as error:
        return new(book, visit, error)
    guard = f" Its guard: {standing(entry)}" if entry.guard else ""
    return go(f"/playbook/{entry.id}", f"{entry.id} is added.{guard}")


def try_condition(book: Playbook, visit: Visit) -> Response:
    """A part of a page. Nothing is saved."""
    given = forms.as_arguments(visit, {name: visit[name] for name in forms.GUARD_FIELDS})
    draft = Entry(id="new", text=visit["text"], tenant=visit["tenant"].strip() or None)
    with book._history() as history:
        tools = KnownTools(*history.runs.tools())
    try:
        draft = with_guard(draft, GuardChange(**given), tools)
    except InputError as error:
        return visit.page("tried.html", fault=fault_in(visit["block_if"], str(error)))
    return visit.page("tried.html", fault=None, tried=try_guards(book, [draft]).get(draft.id))
