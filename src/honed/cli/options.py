"""Options that commands share."""

import contextlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from honed.cli.output import JSON_STREAM

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]

Decorator = Callable[[Any], Any]
COUNT = click.IntRange(min=1)
FILE = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class Grouped(click.Command):
    """A command whose help lists its options under headings. `groups` holds each one's names."""

    def __init__(self, *args: Any, groups: dict[str, tuple[str, ...]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.groups = groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (p for p in self.get_params(ctx) if isinstance(p, click.Option))
        rows = {p.name: row for p in options if (row := p.get_help_record(ctx))}
        sections = {title: [rows.pop(n) for n in names] for title, names in self.groups.items()}
        for title, own in (*sections.items(), ("Store and output", list(rows.values()))):
            with formatter.section(title):
                formatter.write_dl(own)


def _note_json(ctx: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    if wanted:
        # A `print` in a user's check or tool must not land among the JSON.
        ctx.meta[JSON_STREAM] = sys.stdout
        ctx.find_root().with_resource(contextlib.redirect_stdout(sys.stderr))
    return wanted


def _read_recall(_ctx: click.Context, _option: click.Parameter, value: str) -> str | int:
    return int(value) if value.isdecimal() else value


def _if_any(_ctx: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> object:
    return values or None


def _read_price(
    _ctx: click.Context, _option: click.Parameter, value: str | None
) -> tuple[float, float] | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"(\d*\.?\d+), ?(\d*\.?\d+)", value)):
        raise click.BadParameter("Write two amounts, such as 0.25,2.")
    return float(found[1]), float(found[2])


option = click.option


def flag(name: str, help: str) -> Decorator:
    return option(name, is_flag=True, help=help)


def number(name: str, help: str, default: int | None = None, least: int = 1) -> Decorator:
    return option(name, type=click.IntRange(least), default=default, metavar="N", help=help)


def seconds(name: str, help: str, default: float) -> Decorator:
    kind = click.FloatRange(0, min_open=True)
    return option(name, type=kind, default=default, metavar="SECONDS", help=help)


def share(name: str, help: str) -> Decorator:
    return option(name, type=click.FloatRange(0, 1), default=0, metavar="SHARE", help=help)


def choice(name: str, values: str, help: str) -> Decorator:
    """The first of the values, which have | between them, is the default."""
    choices = values.split("|")
    return option(name, type=click.Choice(choices), default=choices[0], help=help)


def function(*names: str, help: str, multiple: bool = False) -> Decorator:
    return option(*names, metavar="FILE.py:FN", multiple=multiple, help=help)


store = option(
    "--store",
    metavar="PATH_OR_URL",
    help="A SQLite file (default .honed/store.db) or postgresql://…. Also HONED_STORE.",
)
playbook = option("--playbook", metavar="NAME", default="default", help="Default 'default'.")
as_json = option(
    "--json", "as_json", is_flag=True, callback=_note_json, help="Print one JSON object."
)
common = together(store, playbook, as_json)
calling = together(
    common,
    option(
        "--model",
        metavar="M",
        help="local (the default), local:REPO_OR_PATH, claude-code, codex, compatible:NAME, or any "
        "PROVIDER:NAME of pydantic-ai's, such as openai, anthropic, google or ollama. "
        "Also HONED_MODEL.",
    ),
    option("--base-url", metavar="URL", help="The model server's address."),
    option(
        "--model-for",
        metavar="ROLE=M",
        multiple=True,
        help="Another model for one role: generator, evaluator, repairer, "
        "reflector, curator or grader.",
    ),
    choice("--thinking", "off|auto", "Let the model think first."),
    number("--max-tokens", "The longest reply, thinking included."),
    number("--context-tokens", "How much a model can read. By default its own size, or 32,000."),
    option(
        "--price",
        metavar="IN,OUT",
        callback=_read_price,
        help="Dollars for a million tokens, of a model whose price Honed doesn't know.",
    ),
    option(
        "--native-tools/--json-tools",
        default=None,
        help="How a model calls tools. By default native for OpenAI and Anthropic, else JSON.",
    ),
    seconds("--timeout", "For each try of a hosted call (default 120).", 120),
    number("--retries", "For each hosted call (default 4).", 4, least=0),
)
rules = option(
    "--rule", "rules", metavar="TEXT", multiple=True, help="A soft rule, judged by a model."
)
drafting = together(
    option(
        "--instructions", metavar="TEXT", help="What the agent does. By default, the playbook's."
    ),
    option(
        "--choices",
        metavar="auto|A,B,…",
        help="The allowed answers. With learn, auto takes the references.",
    ),
    function("--check", "checks", multiple=True, help="A hard check in Python."),
    option("--schema", type=FILE, help="A JSON Schema that the answer must fit."),
    option("--sql", metavar="DB", help="A SQLite file or postgresql://… to run the answer on."),
    function("--tool", "tools", multiple=True, help="A function that the generator may call."),
    number("--tool-calls", "For each task (default 8).", 8),
    function("--generator", help="Your own agent, fn(task, lessons), to write the first draft."),
    number("--budget-tokens", "Stop work on a task after this many tokens."),
    option("--budget-cost", type=click.FloatRange(0), metavar="USD", help="The same, in dollars."),
    option("--cache", metavar="NAME", help="Reuse the replies of commands that gave this name."),
    option(
        "--recall",
        metavar="auto|all|N",
        default="auto",
        callback=_read_recall,
        help="How many similar entries a task is shown.",
    ),
    number("--recall-tokens", "Show all entries that fit in N."),
)
loop = together(drafting, rules, number("--rounds", "Repairs for each task (default 3).", 3, 0))
withhold = share("--withhold", "Keep each provisional rule from this share of runs, to judge it.")
redact = function("--redact", help="Rewrites each text before it is stored.")
version = option("--version", type=click.IntRange(0), metavar="V", help="By default, the newest.")
grading = option(
    "--grader",
    metavar="G",
    help="exact, number, math, json, judge or FILE.py:FN; with --sql, rows, spider or bird.",
)
columns = together(
    option("--input-column", metavar="NAME", help="The column that holds the tasks."),
    option("--reference-column", metavar="NAME", help="That of the right answers, or none."),
)
task_file = together(
    flag("--fresh", "Go through the tasks again instead of resuming."),
    grading,
    columns,
    option(
        "--show-column",
        "show_columns",
        metavar="NAME",
        multiple=True,
        help="Another column that the model sees.",
    ),
    number("--concurrency", "Tasks in flight at once.", 1),
)

tenant = option("--tenant", metavar="T", help="The customer, who alone gets what its runs teach.")
guard = together(
    option("--on", metavar="TOOLS", help="What its guard watches: a|b, a pattern, or answer."),
    option("--block-if", metavar="CEL", help="Its guard's condition. Empty removes it."),
    option("--ask", is_flag=True, default=None, help="Put the step to the person instead."),
    option("--blocks", metavar="JSON", multiple=True, callback=_if_any, help="A step to block."),
    option("--allows", metavar="JSON", multiple=True, callback=_if_any, help="A step to allow."),
)
