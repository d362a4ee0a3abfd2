"""`honed playbook`"""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

import honed
from honed.cli import build
from honed.cli import options as shared
from honed.cli.build import on_playbook
from honed.cli.options import COUNT, FILE, flag
from honed.cli.output import command_line, emit, respond, say, show, wants_json
from honed.cli.playbook import report
from honed.cli.playbook.guards import backtest, compile_rules, judge, mine
from honed.cli.playbook.review import review

VERSION = click.IntRange(min=0)

_content = shared.together(
    click.option("--answer", metavar="TEXT", help="Makes it an example, with TEXT as its task."),
    click.option("--section", metavar="NAME"),
    click.option("--scope", type=click.Choice(["always", "similar"]), help="When it is shown."),
    click.option("--link", metavar="URL", help="The documentation or version that it rests on."),
    shared.guard,
    click.option("--enforce/--watch", default=None, help="Block now, or only log."),
    click.option("--judge/--no-judge", default=None, help="A model decides, by the rule's text."),
    flag("--new-tool", "No recorded run has its tool yet."),
)


@click.group(commands=[backtest, compile_rules, judge, mine, review])
def playbook() -> None:
    """Read, explain, change and exchange what was learned. Each change is a new version."""


@playbook.command("list")
@shared.store
@shared.as_json
def list_playbooks(store: str | None, as_json: bool) -> None:
    """Name the playbooks in the store."""
    with honed.Playbook(store=store)._memory.history() as history:
        heads = history.heads()
    lines = [f"{name}, version {head}" for name, head in heads.items()]
    listed = [{"name": name, "version": head} for name, head in heads.items()]
    respond({"playbooks": listed}, "\n".join(lines) or "The store has no playbook yet.")


@playbook.command("show")
@shared.version
@click.option("--all", "everything", is_flag=True, help="Rejected and retired entries too.")
@on_playbook
def show_entries(book: honed.Playbook, version: int | None, everything: bool) -> None:
    """List a version's entries, with their trials and votes."""
    build.warn_if_empty(book)
    whole = book.snapshot(version)
    snapshot = replace(whole, entries=tuple(e for e in whole.entries if everything or e.is_open))
    if wants_json():
        votes, evidence, fired = book.votes(), book.evidence(), book.times_fired()
        entries = [
            report.entry_json(entry)
            | {"fired": fired.get(entry.id, 0)}
            | asdict(votes.get(entry.id, honed.Votes()))
            | {"evidence": report.evidence_json(evidence.get(entry.id, honed.Evidence()))}
            for entry in snapshot.entries
        ]
        return emit({**vars(snapshot), "entries": entries})
    say(f"Playbook {book.name}, version {snapshot.version}", "bold")
    if snapshot.instructions:
        say(f"Instructions: {snapshot.instructions}")
    if snapshot.choices:
        say(f"Choices: {', '.join(snapshot.choices)}")
    if not snapshot.entries:
        return say(f"It has no entries. `{command_line('learn TASKS')}` adds some.")
    return report.show_entries(book, snapshot)


@playbook.command()
@click.option("-n", "--limit", type=COUNT, metavar="N", help="Only the newest N versions.")
@on_playbook
def log(book: honed.Playbook, limit: int | None) -> None:
    """List the versions: what changed, when, why and from which run."""
    versions = book.log(limit=limit)
    if wants_json():
        emit({"version": book.version, "versions": list(map(report.version_json, versions))})
    else:
        report.show_log(versions)


@playbook.command()
@click.argument("old", type=VERSION, required=False)
@click.argument("new", type=VERSION, required=False)
@on_playbook
def diff(book: honed.Playbook, old: int | None, new: int | None) -> None:
    """Compare two versions; by default, the newest with the one before it."""
    new = book.version if new is None else new
    old = max(0, new - 1) if old is None else old
    report.report_change(book, old, new, limit=None, **{"from": old})


@playbook.command()
@click.argument("id")
@on_playbook
def why(book: honed.Playbook, id: str) -> None:
    """Explain an entry: its source, history, trials and votes, and how to undo it."""
    explanation = book.why(id)
    guard, firings = explanation.entry.guard, book.firings(id)
    if wants_json():
        more = {"guard": guard and asdict(guard), "firings": list(map(asdict, firings))}
        emit({"version": book.version, **report.explanation_json(explanation), **more})
    else:
        show(report.explanation_rows(explanation, firings))


@playbook.command()
@click.argument("text")
@_content
@click.option("--pin", "pinned", is_flag=True, help="Nothing automatic may change it.")
@click.option("--tenant", metavar="T", help="Show it only for this tenant's tasks.")
@on_playbook
def add(book: honed.Playbook, **content: Any) -> None:
    """Add a rule or an example, exactly as written."""
    _report_entry(book, book.version, book.add(**content))


@playbook.command()
@click.argument("id")
@click.argument("text", required=False)
@_content
@on_playbook
def edit(book: honed.Playbook, id: str, new_tool: bool, **content: Any) -> None:
    """Change an entry's text or details. Its id stays."""
    if all(value is None for value in content.values()):
        raise click.UsageError("Give the new TEXT, or an option to change.")
    _report_entry(book, book.version, book.edit(id, new_tool=new_tool, **content))


def _report_entry(book: honed.Playbook, start: int, entry: honed.Entry) -> None:
    from honed.entries.review import look_alikes

    warning = "These are worded alike, and both are shown. If %s contradicts %s, retire one."
    for other in look_alikes(entry, book.snapshot().entries):
        if other.in_use:
            logging.getLogger("honed").warning(warning, entry.id, other.id)
    report.report_change(book, start, book.version, id=entry.id)


def _by_id(name: str, summary: str, method: str = "", *arguments: object) -> None:
    @playbook.command(name, help=summary)
    @click.argument("ids", metavar="ID…", nargs=-1, required=True)
    @on_playbook
    def command(book: honed.Playbook, ids: tuple[str, ...]) -> None:
        start = book.version
        for id in [book.why(id).entry.id for id in ids]:  # An unknown id stops all of them.
            getattr(book, method or name)(id, *arguments)
        report.report_change(book, start, book.version)


_by_id("approve", "Make entries active, in the place of any rivals, and enforce their guards.")
_by_id("overrule", "Say that a guard's latest block was wrong. It then only watches.")
_by_id("retire", "Stop showing entries, or reject proposed ones, for good.")
_by_id("share", "Let every tenant be shown entries that one of them taught.")
_by_id("pin", "Keep everything automatic from changing entries.")
_by_id("unpin", "Let learning change entries again.", "pin", False)


@playbook.command()
@click.argument("version", type=VERSION)
@on_playbook
def rollback(book: honed.Playbook, version: int) -> None:
    """Make a new version that reads as VERSION did."""
    new = book.rollback(version)
    report.report_change(book, new - 1, new)


@playbook.command("import")
@click.argument("file", type=FILE)
@flag("--approve", "Approve all its proposals, marked or not.")
@on_playbook
def import_file(book: honed.Playbook, file: Path, approve: bool) -> None:
    """Add a file's entries. This playbook's own export is applied instead, as a review."""
    start = book.version
    book.import_file(file, approve=approve)
    report.report_change(book, start, book.version)


@playbook.command()
@click.argument("file", type=FILE)
@click.option(
    "--format",
    type=click.Choice(["json", "markdown", "ace", "skillbook", "skill", "agents"]),
    help="By default from the ending: .json, .md, .txt, .skillbook.json, or none for a skill. "
    "agents is a marked block in a hand-written file, as for AGENTS.md.",
)
@shared.version
@click.option("--tenant", metavar="T", help="Only this tenant's entries, and the shared ones.")
@on_playbook
def export(book: honed.Playbook, file: Path, version: int | None, **how: Any) -> None:
    """Write a version to a file."""
    version = book.version if version is None else version
    book.export_file(file, version=version, **how)
    respond({"version": version, "file": str(file)}, f"Wrote version {version} to {file}.")


@playbook.command()
@click.argument("tasks", type=FILE)
@shared.number("--calls", "By default 10 a task, and at least 100.")
@shared.task_file
@shared.drafting
@shared.rules
@shared.calling
def recheck(tasks: Path, **options: Any) -> None:
    """Try the entries against today's tasks, and retire those that now do harm."""
    from honed.cli.display import progress_bars

    cases, agent = build.read_cases(tasks, options), build.agent(options)
    job = {name: options[name] for name in ("calls", "rules", "concurrency", "fresh")}
    with progress_bars() as on_progress:
        ruling = agent.recheck(cases, grader=build.grader(options), on_progress=on_progress, **job)
    report.report_ruling(ruling)


@playbook.command()
@shared.grading
@shared.drafting
@shared.calling
def dedupe(**options: Any) -> None:
    """Merge entries that say the same, and list those that contradict each other.

    Give the checks that they were learned with: a merge must pass both entries' source tasks.
    """
    from honed.cli.display import progress_bars

    with progress_bars() as on_progress:
        ruling = build.agent(options).dedupe(grader=build.grader(options), on_progress=on_progress)
    report.report_ruling(ruling)
