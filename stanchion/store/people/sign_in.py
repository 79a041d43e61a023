"""Single-use codes for sign-in links, and the sessions that they open. Both act as a token, and go with it."""

import secrets
from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import bindparam, delete, select

from stanchion.domain.access import Principal
from stanchion.domain.errors import Unauthenticated
from stanchion.store.db.transaction import Tx, autocommitted
from stanchion.store.people import tokens
from stanchion.store.tables import SessionRow, TokenRow

_CODE_LIFE, _SESSION_LIFE = timedelta(days=1), timedelta(days=30)
_SESSION_PREFIX = "sts_"
_RIGHTS = TokenRow.name, TokenRow.roles, TokenRow.projects
_TOKENS = select(TokenRow.secret_hash, *_RIGHTS).where(TokenRow.secret_hash.in_(bindparam("hashes")))
_LIVE_SESSIONS = select(SessionRow.secret_hash, *_RIGHTS).where(
    SessionRow.secret_hash.in_(bindparam("hashes")),
    SessionRow.expires_at > bindparam("now"),
    SessionRow.name == TokenRow.name,
)


def _add(db: Tx, name: str, secret: str, life: timedelta) -> str:
    db.execute(delete(SessionRow).where(SessionRow.expires_at < db.now))
    db.add(SessionRow(secret_hash=tokens.hashed(secret), name=name, expires_at=db.now + life))
    return secret


def create_code(db: Tx, token_name: str) -> str:
    return _add(db, token_name, f"stc_{secrets.token_urlsafe(24)}", _CODE_LIFE)


def redeem_code(db: Tx, code: str) -> str:
    unused = SessionRow.secret_hash == tokens.hashed(code), SessionRow.expires_at > db.now
    name = db.scalar(delete(SessionRow).where(*unused).returning(SessionRow.name)) if code.startswith("stc_") else None
    if name is None:
        raise Unauthenticated(
            "invalid_code", "This link was already used or has expired. Start `stanchion dev` again, or use a token."
        )
    return _add(db, name, f"{_SESSION_PREFIX}{secrets.token_urlsafe(32)}", _SESSION_LIFE)


@autocommitted
def bearers_of(db: Tx, sent: Collection[str]) -> dict[str, Principal]:
    """Whose each token or session is. One that is wrong, revoked or expired is left out."""
    sessions = {tokens.hashed(each): each for each in sent if each.startswith(_SESSION_PREFIX)}
    plain = {tokens.hashed(each): each for each in sent if not each.startswith(_SESSION_PREFIX)}
    return {
        secrets_by_hash[row.secret_hash]: Principal(row.name, row.roles, row.projects)
        for query, secrets_by_hash in ((_TOKENS, plain), (_LIVE_SESSIONS, sessions))
        if secrets_by_hash
        for row in db.stored(query, hashes=list(secrets_by_hash), now=db.now)
    }


def bearer_of(db: Tx, secret: str) -> Principal | None:
    return bearers_of(db, [secret]).get(secret)
