import runpy
import sys
from pathlib import Path

import pytest
from support import Answer, finding, judgement, wants

import honed

ROOT = Path(__file__).resolve().parents[1]


def test_the_readmes_program_learns_and_answers(cli, provider, shop, monkeypatch, capsys):
    query = "SELECT SUM(cents) / 100.0 AS dollars FROM orders"

    def script(body):
        if wants(body, "lesson"):
            return finding("Divide cents by 100.")
        if wants(body, "verdict"):
            return judgement("passed")
        return query if "Divide cents by 100." in str(body) else "SELECT SUM(cents) FROM orders"

    provider.script = script
    Path("solved.csv").write_text(f"question,answer\nHow many dollars in all?,{query}\n")
    program = ROOT / "examples/learn_sql.py"
    monkeypatch.setattr(sys, "argv", [program.name, str(shop), "solved.csv", "The takings?"])
    runpy.run_path(str(program))
    assert capsys.readouterr().out == f"{query}\n"
    assert len(program.read_text().splitlines()) <= 10
    assert program.read_text() in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_readmes_second_program_learns_from_feedback(cli, provider, monkeypatch, capsys):
    provider.script = lambda body: finding("Divide amounts by 100.")
    Path("my_agent.py").write_text("def answer(question, lessons):\n    return '250 dollars'\n")
    monkeypatch.syspath_prepend(".")
    program = ROOT / "examples/own_agent.py"
    runpy.run_path(str(program))
    assert capsys.readouterr().out == "added [e1] Divide amounts by 100.\n"
    assert len(program.read_text().splitlines()) <= 10
    assert program.read_text() in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("library", "model"), [("pydantic_ai", "openai-chat:m"), ("langgraph", "m"), ("openai", "m")]
)
def test_an_agent_of_another_library_gets_lessons_and_is_recorded(
    library, model, provider, monkeypatch
):
    call = Answer(tool_call={"name": "fine", "arguments": '{"reader": "Bo"}'})
    provider.script = lambda body: "$2.50" if body["messages"][-1]["role"] == "tool" else call
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setattr(sys, "argv", ["", model, "r1", "What does Bo owe?"])
    book = honed.Playbook("support")
    rule = book.add("Amounts are in cents.")
    runpy.run_path(str(ROOT / f"examples/own_agent_{library}.py"))
    run = book.find_run("r1")
    assert rule.text in provider.bodies[0]["messages"][0]["content"]
    assert (run.task.text, run.answer, run.shown) == ("What does Bo owe?", "$2.50", (rule.id,))
    assert run.best.tool_calls == (honed.ToolCall("fine", {"reader": "Bo"}, "250"),)
