"""What both `compare` commands do before and after their experiment."""

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from honed.cli.estimate import dry_run
from honed.cli.options import FILE, Options, together
from honed.cli.output import Exit, emit, respond
from honed.core.errors import InputError

if TYPE_CHECKING:
    from honed import Model
    from honed.compare.report import Report

reporting = together(
    click.option("--arms", metavar="A,B,…", help="By default, all."),
    click.option("--report", type=FILE, metavar="FILE.html", help="Also write a page with plots."),
    dry_run,
)


def server(options: Options) -> str:
    return options["base_url"] or os.environ.get("HONED_BASE_URL", "")


def announce(
    estimate: str, figures: dict[str, Any], models: Iterable["Model"], options: Options
) -> None:
    """Before anything is paid for."""
    if options["report"] and options["report"].suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{options['report']}: end the report's name in .html.")
    if options["dry_run"]:
        respond(figures, estimate)
        sys.exit(Exit.DONE)
    click.echo(estimate, err=True)
    is_paid = any(model.name.startswith(("openai:", "anthropic:")) for model in models)
    if is_paid and sys.stdin.isatty():
        click.confirm("They are paid for. Go on?", default=True, abort=True, err=True)


def publish(report: "Report", data: dict[str, Any], options: Options) -> None:
    from rich import box
    from rich.table import Column, Table

    from honed.cli.display import out, text
    from honed.support.files import write_whole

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
        write_whole(options["report"], report.as_page().encode())
        click.echo(f"Saved {options['report']}", err=True)


def short(model: "Model") -> str:
    return model.name.split()[0]
