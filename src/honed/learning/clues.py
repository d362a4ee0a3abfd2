"""What code can tell from a run's tool results about where the right answer comes from.

A small model can't find that 57 is a sum over some of the records, but can put that into a rule.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from honed.core.roles import Experience
from honed.core.run import ToolCall

MAX_RECORDS = 200
MAX_NUMBERS = 6
MAX_CATEGORIES = 5
_LABELLED = re.compile(r"(?:([^\W\d]\w*)[\"':= ]+)?(-?\d+(?:\.\d+)?)")
Record = dict[str, Any]
Filter = tuple[str, object] | None


def clues(experience: Experience) -> list[str]:
    calls, right = experience.wrong.tool_calls, experience.right
    if right is None or right == experience.wrong.answer or not (calls or experience.tools):
        return []
    records = [record for call in calls for record in _records(_data(call))][:MAX_RECORDS]
    return _sources(records, right, experience.wrong.answer) or _loose_ends(experience)


def _sources(records: list[Record], right: str, wrong: str) -> list[str]:
    """For each number that was wrong, its simplest origin. A field that explains most wins ties."""
    numbers = _LABELLED.findall(right)[:MAX_NUMBERS]
    ways = {number: list(_ways(records, float(number[1]))) for number in numbers}
    fields = [field for own in ways.values() for field in {w[1][0] for w in own if w[1]}]

    def simplicity(way: tuple[str, Filter]) -> tuple[int, int]:
        if way[1] is None:
            return -len(numbers) - 1, 0
        return -fields.count(way[1][0]), len({str(r.get(way[1][0])) for r in records})

    found = []
    for (label, value), own in ways.items():
        if own and (label, value) not in _LABELLED.findall(wrong):
            measure, only = min(own, key=simplicity)
            which = (
                f"the records whose {only[0]} is {json.dumps(only[1])}" if only else "all records"
            )
            found.append(f"The right {label or 'answer'} is the {measure} {which}.")
    return found


def _ways(records: list[Record], wanted: float) -> Iterator[tuple[str, Filter]]:
    filters: list[Filter] = [None] if records else []
    for field in dict.fromkeys(field for record in records for field in record):
        values = [*dict.fromkeys(r[field] for r in records if isinstance(r.get(field), str | bool))]
        # A value with digits in it is an id or a date, which says nothing of other records.
        if 1 < len(values) <= MAX_CATEGORIES and not re.search(r"\d", str(values)):
            filters += [(field, value) for value in values]
    for only in filters:
        chosen = [r for r in records if only is None or r.get(only[0]) == only[1]]
        if len(chosen) == wanted:
            yield "number of", only
        for field in chosen[0]:
            terms = [record.get(field) for record in chosen]
            numbers = [term for term in terms if type(term) in (int, float) and term is not None]
            if len(numbers) == len(terms) and wanted and math.isclose(sum(numbers), wanted):
                yield f"sum of {field} over", only


def _loose_ends(experience: Experience) -> list[str]:
    calls, found = experience.wrong.tool_calls, []
    for at, call in enumerate(calls):
        listed = _data(call)
        later = str([later.arguments for later in calls[at + 1 :]])
        names = isinstance(listed, list) and all(type(item) in (str, int) for item in listed)
        if names and listed and not any(str(item) in later for item in listed):
            found.append(f"{call.tool} returned only names or ids, and no later call used them.")
    called = {call.tool for call in calls}
    unused = (tool for tool in experience.tools if tool.partition("(")[0] not in called)
    return [*found[:1], *(f"Never called: {tool}" for tool in unused)][:MAX_NUMBERS]


def _data(call: ToolCall) -> Any:
    with suppress(ValueError, RecursionError):
        return None if call.failed else json.loads(call.result)
    return None


def _records(data: Any) -> list[Record]:
    """The objects of a list, which may be wrapped in an object; or that object itself."""
    if isinstance(data, dict):
        lists = (value for value in data.values() if isinstance(value, list))
        return next(filter(None, map(_records, lists)), [data])
    return [item for item in data if isinstance(item, dict)] if isinstance(data, list) else []
