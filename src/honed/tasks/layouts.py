"""Turns the rows of OpenAI's chat fine-tuning files and of Langfuse's data sets into columns."""

import logging
from collections.abc import Sequence

from honed.core.errors import InputError
from honed.runs.formats.parts import decoded
from honed.tasks.columns import REFERENCE_NAMES, Record
from honed.tasks.text import as_conversation, transcript

_LANGFUSES_OWN = (
    *("status", "datasetid", "datasetname", "createdat", "updatedat"),
    *("sourcetraceid", "sourceobservationid"),
)


def from_chat(place: str, row: dict[str, object]) -> Record:
    """The last assistant message is the reference."""
    conversation = as_conversation(decoded(row.pop("messages", None)), place)
    if not (conversation and (messages := list(conversation.messages))):
        cure = "Give each a role and content."
        raise InputError(f"{place}: 'messages' is no list of messages. {cure}")
    if messages[-1].role == "assistant":
        answer = messages.pop().text
        if not set(REFERENCE_NAMES[:6]) & set(row):
            row["answer"] = answer
    elif messages[-1].role == "tool" and not set(REFERENCE_NAMES) & set(row):
        raise InputError(
            f"{place} ends in a tool call, which can't be a reference. End it with the "
            "assistant's answer, or learn from it with `honed record`."
        )
    return place, row | {"input": transcript(messages, place)}


def from_langfuse(records: Sequence[Record]) -> list[Record]:
    gone = [place for place, row in records if _is_archived(row)]
    if len(gone) == len(records):
        raise InputError(f"{gone[0]} and every other item are archived. Restore one.")
    if gone:
        message = "Archived items are left out: %d, from %s on."
        logging.getLogger("honed").warning(message, len(gone), gone[0])
    return [(place, _item(row)) for place, row in records if not _is_archived(row)]


def _is_archived(row: dict[str, object]) -> bool:
    return str(row.get("status")).upper() == "ARCHIVED"


def _item(row: dict[str, object]) -> dict[str, object]:
    """Its Python SDK writes the names with underscores."""
    given = {name: value for name, value in row.items() if value is not None}
    own = {name: given[name] for name in given if name.replace("_", "") not in _LANGFUSES_OWN}
    if isinstance(task := own.get("input"), dict) and len(task) == 1:
        [own["input"]] = task.values()
    return own
