"""An assistant learns to write a library's weekly report, and relearns when a service changes.

    python examples/library_assistant.py [MODEL]

The services have habits that their descriptions don't tell. The archive returns only ids, whose
cards are fetched apart, and a cancelled event keeps its bookings as `visitors`. In version 2,
`visitors` holds the bookings of every event, and `attended` those who came.
"""

import json
import random
import re
import sys
from dataclasses import replace
from typing import Literal

import honed

Branch = Literal["Central", "Riverside", "Hillcrest"]
INSTRUCTIONS = (
    "You write a library's weekly report from its services. "
    "The answer has the form: events N, cancelled N, visitors N"
)


class Services:
    def __init__(self, version: int = 1) -> None:
        self.version = version

    def archive(self, branch: Branch, week: int) -> list[str]:
        """A week's events."""
        return [f"{branch}-{week}-{number}" for number in range(3)]

    def cards(self, ids: list[str]) -> list[dict]:
        """Details of events."""
        return [self._card(id) for id in ids]

    def _card(self, id: str) -> dict:
        if not re.fullmatch(r"\w+-\d+-[012]", id):
            raise ValueError(f"There is no event {id!r}.")
        came = random.Random(id).randint(8, 90)
        card = {"id": id, "status": "cancelled" if id.endswith("1") else "held", "visitors": came}
        if self.version == 1:
            return card
        return card | {"visitors": came * 4 // 3 + 5, "attended": came}


def report(branch: Branch, week: int) -> honed.Case:
    """A task, with the report that a librarian would write."""
    cards = Services().cards(Services().archive(branch, week))
    held = [card["visitors"] for card in cards if card["status"] == "held"]
    right = f"events {len(held)}, cancelled {len(cards) - len(held)}, visitors {sum(held)}"
    return honed.Case(f"Report on {branch} for week {week}.", right)


def figures(text: str) -> dict[str, str]:
    return dict(re.findall(r"(events|cancelled|visitors)\W{1,3}(\d+)", text.casefold()))


def same_report(answer: str, reference: str) -> bool:
    return figures(answer) == figures(reference)


def clue(experience: honed.Experience) -> str:
    """Work out where the right number comes from. A small model can't, but can follow a clue."""
    results = {call.tool: call.result for call in experience.wrong.tool_calls if not call.failed}
    if "cards" not in results:
        return "archive returns only ids: call archive first, then pass its ids to cards."
    cards, wanted = json.loads(results["cards"]), figures(experience.right or "").get("visitors")
    for status in ("held", "cancelled"):
        for field in ("visitors", "attended"):
            total = sum(card.get(field, 0) for card in cards if card["status"] == status)
            if str(total) == wanted:
                return f"For visitors, add up {field} over the cards whose status is {status!r}."
    return ""


async def reflect_with_a_clue(experience: honed.Experience) -> honed.Reflection:
    return await honed.reflect(replace(experience, note=clue(experience)))


def assistant(services: Services, model: honed.Model | str | None) -> honed.Agent:
    read_only = honed.tool(side_effects=False)
    return honed.Agent(
        INSTRUCTIONS,
        tools=[read_only(services.archive), read_only(services.cards)],
        reflector=reflect_with_a_clue,
        recall=2,  # Worked calls are long, and two show all that there is to copy.
        playbook="assistant",
        model=model,
    )


def main(model: honed.Model | str | None = None) -> None:
    unseen = [report("Hillcrest", week) for week in range(1, 5)]
    for version, branch in ((1, "Central"), (2, "Riverside")):
        tasks = [report(branch, week) for week in range(1, 11)]
        agent = assistant(Services(version), model)
        learned = agent.learn(tasks, test=unseen, grader=same_report)
        print(learned.diff, *(f for ruling in learned.rulings for f in ruling.findings), sep="\n")
        scores = f"{learned.before.passed} before, {learned.after.passed} after"
        print(f"Version {version}, right of {len(unseen)}: {scores}")
        # Ten tasks seldom prove a rule. Here a librarian would read those that stayed, and approve.
        for entry in agent.playbook.snapshot().entries:
            if entry.is_on_trial:
                agent.playbook.approve(entry.id)


if __name__ == "__main__":
    main(*sys.argv[1:2])
