"""Finds where an answer's numbers come from, among the records that tools returned.

A small model can't find that 57 is a sum over some of the records, but can follow one shown so.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from honed.core.conversation import ToolCall

MAX_RECORDS = 200
MAX_NUMBERS = 6
MAX_CATEGORIES = 5
MAX_WRITTEN_OUT = 10
_LABELLED = re.compile(r"(?:([^\W\d]\w*)[\"':= ]+)?(-?\d+(?:\.\d+)?)")
Record = dict[str, Any]
Number = tuple[str, str]


class Origin(NamedTuple):
    """The count of `records`, or the sum of a field. With a `category`, they share its value."""

    records: list[Record]
    summed: str
    category: str


def numbers(answer: str) -> list[Number]:
    """Each with the word before it."""
    return _LABELLED.findall(answer)[:MAX_NUMBERS]


def origins(calls: Sequence[ToolCall], answer: str) -> dict[Number, Origin]:
    """The simplest of each number that has any. A category that explains most wins ties."""
    records = records_in(calls)
    found = {number: list(_origins(records, float(number[1]))) for number in numbers(answer)}
    explains = Counter(field for own in found.values() for field in {o.category for o in own})

    def complexity(origin: Origin) -> tuple[bool, int, int]:
        values = {str(record.get(origin.category)) for record in records}
        return bool(origin.category), -explains[origin.category], len(values)

    return {number: min(own, key=complexity) for number, own in found.items() if own}


def working(calls: Sequence[ToolCall], answer: str) -> str:
    """From the records to the answer. Empty without a sum, since a count may agree by chance."""
    found, steps = origins(calls, answer), []
    for label, value in numbers(answer):
        records, summed, category = found.get((label, value), Origin([], "", ""))
        if len(records) > MAX_WRITTEN_OUT or (not records and float(value)):
            return ""
        names = [str(next(iter(record.values()))) for record in records]
        terms = "+".join(str(r[summed]) for r in records) if summed else ", ".join(names) or "none"
        which = " ".join(filter(None, [summed, category and str(records[0][category])]))
        steps.append(f"{label or 'answer'}{which and f' ({which})'}: {terms} = {value}")
    return "; ".join(steps) if any(origin.summed for origin in found.values()) else ""


def data(call: ToolCall) -> Any:
    with suppress(ValueError, RecursionError):
        return None if call.failed else json.loads(call.result)
    return None


def records_in(calls: Sequence[ToolCall]) -> list[Record]:
    return [record for call in dict.fromkeys(calls) for record in _records(data(call))][
        :MAX_RECORDS
    ]


def categories(records: list[Record]) -> dict[str, list[object]]:
    """The fields that hold a few words, with those. One with digits in it is an id or a date."""
    found: dict[str, list[object]] = {}
    for field in dict.fromkeys(field for record in records for field in record):
        values = [*dict.fromkeys(r[field] for r in records if isinstance(r.get(field), str | bool))]
        if 0 < len(values) <= MAX_CATEGORIES and not re.search(r"\d", str(values)):
            found[field] = values
    return found


def _origins(records: list[Record], wanted: float) -> Iterator[Origin]:
    groups = [("", records)] if records else []
    for field, values in categories(records).items():
        groups += [(field, [r for r in records if r.get(field) == value]) for value in values]
    for category, chosen in groups:
        if len(chosen) == wanted:
            yield Origin(chosen, "", category)
        for summed in chosen[0]:
            terms: list[Any] = [record.get(summed) for record in chosen]
            are_numbers = all(type(term) in (int, float) for term in terms)
            if wanted and are_numbers and math.isclose(sum(terms), wanted):
                yield Origin(chosen, summed, category)


def _records(value: Any) -> list[Record]:
    """The objects of a list, which may be wrapped in an object; or that object itself."""
    if isinstance(value, dict):
        lists = (item for item in value.values() if isinstance(item, list))
        return next(filter(None, map(_records, lists)), [value] if value else [])
    return (
        [item for item in value if item and isinstance(item, dict)]
        if isinstance(value, list)
        else []
    )
