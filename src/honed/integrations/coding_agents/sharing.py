"""A team's committed export, which holds in a checkout without being imported.

So it follows each pull and each branch, and no checkout can change what is in a person's store.
"""

from dataclasses import replace
from typing import Any

from honed.core.entry import Entry
from honed.entries.formats import agents
from honed.entries.formats.damage import DamageError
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
        return f"{name}, line {damage.line}: {damage.cause}. Until then, its guards don't hold."
    guards = {rule.id: dump_json(rule.guard).decode() for rule in rules if rule.guard}
    return [[rule.id, rule.text, rule.scope, rule.pinned, guards.get(rule.id), 1] for rule in rules]
