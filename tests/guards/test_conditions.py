import json
from decimal import Decimal

import pydantic
import pytest

from honed import InputError, Playbook

BOOKED = {"cabin": "basic", "made": "2024-05-01", "legs": [{"fare": 120}, {"fare": 80}]}


def said(*calls):
    """A conversation with these calls: (tool, arguments, result)."""
    messages = [{"role": "user", "content": "Change my trip, please."}]
    for at, (tool, arguments, result) in enumerate(calls):
        call = {"id": str(at), "function": {"name": tool, "arguments": json.dumps(arguments)}}
        text = result if isinstance(result, str) else json.dumps(result)
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": str(at), "content": text},
        ]
    return messages


def blocks(condition, arguments=None, messages=None):
    book = Playbook()
    book.add("Don't.", on="change", block_if=condition, enforce=True)
    return bool(book.guards().check("change", arguments or {}, messages))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("call.name == 'change' && call.arguments.id == 'A'", True),
        ("last_result('trip').cabin == 'basic'", False),
        ("last_result('trip', {'id': call.arguments.id}).cabin == 'basic'", True),
        ("last_result('never') == null", True),
        ("sum(last_result('trip', {'id': 'A'}).legs.map(l, l.fare)) == 200", True),
        ("now - time(calls[0].result.made) > duration('24h')", True),
        ("calls.exists(c, c.failed)", True),
        ("task.contains('please') && messages.all(m, m.role == 'user')", True),
        ("'orders' in sql('select o.id from ORDERS o').tables", True),
    ],
)
def test_a_condition_sees_what_came_before(condition, holds, caplog):
    messages = said(
        ("trip", {"id": "A"}, BOOKED),
        ("trip", {"id": "B"}, {"cabin": "first"}),
        ("trip", {"id": "A"}, "Error: timed out"),
    )
    assert blocks(condition, {"id": "A"}, messages) is holds
    assert not caplog.text


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("call.arguments.x >", "line 1, column 19"),
        ("true &&\n  colls.size() > 1", "line 2, column 3"),
        ("__import__('os').system('x')", "__import__"),
        ("size(task)", "true or false"),
        ("answer == ''", "can't see `answer`"),
        ("true" + " && true" * 300, "2,000 characters"),
        ("size(task" + " + task" * 13 + ") > 1", "at most 12"),
        ("task.replace('', task) == ''", "not at all"),
        ("[task].all(a, " * 6 + "true" + ")" * 6, "nested"),
    ],
)
def test_a_condition_that_cannot_work_is_refused_with_its_cause(condition, cause):
    with pytest.raises(InputError, match=cause):
        Playbook().add("Don't.", on="change", block_if=condition)
    assert Playbook().version == 0


@pytest.mark.parametrize(
    ("condition", "arguments"),
    [
        ("call.arguments.missing > 1", {}),
        ("1 / call.arguments.n > 1", {"n": 0}),
        ("call.arguments.n", {"n": "true"}),
        ("time(call.arguments.n) < now", {"n": "soon"}),
        ("call.arguments.n.all(a, call.arguments.n.all(b, a != -b - 1))", {"n": [*range(3000)]}),
        ("call.arguments.n != ''", {"n": "x" * 4_000_001}),
        (
            "[task + task + task + task].all(a, [a + a + a + a].all(b, b + b + b + b != ''))",
            {"n": "x" * 3_000_000},
        ),
    ],
    ids=["field", "zero", "type", "helper", "steps", "data", "memory"],
)
def test_a_condition_that_errs_or_exceeds_a_limit_blocks_nothing_and_is_reported(
    condition, arguments, caplog
):
    assert not blocks(condition, arguments)
    assert "e1 could not be checked" in caplog.text
    [firing] = Playbook().firings("e1")
    assert firing.error and not firing.blocked


@pytest.mark.parametrize("value", [2**70, "\ud83d", "a\0b", float("nan"), {"a": [None]}, b"x"])
def test_an_odd_argument_does_not_get_a_call_past_its_guard(value):
    assert blocks("call.arguments.force", {"force": True, "other": value})


def test_a_decimal_is_a_number_wherever_it_stands():
    class Line(pydantic.BaseModel):
        price: Decimal

    def change(lines: list[Line]) -> str:
        return "changed"

    assert blocks("call.arguments.price > 50", {"price": Decimal("50.01")})
    Playbook().edit("e1", block_if="call.arguments.lines.exists(l, l.price > 50)", enforce=True)
    guarded = Playbook().guards().wrap(change)
    assert [guarded([Line(price=price)]) == "changed" for price in (50, "50.01")] == [True, False]


def test_mixing_kinds_of_number_is_warned_of_with_its_cure(caplog):
    order = {"price": 59.99, "count": 2}
    assert not blocks("call.arguments.price * call.arguments.count > 100", order)
    assert [("double(value)" in message) for message in caplog.messages] == [True, True]
    with pytest.raises(InputError, match="as a decimal"):
        blocks("double(call.arguments.price) > 100")
    assert blocks("double(call.arguments.price) * double(call.arguments.count) > 100.0", order)
