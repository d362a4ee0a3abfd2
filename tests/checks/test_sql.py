import sqlite3
from contextlib import closing

import pytest
from support import cast

import honed
from honed import Agent, Budget


def checked(query, database, **limits):
    check = honed.runs_on(database, **limits)
    return Agent(checks=[check], model=cast(generator=query), budget=Budget(rounds=0)).run("task")


def test_the_model_is_shown_the_tables(shop):
    model = cast(generator="```sql\nSELECT 1\n```")
    assert Agent(checks=[honed.runs_on(shop)], model=model).run("task").answer == "SELECT 1"
    assert "orders(client, town, cents) e.g. ('acme', 'leeds', 100)" in model.requests[0].system


@pytest.mark.parametrize(
    ("query", "cure"),
    [
        ("SELECT * FROM orders WHERE town = 'York'", "replace 'York' with 'york'"),
        ("SELECT 1 FROM orders o WHERE o.town IN ('leeds', 'YORK')", "with 'york'"),
        ('SELECT * FROM orders WHERE town = "York"', "with 'york'"),
        ("SELECT region FROM orders", "region is a column of towns"),
        ('SELECT SUM("cent") AS "sum" FROM orders ORDER BY "sum"', "no such column: cent;"),
        ("SELECT o.price FROM orders o", "orders has only client, town, cents"),
        ("SELECT * FROM ordres", "the tables are orders, old_orders, towns"),
    ],
)
def test_evidence_names_the_cure(shop, query, cure):
    run = checked(query, shop)
    [violation] = run.violations
    assert cure in violation.evidence
    assert not run.passed


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM orders WHERE town = 'bath'",
        "SELECT * FROM orders WHERE cents = 75",
        "SELECT * FROM towns WHERE region = 'West'",
        "SELECT * FROM towns WHERE town = 'acme'",
    ],
)
def test_an_empty_result_is_no_fault_whatever_another_table_holds(shop, query):
    assert checked(query, shop).violations == ()


def test_the_model_is_shown_the_few_words_that_a_column_repeats(shop):
    with closing(sqlite3.connect(shop)) as connection, connection:
        connection.execute("INSERT INTO towns VALUES ('hull', 'NOR')")
    brief = honed.runs_on(shop).format.brief
    assert "region has 'NOR', 'SOU'" in brief and "town has" not in brief


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM orders",
        "DROP TABLE orders",
        "SELECT 1; DELETE FROM orders",
        "WITH t AS (SELECT 1) UPDATE orders SET cents = 0",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 5",
        "SELECT load_extension('nothing')",
        "-- only a comment",
        "SELECT '\0'",
    ],
)
def test_a_query_can_only_read(shop, query):
    before = shop.read_bytes()
    assert not checked(query, shop).passed
    assert shop.read_bytes() == before
    assert not (shop.parent / "other.db").exists()


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.mark.parametrize(
    ("query", "limits", "evidence"),
    [
        (ENDLESS + "SELECT COUNT(*) FROM n", {"seconds": 0.05}, "over 0.05 seconds"),
        (ENDLESS + "SELECT i FROM n", {"max_rows": 50}, "over 50 rows"),
        (ENDLESS + "SELECT zeroblob(900000) FROM n", {}, "50 MB"),
        ("SELECT zeroblob(900000000)", {}, "too big"),
    ],
)
def test_a_query_cannot_run_past_its_limits(shop, query, limits, evidence):
    assert evidence in checked(query, shop, **limits).violations[0].evidence


def test_a_missing_or_foreign_file_is_named(tmp_path):
    (tmp_path / "notes.db").write_text("These are not the rows that you are looking for." * 9)
    for name, cause in [("none.db", "no such file"), ("notes.db", "not a database")]:
        with pytest.raises(honed.InputError, match=f"{name}.*{cause}"):
            honed.runs_on(name)
    assert not (tmp_path / "none.db").exists()
