"""What each released format stored still opens, whole."""

import hashlib
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from release import sample_store
from schedule.web.manager import OpenWeek
from support import rules_of

from honed import ExportedPlaybook, Playbook
from honed.store.database import REVISION

STORES = Path(__file__).with_name("stores")


@pytest.fixture(autouse=True, params=sorted(path.name for path in STORES.iterdir()))
def _in_a_copy_of_each_store(request, tmp_path):
    shutil.copytree(STORES / request.param, tmp_path, dirs_exist_ok=True)


def as_far_as(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def without_tasks(book):
    """Its entries and their evidence. An export may leave out the tasks, which are users' words."""
    entries = [replace(entry, source_task=None) for entry in book.snapshot().entries]
    trials = {id: [replace(t, task="") for t in own.trials] for id, own in book.evidence().items()}
    return entries, trials


def test_all_of_it_reads_as_it_did():
    then = json.loads(Path("contents.json").read_text())
    assert as_far_as(sample_store.contents("store.db"), then) == then
    assert all(then.values()) and (STORES / REVISION).is_dir()


def test_its_entries_have_the_runs_that_taught_them_as_sources():
    book = Playbook("fines", "store.db")
    taught = [entry for entry in book.snapshot().entries if entry.source_run]
    assert taught and all(
        entry.source_run in [source.run_id for source in book.why(entry.id).sources]
        for entry in taught
    )


def test_its_waiting_feedback_is_learned_from():
    model, book = sample_store.model(), Playbook("fines", "store.db")
    assert [step.run.id for step in book.learn(model=model).score.steps] == ["waiting"]


def test_its_saved_week_opens_whole_and_goes_on():
    [saved] = json.loads(Path("contents.json").read_text())["weeks"]
    week = OpenWeek(sample_store.site("store.db"), f"/rota/{saved['id']}")
    assert week.seats() == sorted(map(tuple, saved["seats"])) and week.is_valid
    assert "Grace, Wednesday: Absent" in week.text()
    assert "Grace, Friday: Leave" in week.text() and "Theo 0–13" in week.text("people")
    assert week.next().do("solve").is_valid
    reopened = OpenWeek(sample_store.site("store.db"), week.url)
    assert reopened.text("history") == week.text("history")


@pytest.mark.parametrize("_in_a_copy_of_each_store", ["0001"], indirect=True)
def test_its_calendar_keeps_the_uids_that_it_gave_out():
    [saved] = json.loads(Path("contents.json").read_text())["weeks"]
    week = OpenWeek(sample_store.site("store.db"), f"/rota/{saved['id']}")
    assert "instead of Grace" in week.text()
    calendar = week.download("ics").decode()
    uids = " ".join(sorted(re.findall(r"UID:(\S+)", calendar)))
    # Of the 27 that this week's download had when format 0001 was released.
    assert hashlib.sha256(uids.encode()).hexdigest().startswith("5dccf154d6e30bc5")
    assert calendar.count("STATUS:CANCELLED") == 1
    # That release numbered an event's versions in tens of seconds.
    assert int(re.search(r"SEQUENCE:(\d+)", calendar)[1]) > sample_store.NOW.timestamp() / 10


def test_its_exports_import_and_a_deletion_in_one_is_still_a_review():
    book, copy = Playbook("fines", "store.db"), Playbook("copy")
    copy.import_file("playbook.json")
    assert without_tasks(copy) == without_tasks(book)

    kept = re.sub(r"- \[e2\] .*\n.*\n", "", Path("playbook.md").read_text(encoding="utf-8"))
    Path("playbook.md").write_text(kept, encoding="utf-8")
    book.import_file("playbook.md")
    assert rules_of(book) == ["Two lines:\nthe second."]


@pytest.mark.parametrize("_in_a_copy_of_each_store", ["0002", "0003"], indirect=True)
def test_its_guards_still_block():
    for book in (Playbook("desk", "store.db"), ExportedPlaybook("guards.md")):
        assert book.guards().check("waive", {"dollars": 11})


@pytest.mark.parametrize("_in_a_copy_of_each_store", ["0002", "0003"], indirect=True)
def test_its_tenants_runs_keep_their_firings_when_another_takes_the_id():
    book = Playbook("desk", "store.db")
    book.record("blocked", "No.", task="Waive mine.", tenant="globex")
    assert book.stored_run("blocked", tenant="acme").feedback.score == 0.5
    assert book.forget("blocked", tenant="globex") == 1 and book.times_fired() == {"e1": 1}
    assert book.forget("blocked") == 1 and book.times_fired() == {}
