"""Texts as the pages show them. Whatever an agent or its user wrote stays text."""

import json
import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

from honed.core.words import counted, to_the_minute

# No HTML, and no picture, which a browser would fetch from another site.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_ID = re.compile(r"\be[1-9]\d*\b")
_PLACE = re.compile(r"line (\d+), column (\d+): .*")


class Fault(NamedTuple):
    """Why a guard was refused. If that has a place, the condition is cut in three around it."""

    message: str
    before: str = ""
    at: str = ""
    after: str = ""


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))


def as_json(data: object, indent: int | None = None) -> str:
    return json.dumps(data, ensure_ascii=False, indent=indent)


def indented(result: str) -> str:
    """A tool's result, laid out if it is JSON."""
    try:
        data = json.loads(result)
        return as_json(data, 2) if isinstance(data, dict | list) else result
    except (ValueError, RecursionError):
        return result


def about(reason: str, id: str) -> str:
    """Of a version's findings, those on one entry. A sentence with no id continues the last."""
    if not _ID.search(reason):
        return reason
    kept, is_own = [], True
    for sentence in re.split(r"(?<=[.!?])\s+", reason):
        if named := _ID.findall(sentence):
            is_own = id in named
        if is_own:
            kept.append(sentence)
    return " ".join(kept)


def fault_in(condition: str, message: str) -> Fault:
    """Only the first place is shown, since the others mostly follow from it."""
    if not (place := _PLACE.search(message)):
        return Fault(message)
    earlier = condition.split("\n")[: int(place[1]) - 1]
    at = sum(len(line) + 1 for line in earlier) + int(place[2]) - 1
    marked = re.match(r"\w+|.?", condition[at:])
    end = at + (marked.end() if marked else 0)
    return Fault(message[: place.end()], condition[:at], condition[at:end] or " ", condition[end:])


FILTERS = {
    "when": to_the_minute,
    "day": lambda date: f"{date.day} {date:%B}",
    "thousands": "{:,}".format,
    **{own.__name__: own for own in (markdown, as_json, indented, counted, about)},
}
