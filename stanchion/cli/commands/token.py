"""`stanchion token`. It works on the database, so it needs no token itself."""

from collections.abc import Sequence

from stanchion.cli.configuration import load_settings
from stanchion.cli.display.output import note, show, show_json
from stanchion.stack.database import open_database
from stanchion.store.people.tokens import create_token, list_tokens, revoke_token


async def create(name: str, user_roles: Sequence[str], projects: Sequence[str]) -> int:
    with open_database(load_settings()) as database:
        show(await database.write(create_token, name, user_roles, projects))
    return 0


async def show_all(*, as_json: bool) -> int:
    with open_database(load_settings()) as database:
        tokens = await database.read(list_tokens)
    if as_json:
        show_json(tokens)
        return 0
    for token in tokens:
        show(f"{token['name']}\troles: {', '.join(token['roles']) or '-'}\tprojects: {', '.join(token['projects'])}")
    if not tokens:
        note("There are no tokens. Make one with `stanchion token create NAME`.")
    return 0


async def revoke(name: str) -> int:
    with open_database(load_settings()) as database:
        await database.write(revoke_token, name)
    note(f"Revoked {name}.")
    return 0
