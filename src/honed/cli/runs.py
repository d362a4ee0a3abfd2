"""`honed record`, `feedback`, `forget` and `mcp`: the runs of an agent that Honed doesn't run."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from honed.cli import build
from honed.cli import options as shared
from honed.cli.options import FILE
from honed.cli.output import command_line, emit, printable
from honed.core.extras import needs_extra

_redact = click.option(
    "--redact", metavar="FILE.py:FN", help="Rewrites each text before it is stored."
)


@click.command()
@click.argument("file", type=FILE)
@_redact
@shared.common
def record(file: Path, **options: Any) -> None:
    """Keep your own agent's runs, from JSON Lines of {id, messages}."""
    ids = build.open_playbook(options).record_file(file)
    _say(
        options,
        {"ids": ids},
        f"Runs recorded: {len(ids):,}. `{command_line('feedback ID')}` says how one went.",
    )


@click.command()
@click.argument("id")
@click.option("--pass/--fail", "passed", default=None, help="Whether the answer was right.")
@click.option("--note", metavar="TEXT", default="", help="What was wrong, in plain words.")
@click.option("--correction", metavar="TEXT", help="The right answer.")
@_redact
@shared.common
def feedback(id: str, passed: bool | None, note: str, correction: str, **options: Any) -> None:
    """Say how a run went. Giving it again replaces it."""
    if passed is None:
        raise click.UsageError("Give --pass or --fail.")
    build.open_playbook(options).feedback(id, passed=passed, note=note, correction=correction)
    _say(options, {"id": id}, f"Noted for run {id}. `{command_line('learn')}` learns from it.")


@click.command()
@click.argument("ids", metavar="[ID]…", nargs=-1)
@click.option("--older-than", type=click.FloatRange(0, 36_500), metavar="DAYS")
@shared.common
def forget(ids: tuple[str, ...], older_than: float | None, **options: Any) -> None:
    """Delete runs, with their feedback and calls. Entries that they taught stay."""
    age = None if older_than is None else timedelta(days=older_than)
    deleted = build.open_playbook(options).forget(*ids, older_than=age)
    _say(options, {"deleted": deleted}, f"Runs deleted: {deleted:,}.")


@click.command()
@_redact
@shared.common
def mcp(**options: Any) -> None:
    """Serve recall, record and feedback to an MCP client, over standard input and output."""
    with needs_extra("serve"):
        from honed.integrations.mcp import server
    server(build.open_playbook(options)).run()


def _say(options: shared.Options, result: dict[str, Any], message: str) -> None:
    if options["as_json"]:
        emit(result)
    else:
        click.echo(printable(message))
