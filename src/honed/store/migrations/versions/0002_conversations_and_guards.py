"""Whole conversations, guards, and the calls of tools that have side effects."""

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
    op.create_index("firings_by_run", "firings", ["run_id"])
