"""`honed worker`, and `honed learn --distributed`"""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

import honed
from honed.cli import build
from honed.cli import options as shared
from honed.cli.options import Options
from honed.core.errors import InputError
from honed.support.extras import needs_extra

_SENT = (
    *("playbook", "instructions", "recall", "cache"),
    *("rounds", "budget_tokens", "budget_cost", "tool_calls", "recall_tokens"),
    *("context_tokens", "native_tools", "price"),
    *("model_for", "base_url", "thinking", "max_tokens", "timeout", "retries"),
)


@click.command()
@shared.number("--concurrency", "Default 4.", 4)
@click.option("--base-url", metavar="URL", help="The model server, in place of the job's.")
@shared.store
def worker(concurrency: int, **options: Any) -> None:
    """Do the attempts, reflections and trials that `honed learn --distributed` hands out.

    Each job names its own model and checks. Keys come from this process's environment.
    """
    with needs_extra("team"):
        from honed.integrations.workers.executor import Recipe, run_on_selector, work
        from honed.integrations.workers.queue import Queue

    def follow(recipe: Recipe) -> tuple["honed.Agent", Any]:
        own = {**recipe, "store": options["store"], "choices": None}
        own["base_url"] = options["base_url"] or recipe["base_url"]
        own["schema"] = recipe["schema"] and Path(recipe["schema"])
        return build.agent(own), build.grader(own)

    store = honed.Playbook(store=options["store"])._store
    click.echo(f"Working for {store.backend.name}. Ctrl-C stops.", err=True)
    run_on_selector(work(Queue(store), follow, concurrency))


def learn_with_workers(options: Options, **settings: Any) -> "honed.Learned":

    with needs_extra("team"):
        from honed.integrations.workers.executor import lead, run_on_selector
        from honed.integrations.workers.queue import Queue

    recipe, agent = _recipe(options), build.agent(options)
    queue = Queue(agent.playbook._store)
    click.echo("Handing tasks to workers. If none runs, start one: honed worker", err=True)
    settings["concurrency"] = max(settings["concurrency"], settings["batch"])
    return run_on_selector(lead(agent, queue, recipe, **settings))


def _recipe(options: Options) -> dict[str, Any]:
    address = urlsplit(options["base_url"] or "")
    if address.username or address.query:
        raise InputError("This --base-url may hold a key. Give it to each worker instead.")
    return {
        **{name: options[name] for name in _SENT},
        **{name: list(map(_findable, options[name])) for name in ("checks", "tools")},
        **{name: options[name] and _findable(options[name]) for name in ("grader", "generator")},
        "schema": options["schema"] and str(options["schema"].resolve()),
        "sql": options["sql"] and _shareable(options["sql"]),
        "model": build.model_name(options),
    }


def _shareable(database: str) -> str:
    if "://" not in database:
        return str(Path(database).resolve())
    if (address := urlsplit(database)).password or "password=" in address.query:
        raise InputError("--sql holds a password. Set PGPASSWORD here and for each worker instead.")
    return database


def _findable(spec: str) -> str:
    file, _, name = spec.rpartition(":")
    return f"{Path(file).resolve()}:{name}" if file.endswith(".py") else spec
