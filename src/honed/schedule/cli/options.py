"""The options that the `honed schedule` commands share."""

import click

from honed.cli.options import FILE, together

week_options = together(
    click.argument("shop_file", metavar="SHOP", type=FILE),
    click.option(
        "--availability", type=FILE, metavar="SHEET", help="Who can work when: CSV or xlsx."
    ),
    click.option(
        "--means",
        metavar="MARK=ANSWER",
        multiple=True,
        help="Answer a question about a sheet or roster, as in x=off or who=B.",
    ),
    click.option(
        "--previous",
        type=FILE,
        metavar="ROSTER",
        multiple=True,
        help="Last week's roster. Give earlier ones too, for fairness and averages.",
    ),
)
roster_options = together(
    click.option("--wish", "wishes", metavar="TEXT", multiple=True, help="A wish, in plain words."),
    click.option(
        "--must",
        "musts",
        metavar="TEXT",
        multiple=True,
        help="A rule in plain words, which a valid roster keeps.",
    ),
    click.option(
        "--yes", is_flag=True, help="Confirm a small model's readings, for this command only."
    ),
    click.option(
        "-o",
        "--output",
        "outputs",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="Save as .csv, .xlsx, .html or .ics; or name a folder, for a calendar each.",
    ),
    click.option("--hours", is_flag=True, help="Save hours for payroll, in place of the roster."),
    click.option(
        "--no-habit",
        "habits_off",
        metavar="NAME",
        multiple=True,
        help="Turn off one of the habits that the result lists, or `all`.",
    ),
)
absent_option = click.option(
    "--absent", metavar="NAME:DATE", multiple=True, help="Who can't come, and when."
)
seconds_option = click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="N",
    help="The longest that the solver may search (default 30).",
)
