"""What a process loads before its first recall, and what it finds again at its next start."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from honed import ExportedPlaybook, Playbook, StoreError
from honed.entries import exported
from honed.models import embedder

FINE, ASKED = "How much is fine B?", "How much is fine C?"
LEARNING = [
    "honed.learning",
    "honed.loop",
    "jinja2",
    "markdown_it",
    "pydantic_ai",
]


@pytest.fixture
def book():
    book = Playbook()
    book.add("Amounts are in cents.")
    book.add(FINE, answer="2.5")
    book.add("When do zebras graze?", answer="At dawn.")
    book.export_file("book.json")
    return book


@pytest.fixture
def embedded(monkeypatch):
    texts = []
    for module in ("versions", "exported"):
        monkeypatch.setattr(
            f"honed.entries.{module}.embed", lambda own: texts.extend(own) or embedder.embed(own)
        )
    return texts


def cached():
    return list((exported.cache_folder() / "vectors").iterdir())


@pytest.mark.parametrize(
    ("opening", "also"),
    [
        ("Playbook()", ["sqlalchemy.dialects.postgresql"]),
        ("ExportedPlaybook('book.json')", ["sqlalchemy"]),
    ],
)
def test_where_all_fits_a_recall_loads_no_embedder_and_none_of_the_learning(book, opening, also):
    program = (
        f"import honed, sys; book = honed.{opening}; book.warm_up(tokens=100);"
        "assert 'zebras' in book.recall('Hello', tokens=100); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "honed.entries.index" in loaded
    assert not {*LEARNING, "onnxruntime", *also}.intersection(loaded)


@pytest.mark.parametrize("opened", [Playbook, lambda: ExportedPlaybook("book.json")])
def test_after_warming_up_a_recall_embeds_only_its_task(book, embedded, opened):
    fresh = opened()
    fresh.warm_up()
    assert FINE in embedded
    embedded.clear()
    assert "2.5" in fresh.recall(ASKED) and embedded == [ASKED]


def imported(book, texts):
    Path("rules.md").write_text("\n".join(f"- {text}" for text in texts))
    book.import_file("rules.md", approve=True)


def added(book, texts):
    for text in texts:
        book.add(text)


@pytest.mark.parametrize("write", [imported, added])
def test_whoever_writes_many_entries_indexes_them_for_the_first_request(embedded, write):
    write(Playbook(), [f"Shelf {number} holds {'dictionaries, ' * 12}." for number in range(100)])
    embedded.clear()
    assert "Shelf 7 " in Playbook().recall("What is on shelf 7?")
    assert embedded and not any("dictionaries" in text for text in embedded)


def test_a_running_process_goes_on_with_its_version_while_the_next_is_indexed(monkeypatch):
    done = threading.Event()
    monkeypatch.setattr(
        "honed.entries.versions.embed", lambda texts: done.wait(30) and embedder.embed(texts)
    )
    book = Playbook(deadline=0.2)
    book.add("Amounts are in cents.")
    before = book.recall(ASKED)
    book.add(FINE, answer="2.5")
    assert book.recall(ASKED) == before
    done.set()
    book.warm_up()
    assert "2.5" in book.recall(ASKED)


def test_warming_up_fails_where_a_request_would_go_on_without_lessons():
    Path("broken.db").write_text("This is no database. " * 50)
    with pytest.raises(StoreError, match=r"broken\.db"):
        Playbook(store="broken.db").warm_up()


def test_the_next_start_embeds_only_what_is_new_and_keeps_nothing_that_is_gone(book, embedded):
    first = ExportedPlaybook("book.json").recall(ASKED)
    embedded.clear()
    assert ExportedPlaybook("book.json").recall(ASKED) == first and FINE not in embedded
    book.edit("e3", "When do owls hunt?")
    book.export_file("book.json")
    assert ExportedPlaybook("book.json").recall(ASKED) == first
    assert "When do owls hunt?" in embedded and FINE not in embedded
    (file,) = cached()
    kept, gone = embedder.embed([FINE, "When do zebras graze?"])
    assert kept.tobytes() in file.read_bytes() and gone.tobytes() not in file.read_bytes()


@pytest.mark.parametrize("damage", [lambda b: b[:-99], lambda b: b[:999] + bytes(99) + b[1098:]])
def test_a_damaged_cache_is_made_again(book, embedded, damage):
    first = ExportedPlaybook("book.json").recall(ASKED)
    (file,) = cached()
    file.write_bytes(damage(file.read_bytes()))
    for again in (True, False):
        embedded.clear()
        assert ExportedPlaybook("book.json").recall(ASKED) == first
        assert (FINE in embedded) == again


def test_a_cache_that_cannot_be_written_stops_no_recall(book):
    exported.cache_folder().write_text("A file, where the folder should be.")
    assert "2.5" in ExportedPlaybook("book.json").recall(ASKED)
