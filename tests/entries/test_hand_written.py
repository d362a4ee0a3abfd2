from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cast, finding, rules_of

import honed
from honed import Agent, Playbook

NOTES = """@docs/style.md

# Mill

Grinds numbers.

## Rules

* Keep it simple.
  - Even in tests.

**Always** sign your commits.

Check with:

```sh
- make check
```

## Don't

- Push to main.

## To release

1. Tag it.
2. Push the tag.

| Folder | Holds |
|---|---|
| `src` | code |
"""
RULES = [
    "Keep it simple.\n- Even in tests.",
    "**Always** sign your commits.",
    "Check with:\n```sh\n- make check\n```",
    "Don't: Push to main.",
    "To release:\n1. Tag it.\n2. Push the tag.",
]


def test_an_import_takes_the_rules_once_and_says_what_it_left_out(caplog):
    Path("AGENTS.md").write_text(NOTES)
    book = Playbook()
    book.import_file("AGENTS.md")
    assert rules_of(book) == RULES
    assert all(p in caplog.text for p in ("1, @docs/style.md", "5, the intro", "29, a table"))
    book.add("Learned.")
    book.export_file("AGENTS.md")
    assert Path("AGENTS.md").read_text().count("Keep it simple") == 1
    assert book.import_file("AGENTS.md") == ()


def test_rules_pasted_from_a_web_page_stay_apart():
    Path("AGENTS.md").write_text("##\xa0Rules\n\n-\xa0Be brief.\n-\xa0Sign it.\n", encoding="utf-8")
    Playbook().import_file("AGENTS.md")
    assert rules_of(Playbook()) == ["Be brief.", "Sign it."]


pieces = [
    b"# T",
    b"- a",
    b"```",
    b"caf\xe9",
    b"\n",
    b"\r\n",
    b" ",
    b"<!-- end -->",
    b"\xef\xbb\xbf",
]
contents = st.lists(st.sampled_from(pieces), max_size=8).map(b"".join)


@pytest.mark.parametrize("name", ["AGENTS.md", "notes.md", "mill/SKILL.md"])
@given(before=contents, after=contents)
def test_an_export_keeps_every_byte_that_people_wrote(name, before, after):
    book, path, before = Playbook(), Path(name), before + b"Mine."
    book.add("Learned.")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(before)
    book.export_file(path)
    path.write_bytes(path.read_bytes() + after)
    newest = book.add(f"Learned at version {book.version}.")
    book.export_file(path)
    written = path.read_bytes()
    assert written.startswith(before) and written.endswith(after)
    assert written.count(b"honed:begin") == written.count(newest.text.encode()) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", '{"name": "mill"}'),
        ("notes.txt", "Buy milk."),
        ("AGENTS.md", "<!-- honed:begin -->\nThe end mark was deleted."),
        ("AGENTS.md", "<!-- honed:begin -->\n- Typed into the block.\n<!-- honed:end -->"),
    ],
)
def test_an_export_that_would_lose_something_is_refused(name, content):
    Playbook().add("Learned.")
    Path(name).write_text(content)
    with pytest.raises(honed.InputError, match=name):
        Playbook().export_file(name)
    assert Path(name).read_text() == content


def test_a_linked_file_stays_linked():
    Path("AGENTS.md").write_text(NOTES)
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    Playbook().add("Learned.")
    Playbook().export_file("CLAUDE.md")
    assert Path("CLAUDE.md").is_symlink() and "Learned." in Path("AGENTS.md").read_text()


def test_the_agents_file_gets_no_proposal_and_no_source_and_importing_it_rejects_none():
    book = Playbook()
    model = cast(generator="no", reflector=[finding("Mind the gap."), finding("Feed the cat.")])
    Agent(model=model).learn([(f"Private {n}?", "yes") for n in "BC"], review=True, gate=False)
    book.approve(next(e.id for e in book.snapshot().entries if "gap" in e.text))
    book.export_file("AGENTS.md")
    text = Path("AGENTS.md").read_text()
    assert "gap" in text and "cat" not in text and "Private" not in text
    assert book.import_file("AGENTS.md") == ()


@pytest.mark.parametrize("began_alone", [False, True])
def test_a_team_shares_lessons_through_the_file(began_alone):
    ours, theirs = Playbook(store="a.db"), Playbook(store="b.db")
    ours.add("Ours.")
    ours.export_file("AGENTS.md")
    if began_alone:
        theirs.add("Theirs.")
    for _ in range(2):
        theirs.import_file("AGENTS.md")
    if not began_alone:
        theirs.add("Theirs.")
    theirs.export_file("AGENTS.md")
    with pytest.raises(honed.InputError, match="import the file first"):
        ours.export_file("AGENTS.md")
    ours.import_file("AGENTS.md")
    ours.export_file("AGENTS.md")
    assert sorted(rules_of(ours)) == sorted(rules_of(theirs)) == ["Ours.", "Theirs."]
