"""`--dry-run`: says what a job would take, and stops."""

import sys
from typing import Any, NoReturn

import honed
from honed.cli.options import flag
from honed.cli.output import Exit, respond

dry_run = flag("--dry-run", "Only estimate the calls, tokens and cost. No model is called.")


def report(estimate: "honed.Estimate") -> NoReturn:
    respond(as_json(estimate), sentence(estimate))
    sys.exit(Exit.DONE)


def as_json(estimate: "honed.Estimate") -> dict[str, Any]:
    least, most = estimate.least, estimate.most
    return {
        "calls": [least.calls, most.calls],
        "tokens": [least.tokens, most.tokens],
        "cost": None if least.cost is None or most.cost is None else [least.cost, most.cost],
    }


def sentence(estimate: "honed.Estimate") -> str:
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
