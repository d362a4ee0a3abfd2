import json
import re

from support import asked, cast, finding, rules_of, whole

from honed import Playbook
from honed.library.assistant import assistant, report, same_report
from honed.library.services import Services

IDS = "archive returns only ids: pass them to cards."
HELD = "Count only cards whose status is held."
ATTENDED = "Count only cards whose status is held, by attended."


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
    tool, _, result = request.prompt.splitlines()[0].split(" ", 2)
    if tool == "archive" and IDS in request.system:
        return json.dumps({"next": {"tool": "cards", "arguments": {"ids": json.loads(result)}}})
    cards = json.loads(result) if tool == "cards" else []
    field = "attended" if ATTENDED in request.system else "visitors"
    held = [c[field] for c in cards if c["status"] == "held" or "is held" not in request.system]
    answer = f"events {len(held)}, cancelled {len(cards) - len(held)}, visitors {sum(held)}"
    return json.dumps({"next": {"answer": answer}})


def test_clues_and_practice_turn_one_failure_into_two_rules_and_worked_calls():
    def reflector(request):
        if "call archive first, then pass its ids to cards" in request.prompt:
            return finding(IDS)
        clue = "add up visitors over only the records whose status is 'held'"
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
    assert example.answer == case.reference and "72+16 = 88" in example.working

    other = report("Hillcrest", 2024, 12)
    assert same_report(agent.run(other.task).answer, other.reference)
    assert '{"next": {"tool": "cards"' in model.requests[-3].examples[1][1]


def test_an_answer_whose_data_was_never_fetched_is_not_kept_to_be_copied():
    book = Playbook()
    agent = assistant(book, Services(), model=cast(generator=clerk))
    agent.learn([report("Central", 2025, 13)], grader=same_report, gate=False)
    assert [entry.kind for entry in book.snapshot().entries] == ["rule"]


def test_a_week_with_no_cancelled_event_does_not_suggest_counting_all_records():
    def miscounts(request):
        return clerk(request).replace("visitors 112", "visitors 88")

    book, model = Playbook(), cast(generator=miscounts)
    agent = assistant(book, Services(), model=model)
    book.add(IDS)
    agent.learn([report("Riverside", 2025, 12)], grader=same_report, gate=False)
    [request] = asked(model, "reflector")
    assert "visitors 88" in request.prompt and "Clue" not in request.prompt


def test_a_few_tasks_pay_for_the_trials_that_replace_a_stale_rule():
    revision = json.dumps({"action": "revise", "ids": ["e3"], "text": ATTENDED})
    model = cast(generator=clerk, reflector=lambda _: finding(ATTENDED), curator=lambda _: revision)
    book = Playbook()
    agent = assistant(book, Services(2), model=model)
    book.add(IDS)
    book.add(HELD)
    cases = [report("Central", 2025, week) for week in (11, 12, 13, 14)]
    learned = agent.learn(cases, grader=same_report)
    assert "and took the place" in learned.rulings[0].findings[0]
    assert rules_of(book)[1:] == [IDS, ATTENDED]
