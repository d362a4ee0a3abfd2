"""The commands for Claude Code and Codex."""

import os
import sys
from pathlib import Path
from typing import Any

import click

import honed
from honed.cli import build
from honed.cli import options as shared
from honed.cli.output import Exit, command_line, emit, printable, respond, say
from honed.cli.playbook.review import backtested_rows
from honed.core.errors import InputError
from honed.core.words import counted
from honed.integrations.coding_agents.clients import CLIENTS
from honed.integrations.coding_agents.project import Project
from honed.support.location import in_main_checkout

_client = click.argument("client", type=click.Choice(list(CLIENTS)))


@click.command()
@_client
@shared.flag("--remove", "Take Honed's hooks out again.")
@click.option(
    "--transcripts/--no-transcripts",
    default=None,
    help="Whether to record the project's earlier sessions. By default, it asks.",
)
@click.option("--judge", metavar="M", help="The model for judged guards, such as claude-code.")
@shared.common
def init(client: str, remove: bool, transcripts: bool | None, **options: Any) -> None:
    """Set up the project in this folder, so that your coding agent need be corrected only once."""
    from honed.integrations.coding_agents import setup

    project, settings = Path(in_main_checkout(".")).resolve(), CLIENTS[client].settings

    if remove:
        removed = setup.remove(client, project)
        say(f"Removed Honed's hooks from {settings}." if removed else "It has no hooks to remove.")
        say("What was recorded and learned stays in the store.")
        result: dict[str, Any] = {"changed": [settings] * removed}
    else:
        changed = _set_up(client, project, options)
        for path, what in changed.items():
            say(f"{path}: {what}")
        if not changed:
            say(f"{CLIENTS[client].title} is set up already. Nothing changed.")
        found = setup.earlier_transcripts(client, project)
        ids = _offer(found, client, transcripts, options)
        result = {"changed": list(changed), "transcripts": list(map(str, found)), "ids": ids}
        result["faults"] = _examine([client], options)
        start = "Once that is done, correct" if result["faults"] else "Correct"
        say(f"\n{start} {CLIENTS[client].title} as you always do. It will propose the lesson.")
        if ids:
            say(f"To learn from the earlier sessions: {command_line(f'learn --model {client}')}")
    if options["as_json"]:
        emit(result)


def _set_up(client: str, project: Path, options: shared.Options) -> dict[str, str]:
    """What was changed, by file."""
    from honed.integrations.coding_agents import setup

    store = options["store"] or os.environ.get("HONED_STORE")
    arguments = ["--playbook", options["playbook"]] * (options["playbook"] != "default")
    if store and "://" not in store:
        arguments += ["--store", str(Path(store).expanduser().absolute())]
    elif options["store"]:
        raise click.UsageError("An address may hold a password, so give it in HONED_STORE.")
    if options["judge"]:
        honed.model(options["judge"])  # A name that is none is refused now.
        arguments += ["--judge", options["judge"]]
    changed, folder = {}, project / ".honed"
    if not (store or (folder / ".gitignore").exists()):
        changed[".honed/.gitignore"] = "created, to keep your sessions out of Git."
    if setup.install(client, project, arguments):
        news = "added hooks that give the lessons, enforce guards and record each session."
        changed[CLIENTS[client].settings] = news
    changed |= setup.fit_into_git(client, project)
    if not (store or (folder / "store.db").exists()):
        changed[".honed/store.db"] = "created, for the sessions and the playbook."
    options["store"] = store or str(folder / "store.db")  # Not one in a folder above.
    with build.open_playbook(options)._memory.history(write=True) as history:
        history.runs.declare(CLIENTS[client].tools.split())
    return changed


def _offer(
    found: list[Path], client: str, wanted: bool | None, options: shared.Options
) -> list[str]:
    """Returns the ids of the runs that were recorded."""
    from honed.runs.logs import record_files

    if not found or wanted is False:
        return []
    news = f"\nThis project has {counted(len(found), 'earlier session')}."
    if wanted is None and (options["as_json"] or not sys.stdin.isatty()):
        say(f"{news} To learn from them: {command_line(f'init {client} --transcripts')}")
        return []
    if not (wanted or click.confirm(f"{news} Record them, to learn from?", default=True)):
        return []
    book = build.open_playbook(options)
    ids = record_files(book._store, book.name, found, skip_bad=True).ids
    say(f"Recorded {counted(len(ids), 'run')}, with secrets masked. No model has seen them.")
    return ids


@click.command()
@_client
@shared.common
def hook(client: str, **options: Any) -> None:
    """Answer one hook event from standard input. `honed init` has your coding agent call this."""
    from honed.integrations.coding_agents.hook import main

    main(sys.argv[2:])


@click.command()
@shared.common
def doctor(**options: Any) -> None:
    """Check that each enforced guard holds in your coding agents, and name what is wrong.

    It sends each guard's own tests through the installed hook. The status is 1 if anything is.
    """
    faults = _examine(list(CLIENTS), options)
    if options["as_json"]:
        emit({"faults": faults})
    sys.exit(Exit.CHECKS_FAILED if faults else Exit.DONE)


def _examine(clients: list[str], options: shared.Options) -> list[str]:
    from honed.integrations.coding_agents import doctor

    projects = {client: _project(client, options) for client in clients}
    hooks = {client: doctor.installed_hook(client, own) for client, own in projects.items()}
    faults = [] if any(hooks.values()) else ["No hooks are installed. Run `honed init CLIENT`."]
    for client in filter(hooks.get, clients):
        rules, found = doctor.enforced_rules(projects[client])
        found += doctor.faults(client, projects[client], hooks[client], rules)
        faults += (f"{CLIENTS[client].title}: {fault}" for fault in found)
        if advice := doctor.advice(client, projects[client]):
            say(advice)
        if not found:
            tests = sum(len(rule.guard.blocks + rule.guard.allows) for rule in rules if rule.guard)
            guards = counted(len(rules), "enforced guard")
            guards += f", and passes {counted(tests, 'test')}" if tests else ""
            say(f"{CLIENTS[client].title}: its hook works. It has {guards}.")
    for fault in faults:
        say(fault)
    return faults


def _project(client: str, options: shared.Options) -> Project:

    store = options["store"]
    given = {"--playbook": options["playbook"]}
    if store:
        given["--store"] = store if "://" in store else str(Path(store).expanduser().absolute())
    return Project(client, None, given)


@click.command()
@click.argument("code")
@shared.common
def allow(code: str, **options: Any) -> None:
    """Let your coding agent take, once, the step that it was told to ask you about."""
    from honed.integrations.coding_agents import asking

    if not any(asking.allow(_project(client, options), code) for client in CLIENTS):
        raise InputError(f"No step is waiting under {code}. Check the code, and the folder.")
    respond({"allowed": code}, "Allowed, once. Tell the agent to try again.")


@click.command()
@click.argument("text")
@shared.guard
@click.option("--session", type=shared.FILE, help="The transcript that holds the correction.")
@build.on_playbook
def propose(book: "honed.Playbook", text: str, session: Path | None, **guard: Any) -> None:
    """Propose a lesson, as your coding agent does when you correct it. It waits for your yes."""
    from honed.entries.guards import GuardChange
    from honed.integrations.coding_agents import proposing

    entry = proposing.propose(book, text, GuardChange(**guard), session)
    rows = [(entry.id, entry.text), *(("replaces", id) for id in entry.rivals)]
    if entry.guard:
        [test] = book.backtest(entry.id, apply=False)
        rows += (row[:2] for row in backtested_rows(book, entry, test))
    lines = (f"{label}: {own}" if label else f"  {own}" for label, own in rows)
    summary, approve = printable("\n".join(lines)), command_line(f"playbook approve {entry.id}")
    respond({"id": entry.id, "summary": summary}, f"{summary}\nThe user keeps it with: {approve}")
