"""The `honed` command. Commands import the engine only when they run, so that help is instant."""

import logging
import os
import sys
from typing import Any

import click

from honed.cli.demo import demo
from honed.cli.learn import evaluate, learn
from honed.cli.output import Exit, emit, printable
from honed.cli.playbook import playbook
from honed.cli.run import run
from honed.core.errors import HonedError, InputError


class _Honed(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HonedError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            if ctx.meta.get("honed.json"):
                emit({"error": str(error)})
            ctx.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.SERVICE_FAILED)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. What was finished is saved.", err=True)
            sys.stdout.flush()
            os._exit(Exit.INTERRUPTED)  # A normal exit would wait for the model's thread.


@click.group(cls=_Honed, commands=[demo, run, learn, evaluate, playbook])
@click.version_option(package_name="honed")
def main() -> None:
    """Make an LLM agent check its work, repair it, and keep what it learned.

    Start with `honed demo`.
    """
    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("honed").handlers = [warnings]
