import json

import pytest
from support import cast, finding, whole

import honed
from honed import Agent

RULE = "Say done after a refund."
CASES = [(f"Refund order {number}.", "done") for number in range(4)]


def clerk(request):
    """Refunds another amount once it has learned, so that no recorded call fits."""
    learned = RULE in whole(request)
    if request.prompt.startswith("refund"):
        return json.dumps({"next": {"answer": "done" if learned else "paid"}})
    order = request.prompt.splitlines()[-1]
    return json.dumps(
        {"next": {"tool": "refund", "arguments": {"order": order, "cents": 1 + learned}}}
    )


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def agent(refunds):
    @honed.tool(side_effects=True)
    def refund(order: str, cents: int) -> str:
        refunds.append(order)
        return "ok"

    return Agent(tools=[refund], model=cast(generator=clerk, reflector=finding(RULE)))


def test_no_job_runs_a_marked_tool_again_but_real_work_does(agent, refunds, caplog):
    learned = agent.learn(CASES, epochs=2, protect=[("Refund order 9.", "done")])
    agent.learn(CASES, fresh=True)
    agent.recheck(CASES)
    assert learned.rulings[0].usage.calls and learned.score.passed == len(CASES)
    assert refunds == [task for task, _ in CASES] and "several times" not in caplog.text
    agent.run(CASES[0][0])
    assert len(refunds) == len(CASES) + 1


def test_a_call_that_was_interrupted_is_not_made_again(refunds):
    class Killed(BaseException):
        pass

    @honed.tool(side_effects=True)
    async def refund(order: str, cents: int) -> str:
        refunds.append(order)
        raise Killed

    agent = Agent(tools=[refund], model=cast(generator=clerk))
    with pytest.raises(Killed):
        agent.learn(CASES[:1])
    assert agent.learn(CASES[:1]).score.errors == 0
    assert len(refunds) == 1


def test_a_job_warns_of_unmarked_tools_before_it_runs_one(caplog):
    warned = []

    def refund(order: str, cents: int) -> None:
        warned.append("may run refund several times" in caplog.text)

    Agent(tools=[refund], model=cast(generator=clerk)).learn(CASES[:1], gate=False)
    assert warned == [True]
