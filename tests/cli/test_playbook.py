import shlex
from pathlib import Path

from support import finding, wants

RULE = "Amounts are in cents."


def shown(cli, *more):
    return {e["id"]: e["text"] for e in cli("playbook", "show", "--json", *more).data["entries"]}


def test_list_names_the_playbooks_that_hold_something(cli):
    assert "no playbook yet" in cli("playbook", "list").stdout
    for name in ("sql", "rota", "sql"):
        cli("playbook", "add", RULE, "--playbook", name)
    assert cli("playbook", "list").stdout == "rota, version 1\nsql, version 2\n"
    assert cli("playbook", "list", "--json").data["playbooks"][1] == {"name": "sql", "version": 2}


def test_each_change_by_hand_is_a_version_and_any_can_come_back(cli):
    changes = [
        ("add", "One.", "--link", "https://example.org/v1"),
        ("add", "Two."),
        ("edit", "e1", "One, better."),
        ("pin", "e1"),
        ("retire", "e2"),
        ("approve", "e2"),
        ("rollback", 1),
    ]
    assert [cli("playbook", *c, "--json").data["version"] for c in changes] == [*range(1, 8)]
    assert shown(cli) == {"e1": "One."}
    assert shown(cli, "--version", 5) == {"e1": "One, better."}
    assert cli("playbook", "add", "Three.", "--json").data["id"] == "e3"
    assert "was One." in cli("playbook", "diff", 2, 3).stdout
    assert "rolled back to version 1" in cli("playbook", "log").stdout
    assert "https://example.org/v1" in cli("playbook", "why", "e1").stdout


def test_why_tells_the_source_the_trials_the_votes_and_the_way_back(cli, provider):
    def script(body):
        return finding(RULE) if wants(body, "lesson") else "1" if RULE in str(body) else "100"

    provider.script = script
    Path("t.csv").write_text("question,answer\n" + "".join(f"Fine {n}?,1\n" for n in "BCDEFG"))
    assert "e2 helps, and is active" in cli("learn", "t.csv").stdout
    told = cli("playbook", "why", "e2").stdout
    for part in ("source Fine B?", "won 5 and lost 0", "5 helpful", "playbook retire e2", "UTC"):
        assert part in told

    provider.script = lambda body: "0.01" if RULE in str(body) else "1"
    ruling = cli("playbook", "recheck", "t.csv", "--json").data
    assert [entry["id"] for entry in ruling["changed"]] == ["e2"]
    assert "e2" not in shown(cli)


def test_a_wrong_id_version_or_file_is_bad_input_and_changes_nothing(cli):
    cli("playbook", "add", "One.")
    for wrong in (
        ("why", "e9"),
        ("retire", "e1", "e9"),
        ("edit", "e1", " "),
        ("rollback", 5),
        ("import", "absent.md"),
        ("export", "book.pdf"),
    ):
        assert cli("playbook", *wrong).exit_code == 2
    assert cli("playbook", "log", "--json").data["version"] == 1


def test_contradicting_entries_are_never_silently_shown_together(cli, provider):
    provider.script = lambda body: "opposite"
    cli("playbook", "add", "Always round the total.")
    assert "e2 contradicts e1" in cli("playbook", "add", "Never round the total.").stderr
    assert "contradict each other" in cli("playbook", "dedupe").stdout


def test_a_suggested_command_undoes_the_change_in_the_same_playbook_and_store(cli):
    where = ("--playbook", "our shop", "--store", "other.db")
    told = cli("playbook", "add", "One.", *where).stdout
    cli(*shlex.split(told.partition("To undo: honed")[2]))
    assert cli("playbook", "log", "--json", *where).data["version"] == 2
    assert shown(cli, *where) == {}


def test_a_mistyped_playbook_is_pointed_out_and_overwrites_no_export(cli, provider):
    cli("playbook", "add", "One.", "--playbook", "support")
    cli("playbook", "export", "book.md", "--playbook", "support")
    refused = cli("playbook", "export", "book.md", "--playbook", "suport")
    assert refused.exit_code == 2 and "One." in Path("book.md").read_text()
    provider.script = lambda body: "1"
    Path("t.csv").write_text("question,answer\nFine?,1\n")
    for result in (refused, cli("eval", "t.csv", "--playbook", "suport")):
        assert "'suport' is empty. This store has 'support'." in result.stderr
    run = cli("run", "Fine?", "--playbook", "support", "--json").data["id"]
    assert "The playbook 'support' has" in cli("feedback", run, "--pass").stderr


def test_choices_from_references_ignore_letter_case_and_a_clash_is_pointed_out(cli, provider):
    provider.script = lambda body: finding(RULE) if wants(body, "lesson") else "tea"
    Path("t.csv").write_text("text,label\nA,Tea\nB,tea\nC,tea\nA,milk\n")
    told = cli("learn", "t.csv", "--choices", "auto", "--gate", "off").stderr
    assert "row 5 has the task of t.csv, row 2, with another answer" in told
    assert cli("playbook", "show", "--json").data["choices"] == ["milk", "tea"]
