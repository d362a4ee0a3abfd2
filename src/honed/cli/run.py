"""`honed run`"""

import sys
from typing import Any

import click

import honed
from honed.cli import build
from honed.cli import options as shared
from honed.cli.output import Exit, emit, say, show, usage_line
from honed.cli.run_report import run_json, story
from honed.core.errors import InputError
from honed.core.words import counted


@click.command()
@click.argument("task")
@shared.withhold
@shared.tenant
@shared.loop
@shared.calling
def run(task: str, **options: Any) -> None:
    """Answer one task: draft, check and repair.

    The answer goes to standard output. With - as TASK, the task is read from standard input.
    """
    agent = build.agent(options)
    task = _standard_input() if task == "-" else task
    result = agent.run(task, rules=options["rules"], tenant=options["tenant"])
    if options["as_json"]:
        emit(run_json(result))
    else:
        _show(result)
    if result.error:
        say(f"Error: {result.error}", err=True)
    if result.stop == "error":
        sys.exit(Exit.SERVICE_FAILED)
    sys.exit(Exit.DONE if result.passed else Exit.CHECKS_FAILED)


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8 text. Convert it first.") from None


def _show(result: "honed.Run") -> None:
    from honed.core.run import STOPS

    if result.stop != "passed" or result.rounds or result.best.tool_calls:
        show(story(result), err=True)
    say(result.answer)
    outcome = "Passed" if result.passed else "Not passed"
    summary = f"{outcome} after {counted(result.rounds, 'repair')}: {STOPS[result.stop]}."
    if result.drafts and not result.best.verdicts:
        summary = "No check or rule was given, so nothing checked this answer."
    say(summary, "green" if result.passed and result.best.verdicts else "yellow", err=True)
    if result.cured:
        say("Code changed this answer, to meet the guards above.", "yellow", err=True)
    say(usage_line(result.usage), "dim", err=True)
