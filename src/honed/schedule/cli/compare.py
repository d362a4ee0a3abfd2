"""`honed schedule compare`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import honed
import honed.schedule as rota
from honed.cli import build, experiment
from honed.cli import options as shared
from honed.cli.estimate import span
from honed.cli.options import COUNT, FILE
from honed.cli.output import Exit

LIGHT = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
EXAMPLE_WEEKS = 5


@click.command()
@click.argument("shops", metavar="[SHOP]…", type=FILE, nargs=-1)
@click.option("--light", metavar="M", help="By default --model, or locally SmolLM2-1.7B.")
@click.option("--strong", metavar="M", help="By default --model.")
@click.option("--rounds", type=COUNT, default=5, metavar="N", help="Free repairs (default 5).")
@click.option("--cache", default="rosters", metavar="NAME", help="A new name asks everything anew.")
@experiment.reporting
@shared.calling
def compare(shops: tuple[Path, ...], **options: Any) -> None:
    """Compare one prompt, thinking, the loop and the solver on some weeks.

    The arms are light, strong, thinking, guided, loop-model, loop-code, resample, loop-scored and
    solver. Without SHOP, it takes five weeks of the example. The same command resumes.
    """
    from honed.cli.display import err, progress_bars, text
    from honed.compare import arms
    from honed.schedule.compare import report, rosters
    from honed.support.identity import digest

    chosen = arms.chosen(options["arms"] and options["arms"].split(","), rosters.ARMS)
    usual = build.model_name(options)
    light = options["light"] or (LIGHT if usual == "local" else usual)
    # Loaded together, so that --base-url goes to one provider alone.
    both = options | {"model": light, "model_for": [f"strong={options['strong'] or usual}"]}
    plain, thinking = (build.models(both | {"thinking": mode}) for mode in ("off", "auto"))
    strong = plain["models"]["strong"]
    models = {"light": plain["model"], "strong": strong, "thinking": thinking["models"]["strong"]}
    contest = rosters.Contest(
        weeks=_weeks(shops),
        models=models,
        playbook=honed.Playbook("compare-rosters", options["store"]),
        rounds=options["rounds"],
        cache=digest(options["cache"], experiment.server(options)),
    )
    calls = {arm: contest.calls(arm) for arm in chosen}
    total = span(*(f"{sum(ends):,}" for ends in zip(*calls.values(), strict=True)))
    estimate = f"This takes {total} model calls, and more for retries."
    experiment.announce(estimate, {"calls": calls}, models.values(), options)
    with progress_bars() as on_progress:
        results = contest.run(chosen, on_progress)
    data = {arm: report.as_json(own) for arm, own in results.items()}
    named = f"Light: {experiment.short(models['light'])}. Strong: {experiment.short(strong)}."
    experiment.publish(report.of_rosters(results, named), {"arms": data}, options)
    # A cut-off reply is one of the things that this measures.
    errors = {o.error for own in results.values() for o in own.values() if not o.cut_off} - {""}
    for error in sorted(errors):
        err.print(text(f"Error: {error}", "red"))
    sys.exit(Exit.SERVICE_FAILED if errors else Exit.DONE)


compare.params = [p for p in compare.params if p.name not in ("playbook", "model_for", "thinking")]


def _weeks(shops: tuple[Path, ...]) -> dict[str, "rota.Week"]:
    from honed.schedule.files.shop import example_week

    if stems := [path.stem for path in shops]:
        return {p.stem if stems.count(p.stem) == 1 else str(p): rota.read_week(p) for p in shops}
    week, weeks = example_week(), {}
    for person, date in zip(week.employees.values(), week.dates[:EXAMPLE_WEEKS], strict=False):
        away = replace(person, leave=(*person.leave, rota.Leave(date, date)), min_hours=0)
        weeks[f"{away.name} away"] = replace(week, employees={**week.employees, away.name: away})
    return weeks
