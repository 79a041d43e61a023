"""Nearly every test has a database and HTTP clients of its own. Here they share the work of setting those up."""

import os
from functools import cache

import httpcore2
from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.util import LRUCache

_compiled = LRUCache(5000)
_PLACES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def pytest_configure():
    _share_compiled_statements()
    _share_trusted_certificates()


def _share_compiled_statements():
    # The cache's keys hold the dialect, of which each engine has its own. All of one kind are set up alike.
    DefaultDialect.__eq__ = lambda self, other: type(self) is type(other)
    DefaultDialect.__hash__ = lambda self: hash(type(self))
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=_compiled))


def _share_trusted_certificates():
    """Each client would read all of the system's, which takes longer than a short run does."""
    load = httpcore2.default_ssl_context

    @cache
    def loaded(*_places, **options):
        return load(**options)

    httpcore2.default_ssl_context = lambda **options: loaded(*map(os.getenv, _PLACES), **options)
