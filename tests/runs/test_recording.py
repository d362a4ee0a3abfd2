import json
import tracemalloc
from pathlib import Path

import openpyxl
import pytest
from support import cast

import honed
from honed import Agent, Feedback, Playbook


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def write(*rows, name="runs.jsonl"):
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).write_text("\n".join(lines))
    return name


def line(id, **more):
    return {"id": id, "messages": chat(f"What does {id} owe?", "250")} | more


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".honed").iterdir())


def test_every_bad_line_is_named_and_the_rest_are_recorded_only_if_asked(cli):
    write(line("a"), "{broken", line("b", time="Tuesday"), line("c", feedback={"score": 7}))
    write(line("d"), name="more.jsonl")
    refused = cli("record", "runs.jsonl", "more.jsonl")
    assert refused.exit_code == 2 and not Playbook().runs()
    assert all(f"runs.jsonl, line {number}: " in refused.stderr for number in (2, 3, 4))
    done = cli("record", "runs.jsonl", "more.jsonl", "--skip-bad", "--json").data
    assert done["ids"] == ["a", "d"] and [bad["line"] for bad in done["skipped"]] == [2, 3, 4]


def test_a_line_gives_time_feedback_and_tools_and_nothing_else_is_kept(cli, any_store):
    feedback = {"score": 0.5, "note": "Cents.", "correction": 2.5}
    write(line("a", time="2027-04-05T09:30Z", feedback=feedback, label="withheld"), line("b"))
    Path("tools.json").write_text(json.dumps([{"name": "ledger"}], indent=1))
    cli("record", "runs.jsonl", "--tools", "tools.json")
    shown = cli("runs", "show", "a", "--json").data
    assert shown["messages"] == [
        {"role": "user", "text": "What does a owe?"},
        {"role": "assistant", "text": "250"},
    ]
    assert shown["feedback"] == feedback | {"passed": False, "correction": "2.5"}
    assert (shown["time"], shown["tools"][0]["name"]) == ("2027-04-05T09:30:00+00:00", "ledger")
    assert "withheld" not in repr(Playbook().runs())
    assert "score 0.5" in cli("runs", "show", "a").stdout
    for options, ids in [
        (["--failed"], ["a"]),
        (["--search", "OWE b?"], []),
        (["--search", "cENTS"], ["a"]),
    ]:
        assert [run["id"] for run in cli("runs", "list", *options, "--json").data["runs"]] == ids
    assert "What does b owe?" in cli("runs", "list").stdout


def test_recording_again_undoes_no_later_feedback_but_a_changed_line_counts():
    book = Playbook()
    book.record_file(write(line("a", feedback={"score": 1})))
    assert book.stored_run("a").feedback == Feedback(True, score=1)
    book.feedback("a", passed=False)
    book.record_file("runs.jsonl")
    assert book.stored_run("a").failed
    book.record_file(write(line("a", feedback={"passed": True})))
    assert not book.stored_run("a").failed


def test_a_conversation_may_grow_until_its_answer_is_judged():
    book, texts = Playbook(), ["Sum?", "250", "In dollars.", "2.50", "And in euros?", "2.30"]
    for count in (2, 4, 3):
        book.record("a", chat(*texts[:count]))
    assert book.stored_run("a").run.answer == "2.50"
    book.feedback("a", passed=True)
    with pytest.raises(honed.InputError, match="Another run"):
        book.record("a", chat(*texts))


def test_a_run_of_format_0001_is_the_same_run_when_its_file_is_recorded_again(caplog):
    book, messages = Playbook(), chat("Sum?", "250", "In dollars.", "2.50")
    book.record("a", "2.50", task="Sum?\n\nIn dollars.")  # All that it kept of them.
    book.feedback("a", passed=True)
    before = book.runs()
    book.record_file(write(line("a", messages=messages, feedback={"score": 0})))
    assert book.runs() == before and not caplog.text


def test_every_part_of_a_conversation_is_masked_and_redacted():
    text = "Ada's key is sk-" + "a1" * 12
    call = {"id": "c", "function": {"name": "f", "arguments": json.dumps({"who": [text]})}}
    messages = [
        *chat(text, text),
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": text},
        *chat(text),
    ]
    tools = [{"name": "f", "description": text, "parameters": {"default": text}}]
    row = line(
        "a", messages=messages, system=text, tools=tools, feedback={"score": 0, "note": text}
    )
    Playbook(redact=lambda text: text.replace("Ada", "X")).record_file(write(row))
    assert b"X's key" in stored_bytes()
    assert b"Ada" not in stored_bytes() and b"sk-a1" not in stored_bytes()


def test_a_large_file_is_read_in_bounded_memory():
    book = Playbook()
    book.record_file(write(line("first")))
    write(*(line(n, messages=chat("Why?", "." * 200_000)) for n in range(100)))
    tracemalloc.start()
    assert len(book.record_file("runs.jsonl")) == 100
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("runs.jsonl").stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.csv", 'id,passed,note,score\na,no,"Cents, not dollars.",\nb,,,1\nc,,,\n'),
        ("f.csv", "Reviews\n\nID;Passed;Note;Score\na;FALSE;Cents, not dollars.;\nb;;;100%\n"),
        (
            "f.jsonl",
            '{"id": "a", "passed": false, "note": "Cents, not dollars."}\n'
            '{"id": "b", "feedback": {"score": 1}}',
        ),
    ],
)
def test_feedback_comes_in_bulk(cli, name, text):
    Playbook().record_file(write(line("a"), line("b")))
    assert cli("feedback", "--file", write(text, name=name), "--json").data == {"ids": ["a", "b"]}
    assert [stored.feedback for stored in map(Playbook().stored_run, "ab")] == [
        Feedback(False, "Cents, not dollars."),
        Feedback(True, score=1),
    ]


def test_feedback_comes_from_a_workbook(cli):
    Playbook().record_file(write(line("a")))
    workbook = openpyxl.Workbook()
    for row in (["Reviews"], ["ID", "Score", "Note"], ["a", 0.5, "Cents."]):
        workbook.active.append(row)
    workbook.save("f.xlsx")
    cli("feedback", "--file", "f.xlsx")
    assert Playbook().stored_run("a").feedback == Feedback(False, "Cents.", score=0.5)


def test_a_role_is_read_as_it_was_typed():
    messages = [{"role": "User ", "content": "Sum?"}, {"role": " Assistant", "content": "4"}]
    Playbook().record_file(write({"id": "a", "messages": messages}))
    assert Playbook().stored_run("a").run.answer == "4"


def test_bad_feedback_is_named_row_by_row_and_none_is_given(cli):
    Playbook().record_file(write(line("a")))
    result = cli("feedback", "--file", write("id,passed", "a,yes", "z,no", "a,maybe", name="f.csv"))
    assert result.exit_code == 2 and Playbook().stored_run("a").feedback is None
    assert "line 3: The playbook 'default' has no run 'z'" in result.stderr
    assert "line 4: passed is True or False, not 'maybe'" in result.stderr


def test_a_scored_run_shows_its_grade_and_reference(cli):
    score = Agent(model=cast(generator="Leeds")).evaluate([("Which town?", "York")])
    shown = cli("runs", "show", score.steps[0].run.id, "--json").data
    assert (shown["answer"], shown["grade"], shown["reference"]) == ("Leeds", False, "York")
    assert len(Playbook().runs(failed=True)) == 1
