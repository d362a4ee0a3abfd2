"""Makes the playbook, agent, models and functions that a command's options name."""

from __future__ import annotations

import logging
import os
import runpy
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import honed
from honed.cli.options import Options, common
from honed.core.errors import InputError

_OF_THE_PLAYBOOK = ("store", "playbook", "as_json", "redact", "withhold")


def on_playbook(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the common options, and then the playbook that they name in their place."""

    @wraps(command)
    def opened(**options: Any) -> None:
        rest = {name: value for name, value in options.items() if name not in _OF_THE_PLAYBOOK}
        command(open_playbook(options), **rest)

    return common(opened)


def open_playbook(options: Options, **more: Any) -> honed.Playbook:
    redact = load_function(options["redact"]) if options.get("redact") else None
    name, withhold = options["playbook"], options.get("withhold", 0)
    return honed.Playbook(name, options["store"], redact=redact, withhold=withhold, **more)


def warn_if_empty(book: honed.Playbook) -> None:
    """A slip in --playbook or --store names a new playbook, and so is no error."""
    with book._memory.history() as history:
        if not history.head():
            logging.getLogger("honed").warning("%s", history.emptiness())


def hard_checks(options: Options) -> list[Any]:
    checks: list[Any] = [load_function(spec) for spec in options["checks"]]
    if options["schema"]:
        checks.append(_schema_check(options["schema"]))
    if options["sql"]:
        checks.append(honed.runs_on(options["sql"]))
    return checks


def agent(options: Options) -> honed.Agent:
    return honed.Agent(playbook=open_playbook(options), **agent_settings(options))


def agent_settings(options: Options) -> dict[str, Any]:
    choices = options["choices"]
    if choices not in (None, "auto"):
        choices = [choice.strip() for choice in choices.split(",") if choice.strip()]
    return {
        "checks": hard_checks(options),
        "tools": [load_function(spec) for spec in options["tools"]],
        "choices": choices,
        "budget": honed.Budget(
            rounds=options.get("rounds", 0),
            tokens=options["budget_tokens"],
            cost=options["budget_cost"],
            tool_calls=options["tool_calls"],
        ),
        "generator": load_function(options["generator"]) if options["generator"] else None,
        **{name: options[name] for name in ("instructions", "recall", "recall_tokens", "cache")},
        **models(options),
    }


def model_name(options: Options) -> str:
    return options["model"] or os.environ.get("HONED_MODEL") or "local"


def models(options: Options) -> dict[str, Any]:
    """The `model` and `models` arguments of an agent."""
    pairs = [pair.partition("=") for pair in options["model_for"]]
    if not all(name for _, _, name in pairs):
        raise InputError("Write --model-for as ROLE=MODEL, such as reflector=anthropic:NAME.")
    main = model_name(options)
    addressed = _addressed([main, *(name for _, _, name in pairs)])

    def load(name: str) -> honed.Model:
        return honed.model(
            name,
            base_url=options["base_url"] if name.partition(":")[0] == addressed else None,
            thinking=options["thinking"] == "auto",
            **{key: options[key] for key in ("max_tokens", "timeout", "retries")},
            **{key: options[key] for key in ("context_tokens", "native_tools", "price")},
        )

    return {"model": load(main), "models": {role: load(name) for role, _, name in pairs}}


def _addressed(names: list[str]) -> str:
    """The one provider that --base-url is for, so that another's key is never sent there."""
    providers = [name.partition(":")[0] for name in names if not name.startswith("local")]
    preferred = [own for own in ("compatible", "ollama", "litellm", "vllm") if own in providers]
    return [*preferred, *providers, "local"][0]


def read_cases(path: Path, options: Options) -> list[honed.Case]:
    named = options.keys() & {"input_column", "reference_column", "show_columns"}
    return honed.read_tasks(path, **{name: options[name] for name in named})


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
        if is_module:
            names = vars(import_module(file))
        else:
            names = runpy.run_path(file, None, Path(file).stem)
    except Exception as error:
        raise InputError(f"{file} failed to load: {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = names.get(name)
    if not callable(function):
        known = ", ".join(n for n, value in names.items() if callable(value)) or "none"
        raise InputError(f"{file} has no function {name!r}. It has: {known}.")
    return function


def _schema_check(path: Path) -> honed.Check:
    from honed.loop.checks.schema import SchemaCheck
    from honed.support.json_values import read_json

    schema = read_json(path)
    try:
        if not isinstance(schema, dict):
            raise InputError('A JSON Schema is an object, such as {"type": "array"}.')
        return SchemaCheck(schema)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
