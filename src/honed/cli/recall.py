"""`honed recall`"""

from typing import Any

import click

from honed.cli import build
from honed.cli import options as shared
from honed.cli.output import emit, say

IDS_LISTED = 12


@click.command()
@click.argument("task")
@shared.number("--tokens", "Show as many lessons as fit in N tokens.")
@shared.flag("--unguarded", "Also the rules that guards enforce.")
@click.option("--id", metavar="ID", help="With --withhold: the id to record the run under.")
@shared.withhold
@shared.tenant
@shared.common
def recall(task: str, tokens: int | None, unguarded: bool, **options: Any) -> None:
    """Print the lessons that a task would be shown. It calls no model."""
    from honed.core.entry import ids_in
    from honed.entries.recall import left_out

    if options["withhold"] and not options["id"]:
        raise click.UsageError("Give --id too, so that the run's feedback can be found later.")
    book = build.open_playbook(options)
    build.warn_if_empty(book)
    lessons = book.recall(
        task, tokens=tokens, id=options["id"], guarded=not unguarded, tenant=options["tenant"]
    )
    shown = ids_in(lessons)
    entries = [entry for entry in book.snapshot().entries if entry.is_for(options["tenant"])]
    held = [entry for entry in entries if entry.in_prompts or (entry.enforced and unguarded)]
    rest = [entry for entry in held if entry.id not in shown]
    if options["as_json"]:
        return emit({"lessons": lessons, "shown": shown, "left_out": [e.id for e in rest]})
    say(lessons)
    said = [f"{len(shown):,} of {len(held):,} entries are shown."]
    if rest:
        said.append("--tokens N shows more.")
    if rules := [entry.id for entry in rest if entry.kind == "rule"]:
        others = f" and {len(rules) - IDS_LISTED:,} more" if rules[IDS_LISTED:] else ""
        said.append(f"Rules left out: {', '.join(rules[:IDS_LISTED])}{others}.")
    if not unguarded and (enforced := sum(entry.enforced for entry in entries)):
        said.append(f"Guards enforce {enforced:,} more; if your agent has none, give --unguarded.")
    if tokens is None:
        said.append(left_out(held))
    return say(" ".join(said).strip(), err=True)
