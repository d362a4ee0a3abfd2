"""What is listed in surface.txt is promised. Add to it; never take away."""

import dataclasses
import inspect
import typing
from pathlib import Path

import click

import honed
import honed.schedule
from honed.cli.main import main
from honed.integrations import langgraph, openai_agents, pydantic_ai
from honed.web.app import create_app

PROMISED = Path(__file__).with_name("surface.txt")


def parameters(name, function):
    """A line for each, so that a new one adds a line and changes none."""
    yield name
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(own):
        place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
        default = "required" if parameter.default is parameter.empty else "optional"
        yield f"{name}({parameter.name}: {place}, {default})"


def names(module):
    for export in module.__all__:
        name, value = f"{module.__name__}.{export}", getattr(module, export)
        if typing.get_origin(value):
            yield name
        elif not inspect.isclass(value):
            yield from parameters(name, value)
        elif issubclass(value, Exception):
            yield f"{name} is a {value.__base__.__name__}"
        else:
            handed_out = value in (honed.Recording, honed.Model)
            yield from [name] if handed_out else parameters(name, value)
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            for member in {*vars(value), *(field.name for field in fields)}:
                if not member.startswith("_"):
                    found = getattr(value, member, None)
                    is_method = inspect.isfunction(found) or inspect.ismethod(found)
                    yield from parameters(f"{name}.{member}", found if is_method else lambda: None)


def commands(name, command):
    yield name
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for position, argument in enumerate(arguments):
        yield f"{name} argument {position}, {'required' if argument.required else 'optional'}"
    for option in (p for p in command.params if p not in arguments):
        for flag in (*option.opts, *option.secondary_opts):
            yield from (f"{name} {flag} {c}".strip() for c in getattr(option.type, "choices", [""]))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)


def surface():
    routes = create_app("default", None, {}, None).routes
    return {
        *names(honed),
        *names(honed.schedule),
        # Their other members are the frameworks' own.
        *(f"{m.__name__}.{n}" for m in (langgraph, openai_agents, pydantic_ai) for n in m.__all__),
        *commands("honed", main),
        *(f"{m} {r.path}" for r in routes for m in getattr(r, "methods", ()) if m != "HEAD"),
    }


def test_no_promise_is_broken_and_none_is_made_by_accident():
    promised, offered = set(PROMISED.read_text().splitlines()), surface()
    loosened = {line.replace(", optional", ", required") for line in offered}
    assert sorted(promised - offered - loosened) == [], "Programs rely on these."
    assert sorted(offered - promised) == [], "Make these private, or add them to surface.txt."
