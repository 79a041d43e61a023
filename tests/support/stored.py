"""Looking into a stack's database, and packing it."""

import asyncio
import zlib
from contextlib import closing
from datetime import timedelta

from sqlalchemy import func, select

from stanchion.activities.packer import pack_ended_runs
from stanchion.store.database import Database
from stanchion.store.tables import PackRow, Row


def _database_of(stack):
    return closing(Database(stack.settings.resolved_database_url))


def text_of_tables(stack):
    """All that each table holds, also inside packs."""
    with _database_of(stack) as database, database.snapshot() as db:
        found = {name: repr(list(map(tuple, db.execute(select(table))))) for name, table in Row.metadata.tables.items()}
        found["packs"] += "".join(zlib.decompress(content).decode() for content in db.scalars(select(PackRow.content)))
    return found


def count_rows(stack, table, **where):
    with _database_of(stack) as database, database.snapshot() as db:
        return db.scalar(select(func.count()).select_from(table).filter_by(**where))


def pack(stack):
    """Every run that has ended, without the wait."""
    with _database_of(stack) as database:
        asyncio.run(pack_ended_runs(database, timedelta()))
