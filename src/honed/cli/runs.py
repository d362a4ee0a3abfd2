"""`honed record`, `feedback`, `runs` and `forget`: an agent's runs."""

from __future__ import annotations

from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

import honed
from honed.cli import options as shared
from honed.cli import run_report
from honed.cli.build import on_playbook
from honed.cli.options import FILE, flag
from honed.cli.output import command_line, emit, respond, say, wants_json
from honed.cli.playbook.guards import check_runs
from honed.core.words import counted

_whose = click.option("--tenant", metavar="T", help="Whose run it is; empty for one with none.")


@click.command()
@click.argument("files", metavar="FILE…", type=FILE, nargs=-1, required=True)
@click.option("--tools", type=FILE, help="The tools' schemas, for runs that don't list them.")
@flag("--skip-bad", "Record the other lines, if some are bad.")
@shared.tenant
@shared.redact
@on_playbook
def record(book: honed.Playbook, files: tuple[Path, ...], **how: Any) -> None:
    """Keep your own agent's runs, from JSON Lines of {id, messages} or a tracer's export."""
    from honed.runs.logs import record_files

    done = record_files(book._store, book.name, files, **how)
    skipped = f" Lines skipped: {len(done.skipped):,}." if done.skipped else ""
    respond(
        {"ids": done.ids, "skipped": list(map(asdict, done.skipped))},
        f"Runs recorded: {len(done.ids):,}, with {counted(done.calls, 'tool call')}.{skipped} "
        f"`{command_line('runs list')}` shows them.",
    )


@click.command()
@click.argument("id", required=False)
@click.option("--pass/--fail", "passed", default=None, help="Whether the answer was right.")
@click.option("--score", type=float, metavar="X", help="From 0 to 1. Alone, only 1 passes.")
@click.option("--note", metavar="TEXT", default="", help="What was wrong, in plain words.")
@click.option("--correction", metavar="TEXT", help="The right answer.")
@click.option("--file", type=FILE, help="Feedback on many runs, as JSON Lines, CSV or xlsx.")
@flag("--end-user", "An end user gave it, so its lessons await approval.")
@_whose
@shared.redact
@on_playbook
def feedback(book: honed.Playbook, id: str | None, file: Path | None, **given: Any) -> None:
    """Say how a run went. Giving it again replaces it."""
    whose = {name: given.pop(name) for name in ("end_user", "tenant")}
    learn = f"`{command_line('learn')}` learns from it."
    if file and (id or any(value not in (None, "") for value in given.values())):
        raise click.UsageError("Give --file alone: its rows hold the ids and the feedback.")
    if file:
        ids = book.feedback_file(file, **whose)
        respond({"ids": ids}, f"Runs given feedback: {len(ids):,}. {learn}")
    elif id is None or (given["passed"] is None and given["score"] is None):
        raise click.UsageError("Give a run's id with --pass, --fail or --score, or give --file.")
    else:
        book.feedback(id, **given, **whose)
        respond({"id": id}, f"Noted for run {id}. {learn}")


@click.group(commands=[check_runs])
def runs() -> None:
    """List the runs in the store, show one, or check a file of them against the guards."""


@runs.command("list")
@flag("--failed", "Only those whose feedback, grade or checks failed.")
@click.option("--search", metavar="TEXT", default="", help="Only those that hold these words.")
@shared.number("--limit", "Default 50; with --json, all.")
@click.option("--tenant", metavar="T", help="Only this tenant's.")
@on_playbook
def list_runs(book: honed.Playbook, limit: int | None, **filters: Any) -> None:
    """The newest first."""
    limit = limit or (2**31 if wants_json() else 50)
    found = book.runs(limit=limit + 1, **filters)
    if wants_json():
        emit({"runs": list(map(run_report.summary_json, found[:limit]))})
    elif found:
        run_report.show_list(found[:limit])
        if found[limit:]:
            say(f"These are the newest {limit:,}. --limit N shows more.")
    elif any(filters.values()):
        say("No run matches.")
    else:
        say(f"There are no runs yet. `{command_line('record FILE')}` keeps your agent's.")


@runs.command("show")
@click.argument("id")
@flag("--full", "Don't shorten instructions and results.")
@_whose
@on_playbook
def show_run(book: honed.Playbook, id: str, full: bool, tenant: str | None) -> None:
    """A run's conversation, with its feedback, grade and reference."""
    stored = book.stored_run(id, tenant=tenant)
    if wants_json():
        emit(run_report.whole_json(stored))
    else:
        run_report.show_run(stored, full)


@click.command()
@click.argument("ids", metavar="[ID]…", nargs=-1)
@click.option(
    "--older-than",
    type=click.FloatRange(0, 36_500),
    metavar="DAYS",
    help="By the date that `runs list` shows: a run's own, or else that of its recording.",
)
@flag("--unlearned", "Also old runs whose feedback awaits `learn`.")
@flag("--erase", "Also the text of all that they taught, for good.")
@click.option("--tenant", metavar="T", help="Whose runs they are. Alone, it erases the tenant.")
@on_playbook
def forget(book: honed.Playbook, ids: tuple[str, ...], tenant: str | None, **how: Any) -> None:
    """Delete runs, with their feedback and calls. Entries that they taught stay, unless erased."""
    age = None if how["older_than"] is None else timedelta(days=how["older_than"])
    if not how["erase"] and (ids or tenant is None):
        deleted, kept = book._forget(ids, tenant, age, how["unlearned"])
        waiting = f" Kept until `{command_line('learn')}` has read their feedback: {kept:,}."
        said = f"Runs deleted: {deleted:,}.{waiting if kept else ''}"
        return respond({"deleted": deleted} | ({"kept": kept} if kept else {}), said)
    if age is not None:
        raise click.UsageError("--older-than erases nothing. Name the runs, or the tenant, alone.")
    erased = book.erase(*ids, tenant=tenant)
    said = f"Runs erased: {erased.runs:,}. Entries erased: {erased.entries:,}."
    rest = "Exports and backups are not touched."
    if not (ids or erased.runs or erased.entries):
        rest = f"The store holds nothing of the tenant {tenant!r}. Check its name and --store."
    return respond(asdict(erased), f"{said} {rest}")
