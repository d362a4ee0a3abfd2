"""Keeps what a tenant's run, or an end user's feedback, teaches from reaching anyone else."""

from collections.abc import Mapping
from dataclasses import replace

from honed.core.delta import Add, Change, Delta, Dropped, Retire, targets
from honed.core.entry import Entry


def confined(
    delta: Delta, entries: Mapping[str, Entry], tenant: str | None, from_end_user: bool
) -> Delta:
    """A run changes only its own tenant's entries. An end user only proposes new ones."""

    def are_own(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(id for id in ids if id not in entries or entries[id].tenant == tenant)

    def limited(change: Change) -> Delta:
        aims = targets(change)
        may = are_own(aims) == aims and not from_end_user
        if isinstance(change, Retire):
            refusal = f"retiring {change.id} (this run has no say over it)"
            return Delta((change,)) if may else Delta(refused=(refusal,))
        entry = replace(
            change.entry,
            tenant=tenant,
            from_end_user=from_end_user,
            contradicts=are_own(change.entry.contradicts),
            merges=are_own(change.entry.merges),
        )
        if may or isinstance(change, Add):
            return Delta((replace(change, entry=_waiting(entry)),))
        if entry.is_open:
            return Delta((Add(_waiting(replace(entry, contradicts=are_own(aims)))),))
        return Delta(dropped=(Dropped(entry.text, f"it was rejected before, as {aims[0]}"),))

    return sum(map(limited, delta.changes), replace(delta, changes=()))


def _waiting(entry: Entry) -> Entry:
    return replace(entry, status="proposed") if entry.from_end_user else entry
