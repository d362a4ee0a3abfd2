"""`honed compare` and `honed schedule compare`"""

import hashlib
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from honed.cli import options as shared
from honed.cli.options import COUNT, FILE, Options, together
from honed.cli.output import Exit, emit, score_json
from honed.core.errors import InputError

if TYPE_CHECKING:
    from honed import Model
    from honed.experiments.report import Report
    from honed.schedule import Week

LIGHT = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
EXAMPLE_WEEKS = 5
_NO_PART_OF_ITS_NAME = (
    *("arms", "report", "estimate", "as_json", "fresh", "store", "concurrency"),
    *("timeout", "retries", "base_url", "model", "model_for"),
)
_experiment = together(
    click.option("--arms", metavar="A,B,…", help="By default, all."),
    click.option("--report", type=FILE, metavar="FILE.html", help="Also write a page with plots."),
    click.option("--estimate", is_flag=True, help="Only say how many calls it would take."),
)


@click.command()
@click.argument("tasks", type=FILE)
@click.option("--test", type=FILE, help="Tasks to score after learning. Otherwise it is online.")
@click.option("--batch", type=COUNT, default=1, metavar="N", help="As for learn.")
@_experiment
@shared.task_file
@shared.loop
@shared.common
def compare(tasks: Path, test: Path | None, **options: Any) -> None:
    """Find out whether learning helps on your tasks, and at what price.

    The arms are frozen, rewrite, ace, examples and honed. Each starts from a copy of the playbook,
    which stays as it is. The same command resumes.
    """
    from honed.cli.display import progress_bars, show_failures
    from honed.experiments import arms, learning, report

    chosen = arms.chosen(options["arms"] and options["arms"].split(","), arms.ARMS)
    cases = shared.read_cases(tasks, options)
    settings = shared.agent_settings(options)
    if settings["choices"] == "auto":
        settings["choices"] = sorted({case.reference for case in cases if case.reference})
    models = [settings["model"], *settings["models"].values()]
    named = {
        name: str(value) for name, value in options.items() if name not in _NO_PART_OF_ITS_NAME
    }
    comparison = learning.Comparison(
        start=shared.open_playbook(options),
        store=options["store"],
        tasks=cases,
        test=shared.read_cases(test, options) if test else (),
        settings=settings,
        identity=[sorted(named.items()), [model.name for model in models], _sources(options)],
        grader=shared.grader(options),
        **{name: options[name] for name in ("rules", "batch", "concurrency")},
    )
    _announce({arm: comparison.calls(arm) for arm in chosen}, models, options)
    with progress_bars() as on_progress:
        results = comparison.run(chosen, options["fresh"], on_progress)
    gaps = report.differences(results)
    data = {
        arm: score_json(result.score)
        | {
            name: getattr(result, name)
            for name in ("playbook", "sizes", "lost", "broke", "retried")
        }
        | {"against_first": asdict(gaps[arm]) if arm in gaps else None}
        for arm, result in results.items()
    }
    found = report.of_learning(results, _short(models[0]), tested=bool(test))
    _publish(found, {"arms": data, "first": report.leader(results)}, options)
    failures = [step for result in results.values() for step in result.failures]
    show_failures(failures)
    sys.exit(Exit.SERVICE_FAILED if failures else Exit.DONE)


@click.command("compare")
@click.argument("stores", metavar="[STORE]…", type=FILE, nargs=-1)
@click.option("--light", metavar="M", help="By default --model, or locally SmolLM2-1.7B.")
@click.option("--strong", metavar="M", help="By default --model.")
@click.option("--rounds", type=COUNT, default=5, metavar="N", help="Free repairs (default 5).")
@click.option("--cache", default="rosters", metavar="NAME", help="A new name asks everything anew.")
@_experiment
@shared.common
def compare_rosters(stores: tuple[Path, ...], **options: Any) -> None:
    """Compare one prompt, thinking, the loop and the solver on some weeks.

    The arms are light, strong, thinking, guided, loop-model, loop-code, resample, loop-scored and
    solver. Without STORE, it takes five weeks of the example. The same command resumes.
    """
    import honed
    from honed.cli.display import err, progress_bars, text
    from honed.core.identity import digest
    from honed.experiments import arms, report, rosters

    chosen = arms.chosen(options["arms"] and options["arms"].split(","), rosters.ARMS)
    usual = options["model"] or os.environ.get("HONED_MODEL") or "local"
    light = options["light"] or (LIGHT if usual == "local" else usual)
    # Loaded together, so that --base-url goes to one provider alone.
    both = options | {"model": light, "model_for": [f"strong={options['strong'] or usual}"]}
    plain, thinking = (shared.models(both | {"thinking": mode}) for mode in ("off", "auto"))
    strong = plain["models"]["strong"]
    models = {"light": plain["model"], "strong": strong, "thinking": thinking["models"]["strong"]}
    contest = rosters.Contest(
        weeks=_weeks(stores),
        models=models,
        playbook=honed.Playbook("compare-rosters", options["store"]),
        rounds=options["rounds"],
        cache=digest(options["cache"], _server(options)),
    )
    _announce({arm: contest.calls(arm) for arm in chosen}, models.values(), options)
    with progress_bars() as on_progress:
        results = contest.run(chosen, on_progress)
    data = {
        arm: {
            "total": len(own),
            "passed": sum(o.violations == 0 for o in own.values()),
            "errors": sum(bool(o.error) for o in own.values()),
            "usage": asdict(sum((o.usage for o in own.values()), honed.Usage())),
            "weeks": {week: asdict(o) | {"cut_off": o.cut_off} for week, o in own.items()},
        }
        for arm, own in results.items()
    }
    named = f"Light: {_short(models['light'])}. Strong: {_short(strong)}."
    _publish(report.of_rosters(results, named), {"arms": data}, options)
    # A cut-off reply is one of the things that this measures.
    errors = {o.error for own in results.values() for o in own.values() if not o.cut_off} - {""}
    for error in sorted(errors):
        err.print(text(f"Error: {error}", "red"))
    sys.exit(Exit.SERVICE_FAILED if errors else Exit.DONE)


def _server(options: Options) -> str:
    return options["base_url"] or os.environ.get("HONED_BASE_URL", "")


def _sources(options: Options) -> list[str]:
    """All that judges an answer. Were it to change under a resumed arm, the arms would differ."""
    functions = [*options["checks"], *options["tools"], options["grader"], options["generator"]]
    files = [Path(spec.rpartition(":")[0]) for spec in functions if spec]
    found = [_server(options)]
    for path in filter(Path.is_file, filter(None, [*files, options["sql"], options["schema"]])):
        with path.open("rb") as file:
            found.append(hashlib.file_digest(file, "sha256").hexdigest())
    return found


def _weeks(stores: tuple[Path, ...]) -> dict[str, "Week"]:
    from honed.schedule import read_week
    from honed.schedule.files.store import example_week

    stems = [path.stem for path in stores]
    weeks = {p.stem if stems.count(p.stem) == 1 else str(p): read_week(p) for p in stores}
    week = example_week()
    for name, date in list(zip(week.employees, week.dates, strict=False))[:EXAMPLE_WEEKS]:
        person = week.employees[name]
        away = replace(person, time_off=person.time_off | {date}, min_hours=0)
        if not stores:
            weeks[f"{name} away"] = replace(week, employees={**week.employees, name: away})
    return weeks


def _announce(
    calls: dict[str, tuple[int, int]], models: Iterable["Model"], options: Options
) -> None:
    """Before anything is paid for."""
    if options["report"] and options["report"].suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{options['report']}: end the report's name in .html.")
    least, most = map(sum, zip(*calls.values(), strict=True))
    estimate = f"This takes {least:,} to {most:,} model calls, and more for tools and retries."
    if options["estimate"]:
        if options["as_json"]:
            emit({"calls": calls})
        else:
            click.echo(estimate)
        sys.exit(Exit.DONE)
    click.echo(estimate, err=True)
    if (
        any(model.name.startswith(("openai:", "anthropic:")) for model in models)
        and sys.stdin.isatty()
    ):
        click.confirm("They are paid for. Go on?", default=True, abort=True, err=True)


def _publish(report: "Report", data: dict[str, Any], options: Options) -> None:
    from rich import box
    from rich.table import Column, Table

    from honed.cli.display import out, text
    from honed.formats.files import write_whole

    if options["as_json"]:
        emit(data | {"findings": report.findings})
    else:
        out.print(text(report.method))
        for table in report.tables:
            columns = (Column(text(name), justify="right") for name in table.header[1:])
            grid = Table(table.title, *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
            for row in table.rows:
                grid.add_row(*map(text, row))
            out.print(grid, *[text(table.note, "dim")] * bool(table.note))
        out.print(text("\n".join(["", *report.findings])))
    if options["report"]:
        from honed.experiments.page import as_page

        write_whole(options["report"], as_page(report).encode())
        click.echo(f"Saved {options['report']}", err=True)


def _short(model: "Model") -> str:
    return model.name.split()[0]
