"""A playbook and its journal, for a terminal and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import honed
from honed.cli.output import BLANK, Row, command_line, emit, say, show, usage_line, wants_json
from honed.cli.run_report import exit_if_failed, run_json, story
from honed.core.words import counted, to_the_minute

TRIALS_LISTED = 12
EDITS_LISTED = 10
_STYLES = {"added": "green", "active": "green"}
_STYLES |= dict.fromkeys(("retired", "rejected", "removed"), "red")
_THE_LAST = ("", f"These are the last {TRIALS_LISTED}; --json lists all.", "dim")


def entry_json(entry: honed.Entry) -> dict[str, Any]:
    guard = entry.guard and asdict(entry.guard) | {"state": entry.guard_state}
    return asdict(entry) | {"kind": entry.kind, "guard": guard}


def edit_json(edit: honed.Edit) -> dict[str, Any]:
    return {"id": edit.entry.id, "action": edit.action, **asdict(edit)}


def evidence_json(evidence: honed.Evidence) -> dict[str, Any]:
    effects = {"effect": evidence.effect, "live_effect": evidence.live_effect}
    counts = {"wins": evidence.wins, "losses": evidence.losses, "total": len(evidence.trials)}
    return counts | {name: asdict(own) if own.count else None for name, own in effects.items()}


def ruling_json(ruling: honed.Ruling) -> dict[str, Any]:
    return {
        "version": ruling.version,
        "changed": list(map(entry_json, ruling.changed)),
        "findings": ruling.findings,
        "errors": len(ruling.failures),
        "paying": ruling.paying,
        "usage": asdict(ruling.usage),
    }


def version_json(version: honed.Version) -> dict[str, Any]:
    return asdict(version) | {"edits": list(map(edit_json, version.edits))}


def explanation_json(why: honed.Explanation) -> dict[str, Any]:
    return {
        "entry": entry_json(why.entry),
        "versions": list(map(version_json, why.versions)),
        "run": why.run and run_json(why.run),
        "sources": list(map(asdict, why.sources)),
        "evidence": evidence_json(why.evidence) | asdict(why.evidence),
        "votes": asdict(why.votes),
        "undo": _undo(why),
    }


def show_entries(book: honed.Playbook, snapshot: honed.Snapshot) -> None:
    """A table for each section."""
    from rich import box
    from rich.table import Column, Table

    from honed.cli.display import out, text

    votes, evidence, fired = book.votes(), book.evidence(), book.times_fired()
    tables: dict[str, Table] = {}
    for entry in sorted(snapshot.entries, key=lambda e: (e.section == "examples", e.section)):
        if entry.section not in tables:
            heading = Column(text(entry.section), ratio=1, overflow="fold")
            columns = "id", heading, "status", "effect", "votes"
            tables[entry.section] = Table(*columns, box=box.SIMPLE_HEAD, expand=True)
        content = text("\n").join(text(*line) for line in _lines(entry))
        status = [entry.status, entry.guard_state or entry.scope, *["pinned"] * entry.pinned]
        trials = f"fired {fired.get(entry.id, 0):,}" if entry.guard else "untested"
        if not entry.guard and (own := evidence.get(entry.id)):
            effects = (str(effect) for effect in (own.effect, own.live_effect) if effect.count)
            trials = "\n".join(effects).replace(" (", "\n(") or trials
        opinions = "+{helpful} -{harmful}".format(**vars(votes.get(entry.id, honed.Votes())))
        tables[entry.section].add_row(entry.id, content, "\n".join(status), trials, opinions)
    out.print(*tables.values())


def _lines(entry: honed.Entry) -> Iterator[tuple[str, str]]:
    yield entry.text, ""
    if entry.answer is not None:
        yield entry.answer, "dim"
    if entry.guard:
        condition = textwrap.shorten(entry.guard.block_if, 80, placeholder=" …")
        yield f"guard {replace(entry.guard, block_if=condition)}", "dim"
    if entry.tenant:
        yield f"only for {entry.tenant}", "cyan"
    if entry.status == "proposed":
        if entry.from_end_user:
            yield "from an end user's feedback", "yellow"
        for relation, ids in (("contradicts", entry.contradicts), ("merges", entry.merges)):
            if ids:
                yield f"{relation} {', '.join(ids)}", "yellow"


def show_log(versions: Sequence[honed.Version]) -> None:
    for version in versions:
        show([_heading(version, "bold"), *_edits(version.edits, EDITS_LISTED), BLANK])
    back = f"`{command_line('playbook rollback V')}` goes back to a version."
    say(back if versions else "No versions yet.")


def report_change(
    book: honed.Playbook, old: int, new: int, limit: int | None = EDITS_LISTED, **more: object
) -> None:
    """What differs between two versions. The JSON also holds `more`."""
    edits = book.diff(old, new)
    if wants_json():
        return emit({"version": new, **more, "edits": list(map(edit_json, edits))})
    if old == new:
        return say(f"Nothing changed. The playbook is at version {new}.")
    from honed.store.journal import changed_settings

    with book._memory.history() as history:
        told = changed_settings(history, old, new)
    rows = [("", f"{name}: {now or 'none'} (was: {was or 'none'})", "") for name, was, now in told]
    show([*_edits(edits, limit), *rows] or [("", "The entries are the same.", "")])
    undo = command_line(f"playbook rollback {old}")
    return say(f"From version {old} to {new}. To undo: {undo}", "dim")


def explanation_rows(why: honed.Explanation, firings: Sequence[honed.Firing]) -> Iterator[Row]:
    from honed.guards.backtest import standing

    entry = why.entry
    yield entry.id, _content(replace(entry, guard=None)), "bold"
    yield "status", f"{entry.status}, scope {entry.scope}{', pinned' if entry.pinned else ''}", ""
    details = {"only for": entry.tenant, "link": entry.link, "in place of": ", ".join(entry.rivals)}
    yield from ((label, detail, "") for label, detail in details.items() if detail)
    if entry.guard:
        yield "guard", str(entry.guard), ""
        yield from (("must block", test, "dim") for test in entry.guard.blocks)
        yield from (("must allow", test, "dim") for test in entry.guard.allows)
        yield "now", standing(entry), ""
    for firing in firings:
        place = f"{to_the_minute(firing.time)} UTC, run {firing.run_id or 'not recorded'}"
        error = f" (It erred: {firing.error}.)" if firing.error else ""
        yield "blocked" if firing.blocked else "logged", f"{place}: {firing.what}{error}", "dim"
        if firing.evidence:
            yield "", f"A model found: {firing.evidence}", "dim"
    if any(firing.blocked for firing in firings):
        overrule = command_line(f"playbook overrule {entry.id}")
        yield "", f"If the latest block was wrong: {overrule}", ""

    if entry.source_task:
        yield from (BLANK, ("source", entry.source_task, ""), *(story(why.run) if why.run else ()))
    if why.sources:
        yield from (BLANK, ("taught by", counted(len(why.sources), "run"), ""))
    for source in why.sources[-TRIALS_LISTED:]:
        whose = f", of {source.tenant}" if source.tenant else ""
        yield "", f"{to_the_minute(source.created)} UTC, run {source.run_id}{whose}", "dim"
    if why.sources[TRIALS_LISTED:]:
        yield _THE_LAST
    yield BLANK
    for version in why.versions:
        yield from (_heading(version, ""), *(r for r in _edits(version.edits) if r[0] == "was"))

    yield from (BLANK, ("trials", str(why.evidence), ""))
    if entry.is_on_trial and why.evidence.doubt:
        yield "", why.evidence.doubt, "yellow"
    for trial in why.evidence.trials[-TRIALS_LISTED:]:
        with_it, without = ({1.0: "right", 0.0: "wrong"}.get(s, f"{s:.2f}") for s in trial.scores)
        yield "", f"{with_it} with it, {without} without: {trial.task}", "dim"
    if why.evidence.trials[TRIALS_LISTED:]:
        yield _THE_LAST
    yield "votes", f"{why.votes.helpful} helpful, {why.votes.harmful} harmful (opinions)", ""
    yield "to undo", _undo(why), ""


def report_ruling(ruling: honed.Ruling) -> None:
    if wants_json():
        emit(ruling_json(ruling))
    else:
        for entry in ruling.changed:
            show([(entry.status, f"[{entry.id}] {_content(entry)}", _STYLES.get(entry.status, ""))])
        show(("", finding, "") for finding in ruling.findings)
        changed = "" if ruling.changed else "Nothing changed. "
        say(f"{changed}The playbook is at version {ruling.version}.")
        say(usage_line(ruling.usage), "dim")
    exit_if_failed(ruling.failures)


def _heading(version: honed.Version, style: str) -> Row:
    run = f" (run {version.run_id})" if version.run_id else ""
    date = to_the_minute(version.created)
    return f"version {version.number}", f"{date} UTC, {version.reason}{run}", style


def _edits(edits: Sequence[honed.Edit], limit: int | None = None) -> Iterator[Row]:
    for edit in edits[:limit]:
        entry, old = edit.entry, edit.before or edit.entry
        moved = [detail for detail in _details(entry) if detail not in _details(old)]
        moved += [f"guard: {entry.guard_state}"] if entry.guard and not edit.before else []
        moved += [entry.status] if edit.action == "added" and entry.status != "active" else []
        moved += [f"only for {entry.tenant}"] if entry.tenant and not edit.before else []
        details = f" ({', '.join(moved)})" if moved else ""
        yield edit.action, f"[{entry.id}] {_content(entry)}{details}", _STYLES.get(edit.action, "")
        if _content(old) != _content(entry):
            yield "was", _content(old), "dim"
    if limit and edits[limit:]:
        others = counted(len(edits) - limit, "other")
        yield "", f"and {others}; `{command_line('playbook diff')}` lists all", "dim"


def _details(entry: honed.Entry) -> list[str]:
    pinned = "pinned" if entry.pinned else "unpinned"
    guard = f"guard: {entry.guard_state}" if entry.guard else "no guard"
    link, owner = entry.link or "no link", f"only for {entry.tenant}" if entry.tenant else "shared"
    return [f"section {entry.section}", f"scope {entry.scope}", pinned, link, guard, owner]


def _content(entry: honed.Entry) -> str:
    if entry.guard:
        return f"{entry.text}\n{entry.guard}"
    return entry.text if entry.answer is None else f"{entry.text}\n{entry.answer}"


def _undo(why: honed.Explanation) -> str:
    entry, last = why.entry, why.versions[-1].number
    alone = command_line(f"playbook {'retire' if entry.is_open else 'approve'} {entry.id}")
    return f"{alone}; or, with all that came later, {command_line(f'playbook rollback {last - 1}')}"
