"""Whole conversations, guards, tenants, running totals, and tools' side effects."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("rotas", sa.Column("shop", sa.Text))
    op.create_table(
        "rota_edits",
        sa.Column("playbook", sa.Text, primary_key=True),
        sa.Column("shop", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("rota", sa.Text, nullable=False),
        sa.Column("lasting", sa.Boolean, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_table(
        "rota_links",
        sa.Column("token", sa.Text, primary_key=True),
        sa.Column("playbook", sa.Text, nullable=False),
        sa.Column("shop", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
    )
    op.add_column("revisions", sa.Column("guard", sa.JSON))
    op.add_column("runs", sa.Column("preamble", sa.Text))
    op.add_column("runs", sa.Column("logged_feedback", sa.Text))
    op.create_index("runs_by_preamble", "runs", ["playbook", "preamble"])
    op.create_table(
        "preambles",
        sa.Column("playbook", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_table(
        "effects",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("record", sa.JSON),
    )
    op.create_index("effects_by_task", "effects", ["task"])
    op.create_table(
        "exposures",
        sa.Column("playbook", sa.Text, primary_key=True),
        sa.Column("entry", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("shown", sa.Boolean, nullable=False),
    )
    op.create_table(
        "firings",
        sa.Column("playbook", sa.Text, primary_key=True),
        sa.Column("entry", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("firings_by_run", "firings", ["playbook", "run_id"])
    _add_tenants()
    _add_tallies()
    _add_spending()


def _add_tenants() -> None:
    for table in ("revisions", "runs", "calls", "firings"):
        op.add_column(table, sa.Column("tenant", sa.Text))
    for name in ("edited", "from_end_user"):
        flag = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("revisions", flag)
    op.add_column("exposures", sa.Column("score", sa.Float))
    for table in ("trials", "exposures"):
        op.add_column(table, sa.Column("wording", sa.Text))
    for table in ("votes", "exposures"):
        op.create_index(f"{table}_by_run", table, ["playbook", "run_id"])
    waiting = "signal IS NOT NULL AND (learned IS NULL OR learned <> signal)"
    for name, condition, columns in (
        ("runs_by_tenant", "tenant IS NOT NULL", ["playbook", "tenant", "created"]),
        ("runs_with_signal", "signal IS NOT NULL", ["playbook", "created"]),
        ("runs_waiting", waiting, ["playbook", "created", "id"]),
    ):
        where = sa.text(condition)
        op.create_index(name, "runs", columns, sqlite_where=where, postgresql_where=where)


def _add_tallies() -> None:
    texts, counts = ("playbook", "name", "stage", "created"), ("passed", "total", "errors")
    tallies = op.create_table(
        "tallies",
        sa.Column("number", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
    )
    op.create_index("tallies_by_name", "tallies", ["playbook", "name", "stage"], unique=True)
    runs = _table("runs", "feedback", "playbook", "id", "created")
    steps = _table("steps", "record", "job", "stage", "run_id", "error")
    names, day = (runs.c.playbook, steps.c.job, steps.c.stage), _day(runs)
    passed, erred = _count(steps.c.record["passed"].as_boolean()), _count(steps.c.error != "")
    of_jobs = sa.select(*names, sa.func.min(runs.c.created), passed, sa.func.count(), erred)
    of_jobs = of_jobs.join_from(steps, runs, runs.c.id == steps.c.run_id).group_by(*names)
    passed, stage = _count(runs.c.feedback["passed"].as_boolean()), sa.literal("feedback")
    of_days = sa.select(runs.c.playbook, day, stage, day, passed, sa.func.count(), sa.literal(0))
    of_days = of_days.where(runs.c.feedback.is_not(None)).group_by(runs.c.playbook, day)
    for query in (of_jobs, of_days):
        op.execute(tallies.insert().from_select([*texts, *counts], query))


def _add_spending() -> None:
    counts = ("calls", "input_tokens", "output_tokens", "cached_tokens")
    spending = op.create_table(
        "spending",
        sa.Column("playbook", sa.Text, primary_key=True),
        sa.Column("day", sa.Text, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("unpriced", *counts)),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("cost", "seconds")),
    )
    calls = _table("calls", "reply", "playbook", "created")
    used = {name: calls.c.reply["usage", name].as_float() for name in (*counts, "cost", "seconds")}
    sums = (sa.func.coalesce(sa.func.sum(value), 0) for value in used.values())
    query = sa.select(calls.c.playbook, _day(calls), _count(used["cost"].is_(None)), *sums)
    query = query.group_by(calls.c.playbook, _day(calls))
    op.execute(spending.insert().from_select(["playbook", "day", "unpriced", *used], query))


def _table(name: str, json: str, *texts: str) -> sa.TableClause:
    return sa.table(name, sa.column(json, sa.JSON), *(sa.column(text, sa.Text) for text in texts))


def _day(table: sa.TableClause) -> sa.ColumnElement[str]:
    return sa.func.substr(table.c.created, sa.text("1"), sa.text("10"))


def _count(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.sum(sa.case((condition, 1), else_=0))
