import json
from pathlib import Path

import pydantic
import pytest
from support import cast, whole

import honed
from honed import Agent, Case, read_tasks

SYSTEM = {"role": "system", "content": "Name the desk."}
PICTURE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}


def said(role, content):
    return {"role": role, "content": content}


def read(*rows, **columns):
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return read_tasks("a.jsonl", **columns)


def passed(cases, *replies, **settings):
    return Agent(model=cast(generator=list(replies))).evaluate(cases, **settings).passed


def test_spiders_query_is_the_reference_and_its_parse_tree_is_named_as_unused(caplog):
    row = {"db_id": "x", "question": "How many?", "query": "SELECT 2", "sql": {"select": []}}
    assert read(row) == [Case("How many?", "SELECT 2")]
    assert "Not used: 'db_id', 'sql'" in caplog.text


def test_birds_evidence_is_shown_where_there_is_one():
    rows = [{"question": "Open?", "evidence": e, "SQL": "SELECT 1"} for e in ("open is 'O'", "")]
    assert [case.task for case in read(*rows)] == ["Open?\n\nEvidence: open is 'O'", "Open?"]


def test_a_file_whose_references_are_not_found_is_refused_until_the_user_says():
    row = {"question": "How many?", "wanted": "2"}
    with pytest.raises(honed.InputError, match="'wanted', name it with --reference-column"):
        read(row)
    assert read(row, reference_column="wanted") == [Case("How many?", "2")]
    assert read(row, reference_column="none") == [Case("How many?")]
    assert read({"id": 1, "question": "How many?"}) == [Case("How many?")]


def test_a_passage_and_choices_are_shown_and_other_columns_only_if_asked(caplog):
    row = {"question": "Which?", "context": "Red is late.", "choices": ["red", "blue"]}
    row |= {"answer": "B", "why": "Blue is on time."}
    assert read(row) == [Case("Context: Red is late.\n\nWhich?\n\nChoices:\nA. red\nB. blue", "B")]
    assert "Not used: 'why'" in caplog.text
    assert read(row, show_columns=["Why"])[0].task.endswith("Why: Blue is on time.")


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["1", "0"], "answer": 1},
        {"choices": ["A. 1", "B. 0"], "answer": "B"},
        {"choices": {"label": ["A", "B"], "text": ["1", "0"]}, "answerKey": "B"},
    ],
)
def test_each_way_to_write_multiple_choice(row):
    assert read({"question": "Q", **row}) == [Case("Q\n\nChoices:\nA. 1\nB. 0", "B")]


def test_an_instruction_needs_no_input():
    rows = [{"instruction": "Greet.", "input": text, "output": "Hi"} for text in ("", "Ann")]
    assert [c.task for c in read(*rows)] == ["Instruction: Greet.", "Instruction: Greet.\n\nAnn"]


def test_any_ideal_of_an_evals_sample_is_right_but_a_list_as_the_answer_is_one_answer():
    cases = read({"input": [SYSTEM, said("user", "A refund?")], "ideal": ["billing", "money"]})
    assert cases[0].task == "Name the desk.\n\nA refund?"
    assert [passed(cases, reply) for reply in ("billing", "money", "sales")] == [1, 1, 0]
    assert read({"input": "Sort b, a", "answer": ["a", "b"]})[0].references == ('["a", "b"]',)


def test_the_last_assistant_message_of_a_chat_is_the_reference_and_all_before_it_the_task():
    talk = [SYSTEM, said("user", "Hi"), said("assistant", "Yes?"), said("user", "A refund?")]
    [case] = read({"messages": [*talk, said("assistant", "billing")]})
    assert case.reference == "billing" and "billing" not in case.task
    assert case.task.startswith("System: Name the desk.\n\nUser: Hi\n\nAssistant: Yes?\n\nUser: A")


def test_langfuse_leaves_archived_items_out_and_says_so(caplog):
    item = {"datasetId": "d", "input": {"text": "Refund?"}, "expectedOutput": "billing"}
    items = [{**item, "status": status, "metadata": None} for status in ("ACTIVE", "ARCHIVED")]
    Path("a.json").write_text(json.dumps({"data": items, "meta": {"page": 1}}))
    assert read_tasks("a.json") == [Case("Refund?", "billing")]
    assert "Archived items are left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        ("Note: shut,", "note: shut", "shut"),
        ("equals: 7,", "7", "8"),
        ("icontains: REFUND,not-contains: sorry", "A refund.", "A refund, sorry."),
        ('"contains-all: a, b",starts-with: x', "xab", "xa"),
        (r"regex: ^\d+$,is-json", "12", "012"),
    ],
)
def test_all_of_promptfoos_assertions_must_hold(cells, right, wrong):
    Path("a.csv").write_text(f"town,__expected1,__expected2\nYork,{cells}")
    assert (passed("a.csv", right), passed("a.csv", wrong)) == (1, 0)


@pytest.mark.parametrize("cell", ["llm-rubric: is kind", "similar(0.8): hi", "regex: ("])
def test_an_assertion_that_cannot_be_graded_is_refused_by_name(cell):
    Path("a.csv").write_text(f"question,__expected\nHi,{cell}")
    with pytest.raises(honed.InputError, match=f"row 2: .*{cell[:5]}"):
        passed("a.csv", "never asked")


class Ticket(pydantic.BaseModel):
    subject: str
    urgent: bool = False


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ({"subject": "Café"}, '{"subject": "Café"}'),
        (Ticket(subject="Late"), '{"subject": "Late", "urgent": false}'),
        ([SYSTEM, said("user", [{"type": "text", "text": "Late"}])], "Name the desk.\n\nLate"),
        (honed.Conversation((honed.Message("user", "Late"),)), "Late"),
    ],
)
def test_a_task_may_be_data_or_a_conversation(task, text):
    model = cast(generator="shipping")
    agent = Agent(model=model)
    assert agent.run(task).task.text == model.requests[0].prompt == text
    assert agent.learn([(task, "shipping")]).score.passed == 1
    assert agent.playbook.snapshot().entries[0].text == text


def test_rows_given_as_dicts_keep_their_reference_from_the_model():
    model = cast(generator="4")
    assert Agent(model=model).evaluate([{"question": "Two twos?", "answer": 4}]).passed == 1
    assert whole(model.requests[0]).strip() == "Two twos?"


@pytest.mark.parametrize(
    "task",
    [
        [said("user", [{"type": "text", "text": "What is this?"}, PICTURE])],
        {"photo": "data:image/png;base64,AAAA"},
        {"photo": b"\x89PNG"},
        b"\x89PNG",
    ],
)
def test_an_image_is_refused_before_any_call(task):
    model = cast(generator="a cat")
    with pytest.raises(honed.InputError, match=r"an image.*only text"):
        Agent(model=model).run(task)
    assert not model.requests


def test_a_file_with_images_is_refused():
    with pytest.raises(honed.InputError, match="line 1 holds an image"):
        read({"input": [said("user", [PICTURE])], "ideal": "a cat"})
    with pytest.raises(honed.InputError, match="only text, not the column 'image'"):
        read({"question": "What is this?", "image": "a.png", "answer": "a cat"})


def test_an_agent_with_an_output_type_repairs_to_it_and_returns_it():
    model = cast(generator='{"urgent": true}', repairer='{"subject": "Late", "urgent": true}')
    agent = Agent(model=model, output=Ticket)
    assert agent.run("Fill it in.").output == Ticket(subject="Late", urgent=True)
    assert agent.evaluate([("Fill it in.", Ticket(urgent=True, subject="Late"))]).passed == 1
    assert Agent(model=cast(generator="{}", repairer="{}"), output=Ticket).run("x").output is None
