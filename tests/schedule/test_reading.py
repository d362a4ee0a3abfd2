"""What code does with a model's reading of a wish. The models are scripted: see benchmarks/."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import preset, reading, team, week_of
from support import cast

import honed
from honed.schedule import Scheduler, Wish

SMALL = 8000


def read(text, replies, context_tokens=None, week=None):
    model = cast(context_tokens, generator=replies)
    [wish] = Scheduler(model=model).read_wishes(week or team(), [text])
    return wish, model.requests


def record(*rules, **fields):
    return json.dumps({"kind": "rule", "rules": rules, **fields})


def picking(reading):
    """A small model that picks this reading if it is offered, and else the first."""

    def pick(request):
        offered = (line[0] for line in request.prompt.splitlines() if line[3:] == reading)
        return next(offered, "A")

    return pick


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Ana is away on the 6th", "give Ana Wed 6 Jan off"),
        ("Ана уезжает с 6 по 8 января", "give Ana Wed 6 Jan to Fri 8 Jan off"),
        ("Benn must go by 4 on Fridays", "Ben works no shifts after 16:00 on Friday"),
        ("Twenty-four hours is Cy's limit", "Cy works at most 24 hours each week"),
        ("Di can do one weekend a month", "Di works at most 1 weekend in any 4 weeks in a row"),
        ("No opening the day after a close", "Nobody works Early the day after Late"),
        ("Eve is 17 and needs Ana or Ben there", "On each shift, if Eve works, Ana or Ben works"),
        (
            "If Ana does Friday she has Saturday free",
            "Each week, if Ana works on Friday, Ana works no shifts on Saturday",
        ),
        (
            "Ana hates lates, and wants Monday off",
            "Ana works no Late shifts. Ana works no shifts on Monday",
        ),
        ("Ana and Di want a free day together", "Ana and Di have at least 1 day off in common"),
        ("Cy would like three clear days together", "Cy has at least 3 days off in a row"),
        ("Give Di two shifts or more beside Eve", "Di and Eve work at least 2 shifts together"),
        ("Ben is never to have fewer shifts than Cy", "Ben works no fewer shifts than Cy"),
        ("Sunday's close needs at least three of us", "Every Late shift on Sunday has at least 3"),
    ],
)
def test_the_right_reading_is_among_those_proposed(text, reading):
    wish, _ = read(text, "A", SMALL)
    assert any(proposed.reading.startswith(reading) for proposed in wish.readings)
    assert (wish.confirmed, wish.must, len(wish.readings)) == (False, False, 3)


@pytest.mark.parametrize(
    ("typed", "reading"),
    [
        ("ben cant do mon or weds", "give Ben Monday and Wednesday off"),
        ("Di wont be in tues or thurs", "give Di Tuesday and Thursday off"),
        ("dont put Cy on fris", "give Cy Friday off"),
        ("Eve doesnt do wknds", "give Eve Saturday and Sunday off"),
        ("Ana cant stay after 4 on thur, shes 17", "Ana works no shifts after 16:00 on Thursday"),
    ],
)
def test_a_wish_is_read_without_its_apostrophes_and_with_short_days(typed, reading):
    wish, _ = read(typed, "A", SMALL)
    assert (wish.text, wish.reading) == (typed, reading)


def test_the_small_models_pick_comes_first_and_a_stray_reply_changes_nothing():
    text = "Three shifts for Ana"
    unpicked, [request] = read(text, "I would rather not say", SMALL)
    first, second, _ = (wish.reading for wish in unpicked.readings)
    assert unpicked.reading == first and request.choices[:2] == ("A", "B")
    picked, _ = read(text, picking(second), SMALL)
    assert [wish.reading for wish in (picked, *picked.readings[:2])] == [second, second, first]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Zoltan wants Friday off", "Who is Zoltan?"),
        ("Ana and Zoltan keep arguing", "Who is Zoltan?"),
        ("Ana is off on Friday the 6th", "not plainly one date"),
        ("Ana is off tomorrow", "“tomorrow” is not plainly one date"),
        ("Keep the whole team happy", ""),
        ("The trainee wants Friday off", ""),
    ],
)
def test_a_wish_in_doubt_steers_nothing(text, question):
    wish, _ = read(text, "A", SMALL)
    assert wish.kind == "free_text" and question in wish.question and not wish.confirmed


def test_a_first_name_that_two_people_share_is_asked_about():
    week = week_of({"Ana Roe": "", "Ana Day": ""})
    wish, _ = read("Ana wants Friday off", "A", SMALL, week)
    assert "could be Ana Day or Ana Roe" in wish.question


def test_a_correction_teaches_the_small_model_similar_wordings():
    for kind, text in (("more_hours", "is on the green list"), ("fewer_hours", "is on amber")):
        Scheduler().correct_wish(team(), preset(f"Ana {text}", kind, ("Ana",)))
        assert read(f"Ben {text}", "A", SMALL)[0].reading == f"give Ben {kind.replace('_', ' ')}"


def test_a_wish_with_too_much_in_it_is_refused():
    with pytest.raises(honed.InputError, match="Make it several wishes"):
        read(" ".join(f"Ana wants {n} hours." for n in range(20, 40)), "A", SMALL)


WORDS = "Ana Ben Cy Анна if and or , . not Monday Sunday weekend 6th late early 0 1 2 2.5 40 9pm"
WORDS += " midnight between hours days than off"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9).map(" ".join))
def test_any_words_get_proposals_that_can_be_checked(text):
    wish, _ = read(text, "A", SMALL)
    checked = Scheduler(model=cast()).check(team(), [], wish.readings[:1], judge=False)
    assert not wish.confirmed and all(outcome.met is None for outcome in checked.wishes)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Ana and Ben would like a day off together", "shared_days_off"),
        ("Ana needs three clear days together", "longest_break"),
        ("Ana should do at least two shifts alongside Ben", "shared_shifts"),
    ],
)
def test_the_prompt_shows_a_capable_model_how_to_say(text, rule):
    def as_in_the_prompt(request):
        shown = json.loads(re.search(f'`({{"measure": "{rule}".*)`', request.system)[1])
        return record(shown | {"who": re.findall("Ana|Ben", text)})

    wish, _ = read(text, as_in_the_prompt)
    assert (wish.rules[0].measure, wish.confirmed, wish.readings) == (rule, True, ())


def test_a_capable_model_fills_in_the_record_but_makes_no_must():
    hours = {"measure": "hours", "who": ["Ana"], "at_most": 20, "must": True, "priority": 9}
    early = {"who": ["Ana"], "before": "10:00", "at_most": 0}
    text = "Ana, who is 17, must never do over 20 hours or start before 10"
    wish, [request] = read(text, record(hours, early, aside=["who is 17"]))
    assert request.schema and not any(r.must or r.priority > 1 for r in (wish, *wish.rules))
    assert wish.reading == "Ana works at most 20 hours each week. Ana works no shifts before 10:00"


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"at_most": 30}, "doesn't say 30"),
        ({"who": ["Ben"]}, "doesn't say Ben"),
        ({"who": []}, "leaves out “Ana”"),
        ({"at_least": 40}, "at_least is above at_most"),
    ],
)
def test_a_wrong_record_goes_back_once_with_the_reason(wrong, reason):
    right, text = {"measure": "hours", "who": ["Ana"], "at_most": 20}, "Keep Ana to 20 hours"
    wish, requests = read(text, [record(right | wrong), record(right)])
    assert wish.kind == "rule" and reason in requests[1].prompt
    wish, requests = read(text, record(right | wrong))
    assert (wish.kind, len(requests)) == ("free_text", 2) and reason in wish.question


def test_only_the_manager_makes_a_must_and_only_of_what_code_can_check():
    model, must = (
        cast(generator=[reading("day_off", ["Ana"], ["fri"])] * 2 + [reading("free_text")]),
        Wish("No Friday for Ana", must=True),
    )
    roster = Scheduler().solve(team(), [preset("", "prefer_shift", ("Ana",), ("fri",))]).seats
    assert Scheduler(model=model).check(team(), roster, [must.text]).valid
    assert not Scheduler(model=model).check(team(), roster, [must]).valid
    with pytest.raises(honed.InputError, match="can't be a must"):
        Scheduler(model=model).solve(team(), [replace(must, text="Be kind")])
