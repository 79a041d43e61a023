"""The API as an object in this process, over the database alone: no port, no Temporal and no worker."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, cast

from starlette.types import ASGIApp

from stanchion.api.application import create_api
from stanchion.app import App, registry_of
from stanchion.domain.access import ADMIN, Principal
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.stack.database import open_database
from stanchion.store.db.database import Database
from stanchion.store.db.transaction import Tx
from stanchion.store.tables import RunRow
from stanchion.tools.registry import Registry

_OPERATOR = Principal("operator", [ADMIN], [])


class _Snapshot(Database):
    """A database whose reads all see one moment, so that the pages of a run under way agree with each other."""

    def __init__(self, url: str, moment: Tx) -> None:
        super().__init__(url)
        self._moment = moment

    async def read(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return work(self._moment, *args, **kwargs)


@dataclass(frozen=True)
class _DatabaseOnly:
    """All that the routes which read or stop a run use of a `Runtime`. No other route may be called."""

    settings: Settings
    registry: Registry
    database: Database

    async def write(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Its outbox messages wait for a worker's sweep."""
        return await self.database.write(work, *args, **kwargs)


@contextmanager
def database_api(settings: Settings, *, as_owner_of: str | None) -> Iterator[ASGIApp]:
    """Without STANCHION_TOKEN, the caller is the owner of that run, or else an admin.

    No token is asked for, since whoever can open the database can make any.
    """
    app = App()
    with open_database(settings) as database, database.snapshot() as db:
        if not settings.token:
            run = db.get(RunRow, as_owner_of) if as_owner_of else None
            caller = run.principal if run else _OPERATOR
            app.authenticate(lambda _: caller)
        with closing(_Snapshot(settings.resolved_database_url, db)) as snapshot:
            yield create_api(cast(Runtime, _DatabaseOnly(settings, registry_of(app), snapshot)))
