import gc
import os
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from stanchion.store.db.database import Database
from stanchion.testing.stack import migrated_sqlite
from tests.support.outside import forget_outside_settings
from tests.support.postgres import fresh_database, postgres_server

pytest_plugins = [
    "stanchion.testing.plugin",
    *(f"tests.support.{module}" for module in ("desk", "forks", "refunds", "reports", "shared_statements", "takeover")),
]

settings.register_profile(
    "quick", max_examples=50, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")
# As the command does, since most tests run a worker in this process.
gc.set_threshold(20_000)
# Temporal's server then spends memory to save processor time.
os.environ.setdefault("GOGC", "400")
# Some tests run pytest on a user's project, which has none of the plugins that are installed here.
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def pytest_collection_modifyitems(items):
    """The files with the fewest tests have the longest. Begun last, they would leave the other processes idle.

    The console's come together, since its browser and stack last only until a file of another folder.
    """
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.parent.name != "console", sizes[item.path]))


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    forget_outside_settings()


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """Walking all that earlier modules left would stall a worker in this process for seconds."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def postgres_server_url():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def migrated_template(postgres_server_url):
    with fresh_database(postgres_server_url) as url:
        with closing(Database(url)) as database:
            database.migrate()
        yield url.rpartition("/")[2]


@pytest.fixture
def postgres_url(postgres_server_url, migrated_template):
    with fresh_database(postgres_server_url, migrated_template) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A database of each kind, with the current schema and no records."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_url")
    (path := tmp_path / "stanchion.db").write_bytes(migrated_sqlite())
    return f"sqlite:///{path}"


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database_url(request, tmp_path):
    if request.param == "postgresql":
        with fresh_database(request.getfixturevalue("postgres_server_url")) as url:
            yield url
    else:
        yield f"sqlite:///{tmp_path / 'stanchion.db'}"
