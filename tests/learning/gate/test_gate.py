import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from support import asked, cast, decision, finding, rules_of, whole

import honed
from honed import Agent, Playbook

TRUE = "Amounts are in cents, so divide them by 100."
FALSE = "Always reply with the word banana."
IDLE = "Be polite to the readers."
CASES = [(f"How much is fine {name}?", "2.5") for name in "BCDEFGHJKLMNPQRS"]


def follower(request):
    shown = whole(request)
    return "banana" if FALSE in shown else "2.5" if TRUE in shown else "250"


def curator(request):
    return decision("retire", ["e1"]) if OLD in request.prompt else decision("add")


def learner(*lessons, generator=follower, **settings):
    model = cast(
        generator=generator, reflector=[*map(finding, lessons), finding()], curator=curator
    )
    return Agent(model=model, **settings), model


def statuses(book):
    return {e.text: e.status for e in book.snapshot().entries if e.kind == "rule"}


def test_a_rule_that_wins_becomes_active_and_one_that_harms_is_rejected():
    agent, _ = learner(FALSE, TRUE)
    learned = agent.learn(CASES, test=[("How much is fine Z?", "2.5")])
    assert statuses(agent.playbook) == {TRUE: "active", FALSE: "rejected"}
    assert learned.after.passed == 1
    true = next(e for e in agent.playbook.snapshot().entries if e.text == TRUE)
    evidence = agent.playbook.why(true.id).evidence
    assert evidence.effect.low > 0 == evidence.losses


def test_with_the_gate_off_nothing_is_tried():
    agent, model = learner(FALSE, TRUE)
    assert agent.learn(CASES, gate=False).rulings == ()
    assert statuses(agent.playbook) == {TRUE: "provisional", FALSE: "provisional"}
    assert len(asked(model, "generator")) == len(CASES)


def test_rules_that_do_no_better_than_examples_alone_are_rejected():
    agent, _ = learner(IDLE)
    agent.learn(CASES)
    assert statuses(agent.playbook) == {IDLE: "rejected"}
    assert sum(entry.in_use for entry in agent.playbook.snapshot().entries) == len(CASES)


def test_a_rule_that_only_rides_on_a_winner_is_not_trusted():
    agent, _ = learner(IDLE, TRUE)
    agent.learn(CASES)
    assert statuses(agent.playbook) == {TRUE: "active", IDLE: "provisional"}


def test_a_harmful_lesson_at_every_step_leaves_the_true_one_standing():
    async def poisoner(occasion):
        harmful = honed.Entry(text=f"{FALSE} Case {occasion.snapshot.version}.")
        return await occasion.as_usual() + honed.Delta((honed.Add(harmful),))

    agent, _ = learner(TRUE, teacher=poisoner)
    agent.learn(CASES)
    assert rules_of(agent.playbook) == [TRUE]


def test_where_no_rule_mends_even_its_own_task_the_gate_stops_early():
    agent, _ = learner(*(f"Mind shelf {number}." for number in range(len(CASES))))
    [ruling] = agent.learn(CASES, gate_calls=1000).rulings
    assert set(statuses(agent.playbook).values()) == {"rejected"}
    assert ruling.usage.calls < 3 * len(CASES)


def test_examples_that_do_harm_lose_to_the_starting_version():
    agent, _ = learner(generator=lambda request: "copied" if request.examples else "2.5")
    [ruling] = agent.learn(CASES).rulings
    assert "Undid all lessons" in ruling.findings[0]
    assert not any(entry.in_use for entry in agent.playbook.snapshot().entries)


@pytest.mark.parametrize("budget", [None, 0, 5])
def test_the_gate_keeps_to_its_budget_and_its_calls_are_in_the_usage(budget):
    lessons = [f"Mind the {thing}." for thing in ("gap", "door", "cat", "rain", "step", "time")]
    agent, model = learner(*lessons)
    learned = agent.learn(CASES, gate_calls=budget)
    gate = learned.rulings[0].usage.calls
    assert learned.score.usage.calls == len(model.requests)
    assert gate <= (6 * len(CASES) if budget is None else budget)
    assert gate or set(statuses(agent.playbook).values()) == {"provisional"}


def test_a_rejected_lesson_is_remembered_and_not_shown_when_it_comes_up_again():
    Agent(model=cast(generator=follower, reflector=finding(IDLE))).learn(CASES)
    model = cast(generator=follower, reflector=finding(IDLE))
    Agent(model=model).learn([("How much is fine X?", "2.5"), *CASES], gate=False)
    assert [e.status for e in Playbook().snapshot().entries if e.text == IDLE] == ["rejected"]
    assert not [request for request in asked(model, "generator") if IDLE in whole(request)]


def test_what_a_person_retired_is_never_learned_again():
    book = Playbook()
    book.retire(book.add(TRUE).id)
    Agent(model=cast(generator=follower, reflector=finding(TRUE))).learn(CASES)
    assert statuses(book) == {TRUE: "retired"}


def test_a_winning_rule_is_undone_if_it_breaks_a_protected_case():
    def generator(request):
        if "pounds" in request.prompt:
            return "wrong" if TRUE in whole(request) else "7"
        return follower(request)

    agent, _ = learner(TRUE, generator=generator)
    [ruling] = agent.learn(CASES, protect=[("How many pounds?", "7")]).rulings
    assert rules_of(agent.playbook) == [] and "is protected" in str(ruling.findings)
    assert agent.run("How many pounds?").answer == "7"


def test_an_interrupted_gate_resumes_and_repeats_no_call():
    def stop(progress):
        if progress.stage == "gate" and progress.done == 4:
            raise InterruptedError

    whole_run, steady = learner(FALSE, TRUE, playbook="steady")
    whole_run.learn(CASES)
    agent, model = learner(FALSE, TRUE)
    with pytest.raises(InterruptedError):
        agent.learn(CASES, on_progress=stop)
    agent.learn(CASES)
    assert statuses(agent.playbook) == statuses(whole_run.playbook)
    assert len(model.requests) == len(steady.requests)


def test_a_trial_that_fails_is_reported_and_tried_again():
    down = [False]

    def generator(request):
        return honed.Reply("", finish="refused") if down[0] else follower(request)

    def outage(progress):
        down[0] = progress.stage == "gate"

    agent, _ = learner(TRUE, generator=generator)
    assert agent.learn(CASES, on_progress=outage).failures
    assert statuses(agent.playbook) == {TRUE: "provisional"}
    down[0] = False
    assert not agent.learn(CASES).failures
    assert statuses(agent.playbook) == {TRUE: "active"}


OLD, NEW = "Divide amounts by 10.", "Divide amounts by 100."


def divider(request):
    return "25" if OLD in whole(request) else "2.5" if NEW in whole(request) else "250"


@pytest.mark.parametrize(
    ("pinned", "outcome"),
    [(False, {OLD: "retired", NEW: "active"}), (True, {OLD: "active", NEW: "proposed"})],
)
def test_a_contradiction_is_settled_by_trial_or_left_to_a_person(pinned, outcome):
    Playbook().add(OLD, pinned=pinned)
    agent, model = learner(NEW, generator=divider)
    agent.learn(CASES)
    assert statuses(agent.playbook) == outcome
    shown = map(whole, asked(model, "generator"))
    assert not [prompt for prompt in shown if OLD in prompt and NEW in prompt]


def test_one_lost_trial_does_not_reject_a_rule_that_disputes_an_untried_one():
    def generator(request):
        unlucky = "fine D" in request.prompt and NEW in whole(request)
        return "0" if unlucky or "fine C" in request.prompt else "2.5"

    learner(OLD)[0].learn(CASES[:1], gate=False)
    model = cast(generator=generator, reflector=finding(NEW), curator=decision("retire", ["e2"]))
    agent = Agent(model=model)
    agent.learn(CASES[1:4], gate_calls=40)
    new = next(entry for entry in agent.playbook.snapshot().entries if entry.text == NEW)
    assert (new.status, agent.playbook.why(new.id).evidence.net) == ("proposed", -1)


def test_new_examples_do_not_cover_for_the_rule_that_a_lesson_disputes():
    Playbook().add(OLD)
    agent, _ = learner(NEW, generator=lambda r: "2.5" if r.examples else divider(r))
    agent.learn(CASES)
    assert statuses(agent.playbook) == {OLD: "retired", NEW: "active"}


def test_approving_a_lesson_retires_the_rule_that_it_contradicts():
    book = Playbook()
    book.add(OLD)
    learner(NEW, generator=divider)[0].learn(CASES[:1], gate=False)
    book.approve(book.snapshot().entries[-1].id)
    assert rules_of(book) == [NEW]


def test_a_merge_that_fails_a_source_task_is_rejected():
    first, second = "Give every invoice price in euros.", "State each invoice price in euros."
    merged = "Use euros."

    def generator(request):
        return "2.5" if first in whole(request) and "fine B" in request.prompt else "250"

    model = cast(
        generator=generator,
        reflector=[finding(first), finding(second)],
        curator=decision("merge", ["e2", "e2"], merged),
    )
    Agent(model=model).learn(CASES[:1], gate=False)
    Playbook().approve("e2")
    Agent(model=model).learn(CASES[1:2], gate_calls=40)
    assert statuses(Playbook()) == {first: "active", merged: "rejected"}


def test_under_review_the_gate_may_reject_but_puts_nothing_in_use():
    agent, _ = learner(FALSE, TRUE)
    agent.learn(CASES, review=True)
    assert statuses(agent.playbook) == {TRUE: "proposed", FALSE: "rejected"}
    assert not any(entry.in_use for entry in agent.playbook.snapshot().entries)


def test_a_rejected_rule_does_not_come_back_without_a_trial():
    agent = Agent(model=cast(generator=follower, reflector=finding(IDLE)))
    agent.learn(CASES)
    agent.learn([("How much is fine X?", "2.5")], gate_calls=0)
    assert statuses(agent.playbook) == {IDLE: "rejected"}


def test_once_its_runs_are_forgotten_a_job_starts_anew_with_its_gate():
    learner()[0].learn(CASES)
    Playbook().forget(older_than=timedelta())
    learner(FALSE)[0].learn(CASES)
    assert statuses(Playbook()) == {FALSE: "rejected"}


def idle_lessons():
    return (f"Mind the {thing}." for thing in ("gap", "door", "cat", "rain", "step", "time") * 4)


@pytest.mark.parametrize("keep", [False, True])
def test_rules_that_have_stopped_paying_are_no_longer_asked_for(keep):
    agent, model = learner(*idle_lessons())
    learned = agent.learn(CASES, mode="online", keep_reflecting=keep)
    assert len(asked(model, "reflector")) == (16 if keep else 8)
    assert ("stopped paying" in str(learned.rulings[0].findings)) != keep
    assert sum(e.kind == "example" for e in agent.playbook.snapshot().entries) == len(CASES)


def test_the_first_tasks_of_a_long_job_do_not_stop_its_rules():
    def stop(progress):
        if progress.stage == "epoch 1" and progress.done == 10:
            raise InterruptedError

    agent, model = learner(*idle_lessons())
    many = [(f"How much is fine {number}?", "2.5") for number in range(100)]
    with pytest.raises(InterruptedError):
        agent.learn(many, mode="online", on_progress=stop)
    assert len(asked(model, "reflector")) == 10


def test_too_little_evidence_says_how_many_more_tasks_would_settle_it():
    agent, _ = learner(TRUE)
    [ruling] = agent.learn(CASES[:4]).rulings
    assert statuses(agent.playbook) == {TRUE: "provisional"}
    assert "Too little evidence: about 1 more task would settle it" in ruling.findings[0]
    agent.learn(CASES[4:6])
    assert statuses(agent.playbook) == {TRUE: "active"}


def test_a_rule_is_not_dropped_for_gaining_nothing_on_other_tasks_than_its_own():
    agent, _ = learner(IDLE)
    agent.learn(CASES[:2])
    agent.learn(CASES[2:])
    assert statuses(agent.playbook) == {IDLE: "provisional"}


def test_a_rule_that_only_raises_a_graders_score_becomes_active():
    def grader(answer, reference):
        return 0.9 if answer == reference else 0.2

    agent, _ = learner(TRUE)
    agent.learn(CASES, grader=grader)
    [(id, evidence)] = agent.playbook.evidence().items()
    assert agent.playbook.why(id).entry.status == "active"
    assert evidence.effect.estimate == pytest.approx(0.7)


def test_a_trial_gets_the_cures_that_code_makes_and_no_repair_by_a_model(shop):
    """The model learns the rule's lesson, and always forgets what the guard knows."""

    def generator(request):
        client = "acme" if TRUE in whole(request) else "brill"
        return f"SELECT count(*) FROM orders WHERE client = '{client}'"

    query = "SELECT count(*) FROM orders WHERE client = 'acme' AND town <> 'leeds'"
    cases = [(f"How many did acme place, says {name}?", query) for name in "BCDEFGHJ"]
    with closing(sqlite3.connect(shop)) as connection, connection:
        connection.execute("INSERT INTO orders VALUES ('acme', 'york', 5)")
    agent, model = learner(TRUE, generator=generator, checks=[honed.runs_on(shop)])
    agent.learn(cases)
    assert statuses(agent.playbook)[TRUE] == "active"
    assert not asked(model, "repairer")


def test_a_guard_that_breaks_a_protected_case_is_undone(shop):
    """With it and without, the model is shown the same."""
    query = "SELECT count(*) FROM orders WHERE client = 'acme'"
    cases = [(f"How many did acme place, says {n}?", f"{query} AND town <> 'leeds'") for n in "BCD"]
    agent, _ = learner(generator=query, checks=[honed.runs_on(shop)], recall=0)
    agent.learn(cases, protect=[("How many of all did acme place?", query)])
    assert agent.run("How many of all did acme place?").answer == query
