"""Rules that a team shares: on a server, or in a committed export.

An export holds in a checkout without being imported. So it follows each pull and each branch, and
no checkout can change what is in a person's store.
"""

from dataclasses import replace
from typing import Any

import honed
from honed.core.entry import Entry
from honed.core.errors import DamageError
from honed.entries.formats import agents
from honed.support.records import dump_json


def shared_rules(text: str, name: str) -> list[Entry]:
    """Those in the file's marked block. Their ids are another store's. Raises `DamageError`."""
    entries = agents.read(text)[0].snapshot.entries
    rules = (entry for entry in entries if entry.id and entry.in_use and entry.kind == "rule")
    return [replace(rule, id=f"{rule.id} of {name}") for rule in rules]


def rows_in(text: str, name: str) -> list[Any] | str:
    """As a hook reads them from the store, or else what to tell the person."""
    try:
        rules = shared_rules(text, name)
    except DamageError as damage:
        return f"{name}, {damage}. Until then, its guards don't hold."
    return [_row(rule, in_use=True) for rule in rules]


def rows_on_a_server(book: "honed.Playbook", earlier: bool) -> list[Any]:
    """With the `earlier` forms of each rule, as not in use."""
    entries = [(entry, entry.in_use) for entry in book.snapshot().entries]
    if earlier:
        entries += ((edit.entry, False) for version in book.log() for edit in version.edits)
    return [_row(e, in_use) for e, in_use in entries if e.kind == "rule" and not e.tenant]


def _row(rule: Entry, in_use: bool) -> list[Any]:
    guard = rule.guard and dump_json(rule.guard).decode()
    return [rule.id, rule.text, rule.scope, rule.pinned, guard, in_use]
