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
    ("query", "cure", "hard"),
    [
        ("SELECT * FROM orders WHERE town = 'York'", "replace 'York' with 'york'", True),
        ("SELECT 1 FROM orders o WHERE o.town IN ('leeds', 'YORK')", "with 'york'", True),
        ('SELECT * FROM orders WHERE town = "York"', "with 'york'", True),
        ("SELECT region FROM orders", "region is a column of towns", True),
        ("SELECT * FROM orders WHERE name = 'acme'", "replace name with client", True),
        ("SELECT * FROM orders WHERE cents = 75", "replace orders with old_orders", False),
        ('SELECT SUM("cent") AS "sum" FROM orders ORDER BY "sum"', "no such column: cent;", True),
        ("SELECT o.price FROM orders o", "orders has only client, town, cents", True),
        ("SELECT * FROM ordres", "the tables are orders, old_orders, towns", True),
        ("SELECT * FROM towns WHERE region = 'North'", "replace it with 'NOR'", False),
        ("SELECT * FROM towns WHERE region = 'West'", "holds only 'NOR', 'SOU'", False),
        ("SELECT * FROM towns WHERE town = 'acme'", "table orders with client = 'acme'", False),
    ],
)
def test_evidence_names_the_cure(shop, query, cure, hard):
    run = checked(query, shop)
    [violation] = run.violations
    assert cure in violation.evidence
    assert run.passed is not hard


def test_a_real_value_with_no_rows_is_no_violation(shop):
    assert checked("SELECT * FROM orders WHERE town = 'bath'", shop).violations == ()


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
