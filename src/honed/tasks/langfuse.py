"""The items of a Langfuse dataset."""

import logging
from collections.abc import Sequence

from honed.core.errors import InputError
from honed.tasks.columns import Record

_BOOKKEEPING = (
    *("status", "datasetid", "datasetname", "createdat", "updatedat"),
    *("sourcetraceid", "sourceobservationid"),
)


def fits(columns: Sequence[str]) -> bool:
    return "input" in columns and not {"datasetid", "dataset_id"}.isdisjoint(columns)


def as_columns(records: Sequence[Record]) -> list[Record]:
    archived = [place for place, row in records if str(row.get("status")).upper() == "ARCHIVED"]
    if len(archived) == len(records):
        raise InputError(f"{archived[0]} and every other item are archived. Restore one.")
    if archived:
        logging.getLogger("honed").warning(
            "Archived items are left out: %d, from %s on.", len(archived), archived[0]
        )
    gone = set(archived)
    return [(place, _row(row)) for place, row in records if place not in gone]


def _row(row: dict[str, object]) -> dict[str, object]:
    """Its Python SDK writes the names with underscores."""
    own = {k: v for k, v in row.items() if v is not None and k.replace("_", "") not in _BOOKKEEPING}
    if isinstance(task := own.get("input"), dict) and len(task) == 1:
        [own["input"]] = task.values()
    return own
