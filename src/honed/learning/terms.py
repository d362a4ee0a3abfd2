"""What code can tell about a lesson from the names and values in it."""

import re

from honed.core.entry import plain
from honed.core.roles import Experience

MAX_LESSON_CHARACTERS = 600
MAX_MISSED = 8
_QUOTED = r"(?<!\w)'[^'\n]+'(?!\w)|\"[^\"\n]+\""
_TERM = re.compile(rf"{_QUOTED}|\d+\.\d+|\w+")
_NAME = re.compile(rf"{_QUOTED}|\b[^\W\d]\w*_\w+")


def missed_terms(experience: Experience) -> list[str]:
    """The names and values that a right query or document has, and the wrong one lacks."""
    if experience.format.language == "text":
        return []
    had = set(_TERM.findall(experience.wrong.answer))
    missed = [term for term in _TERM.findall(experience.right or "") if term not in had]
    return [term for term in dict.fromkeys(missed) if not (term.isalpha() and term.isupper())][
        :MAX_MISSED
    ]


def objection(lesson: str, experience: Experience, *earlier_rules: str) -> str:
    """Why this lesson should not be stored. Empty if code can see nothing against it."""
    if len(lesson) > MAX_LESSON_CHARACTERS:
        return f"it is over {MAX_LESSON_CHARACTERS} characters long"
    evidence = "\n".join([_evidence(experience), *earlier_rules]).casefold()
    for name in _NAME.findall(lesson):
        if _bare(name) not in evidence:
            return f"nothing in the run mentions {name}"
    task = plain(experience.run.task.text)
    handed_on = [
        value for value in re.findall(_QUOTED, experience.right or "") if _bare(value) in task
    ]
    for part in (task, *map(_bare, handed_on)):
        if re.search(rf"(?<!\w){re.escape(part)}(?!\w)", plain(lesson)):
            return "it only restates this one task"
    return ""


def _bare(name: str) -> str:
    return name.strip("'\"").casefold()


def _evidence(experience: Experience) -> str:
    wrong = experience.wrong
    return "\n".join(
        [
            experience.instructions,
            experience.format.brief,
            experience.run.task.text,
            *experience.run.task.rules,
            experience.right or "",
            wrong.answer,
            *(f"{violation.where} {violation.evidence}" for violation in wrong.violations),
            *(f"{call.tool} {call.arguments} {call.result}" for call in wrong.tool_calls),
            *(entry.text for entry in experience.recalled.entries if entry.kind == "rule"),
        ]
    )
