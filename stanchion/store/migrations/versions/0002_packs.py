"""Packs"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "packs",
        sa.Column("stream_id", sa.Text(), nullable=False),
        sa.Column("list_name", sa.Text(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
            name=op.f("fk_packs_stream_id"),
            ondelete="CASCADE",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("stream_id", "list_name", "last", name=op.f("pk_packs")),
    )
    op.add_column("runs", sa.Column("is_packed", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_index(
        op.f("ix_runs_finished_at"),
        "runs",
        ["finished_at"],
        sqlite_where=sa.text("is_packed = 0"),
        postgresql_where=sa.text("NOT is_packed"),
    )
