"""The commands about guards: `playbook compile`, `mine`, `judge`, `backtest` and `runs check`."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import honed
from honed.cli import build, estimate
from honed.cli import options as shared
from honed.cli.build import on_playbook
from honed.cli.options import FILE, flag
from honed.cli.output import BLANK, Exit, Row, command_line, emit, respond, say, show, wants_json
from honed.cli.playbook.report import entry_json, report_ruling, ruling_json
from honed.core.words import counted

RUNS_NAMED = 8

_ids = click.argument("ids", metavar="[ID]…", nargs=-1)


@click.command("compile")
@_ids
@shared.calling
def compile_rules(ids: tuple[str, ...], **options: Any) -> None:
    """Have a capable model write guards for rules; by default, for all that have none.

    Each guard is backtested, and the model may mend it once. Record some runs first: they show
    the model your tools, and decide which guards are enforced.
    """
    from honed.cli.display import err

    build.warn_if_empty(book := build.open_playbook(options))
    with err.status("Writing guards"):
        ruling = book.compile(*ids, **build.models(options))
    report_ruling(ruling)
    if ruling.changed:
        say(f"`{command_line('playbook backtest')}` shows the runs that each guard stops.", "dim")


@click.command()
@click.argument("tasks", type=FILE)
@click.option("--sql", metavar="DB", required=True, help="A SQLite file or postgresql://….")
@shared.columns
@flag("--review", "Only propose guards, and enforce none.")
@on_playbook
def mine(book: honed.Playbook, tasks: Path, sql: str, review: bool, **columns: Any) -> None:
    """Make guards of what solved queries agree on, with no model.

    One that holds with each query left out in turn is enforced. The rest are proposed.
    """
    from honed.sql.check import open_database
    from honed.sql.conventions import Conventions

    cases = build.read_cases(tasks, columns)
    ruling = Conventions(open_database(sql), review).mine(book._memory, cases)
    mined = [e for e in book.snapshot().entries if e.guard and e.guard.convention and e.is_open]
    if wants_json():
        emit(ruling_json(ruling) | {"guards": list(map(entry_json, mined))})
        return

    retired = [entry for entry in ruling.changed if not entry.is_open]
    for entry in (*sorted(mined, key=lambda entry: not entry.enforced), *retired):
        label, style = ("enforced", "cyan") if entry.enforced else (entry.status, "")
        evidence = entry.guard.evidence if entry.guard and entry.is_open else "It no longer holds."
        show([(label, f"[{entry.id}] {entry.text}", style), ("", evidence, "dim")])
    enforced = sum(entry.enforced for entry in mined)
    proposed = sum(entry.status == "proposed" for entry in mined)
    found = f"From {counted(len(cases), 'task')}: {enforced} enforced, {proposed} proposed."
    say(f"{found} The playbook is at version {ruling.version}.")
    if proposed:
        say(f"`{command_line('playbook approve ID')}` enforces a proposal.", "dim")


@click.command()
@click.argument("tools", metavar="[TOOL]…", nargs=-1)
@click.option("--enforce/--watch", default=True, help="Block now (the default), or only log.")
@on_playbook
def judge(book: honed.Playbook, tools: tuple[str, ...], enforce: bool) -> None:
    """Have a model check each call that changes anything, before it is made.

    The call must follow the agent's instructions, and be what the user asked for and agreed to.
    By default it watches every tool whose name doesn't say that it only reads.
    """
    from honed.guards.ready_made import RULE, UNLESS_IT_READS

    on = "|".join(tools) or UNLESS_IT_READS
    if earlier := [e.id for e in book.snapshot().entries if e.text == RULE and e.in_use]:
        entry = book.edit(earlier[0], on=on, judge=True, enforce=enforce)
    else:
        entry = book.add(RULE, on=on, judge=True, enforce=enforce)
    with book._history() as history:
        known = sorted(set().union(*history.runs.tools()))
    watched = list(tools or filter(honed.Guard(on, "").watches, known))
    others = [] if tools else ["any tool whose name doesn't begin with get, list or the like"]
    respond(
        {"version": book.version, "id": entry.id, "tools": watched},
        f"[{entry.id}] {RULE}\nIt is {entry.guard_state}, and costs one model call a turn on:\n"
        f"{', '.join(watched + others)}\n"
        f"To name the tools yourself: {command_line('playbook judge TOOL…')}",
    )


@click.command()
@_ids
@shared.number("--sample", "Runs to judge (default 40).", 40)
@flag("--yes", "Spend on a judge without asking.")
@estimate.dry_run
@shared.calling
def backtest(ids: tuple[str, ...], sample: int, yes: bool, dry_run: bool, **options: Any) -> None:
    """Replay guards over the recorded runs, and set their modes.

    A guard is enforced once it has fired on a failed run, and on none of at least five passed
    runs that used its tool. A mode that a person chose stays. Judged guards are replayed only if
    you name a model, on a sample of the runs.
    """
    book, model, cost = build.open_playbook(options), None, honed.Estimate()
    is_named = options["model"] or options["model_for"] or os.environ.get("HONED_MODEL")
    if is_named and any(entry.guard and entry.guard.judged for entry in book.snapshot().entries):
        named = build.models(options)
        model = named["models"].get("evaluator", named["model"])
        cost = book.estimate_backtest(*ids, model=model, sample=sample)
    if dry_run:
        estimate.report(cost)
    if (most := cost.most).calls:
        price = "" if most.cost is None else f" and ${max(most.cost, 0.01):,.2f}"
        taken = f"at most {most.calls:,} model calls, about {most.tokens:,} tokens{price}"
        say(f"Judging takes {taken}. An earlier backtest's verdicts cost nothing.", err=True)
        if sys.stdin.isatty() and not yes:
            click.confirm("Go on?", default=True, abort=True, err=True)

    results = book.backtest(*ids, model=model, sample=sample)
    if options["as_json"]:
        emit({"version": book.version, "guards": list(map(asdict, results))})
    elif results:
        entries = {entry.id: entry for entry in book.snapshot().entries}
        show(row for own in results for row in (*_backtest_rows(entries[own.id], own), BLANK))
        say(f"`{command_line('runs show ID')}` shows a run.", "dim")
    else:
        say(f"There are no guards. `{command_line('playbook compile')}` writes some.")


def _backtest_rows(entry: honed.Entry, result: honed.Backtest) -> Iterator[Row]:
    from honed.guards.backtest import standing

    yield entry.id, entry.text, "bold"
    if entry.guard and entry.guard.judged and not (result.passes or result.failed):
        yield "now", f"{standing(entry)} No model has judged its runs here.", "cyan"
        return
    yield "stops", _runs(result.failed, "failed"), "green" if result.failed else ""
    blocks = f"{len(result.passed):,} of the {result.passes:,} passed runs{_named(result.passed)}"
    unknown = "unknown, since no passed run used its tool"
    yield "blocks", blocks if result.passes else unknown, "red" if result.passed else ""
    if result.unjudged:
        yield "also fires", f"{_runs(result.unjudged, 'other')} (no feedback)", ""
    if result.stopped:
        yield "stopped", f"{_runs(result.stopped, 'other')} (at the time)", "green"
    if result.unchecked:
        yield "errs on", _runs(result.unchecked, "recorded"), "red"
        yield "", f"{result.error}. Enforced, it blocks such steps. Mend its condition.", "red"
    yield "now", standing(entry, result), "cyan"


def _runs(ids: Sequence[str], kind: str) -> str:
    return counted(len(ids), f"{kind} run") + _named(ids)


def _named(ids: Sequence[str]) -> str:
    more = ", …" if ids[RUNS_NAMED:] else ""
    return f": {', '.join(ids[:RUNS_NAMED])}{more}" if ids else ""


@click.command("check")
@click.argument("files", metavar="[FILE]…", type=FILE, nargs=-1)
@click.option("--export", type=FILE, help="Take the guards from this file, and open no store.")
@on_playbook
def check_runs(book: honed.Playbook, files: tuple[Path, ...], export: Path | None) -> None:
    """Run the guards' own tests, and replay the enforced ones over these runs. Nothing is stored.

    The status is 1 if a guard fails its tests, errs, or blocks a run that is marked as passed.
    """
    from honed.entries.exported import entries_in
    from honed.guards.auditing import audit
    from honed.support.prompts import clip

    entries = entries_in(export) if export else book.snapshot().entries
    guards = [entry.guard for entry in entries if entry.guard and entry.is_open]
    if not (export or guards):
        logging.getLogger("honed").warning("The playbook has no guards, so nothing is checked.")
    found, rules = audit(entries, files), {entry.id: entry.text for entry in entries}
    runs, flagged = len(found.firings), found.by_run("blocked")
    if wants_json():
        unchecked = found.by_run("error")
        emit({"runs": runs, "flagged": flagged, "unchecked": unchecked, "broken": found.broken})
    else:
        rows: list[Row] = []
        for run in filter(found.firings.get, found.firings):
            rows.append(("run", run, "bold"))
            for firing in found.firings[run]:
                rows.append(("erred" if firing.error else "stopped", clip(firing.what, 50), "red"))
                rows.append(("", f"[{firing.id}] {firing.error or rules[firing.id]}", ""))
            rows.append(BLANK)
        for id, faults in found.broken.items():
            rows.append(("broken", f"[{id}] {rules[id]}", "red"))
            rows += [*(("", fault, "") for fault in faults[:RUNS_NAMED]), BLANK]
        show(rows)
        if runs:
            enforced = counted(sum(entry.enforced for entry in entries), "enforced guard")
            say(f"{enforced} would have stopped {len(flagged):,} of {counted(runs, 'run')}.")
        tests = counted(sum(len(guard.blocks + guard.allows) for guard in guards), "test")
        say(
            f"{counted(len(guards), 'guard')}, with {tests}. Broken: {len(found.broken) or 'none'}."
        )
    sys.exit(Exit.CHECKS_FAILED if found.broken else Exit.DONE)
