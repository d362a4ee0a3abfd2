"""`honed learn` and `honed eval`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from honed.cli import options as shared
from honed.cli.options import COUNT, FILE
from honed.cli.output import Exit, edit_json, emit, ruling_json, score_json

if TYPE_CHECKING:
    from honed import Learned, Playbook

WRONG_ANSWERS_LISTED = 5


@click.command()
@click.argument("tasks", type=FILE)
@click.option("--dev", type=FILE, help="Tasks that decide whether each epoch is kept.")
@click.option("--test", type=FILE, help="Tasks to score before and after; never learned from.")
@click.option("--protect", type=FILE, help="Tasks that must never go from right to wrong.")
@click.option(
    "--gate", type=click.Choice(["on", "off"]), default="on", help="Try rules before trusting them."
)
@click.option(
    "--gate-calls",
    type=click.IntRange(min=0),
    metavar="N",
    help="The gate's calls in an epoch. By default, twice the learning's.",
)
@click.option("--review", is_flag=True, help="Keep lessons proposed until a person approves them.")
@click.option(
    "--mode",
    type=click.Choice(["offline", "online"]),
    default="offline",
    help="Online meets each task once, in order.",
)
@click.option("--epochs", type=COUNT, default=1, metavar="N", help="Passes over the tasks.")
@click.option(
    "--batch",
    type=COUNT,
    default=1,
    metavar="N",
    help="Tasks that read the same version of the playbook.",
)
@shared.task_file
@shared.loop
@shared.common
def learn(**options: Any) -> None:
    """Learn a playbook from a file of tasks.

    Each task is answered and scored before anything is learned from it. The same command resumes.
    """
    from honed.cli.display import progress_bars, show_failures

    paths = {name: options[name] for name in ("tasks", "dev", "test", "protect")}
    files: dict[str, Any] = {
        name: shared.read_cases(path, options) for name, path in paths.items() if path
    }
    agent = shared.build_agent(options)
    settings = ("rules", "mode", "epochs", "batch", "concurrency", "gate_calls", "review", "fresh")
    with progress_bars() as on_progress:
        learned = agent.learn(
            **files,
            gate=options["gate"] == "on",
            grader=shared.grader(options),
            on_progress=on_progress,
            **{name: options[name] for name in settings},
        )
    if options["as_json"]:
        emit(learned_json(learned))
    else:
        _show(learned, agent.playbook)
    show_failures(learned.failures)
    sys.exit(Exit.SERVICE_FAILED if learned.failures else Exit.DONE)


@click.command("eval")
@click.argument("tasks", type=FILE)
@click.option("--version", type=click.IntRange(min=0), metavar="V", help="By default, the newest.")
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="SHARE",
    help="Exit with 1 below this share of right answers.",
)
@shared.task_file
@shared.loop
@shared.common
def evaluate(tasks: Path, version: int | None, fail_under: float, **options: Any) -> None:
    """Score a playbook on a file of tasks, learning nothing."""
    from honed.cli import display

    cases, agent = shared.read_cases(tasks, options), shared.build_agent(options)
    with display.progress_bars() as on_progress:
        score = agent.evaluate(
            cases,
            version=version,
            grader=shared.grader(options),
            rules=options["rules"],
            concurrency=options["concurrency"],
            fresh=options["fresh"],
            on_progress=on_progress,
        )
    if options["as_json"]:
        emit(score_json(score))
    else:
        wrong = [step for step in score.steps if not (step.passed or step.error)]
        for step in wrong[:WRONG_ANSWERS_LISTED]:
            display.show_step(step)
        if wrong[WRONG_ANSWERS_LISTED:]:
            display.out.print(
                f"{len(wrong) - WRONG_ANSWERS_LISTED} more are wrong; --json lists all."
            )
        display.out.print(display.score_line(score))
        display.out.print(display.usage_line(score.usage), style="dim")
    display.show_failures(score.steps)
    if score.errors:
        sys.exit(Exit.SERVICE_FAILED)
    if score.share < fail_under:
        display.err.print(f"{score.share:.1%} is below --fail-under {fail_under:g}.", style="red")
        sys.exit(Exit.CHECKS_FAILED)


def learned_json(learned: "Learned") -> dict[str, Any]:
    result = {**score_json(learned.score), "version": learned.version}
    result["gate"] = list(map(ruling_json, learned.rulings))
    result["edits"] = list(map(edit_json, learned.edits))
    if learned.before and learned.after:
        result |= {"before": score_json(learned.before), "after": score_json(learned.after)}
    if learned.dev:
        result["dev"] = [score_json(score) for score in learned.dev]
    return result


def _show(learned: "Learned", playbook: "Playbook") -> None:
    from honed.cli.display import count, labelled, out, score_line, usage_line

    entries = playbook.snapshot(learned.version).entries
    kinds = [entry.kind for entry in entries if entry.in_use]
    held = f"{count(kinds.count('rule'), 'rule')} and {count(kinds.count('example'), 'example')}"
    rows = [
        ("learning", score_line(learned.score), ""),
        ("", usage_line(learned.score.usage), "dim"),
    ]
    for ruling in learned.rulings:
        rows.append(("gate", " ".join([*ruling.findings, count(ruling.usage.calls, "call")]), ""))
    for epoch, score in enumerate(learned.dev):
        rows.append((f"dev {epoch}" if epoch else "dev before", score_line(score), ""))
    if learned.before and learned.after:
        rows += [
            ("test before", score_line(learned.before), ""),
            ("test after", score_line(learned.after), "bold"),
        ]
    rows.append(("playbook", f"{playbook.name}, version {learned.version}: {held}", ""))
    for entry in entries:
        if entry.status == "proposed":
            rivals = f" (in place of {', '.join(entry.rivals)})" if entry.rivals else ""
            rows.append(("proposed", f"[{entry.id}] {entry.text}{rivals}", "yellow"))
    if rows[-1][0] == "proposed":
        rows.append(("", "Decide with `honed playbook approve ID` or `retire ID`.", "dim"))
    out.print(labelled(rows))
