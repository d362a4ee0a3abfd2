"""An agent that writes the library's weekly report, and the reports that it should write."""

import re
from dataclasses import replace
from typing import Any

from honed import Agent, Case, Experience, Playbook, Reflection, reflect
from honed.library.clues import clues
from honed.library.origins import working
from honed.library.services import Branch, Services

INSTRUCTIONS = (
    "You write a library's weekly report from its services. "
    "The answer has the form: events N, cancelled N, visitors N"
)
# As in the ACE article, the playbook doesn't start empty.
LOCAL_TIME = 'Weeks follow local time: pass clock "local".'


def assistant(book: Playbook, services: Services, **settings: Any) -> Agent:
    if not book.version:
        book.add(LOCAL_TIME, pinned=True)
    # Worked calls are long, and two show all that there is to copy.
    settings = {"recall": 2, "reflector": reflect_with_clues, **settings}
    return Agent(INSTRUCTIONS, tools=services.tools, playbook=book, **settings)


async def reflect_with_clues(experience: Experience) -> Reflection:
    """A report's numbers are counts and sums of the services' records, which code can find."""
    reflection = await reflect(replace(experience, note=" ".join(clues(experience))))
    calls = [call for call in experience.wrong.tool_calls if not call.failed]
    return replace(reflection, working=working(calls, experience.right or ""))


def report(branch: Branch, year: int, week: int, wish: str = "") -> Case:
    events = Services().week(branch, year, week, "local")
    held = [event.visitors for event in events if event.status == "held"]
    return Case(
        f"Report on {branch} for week {week} of {year}. {wish}".strip(),
        f"events {len(held)}, cancelled {len(events) - len(held)}, visitors {sum(held)}",
    )


def same_report(answer: str, reference: str) -> bool:
    return _figures(answer) == _figures(reference)


def _figures(text: str) -> dict[str, str]:
    return dict(re.findall(r"(events|cancelled|visitors)\W{1,3}(\d+)", text.casefold()))
