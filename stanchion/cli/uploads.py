"""Uploads a command's files, and keeps apart those that cannot be read."""

import asyncio
from collections.abc import Sequence
from itertools import starmap, zip_longest
from pathlib import Path

from stanchion.cli.files import load_file
from stanchion.client import ApiError, AsyncClient
from stanchion.client.protocol import Json
from stanchion.domain.errors import Invalid, StanchionError
from stanchion.domain.text import storable
from stanchion.settings import Settings

_UPLOADS_AT_ONCE = 4
_REFUSED_FILE_STATUSES = (413, 415, 422)


async def upload(client: AsyncClient, paths: Sequence[Path], settings: Settings) -> tuple[list[str], list[Json]]:
    """Return the ids of the files that were read, and the name of each other one with the reason."""
    outcomes = await upload_each(client, paths, settings)
    return [each["id"] for each in outcomes if "id" in each], [each for each in outcomes if "id" not in each]


def none_usable(unreadable: Sequence[Json]) -> Invalid:
    return Invalid("no_usable_file", "\n  ".join(["No file could be read.", *(each["reason"] for each in unreadable)]))


async def upload_each(
    client: AsyncClient, paths: Sequence[Path], settings: Settings, names: Sequence[str] = ()
) -> list[Json]:
    """For each path its file, or else its name and the reason."""
    slots = asyncio.Semaphore(_UPLOADS_AT_ONCE)

    async def upload_one(path: Path, name: str | None) -> Json:
        name = storable(name or path.name or str(path))
        try:
            async with slots:
                file: Json = await client.upload_file((name, await asyncio.to_thread(load_file, path, settings)))
                return file
        except (StanchionError, ApiError) as error:
            if error.status not in _REFUSED_FILE_STATUSES:
                raise
            return {"name": name, "reason": storable(error.message)}

    return await asyncio.gather(*starmap(upload_one, zip_longest(paths, names)))
