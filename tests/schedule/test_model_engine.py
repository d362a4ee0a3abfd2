import json

import pytest
from stores import team, week_of
from support import asked, cast

import honed
from honed.schedule import Scheduler

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
ALL_ON_ANA = json.dumps({f"{d} {shift}": ["Ana"] for d in DAYS for shift in ("Early", "Late")})


def changes(shift, remove, add):
    return json.dumps({"changes": [{"shift": shift, "remove": remove, "add": add}]})


def test_a_capable_model_edits_seats_from_the_evidence():
    week = week_of({"Ana": "", "Ben": ""}, {"Early": 1, "Late": 1}, days=1)
    edits = [changes("Mon Late", "Ben", "Ana"), changes("Mon Late", "Ana", "Ben")]
    model = cast(generator='{"Mon Early": ["Ana"], "Mon Late": ["Ana"]}', repairer=edits)
    result = Scheduler(model=model).solve(week, engine="loop")
    assert result.valid and result.run.rounds == 2
    assert [(d.by, d.patch) for d in result.run.drafts] == [
        ("model", ""),
        ("model", "Mon Late: Ben for Ana"),
    ]
    first, second = asked(model, "repairer")
    assert "Ana works Early and Late on Monday" in first.prompt
    assert "Ben is not on Mon Late" in second.prompt


@pytest.mark.parametrize("pick", [0, -1])
def test_scored_moves_lead_to_a_valid_roster_and_say_who_chose(pick):
    model = cast(generator=ALL_ON_ANA, repairer=lambda request: request.choices[pick])
    result = Scheduler(model=model).solve(team(), engine="loop", edits="scored")
    assert result.valid
    assert {draft.by for draft in result.run.drafts[1:]} <= {
        "code",
        "model, among moves scored by code",
    }


def test_the_solver_never_quietly_finishes_the_models_work():
    model = cast(generator=ALL_ON_ANA, repairer='{"changes": []}')
    result = Scheduler(model=model).solve(team(), engine="loop")
    assert (result.valid, result.run.stop, result.conflicts) == (False, "repeated", ())


def test_a_draft_that_is_no_roster_is_an_error():
    with pytest.raises(honed.ModelError, match="nobody named 'Zed'"):
        Scheduler(model=cast(generator='{"Mon Early": ["Zed"]}')).solve(team(), engine="loop")


def test_no_model_is_asked_to_solve_an_impossible_week():
    result = Scheduler().solve(week_of({"Ana": ""}, {"Early": 2}, days=1), engine="loop")
    assert result.conflicts == ("Monday's Early needs exactly 2 people",)
