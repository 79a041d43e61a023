"""Bearer tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from stanchion.domain.access import DEFAULT_PROJECT
from stanchion.domain.errors import Conflict, Invalid, NotFound
from stanchion.store.db.transaction import Tx
from stanchion.store.tables import ScheduleRow, TokenRow


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(db: Tx, name: str, user_roles: Sequence[str] = (), projects: Sequence[str] = ()) -> str:
    if not all(word.strip() and word.isprintable() and len(word) <= 200 for word in (name, *user_roles, *projects)):
        raise Invalid("invalid_name", "A token's name, roles and projects each need 1 to 200 printable characters.")
    secret = f"stn_{secrets.token_urlsafe(32)}"
    rights = {"roles": list(user_roles), "projects": list(projects) or [DEFAULT_PROJECT]}
    if not db.insert_if_absent(TokenRow, name=name, secret_hash=hashed(secret), created_at=db.now, **rights):
        raise Conflict("token_exists", f"A token named {name!r} exists. Revoke it first, or choose another name.")
    return secret


def list_tokens(db: Tx) -> list[dict[str, Any]]:
    return [
        {"name": row.name, "roles": row.roles, "projects": row.projects, "created_at": row.created_at.isoformat()}
        for row in db.scalars(select(TokenRow).order_by(TokenRow.created_at))
    ]


def revoke_token(db: Tx, name: str) -> None:
    token = db.get(TokenRow, name)
    if token is None:
        raise NotFound("not_found", f"There is no token named {name!r}. `stanchion token list` shows the names.")
    db.delete(token)
    # They would go on running as a person who can no longer sign in.
    for row in db.scalars(select(ScheduleRow)).all():
        if row.principal.name == name:
            row.schedule = row.schedule.model_copy(update={"paused": True})
