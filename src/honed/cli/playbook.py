"""`honed playbook`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from honed.cli import options as shared
from honed.cli.output import emit

if TYPE_CHECKING:
    from honed import Snapshot


@click.group()
def playbook() -> None:
    """Look at what was learned, and retire what is wrong."""


@playbook.command()
@click.option("--version", type=click.IntRange(min=0), metavar="V", help="By default, the newest.")
@shared.common
def show(version: int | None, **options: Any) -> None:
    """List a version's rules and examples, with their votes."""
    import honed

    book = honed.Playbook(options["playbook"], options["store"])
    snapshot, votes = book.snapshot(version), book.votes()
    entries = [
        {**asdict(entry), "kind": entry.kind, **asdict(votes.get(entry.id, honed.Votes()))}
        for entry in snapshot.entries
        if entry.status not in ("rejected", "retired")
    ]
    if options["as_json"]:
        emit({**asdict(snapshot), "entries": entries})
    else:
        _show(book.name, snapshot, entries)


@playbook.command()
@click.argument("id")
@shared.common
def retire(id: str, **options: Any) -> None:
    """Stop showing an entry. Earlier versions keep it."""
    import honed

    book = honed.Playbook(options["playbook"], options["store"])
    book.retire(id)
    if options["as_json"]:
        emit({"version": book.version})
    else:
        click.echo(f"Retired {id}. The playbook is at version {book.version}.")


def _show(name: str, snapshot: "Snapshot", entries: list[dict[str, Any]]) -> None:
    from rich import box
    from rich.table import Column, Table

    from honed.cli.display import out, text

    out.print(text(f"Playbook {name}, version {snapshot.version}", "bold"))
    if snapshot.instructions:
        out.print(text(f"Instructions: {snapshot.instructions}"))
    if snapshot.choices:
        out.print(text(f"Choices: {', '.join(snapshot.choices)}"))
    if not entries:
        out.print("It has no entries. `honed learn TASKS` adds some.")
    for section in sorted(
        {entry["section"] for entry in entries}, key=lambda s: (s == "examples", s)
    ):
        heading = Column(text(section), ratio=1, overflow="fold")
        table = Table("id", heading, "scope", "status", "votes", box=box.SIMPLE_HEAD, expand=True)
        for entry in (entry for entry in entries if entry["section"] == section):
            content = text(entry["text"])
            if entry["answer"] is not None:
                content += text(f"\n{entry['answer']}", "dim")
            votes = f"+{entry['helpful']} -{entry['harmful']}"
            table.add_row(entry["id"], content, entry["scope"], entry["status"], votes)
        out.print(table)
