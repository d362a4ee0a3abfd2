"""`honed mistakes`"""

from typing import Any

import click

import honed
from honed.cli import build
from honed.cli.output import command_line, emit, say, wants_json

_COMMANDS = {
    "review it": "playbook why {}",
    "write its guard": "playbook compile {}",
    "enforce it": "playbook edit {} --enforce",
    "reword it": "playbook edit {} TEXT",
}


@click.command()
@build.on_playbook
def mistakes(book: "honed.Playbook") -> None:
    """Show what your agent keeps getting wrong, and whether each lesson has stopped it."""
    rows = book.mistakes()
    if wants_json():
        emit({"mistakes": list(map(_as_json, rows))})
    elif rows:
        _show(rows)
    else:
        say(f"No mistake is known. `{command_line('learn')}` finds them in failed runs.")


def _as_json(row: "honed.Mistake") -> dict[str, Any]:
    counts = {"before": row.before, "stopped": row.stopped, "since": row.since}
    named = {"entry": row.entry and row.entry.id, "text": row.text}
    return named | counts | {"next_step": row.next_step or None}


def _show(rows: list["honed.Mistake"]) -> None:
    from rich.table import Table

    from honed.cli.display import out, text

    table = Table(box=None, pad_edge=False)
    for heading in ("before", "stopped", "got through"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("lesson", overflow="fold")
    for row in rows:
        lesson = text(f"[{row.entry.id}] {row.text}" if row.entry else row.text)
        if row.entry and row.next_step:
            command = command_line(_COMMANDS[row.next_step].format(row.entry.id))
            lesson.append(f"\n{row.next_step.capitalize()}: {command}", "yellow")
        counts = (f"{count:,}" if row.entry else "" for count in (row.before, row.stopped))
        table.add_row(*counts, text(f"{row.since:,}", "red" if row.persists else ""), lesson)
    out.print(table)
    out.print("These count runs. A repeat shows once `learn` has read its run, or a guard fired.")
