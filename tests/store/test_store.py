import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import create_engine
from support import cast

import honed
from honed import Add, Agent, Delta, Entry, Merge, Playbook, Retire, Revise
from honed.store.database import Store, migrate
from honed.store.history import History
from honed.store.tables import metadata


def sql(statement, path=".honed/store.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_build_exactly_the_tables_that_the_code_uses():
    with create_engine("sqlite://").begin() as connection:
        migrate(connection)
        migrated = MigrationContext.configure(connection)
        assert compare_metadata(migrated, metadata) == []
        with Store("store.db").transaction() as new:
            assert MigrationContext.configure(new).get_current_heads() == (
                migrated.get_current_heads()
            )
    assert sql("PRAGMA journal_mode", "store.db") == [("wal",)]


def test_every_run_and_call_is_recorded_failed_ones_too():
    model = cast(generator=[honed.Reply("ha", finish="cut off"), "x"], repairer="fine")
    run = Agent(checks=[lambda answer: answer == "fine"], model=model).run("task")
    assert sql("SELECT id FROM runs") == [(run.id,)]
    assert sql("SELECT run_id, role, fault FROM calls") == [
        (run.id, "generator", "was cut off"),
        (run.id, "generator", ""),
        (run.id, "repairer", ""),
    ]


def test_playbooks_in_one_store_are_apart():
    Playbook("one").add("A rule.")
    assert (Playbook("one").version, Playbook("two").snapshot().entries) == (1, ())


def test_a_newer_a_foreign_and_a_damaged_store_are_refused_and_left_alone():
    Playbook(store="newer.db").add("A rule.")
    sql("UPDATE alembic_version SET version_num = '9999'", "newer.db")
    sql("CREATE TABLE customers (name)", "foreign.db")
    Path("damaged.db").write_text("This was never a database. " * 50)
    for name, cause in [
        ("newer", "newer Honed"),
        ("foreign", "another program"),
        ("damaged", "not a database"),
    ]:
        before = Path(f"{name}.db").read_bytes()
        with pytest.raises(honed.HonedError, match=cause):
            Playbook(store=f"{name}.db").add("Another rule.")
        assert Path(f"{name}.db").read_bytes() == before


def test_processes_that_create_and_write_one_store_at_once_lose_nothing():
    program = "import honed, sys\nfor n in range(10): honed.Playbook().add(f'{sys.argv[1]} {n}')"
    writers = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    entries = Playbook().snapshot().entries
    assert len({entry.text for entry in entries}) == len({entry.id for entry in entries}) == 30


ids = st.integers(1, 6).map("e{}".format)
entries = st.builds(Entry, text=st.text(max_size=8))
changes = st.one_of(
    st.builds(Add, entries),
    st.builds(Revise, ids, entries),
    st.builds(Merge, st.tuples(ids, ids), entries),
    st.builds(Retire, ids),
)


@given(st.lists(st.lists(changes, max_size=3), max_size=8))
def test_versions_never_change_ids_are_never_reused_and_any_version_can_come_back(deltas):
    def in_use(snapshot):
        return [entry for entry in snapshot.entries if entry.in_use]

    with (
        tempfile.TemporaryDirectory() as folder,
        Store(f"{folder}/s.db").transaction(write=True) as c,
    ):
        history = History(c, "book")
        seen = [history.snapshot()]
        for delta in deltas:
            history.commit(Delta(tuple(delta)), base=history.head())
            before, after = seen[-1], history.snapshot()
            named = {getattr(c, "id", "") for c in delta} | {
                i for c in delta for i in getattr(c, "ids", ())
            }
            for old, new in zip(before.entries, after.entries, strict=False):
                assert old == new or (old.id == new.id and old.id in named)
            assert len({e.id for e in after.entries}) == len(after.entries) >= len(before.entries)
            seen.append(after)
        for snapshot in seen:
            history.restore(snapshot.version, [entry.id for entry in seen[-1].entries], "test")
            assert history.snapshot(snapshot.version) == snapshot
            assert in_use(history.snapshot()) == in_use(snapshot)


def test_a_change_to_an_entry_that_moved_meanwhile_is_refused():
    Playbook().add("First.")
    with Store().transaction(write=True) as connection:
        history = History(connection, "default")
        one, other = (
            history.commit(Delta((Revise("e1", Entry(text=text)),)), base=1)
            for text in ("Second.", "Third.")
        )
    assert (len(one.written), other.written) == (1, ())
    assert "e1" in other.refused[0]
