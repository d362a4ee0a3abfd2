import json
import re

from support import asked, cast, finding, rules_of, whole

from honed import Playbook
from honed.library.assistant import assistant, report, same_report
from honed.library.services import Services

IDS = "archive returns only ids: pass them to cards."
HELD = "Count only cards whose status is held."


def test_the_services_have_their_habits():
    one, two = Services(1), Services(2)
    ids = one.archive("Central", 2025, 11, "local")
    assert len(ids) == 3 and ids != one.archive("Central", 2025, 11)
    assert one.archive("Central", 2025, 30) == []
    assert one.cards(one.schedule("Central", 2026, 11, short=True)) == one.schedule(
        "Central", 2026, 11
    )
    assert [c["attended"] for c in two.cards(ids)] == [c["visitors"] for c in one.cards(ids)]


def clerk(request):
    """Does what its rules say, and no more."""
    if week := re.match(r"Report on (\w+) for week (\d+) of (\d+)", request.prompt):
        arguments = {"branch": week[1], "year": week[3], "week": week[2], "clock": "local"}
        return json.dumps({"next": {"tool": "archive", "arguments": arguments}})
    tool, _, result = request.prompt.split(" ", 2)
    if tool == "archive" and IDS in request.system:
        return json.dumps({"next": {"tool": "cards", "arguments": {"ids": json.loads(result)}}})
    cards = json.loads(result) if tool == "cards" else []
    held = [c["visitors"] for c in cards if c["status"] == "held" or HELD not in request.system]
    answer = f"events {len(held)}, cancelled {len(cards) - len(held)}, visitors {sum(held)}"
    return json.dumps({"next": {"answer": answer}})


def test_clues_and_practice_turn_one_failure_into_two_rules_and_worked_calls():
    def reflector(request):
        if "returned only names or ids" in request.prompt:
            return finding(IDS)
        clue = 'sum of visitors over the records whose status is "held"'
        return finding(HELD if clue in request.prompt else "")

    book, model, case = (
        Playbook(),
        cast(generator=clerk, reflector=reflector),
        report("Central", 2025, 13),
    )
    agent = assistant(book, Services(), model=model)
    learned = agent.learn([case], grader=same_report, gate=False)
    assert (learned.score.passed, learned.score.usage.calls) == (0, len(model.requests))
    assert rules_of(book)[1:] == [IDS, HELD]
    assert not [r for r in asked(model, "generator") if case.reference in whole(r)]
    [example] = [entry for entry in book.snapshot().entries if entry.kind == "example"]
    assert [call.tool for call in example.tool_calls] == ["archive", "cards"]

    other = report("Hillcrest", 2024, 12)
    assert same_report(agent.run(other.task).answer, other.reference)
    assert '{"next": {"tool": "cards"' in model.requests[-3].examples[1][1]
