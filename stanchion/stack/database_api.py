"""The API as an object in this process, over the database alone: no port, no Temporal and no worker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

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

_OPERATOR = Principal("operator", [ADMIN], [])


class _Snapshot(Database):
    """A database whose reads all see one moment, so that the pages of a run under way agree with each other."""

    def __init__(self, database: Database, db: Tx) -> None:
        self.wakeups, self._db = database.wakeups, db

    async def read(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return work(self._db, *args, **kwargs)


class _DatabaseRuntime(Runtime):
    """What the routes of a run need of a `Runtime`. A write's outbox messages wait for a worker's sweep."""

    def __init__(self, app: App, settings: Settings, database: Database, db: Tx) -> None:
        self.settings, self.registry = settings, registry_of(app)
        self.database, self._stored = _Snapshot(database, db), database

    async def write(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return await self._stored.write(work, *args, **kwargs)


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
        yield create_api(_DatabaseRuntime(app, settings, database, db))
