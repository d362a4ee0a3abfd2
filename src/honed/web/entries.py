"""The list of entries, one entry, and a person's decisions on it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import get_args
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import Response

from honed import Entry, HonedError, Playbook, StaleError
from honed.core.entry import Status
from honed.entries.review import approved, displaced
from honed.guards.backtest import standing
from honed.web import forms
from honed.web.dossiers import dossiers, try_guards
from honed.web.pages import Paging, Visit, go

FIRINGS_ON_A_PAGE = 10
_LISTS = re.compile(r"/(mistakes|review|playbook)(\?[\w%+=&.~-]*)?", re.ASCII)
# What each button does, and what the page then says of the entry.
_ACTIONS: dict[str, tuple[Callable[[Playbook, str, Visit], Entry | None], str]] = {
    "edit": (lambda *_: None, "saved"),
    "approve": (lambda book, id, v: book.approve(id, replacing=v.all("replacing")), "approved"),
    "approve watching": (
        lambda book, id, v: book.approve(id, replacing=v.all("replacing"), enforce=False),
        "approved",
    ),
    "retire": (lambda book, id, _: book.retire(id), "{status}"),
    "pin": (lambda book, id, _: book.pin(id), "pinned"),
    "unpin": (lambda book, id, _: book.pin(id, False), "unpinned"),
    "share": (lambda book, id, _: book.share(id), "shared with every tenant"),
    "enforce": (lambda book, id, _: book.edit(id, enforce=True), "saved"),
    "watch": (lambda book, id, _: book.edit(id, enforce=False), "saved"),
    "overrule": (lambda book, id, v: book.overrule(id, v["firing"] or None), "saved"),
}


def list_entries(book: Playbook, visit: Visit) -> Response:
    """A search looks at rejected and retired entries too, and lists them last."""
    snapshot, status = book.snapshot(), visit["status"]
    words = visit["q"].casefold().split()
    found = [entry for entry in snapshot.entries if _holds(entry, words)]
    listed = [e for e in found if (e.status == status if status else words or e.is_open)]
    listed.sort(key=lambda e: (not e.is_open, e.status != "proposed", e.kind == "example"))
    paging = Paging(visit, len(listed))
    shown = listed[paging.start : paging.stop]
    ids = [entry.id for entry in shown]
    return visit.page(
        "entries.html",
        name=book.name,
        snapshot=snapshot,
        entries=shown,
        counts=dict.fromkeys(get_args(Status), 0) | Counter(entry.status for entry in found),
        votes=book.votes(ids),
        evidence=book.evidence(ids),
        paging=paging,
    )


def show_entry(book: Playbook, visit: Visit, error: HonedError | None = None) -> Response:
    """After an error the form is as it was sent, version and all, so it overwrites nobody."""
    head = book.version  # Read first, so that it is never newer than what is shown.
    [dossier] = dossiers(book, [id := visit["id"]])
    stored = forms.fields_of(dossier.entry)
    is_resent = bool(error and "text" in visit.form)
    before = _as_seen(book, visit) if is_resent else stored
    typed = forms.changes(visit, before)
    with book._history() as history:
        paging = Paging(visit, history.firings.total(id), FIRINGS_ON_A_PAGE)
        firings = history.firings.latest(id, paging.size, paging.start)
    return visit.page(
        "entry.html",
        error,
        dossier=dossier,
        fields=before | typed,
        fault=forms.guard_fault(visit, typed, error),
        conflict=typed if isinstance(error, StaleError) else {},
        theirs=stored,
        labels=forms.LABELS,
        version=visit["version"] if is_resent else head,
        head=head,
        back=_back(visit),
        firings=firings,
        paging=paging,
    )


def decide(book: Playbook, visit: Visit) -> Response:
    """Whichever button was pressed, what was typed is saved first."""
    id, action = visit["id"], visit["action"]
    if action not in _ACTIONS:
        raise HTTPException(400, "This form asks for nothing that is known.")
    act, done = _ACTIONS[action]
    seen = visit.number("over", visit.number("version"))
    try:
        if typed := forms.changes(visit, _as_seen(book, visit)):
            book.as_seen(seen).edit(id, **forms.as_arguments(visit, typed))
            seen = book.why(id).versions[-1].number
        before = book.why(id).entry
        if question := _question(book, visit, before, typed):
            return question
        entry = act(book.as_seen(seen), id, visit) or before
    except HonedError as error:
        return show_entry(book, visit, error)
    said = [f"{id} is {done.format(status=entry.status)}."]
    if action == "overrule":
        said.append(_as_test(before, entry))
    if entry.guard:
        said.append(f"Its guard: {standing(entry)}")
    return go(_next_page(visit, before, entry), " ".join(said))


def _as_seen(book: Playbook, visit: Visit) -> forms.Fields:
    """The fields that the form began with."""
    seen = visit.number("version")
    versions = [v for v in book.why(visit["id"]).versions if v.number <= seen]
    return forms.fields_of(versions[-1].edits[0].entry) if versions else {}


def _question(book: Playbook, visit: Visit, entry: Entry, typed: forms.Fields) -> Response | None:
    """Asked before a step that would do what the person may not have seen or meant."""
    head, action, is_sure = book.snapshot(), visit["action"], bool(visit["sure"])
    rivals = displaced(entry, head.entries) if action.startswith("approve") else []
    kept = [rival for rival in rivals if rival.pinned or rival.edited]
    shares = action == "share" and bool(entry.tenant)
    will = approved(entry, ())[0].enforced if action == "approve" else action == "enforce"
    enforces = will and bool(entry.guard) and not entry.enforced
    must_ask = any(rival.id not in visit.all("replacing") for rival in kept)
    if not (must_ask or ((shares or enforces) and not is_sure)):
        return None
    widened = replace(entry, tenant=None) if shares else entry
    tried = try_guards(book, [widened]).get(entry.id)
    if enforces and tried and entry.guard:
        is_unseen = entry.guard.judged or not typed.keys().isdisjoint(forms.GUARD_FIELDS)
        must_ask = must_ask or is_unseen or tried.blocks_good_steps
    if not (must_ask or shares):
        return None
    return visit.page(
        "question.html",
        entry=entry,
        tried=tried,
        kept=kept,
        enforces=enforces,
        is_saved=bool(typed),
        version=head.version,
        back=_back(visit),
    )


def _as_test(before: Entry, after: Entry) -> str:
    if before.guard and after.guard and before.guard.allows != after.guard.allows:
        return "That step is marked as fine, and is now one that the guard must allow."
    return (
        "That step is marked as fine. It adds no test: the guard has it already, "
        "is judged, or may not keep it."
    )


def _back(visit: Visit) -> str:
    """The list that the person came from."""
    return visit["back"] if _LISTS.fullmatch(visit["back"]) else ""


def _next_page(visit: Visit, before: Entry, entry: Entry) -> str:
    back = _back(visit)
    if back.startswith("/review") and before.status != entry.status:
        return f"{back}{'&' if '?' in back else '?'}after={entry.id}"
    kept = {"back": back, "page": visit["page"] if visit["action"] == "overrule" else ""}
    return f"/playbook/{entry.id}?{urlencode({k: v for k, v in kept.items() if v})}".rstrip("?")


def _holds(entry: Entry, words: list[str]) -> bool:
    guard = str(entry.guard or "")
    parts = (entry.id, entry.section, entry.text, entry.answer or "", entry.tenant or "", guard)
    text = " ".join(parts).casefold()
    return all(word in text for word in words)
