"""Opens the database that the settings name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from stanchion.cli import data_folder
from stanchion.settings import Settings
from stanchion.store.database import Database


@contextmanager
def open_database(settings: Settings, *, migrate: bool = False) -> Iterator[Database]:
    if migrate and not settings.database_url:
        data_folder.prepare(settings.data)
    with closing(Database(settings.resolved_database_url)) as database:
        if migrate:
            database.migrate()
        else:
            database.require_current_schema()
        yield database
