import runpy
import sys
from pathlib import Path

from support import finding, judgement, wants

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
    runpy.run_path(program)
    assert capsys.readouterr().out == f"{query}\n"
    assert len(program.read_text().splitlines()) <= 10
    assert program.read_text() in (ROOT / "README.md").read_text(encoding="utf-8")
