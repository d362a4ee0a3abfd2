"""The `honed` command. Commands import the engine only when they run, so that help is instant."""

import gc
import logging
import os
import sys
from contextlib import suppress
from typing import Any, TextIO

import click

from honed.cli.coding_agents import allow, doctor, hook, init, propose
from honed.cli.compare import compare
from honed.cli.demo.commands import demo, sample
from honed.cli.learn import evaluate, learn
from honed.cli.mistakes import mistakes
from honed.cli.output import JSON_STREAM, Exit, emit, printable, say, write_any_letter
from honed.cli.playbook.commands import playbook
from honed.cli.recall import recall
from honed.cli.run import run
from honed.cli.runs import feedback, forget, record, runs
from honed.cli.servers import mcp, proxy, serve
from honed.cli.workers import worker
from honed.core.errors import HonedError, InputError, ModelError, StoreError
from honed.schedule.cli.commands import schedule

COMMANDS = [demo, sample, run, recall, learn, evaluate, compare, mistakes, playbook, schedule]
COMMANDS += [serve, record, feedback, runs, forget, mcp, proxy, worker]
COMMANDS += [init, doctor, propose, allow, hook]
# With Python's 700, sweeping what imports make takes a third of a short command.
OBJECTS_BETWEEN_SWEEPS = 20_000


def _status(error: HonedError) -> Exit:
    if isinstance(error, InputError):
        return Exit.BAD_INPUT
    return Exit.SERVICE_FAILED if isinstance(error, ModelError | StoreError) else Exit.CHECKS_FAILED


def _fail(ctx: click.Context, message: str, status: Exit) -> None:
    say(f"Error: {message}", err=True)
    if JSON_STREAM in ctx.meta:
        with suppress(OSError):
            emit({"error": message})
    ctx.exit(status)


class _Warnings(logging.StreamHandler[TextIO]):
    _last = ""

    def filter(self, record: logging.LogRecord) -> bool:
        """The same warning twice running is shown once."""
        before, self._last = self._last, record.getMessage()
        return before != self._last

    def format(self, record: logging.LogRecord) -> str:
        label = "" if hasattr(record, "is_notice") else "Warning: "
        return f"{label}{printable(record.getMessage())}"


class _Honed(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HonedError as error:
            _fail(ctx, str(error), _status(error))
        except UnicodeEncodeError as error:
            bad = ascii(error.object[max(0, error.start - 20) : error.end + 20])
            _fail(ctx, f"{bad} is not valid {error.encoding} text. Use UTF-8.", Exit.BAD_INPUT)
        except BrokenPipeError:
            raise  # Click ends quietly, as a reader such as `head` expects.
        except OSError as error:
            _fail(ctx, f"{error}. Check the free space and permissions.", Exit.SERVICE_FAILED)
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
    logging.getLogger("honed").handlers = [_Warnings()]


def start() -> None:
    """As a process of its own."""
    gc.set_threshold(OBJECTS_BETWEEN_SWEEPS)
    write_any_letter()
    try:
        main()
    finally:
        gc.freeze()
