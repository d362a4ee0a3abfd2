"""`honed schedule`. A command imports the rota only when it runs, so that help is instant."""

import sys
from pathlib import Path
from typing import Any

import click

import honed.schedule as rota
from honed import InputError
from honed.cli import build
from honed.cli import options as shared
from honed.cli.options import COUNT, FILE, Options
from honed.cli.output import emit, printable
from honed.schedule.cli.compare import compare
from honed.schedule.cli.options import absent_option, roster_options, seconds_option, week_options


@click.group(commands=[compare])
def schedule() -> None:
    """Make, check and repair a shop's rota.

    SHOP is a TOML file or a workbook. `honed schedule template` writes one to start from.
    """


@schedule.command()
@week_options
@roster_options
@click.option("--remember", is_flag=True, help="Keep these wishes for later weeks.")
@click.option(
    "--start-from",
    type=FILE,
    metavar="ROTA",
    help="This or last week's rota, to change as little as possible.",
)
@click.option(
    "--engine",
    type=click.Choice(["auto", "loop"]),
    default="auto",
    help="Who drafts and repairs: the solver (auto), or the model (loop).",
)
@click.option(
    "--edits",
    type=click.Choice(["auto", "free", "scored"]),
    default="auto",
    help="With loop: the model edits freely, or picks among moves scored by code.",
)
@click.option("--rounds", type=click.IntRange(min=0), metavar="N", help="The most repairs.")
@seconds_option
@shared.calling
def solve(**options: Any) -> None:
    """Make a rota for the week."""
    from honed.schedule.cli import inputs, report

    _run_if_benchmark(options)
    given = inputs.Inputs(options)
    seats, (wishes, reading) = given.roster(), given.wishes()
    settings = {name: options[name] for name in ("remember", "engine", "edits", "rounds")}
    result = _scheduler(options).solve(given.week, wishes, start_from=seats, **settings)
    sys.exit(report.finish(result, reading, options, repaired=bool(seats)))


@schedule.command()
@week_options
@click.argument("roster", metavar="ROTA", type=FILE)
@absent_option
@roster_options
@shared.calling
def check(**options: Any) -> None:
    """Find every broken rule in a rota."""
    from honed.schedule.cli import inputs, report

    _run_if_benchmark(options)
    given = inputs.Inputs(options)
    seats, absent, (wishes, reading) = given.roster(), given.absent(), given.wishes()
    result = _scheduler(options).check(given.week, seats, wishes, absent=absent)
    sys.exit(report.finish(result, reading, options))


@schedule.command()
@week_options
@click.argument("roster", metavar="ROTA", type=FILE)
@absent_option
@click.option(
    "--from",
    "since",
    metavar="DATE",
    help="Earlier days stay as they are. By default, the first new absence.",
)
@click.option("--pin", metavar="NAME:DATE", multiple=True, help="A shift that must stay.")
@roster_options
@seconds_option
@shared.calling
def repair(since: str | None, **options: Any) -> None:
    """Cover a sick call, moving as few shifts as possible."""
    from honed.schedule.cli import inputs, report

    given = inputs.Inputs(options)
    seats, first_day = given.roster(), given.date(since, "--from") if since else None
    pinned, absent, (wishes, reading) = given.pinned(seats), given.absent(), given.wishes()
    result = _scheduler(options).repair(
        given.week, seats, wishes, absent=absent, since=first_day, pinned=pinned
    )
    sys.exit(report.finish(result, reading, options, repaired=True))


@schedule.command()
@week_options
@shared.as_json
def read(**options: Any) -> None:
    """Show how the shop's files were understood."""
    from honed.schedule.cli import inputs, report

    week = inputs.Inputs(options).week
    if options["as_json"]:
        emit(report.week_json(week))
    else:
        report.show_week(week)


@schedule.command()
@click.argument("shop_file", metavar="SHOP", type=FILE)
@click.argument("wish")
@click.option(
    "--kind",
    help="apart, together, day_off, prefer_shift, avoid_shift, extra_shift, "
    "extra_staff, more_hours, fewer_hours, fair_weekends or free_text.",
)
@click.option("--employee", "who", metavar="NAME", multiple=True)
@click.option("--day", "days", metavar="mon…sun", multiple=True)
@click.option("--shift", "shifts", metavar="NAME", multiple=True)
@click.option(
    "--count", type=COUNT, default=1, metavar="N", help="People that an extra_ wish adds."
)
@click.option(
    "--rule",
    "rules",
    metavar="KEYS",
    multiple=True,
    help='In place of --kind, as in the shop\'s file: who="Ana", at_most=2.',
)
@click.option("--must", is_flag=True, help="A valid rota keeps it.")
@click.option(
    "--priority", type=COUNT, default=1, metavar="N", help="Its weight among wishes (default 1)."
)
@shared.common
def correct(shop_file: Path, **options: Any) -> None:
    """Say how a wish should be read, from now on."""
    from honed.schedule.cli import inputs, report

    week, scheduler = (
        rota.read_week(shop_file),
        rota.Scheduler(playbook=build.open_playbook(options)),
    )
    kept = scheduler.correct_wish(week, inputs.corrected_wish(week, options))
    if options["as_json"]:
        emit(report.wish_json(kept))
    else:
        click.echo(printable(f"From now on, {kept.text!r} means: {kept.reading}."))


@schedule.command()
@click.argument("file", type=FILE, required=False)
@shared.as_json
def template(file: Path | None, **options: Any) -> None:
    """Write an example shop to edit: FILE.xlsx (by default store.xlsx) or FILE.toml."""
    from honed.schedule.files.shop import example_shop
    from honed.support.files import write_whole

    path = file or Path("store.xlsx")
    if path.suffix.lower() not in (".xlsx", ".toml"):
        raise InputError(f"{path}: end the name in .xlsx or .toml.")
    if path.exists():
        raise InputError(f"{path} is already there. Name another file, or delete it first.")
    write_whole(path, example_shop(path.suffix.lower()))
    if options["as_json"]:
        emit({"file": str(path)})
    else:
        click.echo(f"Wrote {path}. Edit it, then run: honed schedule solve {path}")


def _run_if_benchmark(options: Options) -> None:
    """An instance of the Shift Scheduling Benchmark may stand in place of a shop's file."""
    if options["shop_file"].suffix.lower() not in (".toml", ".xlsx"):
        from honed.schedule.benchmark import is_instance
        from honed.schedule.cli.benchmark import run

        if is_instance(options["shop_file"]):
            sys.exit(run(options))


def _scheduler(options: Options) -> "rota.Scheduler":
    return rota.Scheduler(
        playbook=build.open_playbook(options),
        seconds=options.get("seconds", 30),
        trust_readings=options["yes"],
        **build.models(options),
    )
