import json

import pytest
from support import cast

import honed
from honed import Agent


def graded(answer, reference, grader=None, checks=(), **scripts):
    agent = Agent(checks=checks, model=cast(generator=answer, **scripts))
    return agent.evaluate([("task", reference)], grader=grader)


@pytest.mark.parametrize(
    ("answer", "reference", "grader", "right"),
    [
        (" PARIS ", "Paris", None, True),
        ("Paris, France", "Paris", None, False),
        ("2.00", "2.0", None, True),
        ("2.00", "2.0", "exact", False),
        ("It comes to $1,234.50.", "1234.5", None, True),
        ("0.3333", "0.33", None, True),
        ("15.54", "15.5", None, False),
        ("2.4", "2", None, False),
        ("0", "0.004", None, False),
        ("-5", "5", None, False),
        ("2.5", "2,5", None, True),
        ("12345678901234", "12345678901235", None, False),
        ("no idea", "5", None, False),
        ('{"b": 1.0, "a": [1, 2]}', '{"a": [1, 2], "b": 1}', "json", True),
        ('{"a": true}', '{"a": 1}', "json", False),
        ("not JSON", "{}", "json", False),
        ("abc", "ABC!", lambda answer, reference: answer.upper() in reference, True),
    ],
)
def test_grading(answer, reference, grader, right):
    assert graded(answer, reference, grader).passed == right


@pytest.mark.parametrize(
    ("answer", "reference", "right"),
    [
        ("SELECT town FROM orders ORDER BY 1 DESC", "SELECT DISTINCT town FROM orders", True),
        ("SELECT ROUND(AVG(cents), 2) FROM orders", "SELECT AVG(cents) FROM orders", True),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", True),
        ("SELECT NULL UNION SELECT 1", "SELECT 1.0 UNION SELECT NULL", True),
        ("SELECT town FROM towns", "SELECT town FROM orders", False),
        ("SELECT town, 1 FROM towns", "SELECT town FROM towns", False),
    ],
)
def test_queries_are_graded_by_their_rows(shop, answer, reference, right):
    assert graded(answer, reference, checks=[honed.runs_on(shop)]).passed == right


def test_a_judge_decides_and_its_call_is_counted():
    same = json.dumps({"explanation": "both say Paris", "same": True})
    model = cast(generator="It is Paris", grader=same)
    score = Agent(model=model).evaluate([("task", "Paris")], grader="judge")
    assert (score.passed, score.usage.calls) == (1, 2)


@pytest.mark.parametrize(
    "grader", [lambda answer, reference: 1 / 0, lambda answer, reference: "no"]
)
def test_a_broken_grader_is_an_error_and_not_a_wrong_answer(grader):
    score = graded("a", "a", grader)
    assert (score.passed, score.errors) == (0, 1)


def test_a_bad_reference_is_refused_before_any_call(shop):
    model = cast(generator="SELECT 1")
    agent = Agent(checks=[honed.runs_on(shop)], model=model)
    with pytest.raises(honed.InputError, match=r"task 2: .*no such table"):
        agent.learn([("a", "SELECT 1"), ("b", "SELECT * FROM absent")])
    assert (model.requests, agent.playbook.version) == ([], 0)
