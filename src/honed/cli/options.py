"""Options that commands share, and the agent that they describe."""

import contextlib
import json
import os
import runpy
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from honed.cli.output import JSON_STREAM
from honed.core.errors import InputError

if TYPE_CHECKING:
    from honed import Agent, Case, Check, Model, Playbook

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]
COUNT = click.IntRange(min=1)
FILE = click.Path(path_type=Path)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _note_json(ctx: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    if wanted:
        # A `print` in a user's check or tool must not land among the JSON.
        ctx.meta[JSON_STREAM] = sys.stdout
        ctx.find_root().with_resource(contextlib.redirect_stdout(sys.stderr))
    return wanted


def _read_recall(_ctx: click.Context, _option: click.Parameter, value: str) -> str | int:
    return int(value) if value.isdecimal() else value


option = click.option
common = together(
    option(
        "--model",
        metavar="M",
        help="local (the default), local:REPO_OR_PATH, openai:NAME, anthropic:NAME, "
        "ollama:NAME or compatible:NAME. Also HONED_MODEL.",
    ),
    option("--base-url", metavar="URL", help="The model server's address."),
    option(
        "--model-for",
        metavar="ROLE=M",
        multiple=True,
        help="Another model for one role: generator, evaluator, repairer, "
        "reflector, curator or grader.",
    ),
    option(
        "--thinking",
        type=click.Choice(["off", "auto"]),
        default="off",
        help="Let the model think first.",
    ),
    option("--max-tokens", type=COUNT, metavar="N", help="The longest reply, thinking included."),
    option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=120,
        metavar="SECONDS",
        help="For each try of a hosted call (default 120).",
    ),
    option(
        "--retries",
        type=click.IntRange(min=0),
        default=4,
        metavar="N",
        help="For each hosted call (default 4).",
    ),
    option(
        "--store",
        metavar="PATH_OR_URL",
        help="A SQLite file (default .honed/store.db) or postgresql://…. Also HONED_STORE.",
    ),
    option("--playbook", metavar="NAME", default="default", help="Default 'default'."),
    option("--json", "as_json", is_flag=True, callback=_note_json, help="Print one JSON object."),
)
loop = together(
    option(
        "--instructions", metavar="TEXT", help="What the agent does. By default, the playbook's."
    ),
    option(
        "--choices",
        metavar="auto|A,B,…",
        help="The allowed answers. With learn, auto takes the references.",
    ),
    option(
        "--rule", "rules", metavar="TEXT", multiple=True, help="A soft rule, judged by a model."
    ),
    option(
        "--check", "checks", metavar="FILE.py:FN", multiple=True, help="A hard check in Python."
    ),
    option("--schema", type=FILE, help="A JSON Schema that the answer must fit."),
    option("--sql", type=FILE, metavar="DB", help="A SQLite file that the answer must run on."),
    option(
        "--tool",
        "tools",
        metavar="FILE.py:FN",
        multiple=True,
        help="A function that the generator may call.",
    ),
    option(
        "--generator",
        metavar="FILE.py:FN",
        help="Your own agent, fn(task, lessons), to write the first draft.",
    ),
    option(
        "--rounds",
        type=click.IntRange(min=0),
        default=3,
        metavar="N",
        help="Repairs for each task (default 3).",
    ),
    option(
        "--budget-tokens",
        type=COUNT,
        metavar="N",
        help="Stop repairing a task after this many tokens.",
    ),
    option(
        "--budget-cost", type=click.FloatRange(min=0), metavar="USD", help="The same, in dollars."
    ),
    option("--cache", metavar="NAME", help="Reuse the replies of commands that gave this name."),
    option(
        "--recall",
        metavar="auto|all|N",
        default="auto",
        callback=_read_recall,
        help="How many similar entries a task is shown.",
    ),
)
grading = option("--grader", metavar="G", help="exact, number, json, judge or FILE.py:FN.")
task_file = together(
    option("--fresh", is_flag=True, help="Go through the tasks again instead of resuming."),
    grading,
    option("--input-column", metavar="NAME", help="The column that holds the tasks."),
    option("--reference-column", metavar="NAME", help="The column that holds the right answers."),
    option("--concurrency", type=COUNT, default=1, metavar="N", help="Tasks in flight at once."),
)


def open_playbook(options: Options) -> "Playbook":
    import honed

    redact = load_function(options["redact"]) if options.get("redact") else None
    return honed.Playbook(options["playbook"], options["store"], redact=redact)


@contextlib.contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}. Run: pip install 'honed[{name}]'") from None


def hard_checks(options: Options) -> list[Any]:
    import honed

    checks: list[Any] = [load_function(spec) for spec in options["checks"]]
    if options["schema"]:
        checks.append(_schema_check(options["schema"]))
    if options["sql"]:
        checks.append(honed.runs_on(options["sql"]))
    return checks


def build_agent(options: Options) -> "Agent":
    import honed

    return honed.Agent(playbook=open_playbook(options), **agent_settings(options))


def agent_settings(options: Options) -> dict[str, Any]:
    import honed

    choices = options["choices"]
    if choices not in (None, "auto"):
        choices = [choice.strip() for choice in choices.split(",") if choice.strip()]
    return {
        "checks": hard_checks(options),
        "tools": [load_function(spec) for spec in options["tools"]],
        "choices": choices,
        "budget": honed.Budget(
            rounds=options["rounds"], tokens=options["budget_tokens"], cost=options["budget_cost"]
        ),
        "generator": load_function(options["generator"]) if options["generator"] else None,
        **{name: options[name] for name in ("instructions", "recall", "cache")},
        **models(options),
    }


def models(options: Options) -> dict[str, Any]:
    """The `model` and `models` arguments of an agent."""
    import honed

    pairs = [pair.partition("=") for pair in options["model_for"]]
    if not all(name for _, _, name in pairs):
        raise InputError("Write --model-for as ROLE=MODEL, such as reflector=anthropic:NAME.")
    main = options["model"] or os.environ.get("HONED_MODEL") or "local"
    # The address is one provider's, so that another's key is never sent there.
    providers = [name.partition(":")[0] for name in (main, *(name for _, _, name in pairs))]
    addressed = min(providers, key=lambda p: (p != "compatible", p != "ollama", p == "local"))

    def load(name: str) -> "Model":
        return honed.model(
            name,
            base_url=options["base_url"] if name.startswith(addressed) else None,
            thinking=options["thinking"] == "auto",
            **{key: options[key] for key in ("max_tokens", "timeout", "retries")},
        )

    return {"model": load(main), "models": {role: load(name) for role, _, name in pairs}}


def read_cases(path: Path, options: Options) -> list["Case"]:
    import honed

    return honed.read_tasks(
        path, input_column=options["input_column"], reference_column=options["reference_column"]
    )


def grader(options: Options) -> Any:
    name = options["grader"]
    return load_function(name) if name and (":" in name or ".py" in name) else name


def load_function(spec: str) -> Callable[..., Any]:
    file, _, name = spec.rpartition(":")
    if not (file and name):
        raise InputError(f"{spec}: name a function as FILE.py:FUNCTION or MODULE:FUNCTION.")
    is_path = file.endswith(".py") or Path(file).is_file()
    is_module = not is_path and all(map(str.isidentifier, file.split(".")))
    if not (is_module or Path(file).is_file()):
        raise InputError(f"{file}: no such file. Check the path.")
    sys.path.append(str(Path(file).resolve().parent))  # As when it is run, for its neighbours.
    try:
        names = (
            vars(import_module(file)) if is_module else runpy.run_path(file, None, Path(file).stem)
        )
    except Exception as error:
        raise InputError(f"{file} failed to load: {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = names.get(name)
    if not callable(function):
        known = ", ".join(n for n, value in names.items() if callable(value)) or "none"
        raise InputError(f"{file} has no function {name!r}. It has: {known}.")
    return function


def _schema_check(path: Path) -> "Check":
    from honed.checks.schema import SchemaCheck
    from honed.formats.files import read_text

    content = read_text(path)
    try:
        schema = json.loads(content)
        if not isinstance(schema, dict):
            raise InputError('A JSON Schema is an object, such as {"type": "array"}.')
        return SchemaCheck(schema)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
