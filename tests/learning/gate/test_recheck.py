import asyncio

import pytest
from support import asked, cast, finding, rules_of, whole

from honed import Agent, Playbook, ScriptedModel, Votes

STALE = "The count is in the field visitors."
TASKS = [(f"How many came to talk {name}?", "12") for name in "BCDE"]


def service(stale):
    return cast(generator=lambda request: "0" if stale and STALE in whole(request) else "12")


def test_recheck_retires_an_entry_that_now_does_harm_whatever_its_votes():
    book = Playbook()
    stale, harmless = book.add(STALE), book.add("Be brief.")
    Agent(model=service(stale=False)).learn(TASKS)
    assert book.votes()[stale.id] == Votes(helpful=4)
    ruling = Agent(model=service(stale=True)).recheck(TASKS)
    assert [entry.id for entry in ruling.changed] == [stale.id]
    assert rules_of(book) == [harmless.text]
    assert (book.why(stale.id).evidence.losses, book.log()[0].number) == (4, ruling.version)


def test_recheck_leaves_a_pinned_entry_and_a_playbook_that_works():
    book = Playbook()
    book.add(STALE, pinned=True)
    for stale in (True, False):
        assert Agent(model=service(stale)).recheck(TASKS).changed == ()
    assert book.version == 1


def test_recheck_finds_two_stale_entries_that_cover_for_each_other():
    book = Playbook()
    for text in (STALE, "Be brief.", f"Remember: {STALE}"):
        book.add(text)
    Agent(model=service(stale=True)).recheck(TASKS)
    assert rules_of(book) == ["Be brief."]


def test_a_long_search_for_a_stale_entry_makes_its_calls_together_and_still_finds_it():
    waiting, most = [], []

    async def answer(request):
        if STALE in whole(request):
            return "0"
        waiting.append(request)
        await asyncio.sleep(0.05)
        most.append(len(waiting))
        waiting.pop()
        return "12"

    Playbook().add(STALE)
    hopeless = [(f"How many came to play {number}?", "99") for number in range(12)]
    Agent(model=ScriptedModel(answer)).recheck([*hopeless, *TASKS], calls=100, concurrency=8)
    assert max(most[:12]) > 1 and rules_of(Playbook()) == []


def test_learning_notices_a_trusted_entry_that_starts_failing():
    Playbook().add(STALE)
    Agent(model=service(stale=True)).learn(TASKS)
    assert rules_of(Playbook()) == []


@pytest.mark.parametrize("place", [0, 37, 79])
def test_learning_finds_a_stale_rule_among_many_that_are_shown(place):
    book, others = Playbook(), [f"Mind shelf {number}." for number in range(80)]
    for text in [*others[:place], STALE, *others[place:]]:
        book.add(text)
    tasks = [(f"How many came to talk {number}?", "12") for number in range(8)]
    Agent(model=service(stale=True)).learn(tasks)
    assert rules_of(book) == others


def test_the_gate_soon_stops_looking_for_an_entry_to_blame_for_hopeless_tasks():
    book = Playbook()
    for number in range(80):
        book.add(f"Mind shelf {number}.")
    tasks = [(f"How many came to play {number}?", "99") for number in range(30)]
    [ruling] = Agent(model=service(stale=False)).learn(tasks).rulings
    assert 0 < ruling.usage.calls < len(tasks) and len(rules_of(book)) == 80


def test_a_stale_rule_is_found_beside_one_that_the_tasks_need():
    book, others = Playbook(), [f"Mind shelf {number}." for number in range(20)]
    for text in [*others, STALE]:
        book.add(text)

    def answer(request):
        return "12" if others[3] in whole(request) and STALE not in whole(request) else "0"

    Agent(model=cast(generator=answer)).recheck(TASKS, calls=100)
    assert rules_of(book) == others


@pytest.mark.parametrize(
    "pair",
    [
        ("Keep logs for 7 days.", "Keep logs for 70 days."),
        ("Send invoices to Oslo by post.", "Send invoices to Bergen by post."),
        ("Round the total.", "Don't round the total."),
        ("Sort the rows by date, ascending.", "Sort the rows by date, descending."),
        ("Convert miles to kilometres first.", "Convert kilometres to miles first."),
        ("Retry the upload.", "Retry the upload only on weekdays."),
        ("Считай платные лекции отдельно.", "Считай вечерние лекции отдельно."),
    ],
)
def test_entries_that_differ_stay_apart_even_if_the_model_calls_them_the_same(pair):
    book = Playbook()
    for text in pair:
        book.add(text)
    assert Agent(model=cast(curator="same")).dedupe().changed == ()
    assert rules_of(book) == list(pair)


REPEATS = ["Give every price in euros.", "Prices should be stated using euros."]


@pytest.mark.parametrize(("opinion", "left"), [("same", 1), ("different", 2)])
def test_a_copy_is_merged_by_code_and_a_paraphrase_only_if_the_model_agrees(opinion, left):
    book = Playbook()
    for text in (*REPEATS, REPEATS[0].lower()):
        book.add(text)
    model = cast(curator=opinion)
    Agent(model=model).dedupe()
    assert rules_of(book) == REPEATS[:left]
    assert len(asked(model, "curator")) == 1


def test_repeats_stay_apart_if_a_source_task_needs_both():
    def generator(request):
        return "12" if all(text in whole(request) for text in REPEATS) else "0"

    model = cast(generator=generator, reflector=list(map(finding, REPEATS)))
    Agent(model=model).learn(TASKS[:2], gate=False)
    ruling = Agent(model=cast(generator=generator, curator="same")).dedupe()
    assert rules_of(Playbook()) == REPEATS and "apart" in ruling.findings[0]
