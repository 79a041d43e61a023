"""`stanchion memory`: reads and edits what agents remember."""

from typing import Any

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected, every_item
from stanchion.cli.display.exact_text import record, visible
from stanchion.cli.display.output import show_result
from stanchion.client.protocol import Json
from stanchion.domain.errors import Invalid
from stanchion.domain.numbers import parse_exact_json
from stanchion.domain.text import storable_json


async def show_all(scope: str, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        entries = await every_item(client.list_memory, scope)
    if_empty = f"Nothing is remembered in the scope {scope}."
    show_result(entries, "\n".join(map(_described, entries)), as_json=as_json, if_empty=if_empty)
    return 0


async def show_one(scope: str, key: str, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        return _show(await client.get_memory(scope, key), as_json)


async def put(scope: str, key: str, text: str, *, parse: bool, expires_at: str | None, as_json: bool) -> int:
    value = _parsed(text) if parse else text
    async with connected(load_settings(), worker=False) as client:
        return _show(await client.put_memory(scope, key, value, expires_at=expires_at), as_json)


async def forget(scope: str, key: str, *, as_json: bool) -> int:
    async with connected(load_settings(), worker=False) as client:
        await client.delete_memory(scope, key)
    show_result({"scope": scope, "key": key, "forgotten": True}, f"Forgot {visible(key)}.", as_json=as_json)
    return 0


def _show(entry: Json, as_json: bool) -> int:
    show_result(entry, _described(entry), as_json=as_json)
    return 0


def _described(entry: Json) -> str:
    return record(
        f"{entry['key']} (version {entry['version']})", {"expires": entry["expires_at"]}, value=entry["value"]
    )


def _parsed(text: str) -> Any:
    try:
        return storable_json(parse_exact_json(text))
    except ValueError as error:
        raise Invalid("invalid_json", f"VALUE is not JSON ({error}). Correct it, or leave out --parse.") from None
