"""Guesses at what the assistant missed. They hold for the library's services, not for any tool."""

import re
from collections.abc import Sequence

from honed.core.conversation import ToolCall
from honed.core.roles import Experience
from honed.library.origins import Origin, categories, data, numbers, origins, records_in

MAX_TOOLS = 5
_SIGNATURE = re.compile(r"\(.*?\):")
_TAKES_ONE_THING = re.compile(r"(\w+)\([^,)]+\)")


def clues(experience: Experience) -> list[str]:
    calls, right, wrong = experience.wrong.tool_calls, experience.right, experience.wrong.answer
    if right is None or right == wrong or not (calls or experience.tools):
        return []
    found = origins(calls, right)
    # A number that goes by the same category as a wrong one may have been right by luck.
    missed = {origin.category for number, origin in found.items() if number not in numbers(wrong)}
    if not missed:
        return _loose_ends(experience)
    if any(len(values) == 1 for values in categories(records_in(calls)).values()):
        missed.discard("")  # Where all records are of one kind, "all" may mean that kind.
    told = [_as_rule(label, o) for (label, _), o in found.items() if o.category in missed]
    return [" ".join(told)] if told else []


def _as_rule(label: str, origin: Origin) -> str:
    records, summed, category = origin
    which = f"only the records whose {category} is {records[0].get(category)!r}"
    measure = f"add up {summed} over" if summed else "count"
    return f"For {label or 'the answer'}, {measure} {which if category else 'all records'}."


def _loose_ends(experience: Experience) -> list[str]:
    calls = experience.wrong.tool_calls
    called = {call.tool for call in calls}
    unused = [tool for tool in experience.tools if tool.partition("(")[0] not in called]
    found = [f"It could also call {_SIGNATURE.sub(':', tool, 1)}" for tool in unused][:MAX_TOOLS]
    if not (source := _gave_unused_ids(calls)):
        return found
    takers = [match[1] for tool in unused if (match := _TAKES_ONE_THING.match(tool))]
    if len(takers) == 1:
        return [
            f"{source} returns only ids: call {source} first, then pass its ids to {takers[0]}."
        ]
    return [f"{source} returns only ids, and no later call used them.", *found]


def _gave_unused_ids(calls: Sequence[ToolCall]) -> str:
    for at, call in enumerate(calls):
        listed, later = data(call), str([later.arguments for later in calls[at + 1 :]])
        are_ids = isinstance(listed, list) and all(type(item) in (str, int) for item in listed)
        if are_ids and listed and not any(str(item) in later for item in listed):
            return call.tool
    return ""
