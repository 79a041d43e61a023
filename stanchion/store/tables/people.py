"""Who may sign in."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from stanchion.store.tables.base import Row, part_of


class TokenRow(Row, kw_only=True):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    secret_hash: Mapped[str] = mapped_column(unique=True)
    roles: Mapped[list[str]]
    projects: Mapped[list[str]]
    created_at: Mapped[datetime]


class SessionRow(Row, kw_only=True):
    __tablename__ = "sessions"

    secret_hash: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(part_of("tokens.name"), index=True)
    expires_at: Mapped[datetime]
