"""The `honed` command. Commands import the engine only when they run, so that help is instant."""

import gc
import logging
import os
import sys
from typing import Any

import click

from honed.cli.compare import compare, compare_rosters
from honed.cli.demo import demo
from honed.cli.learn import evaluate, learn
from honed.cli.output import JSON_STREAM, Exit, emit, printable
from honed.cli.playbook.commands import playbook
from honed.cli.run import run
from honed.cli.runs import feedback, forget, mcp, record
from honed.cli.schedule.commands import schedule
from honed.cli.serve import serve
from honed.core.errors import HonedError, InputError, ModelError, StoreError

COMMANDS = [demo, run, learn, evaluate, compare, playbook, schedule, serve]
COMMANDS += [record, feedback, forget, mcp]
schedule.add_command(compare_rosters)


def _status(error: HonedError) -> Exit:
    if isinstance(error, InputError):
        return Exit.BAD_INPUT
    return Exit.SERVICE_FAILED if isinstance(error, ModelError | StoreError) else Exit.CHECKS_FAILED


class _Warnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"Warning: {printable(record.getMessage())}"


class _Honed(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HonedError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            if JSON_STREAM in ctx.meta:
                emit({"error": str(error)})
            ctx.exit(_status(error))
        except KeyboardInterrupt:
            click.echo("\nInterrupted. What was finished is saved.", err=True)
            sys.stdout.flush()
            os._exit(Exit.INTERRUPTED)  # A normal exit would wait for the model's thread.


@click.group(cls=_Honed, commands=COMMANDS)
@click.version_option(package_name="honed")
def main() -> None:
    """Make an LLM agent check its work, repair it, and keep what it learned.

    Start with `honed demo`.
    """
    warnings = logging.StreamHandler()
    warnings.setFormatter(_Warnings())
    logging.getLogger("honed").handlers = [warnings]


def start() -> None:
    """As a process of its own. Sweeping what imports make would take a third of a short command."""
    gc.set_threshold(1_000_000)
    try:
        main()
    finally:
        gc.freeze()
