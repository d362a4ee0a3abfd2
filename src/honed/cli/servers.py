"""`honed serve`, `honed proxy` and `honed mcp`"""

import gc
from typing import Any

import click

from honed.cli import build
from honed.cli import options as shared
from honed.cli.output import emit, say
from honed.support.extras import needs_extra
from honed.support.hosts import listen, require_token


def _listening(port: int, token: str) -> shared.Decorator:
    return shared.together(
        click.option("--host", default="127.0.0.1", help="Any but loopback needs --token."),
        click.option("--port", type=click.IntRange(0, 65535), default=port, show_default=True),
        click.option("--token", envvar="HONED_TOKEN", help=f"{token} Also HONED_TOKEN."),
    )


@click.command()
@_listening(8000, "A password of your own.")
@shared.calling
def serve(host: str, port: int, token: str | None, **options: Any) -> None:
    """Open the pages: an agent's mistakes, runs and playbook, or a shop's rota."""
    with needs_extra("serve"):
        import uvicorn

        from honed.store.database import Store
        from honed.store.local import token_of
        from honed.web.app import create_app

    require_token(host, token)
    password = token or token_of(Store(options["store"]))
    app = create_app(options["playbook"], options["store"], build.models(options), password)
    listener, url = listen(host, port)
    if not token:  # A password that its owner chose is theirs to type, and stays out of logs.
        url += f"/?token={password}"
    _announce(url, f"Open {url} in a browser.", options)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


@click.command()
@click.option(
    "--upstream",
    metavar="URL",
    help="The provider, such as https://api.openai.com/v1. Without it, --model is served.",
)
@_listening(8400, "Asked for in x-honed-token.")
@shared.share("--sample", "Ask the judged guards that only watch about this share of their steps.")
@shared.seconds("--deadline", "The longest that a request waits for the store (default 1).", 1)
@shared.flag("--fail-open", "Let a step that can't be checked go ahead.")
@shared.redact
@shared.withhold
@shared.calling
def proxy(upstream: str | None, host: str, port: int, token: str | None, **options: Any) -> None:
    """Check, repair and record the turns of any agent that uses this as its base URL.

    With --upstream and no --model, the judge is each request's own model, with the caller's key.
    """
    require_token(host, token)
    with needs_extra("serve"):
        from honed.integrations.proxy.app import Proxy, server
        from honed.integrations.proxy.embedded import Served
        from honed.integrations.proxy.wire import Upstream

    judge = None
    if upstream is None or options["model"] or options["model_for"]:
        named = build.models(options)
        judge = named["models"].get("evaluator")
        if upstream is None or options["model"]:
            judge = judge or named["model"]
    provider = Upstream(upstream) if upstream is not None else Served(named["model"]).upstream()
    listener, url = listen(host, port)
    checking = {"judge_sample": options["sample"], "fail_open": options["fail_open"] or None}
    book = build.open_playbook(options, deadline=options["deadline"], **checking)
    app = Proxy(book, provider, judge, token)
    _announce(url, f"Base URL: {url}/v1, or for Anthropic's SDK {url}.", options)
    server(app).run([listener])


@click.command()
@shared.tenant
@shared.redact
@shared.withhold
@shared.store
@shared.playbook
def mcp(**options: Any) -> None:
    """Serve recall, check, record and feedback to an MCP client, over standard input and output."""
    with needs_extra("serve"):
        from honed.integrations.mcp import server

    server(build.open_playbook(options), options["tenant"]).run()


def _announce(url: str, message: str, options: shared.Options) -> None:
    gc.freeze()  # What is loaded by now stays, so no request should wait while it is swept.
    if options["as_json"]:
        emit({"url": url})
    say(f"{message} Ctrl-C stops.", err=True)
