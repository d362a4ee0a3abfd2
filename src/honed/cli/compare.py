"""`honed compare`"""

import hashlib
from dataclasses import asdict
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import click

from honed.cli import build, estimate, experiment
from honed.cli import options as shared
from honed.cli.options import FILE, Options
from honed.cli.run_report import exit_if_failed, score_json

_NO_PART_OF_ITS_NAME = (
    *("arms", "report", "estimate", "as_json", "fresh", "store", "concurrency"),
    *("timeout", "retries", "base_url", "model", "model_for"),
)

_REPORTED = ("playbook", "sizes", "lost", "broke", "retried")


@click.command()
@click.argument("tasks", type=FILE)
@click.option("--test", type=FILE, help="Tasks to score after learning. Otherwise it is online.")
@shared.number("--batch", "As for learn.", 1)
@experiment.reporting
@shared.task_file
@shared.loop
@shared.calling
def compare(tasks: Path, test: Path | None, **options: Any) -> None:
    """Find out whether learning helps on your tasks, and at what price.

    The arms are frozen, rewrite, ace, examples and honed. Each starts from a copy of the playbook,
    which stays as it is. The same command resumes.
    """
    from honed.cli.display import progress_bars
    from honed.compare import arms, learning, report
    from honed.loop.checks.choices import choices_in

    chosen = arms.chosen(options["arms"] and options["arms"].split(","), arms.ARMS)
    cases = build.read_cases(tasks, options)
    settings = build.agent_settings(options)
    if settings["choices"] == "auto":
        settings["choices"] = choices_in(cases)
    models = [settings["model"], *settings["models"].values()]
    named = {name: str(options[name]) for name in options if name not in _NO_PART_OF_ITS_NAME}
    comparison = learning.Comparison(
        start=build.open_playbook(options),
        store=options["store"],
        tasks=cases,
        test=build.read_cases(test, options) if test else (),
        settings=settings,
        identity=[sorted(named.items()), [model.name for model in models], _sources(options)],
        grader=build.grader(options),
        **{name: options[name] for name in ("rules", "batch", "concurrency")},
    )
    estimates = {arm: comparison.estimate(arm) for arm in chosen}
    figures = {arm: estimate.as_json(own) for arm, own in estimates.items()}
    experiment.announce(
        estimate.sentence(reduce(add, estimates.values())),
        {name: {arm: figures[arm][name] for arm in chosen} for name in ("calls", "tokens", "cost")},
        models,
        options,
    )
    with progress_bars() as on_progress:
        results = comparison.run(chosen, options["fresh"], on_progress)
    gaps = report.differences(results)
    data = {arm: score_json(result.score) for arm, result in results.items()}
    for arm, result in results.items():
        data[arm] |= {name: getattr(result, name) for name in _REPORTED}
        data[arm]["against_first"] = asdict(gaps[arm]) if arm in gaps else None
    found = report.of_learning(results, experiment.short(models[0]), tested=bool(test))
    experiment.publish(found, {"arms": data, "first": report.leader(results)}, options)
    exit_if_failed(step for result in results.values() for step in result.failures)


def _sources(options: Options) -> list[str]:
    """All that judges an answer. Were it to change under a resumed arm, the arms would differ."""
    functions = [*options["checks"], *options["tools"], options["grader"], options["generator"]]
    files = [Path(spec.rpartition(":")[0]) for spec in functions if spec]
    files += (Path(options[name]) for name in ("sql", "schema") if options[name])
    found = [experiment.server(options)]
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            found.append(hashlib.file_digest(file, "sha256").hexdigest())
    return found
