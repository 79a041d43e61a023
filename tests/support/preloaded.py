"""What the server behind `forked` does once, for all the commands that are forked from it."""

import gc
import importlib
import pkgutil

from sqlalchemy.orm import configure_mappers

from stanchion.api.application import _every_route
from stanchion.cli import commands
from stanchion.domain.flows import expressions

for module in (
    *(each.name for each in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")),
    *("stanchion.worker", "stanchion.stack.api_server", "stanchion.providers.openai_chat", "tests.support.forked"),
    *("alembic.command", "genai_prices.data", "psycopg", "pytest"),
    *("anyio._backends._asyncio", "httpcore2", "stanchion.testing", "uvicorn.protocols.http.auto"),
):
    importlib.import_module(module)
configure_mappers()
expressions.references("input")  # The first builds the parser.
# FastAPI prepares a route when it first tries it.
_every_route().matches({"type": "http", "method": "GET", "path": "/v1/no/such/route", "headers": []})
gc.freeze()
