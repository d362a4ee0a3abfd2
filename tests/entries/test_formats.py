import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cast, decision, finding, rules_of, whole

import honed
from honed import Agent, Playbook

SEVERAL_LINES = "Round once:\n\n## not a heading\n- [e9] not an entry\n  round(total, 2)"


def learned_book():
    rule = "Amounts are in cents."
    model = cast(generator=lambda r: "1" if rule in whole(r) else "100", reflector=finding(rule))
    agent = Agent("Answer in dollars.", model=model)
    agent.learn([(f"Fine {name}?", "1") for name in "BCD"])
    agent.playbook.add(SEVERAL_LINES, link="https://example.org/v2", pinned=True)
    agent.playbook.retire(agent.playbook.add("Gone.").id)
    return agent.playbook


def test_json_loses_nothing_but_the_words_of_runs():
    book, other = learned_book(), Playbook(store="other.db")
    book.export_file("book.json")
    other.import_file("book.json")
    entries = tuple(replace(entry, source_task=None) for entry in book.snapshot().entries)
    assert other.snapshot() == replace(book.snapshot(), version=other.version, entries=entries)
    theirs, ours = ({id: str(e) for id, e in own.evidence().items()} for own in (other, book))
    assert theirs == ours != {} and "Fine" not in repr(other.evidence())
    assert other.votes().items() >= book.votes().items()
    other.export_file("again.json")
    other.import_file("again.json")
    assert other.snapshot().entries == entries and book.import_file("book.json") == ()


def test_markdown_holds_no_counters_and_importing_it_unchanged_changes_nothing():
    book = learned_book()
    book.export_file("book.md")
    before = Path("book.md").read_text()
    assert "helpful" not in before and book.import_file("book.md") == ()
    Agent(model=cast(generator="1")).learn([("Fine B?", "1")])
    book.export_file("book.md")
    assert Path("book.md").read_text() == before


lines = st.sampled_from(["", " ", "- [e1] x", "## y", "> z", "<!-- end -->", '"q"', "\tw", "é\r"])
texts = (st.text(max_size=12) | st.lists(lines, max_size=4).map("\n".join)).filter(str.strip)


@pytest.mark.parametrize("name", ["book.md", "book.json"])
@given(st.lists(st.tuples(texts, st.none() | texts, texts), min_size=1, max_size=4))
def test_any_text_survives_a_round_trip(name, entries):
    with tempfile.TemporaryDirectory() as folder:
        book, other = (Playbook(own, f"{folder}/s.db") for own in "ab")
        for text, answer, section in entries:
            book.add(text, answer=answer, section=section)
        book.export_file(f"{folder}/{name}")
        other.import_file(f"{folder}/{name}")
        assert other.snapshot().entries == book.snapshot().entries


def test_a_reviewed_file_approves_what_stayed_applies_edits_and_rejects_what_was_deleted():
    lessons = ["Mind the gap.", "Feed the cat.", "Lock the door."]
    model = cast(generator="no", reflector=list(map(finding, lessons)))
    book = Playbook()
    Agent(model=model).learn([(f"Task {n}?", "yes") for n in "BCD"], review=True, gate=False)
    assert rules_of(book) == []
    book.export_file("book.md")
    later = book.add("Added since the export.")
    text = Path("book.md").read_text().replace("cat.", "cat twice.")
    kept = [part for part in text.split("\n- ") if "Mind the gap" not in part]
    Path("book.md").write_text("\n- ".join(kept).replace("<!-- end", "- Typed in.\n<!-- end"))
    book.import_file("book.md", approve=True)
    assert rules_of(book) == ["Feed the cat twice.", "Lock the door.", later.text, "Typed in."]
    assert book.why("e2").entry.status == "rejected"
    assert book.import_file("book.md") == ()


@pytest.mark.parametrize("name", ["book.txt", "book.skillbook.json"])
def test_other_projects_formats_keep_texts_and_votes(name):
    book, other = learned_book(), Playbook("other")
    book.export_file(name)
    other.import_file(name)
    [copy] = [entry for entry in other.snapshot().entries if "cents" in entry.text]
    assert other.votes()[copy.id] == book.votes()["e2"]
    assert len(other.snapshot().entries) == 5
    assert SEVERAL_LINES.split() in [text.split() for text in rules_of(other)]


def test_a_large_import_is_stored_whole_and_shown_within_bounds():
    bullets = (f"[x-{n:05}] Shelf {n % 150} holds {'many ' * 20}books." for n in range(200))
    Path("large.txt").write_text("\n".join(bullets))
    Playbook().import_file("large.txt")
    model = cast(generator="ok")
    Agent(model=model).run("What is on shelf 7?")
    assert len(rules_of(Playbook())) == 200 and len(whole(model.requests[0])) < 17_000


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.json", '{"entries": [\n{"text": "Fine."},\n{"text": ', 3),
        ("a.json", '{"entries": [\n{"text": "Fine."},\n{"text": "B", "scope": "some"}]}', 3),
        ("a.json", json.dumps({"skills": {"a": {"content": "A"}, "b": 7}}, indent=1), 6),
        ("a.md", "## general\n\n- [e1] One.\n<<<<<<< HEAD\n- [e2] Two.\n", 4),
        ("a.md", "- [e1] One.\n- [e1] Two.\n", 2),
        ("a.md", '- [e1] One.\n  <!-- {"pinned": true} -->\n  <!-- {"link": "v2"} -->\n', 3),
        ("a.md", '<!-- {"origin": "abc"} -->\n- [e1] One.\n- [e2] Tw', 3),
        ("a.txt", "## A\n[a-00001] helpful=1 harmful=0 :: One.\n[a-00002] helpful=x :: Two.", 3),
    ],
)
def test_a_damaged_file_names_its_line_and_changes_nothing(name, content, line):
    Path(name).write_text(content)
    with pytest.raises(honed.InputError, match=f"{name}, line {line}: "):
        Playbook().import_file(name)
    assert Playbook().version == 0


def test_an_old_export_undoes_no_later_change():
    book = Playbook()
    book.add("One.")
    book.retire(book.add("Two.").id)
    book.export_file("book.md")
    book.edit("e1", "One, better.")
    book.approve("e2")
    book.add("Three.")
    Path("book.md").write_text(
        Path("book.md").read_text().replace("<!-- end", "- [e3] New.\n<!-- end")
    )
    book.import_file("book.md")
    assert rules_of(book) == ["One, better.", "Two.", "Three.", "New."]


def test_a_teammates_export_rejects_only_what_a_file_brought(monkeypatch):
    ours, theirs = Playbook(store="a.db"), Playbook(store="b.db")
    theirs.add("Shared.")
    theirs.export_file("book.md")
    ours.import_file("book.md")
    ours.add("Ours.")
    monkeypatch.setattr("honed.entries.editing.now", lambda: "2099-01-01T00:00:00+00:00")
    theirs.add("Theirs.")
    theirs.retire("e1")
    theirs.export_file("book.md")
    ours.import_file("book.md")
    assert rules_of(ours) == ["Ours.", "Theirs."]


def test_a_lesson_and_the_rule_that_it_replaces_are_never_in_use_together():
    book = Playbook()
    book.add("Always include tax.")
    model = cast(
        generator="no", reflector=finding("Never include tax."), curator=decision("retire", ["e1"])
    )
    Agent(model=model).learn([("Total?", "yes")], gate=False)
    book.export_file("book.md")
    assert "Never" not in honed.ExportedPlaybook("book.md").recall("Total?")
    Path("book.md").write_text(Path("book.md").read_text().replace('"proposed"', '"active"'))
    assert "Always" not in honed.ExportedPlaybook("book.md").recall("Total?")
    book.import_file("book.md")
    assert rules_of(book) == ["Never include tax."]
    book.approve("e1")
    assert rules_of(book) == ["Always include tax."]


def test_a_status_is_read_as_a_reviewer_types_it():
    Path("typed.json").write_text('{"entries": [{"id": "e1", "text": "Go.", "status": "Active"}]}')
    Playbook().import_file("typed.json")
    assert rules_of(Playbook()) == ["Go."]


def test_a_bullet_pasted_from_a_web_page_is_read():
    Path("pasted.md").write_text("-\xa0[e1]\xa0Amounts are in cents.\n", encoding="utf-8")
    book = Playbook()
    book.import_file("pasted.md")
    assert [(e.id, e.text) for e in book.snapshot().entries] == [("e1", "Amounts are in cents.")]


@pytest.mark.parametrize(
    "saved",
    [
        {"skills": {"s-1": {"section": "post", "content": "Weigh it.\nThen stamp it."}}},
        {"schema_version": "2", "skills": {"s-1": {"insight": "Weigh it.\nThen stamp it."}}},
        "## POST\n\n[p-00001] helpful=1 harmful=0 :: Weigh it.\nThen stamp it.\n## OTHERS\n",
        "## POST\n[p-00001] helpful=1\xa0harmful=0\xa0::\xa0Weigh it.\nThen stamp it.\n",
    ],
)
def test_files_in_other_projects_layouts_are_read(saved):
    name = "saved.txt" if isinstance(saved, str) else "saved.skillbook.json"
    Path(name).write_text(saved if isinstance(saved, str) else json.dumps(saved))
    Playbook().import_file(name)
    assert rules_of(Playbook()) == ["Weigh it.\nThen stamp it."]


@pytest.mark.parametrize("name", ["a.md", "a.json", "a.skillbook.json", "AGENTS.md"])
def test_the_export_of_an_empty_playbook_is_served(name):
    Playbook().export_file(name)
    assert honed.ExportedPlaybook(name).recall("Anything?") == ""
