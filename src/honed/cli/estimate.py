"""`--dry-run`: says what a job would take, and stops."""

import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from honed.cli.options import Options
from honed.cli.output import Exit, emit

if TYPE_CHECKING:
    from honed import Estimate

dry_run = click.option(
    "--dry-run", is_flag=True, help="Only estimate the calls, tokens and cost. No model is called."
)


def report(estimate: "Estimate", options: Options) -> NoReturn:
    if options["as_json"]:
        emit(as_json(estimate))
    else:
        click.echo(sentence(estimate))
    sys.exit(Exit.DONE)


def as_json(estimate: "Estimate") -> dict[str, Any]:
    least, most = estimate.least, estimate.most
    return {
        "calls": [least.calls, most.calls],
        "tokens": [least.tokens, most.tokens],
        "cost": None if least.cost is None or most.cost is None else [least.cost, most.cost],
    }


def sentence(estimate: "Estimate") -> str:
    found = as_json(estimate)
    calls = span(*(f"{count:,}" for count in found["calls"]))
    tokens = span(*(f"{float(f'{count:.2g}'):,.0f}" for count in found["tokens"]))
    if found["cost"] is None:
        cost = "The model's price is unknown"
    elif any(found["cost"]):
        cost = f"That costs {span(*(f'${max(cost, 0.01):,.2f}' for cost in found['cost']))}"
    else:
        cost = "That costs nothing"
    ends = "The low end is for right answers throughout, and the high end for wrong ones. "
    return (
        f"This takes {calls} model calls and about {tokens} tokens. {cost}.\n"
        f"{ends * (estimate.least != estimate.most)}"
        "Tool calls, guards, thinking and retries add to it, and cached prompts take from it."
    )


def span(least: str, most: str) -> str:
    return most if least == most else f"{least} to {most}"
