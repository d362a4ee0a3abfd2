"""`honed learn` and `honed eval`"""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import honed
from honed.cli import build, estimate
from honed.cli import options as shared
from honed.cli.options import FILE, choice, flag, number
from honed.cli.output import Exit, command_line, emit, say, show, usage_line
from honed.cli.playbook.report import edit_json, ruling_json
from honed.cli.run_report import exit_if_failed, score_json, score_line, step_rows
from honed.cli.workers import learn_with_workers
from honed.core.words import counted

WRONG_ANSWERS_LISTED = 5
PROPOSALS_LISTED = 20
_PRICED = (
    *("tasks", "dev", "test", "protect", "grader", "rules"),
    *("mode", "epochs", "gate", "gate_calls"),
)
_WITH_TASKS = {
    "With TASKS: the files": (
        *("dev", "test", "protect"),
        *("input_column", "reference_column", "show_columns"),
    ),
    "With TASKS: the agent": (
        *("instructions", "choices", "rules", "tools", "tool_calls", "generator"),
        *("rounds", "budget_tokens", "budget_cost", "recall", "recall_tokens"),
    ),
    "With TASKS: the job": ("mode", "epochs", "keep_reflecting", "fresh", "cache", "distributed"),
}
_GROUPS = {
    "What is right": ("checks", "schema", "sql", "grader"),
    "What is kept": ("review", "guards", "gate", "gate_calls"),
    "Cost and speed": ("dry_run", "batch", "concurrency"),
    "Without TASKS: recorded runs": ("replay", "corrections", "share_examples"),
    **_WITH_TASKS,
    "Models": (
        *("model", "model_for", "base_url", "thinking", "max_tokens", "context_tokens"),
        *("native_tools", "price", "timeout", "retries"),
    ),
}


@click.command(cls=shared.Grouped, groups=_GROUPS)
@click.argument("tasks", type=FILE, required=False)
@shared.function("--replay", help="fn(task, lessons) reruns your agent.")
@click.option("--dev", type=FILE, help="Tasks that decide whether each epoch is kept.")
@click.option("--test", type=FILE, help="Tasks to score before and after; never learned from.")
@click.option("--protect", type=FILE, help="Tasks that must never go from right to wrong.")
@choice("--gate", "on|off", "Try rules before trusting them.")
@number(
    "--gate-calls",
    "In an epoch. By default, enough for six answers a mistake; online, two.",
    least=0,
)
@flag("--keep-reflecting", "Ask for rules even if they have stopped paying.")
@choice("--corrections", "on|off", "Look for the user's corrections, at one call a conversation.")
@choice("--guards", "on|off", "Turn lessons into checks that code enforces, where it can.")
@flag("--review", "Keep lessons proposed until a person approves them.")
@flag("--share-examples", "Show everyone examples from runs that have no tenant.")
@choice("--mode", "offline|online", "Online meets each task once, in order.")
@number("--epochs", "Passes over the tasks.", 1)
@number("--batch", "Tasks that read the same version of the playbook.", 1)
@flag("--distributed", "Hand the work to `honed worker` processes.")
@estimate.dry_run
@shared.task_file
@shared.loop
@shared.calling
def learn(**options: Any) -> None:
    """Learn a playbook from a file of tasks, or else from recorded runs.

    Each task is answered and scored before anything is learned from it. The same command resumes.
    Without TASKS, it learns once from each run that has feedback, a failed check, a tool error or
    a correction by its user. A coding agent's transcript in place of TASKS is recorded first.
    """
    from honed.cli.display import progress_bars
    from honed.runs.formats.files import is_transcript

    if options["tasks"] and is_transcript(options["tasks"]):
        if options["dry_run"]:
            raise click.UsageError("For --dry-run, give the transcript to `honed record` first.")
        build.open_playbook(options).record_file(options["tasks"], skip_bad=True)
        options["tasks"] = None
    settings = {name: options[name] for name in ("batch", "concurrency", "gate_calls")}
    with progress_bars() as on_progress:
        learned = (_from_tasks if options["tasks"] else _from_runs)(
            options,
            **settings,
            review=options["review"],
            guards=options["guards"] == "on",
            grader=build.grader(options),
            on_progress=on_progress,
        )
    if options["as_json"]:
        emit(learned_json(learned))
    else:
        _show(learned, build.open_playbook(options), bool(options["tasks"]))
    exit_if_failed(learned.failures)


def _from_tasks(options: shared.Options, **settings: Any) -> honed.Learned:
    if options["replay"]:
        raise click.UsageError("--replay is for recorded runs. With TASKS, give --generator.")
    for name in ("tasks", "dev", "test", "protect"):
        settings[name] = options[name] and build.read_cases(options[name], options)
    for name in ("rules", "mode", "epochs", "fresh", "keep_reflecting"):
        settings[name] = options[name]
    settings["gate"] = options["gate"] == "on"
    if options["dry_run"]:
        estimate.report(build.agent(options).estimate(**{n: settings[n] for n in _PRICED}))
    if options["distributed"]:
        return learn_with_workers(options, **settings)
    return build.agent(options).learn(**settings)


def _from_runs(options: shared.Options, **settings: Any) -> honed.Learned:
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if given and any(option.name in names for names in _WITH_TASKS.values()):
            raise click.UsageError(f"{option.opts[0]} is for learning from a file. Give TASKS.")
    book = build.open_playbook(options)
    reading = {"corrections": options["corrections"] == "on", **build.models(options)}
    if options["dry_run"]:
        estimate.report(book.estimate(**reading))
    replays = options["replay"] and options["gate"] == "on"
    return book.learn(
        replay=build.load_function(options["replay"]) if replays else None,
        checks=build.hard_checks(options),
        share_examples=options["share_examples"],
        **reading,
        **settings,
    )


@click.command("eval")
@click.argument("tasks", type=FILE)
@shared.version
@shared.share("--fail-under", "Exit with 1 below this share of right answers, or this mean score.")
@estimate.dry_run
@shared.task_file
@shared.loop
@shared.calling
def evaluate(tasks: Path, fail_under: float, **options: Any) -> None:
    """Score a playbook on a file of tasks, learning nothing."""
    from honed.cli.display import progress_bars

    cases, agent = build.read_cases(tasks, options), build.agent(options)
    build.warn_if_empty(agent.playbook)
    judged_by = {"grader": build.grader(options), "rules": options["rules"]}
    if options["dry_run"]:
        estimate.report(agent.estimate(cases, learn=False, **judged_by))
    job = {name: options[name] for name in ("version", "concurrency", "fresh")}
    with progress_bars() as on_progress:
        score = agent.evaluate(cases, **judged_by, **job, on_progress=on_progress)

    if options["as_json"]:
        emit(score_json(score))
    else:
        wrong = [step for step in score.steps if not (step.passed or step.error)]
        show(row for step in wrong[:WRONG_ANSWERS_LISTED] for row in step_rows(step))
        if rest := wrong[WRONG_ANSWERS_LISTED:]:
            say(f"{len(rest)} more are wrong; --json lists all.")
        say(score_line(score))
        say(usage_line(score.usage), "dim")
    exit_if_failed(score.steps)
    if score.mean < fail_under:
        say(f"{score.mean:.1%} is below --fail-under {fail_under:g}.", "red", err=True)
        sys.exit(Exit.CHECKS_FAILED)


def learned_json(learned: honed.Learned) -> dict[str, Any]:
    result = {**score_json(learned.score), "version": learned.version}
    result["gate"] = list(map(ruling_json, learned.rulings))
    result["guards"] = learned.guards and ruling_json(learned.guards)
    result["edits"] = list(map(edit_json, learned.edits))
    result["proposed"] = [entry.id for entry in learned.proposed]
    result["dropped"] = list(map(asdict, learned.dropped))
    if learned.before and learned.after:
        result |= {"before": score_json(learned.before), "after": score_json(learned.after)}
    if learned.dev:
        result["dev"] = [score_json(score) for score in learned.dev]
    return result


def _why_it_waits(entry: honed.Entry) -> str:
    if entry.rivals:
        return f" (in place of {', '.join(entry.rivals)})"
    if entry.kind == "example" and not entry.tenant:
        return " (an example that everyone would be shown)"
    return " (untested, from a small model)" if entry.awaits_trial else ""


def _show(learned: honed.Learned, playbook: honed.Playbook, from_tasks: bool) -> None:

    entries = playbook.snapshot(learned.version).entries
    kinds = ["guard" if entry.guard else entry.kind for entry in entries if entry.in_use]
    rules, guards, examples = (counted(kinds.count(k), k) for k in ("rule", "guard", "example"))
    held = f"{rules}{f', {guards}' * ('guard' in kinds)} and {examples} in use"
    runs = f"from {counted(learned.score.total, 'run')} with new feedback, an error or later turns"
    rows = [
        ("learning", score_line(learned.score) if from_tasks else runs, ""),
        ("", usage_line(learned.score.usage), "dim"),
    ]
    for ruling in learned.rulings:
        rows += [("" if at else "gate", finding, "") for at, finding in enumerate(ruling.findings)]
    for at, finding in enumerate(learned.guards.findings if learned.guards else ()):
        rows.append(("" if at else "guards", finding, ""))
    for entry in (edit.entry for edit in learned.edits):
        if entry.kind == "rule" and entry.status != "proposed" and (entry.guard or not from_tasks):
            label = "enforced" if entry.enforced else entry.status
            rows.append((label, f"[{entry.id}] {entry.text}", "cyan"))
    rows += [("dropped", f"{d.text} ({d.reason})", "dim") for d in learned.dropped]
    for epoch, score in enumerate(learned.dev):
        rows.append((f"dev {epoch}" if epoch else "dev before", score_line(score), ""))
    if learned.before and learned.after:
        rows += [
            ("test before", score_line(learned.before), ""),
            ("test after", score_line(learned.after), "bold"),
            ("", usage_line(learned.before.usage + learned.after.usage), "dim"),
        ]
    rows.append(("playbook", f"{playbook.name}, version {learned.version}: {held}", ""))
    proposed = [entry for entry in entries if entry.status == "proposed"]
    for entry in proposed[-PROPOSALS_LISTED:]:
        rows.append(("proposed", f"[{entry.id}] {entry.text}{_why_it_waits(entry)}", "yellow"))
    if proposed:
        review, approve = map(command_line, ("playbook review", "playbook approve ID"))
        waiting = f"Awaiting your review, and not in use: {len(proposed):,}."
        rows.append(("", f"{waiting} Decide with `{review}`, or with `{approve}`.", "dim"))
    show(rows)
