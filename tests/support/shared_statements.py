"""Nearly every test opens a database of its own, and would compile each statement anew. Here they share the work."""

from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.util import LRUCache

_compiled = LRUCache(5000)


def pytest_configure():
    # The cache's keys hold the dialect, of which each engine has its own. All of one kind are set up alike.
    DefaultDialect.__eq__ = lambda self, other: type(self) is type(other)
    DefaultDialect.__hash__ = lambda self: hash(type(self))
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=_compiled))
