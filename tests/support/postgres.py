"""A private PostgreSQL server: the machine's build if it has one, else conda-forge's."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from stanchion.cli import conda
from stanchion.cli.ports import LOOPBACK, free_ports
from stanchion.cli.processes import tethered
from tests.support.waiting import wait_until

# PostgreSQL refuses to run as root.
_ACCOUNT = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


def _programs():
    if initdb := shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None):
        return Path(initdb).resolve().parent
    # Not in the user's cache, because `nobody` cannot enter root's home.
    prefix = Path(tempfile.gettempdir()) / f"stanchion-tests-{os.geteuid()}" / "postgresql"
    asyncio.run(conda.ensure_installed("postgresql>=15", prefix))
    return prefix / "bin"


@contextmanager
def postgres_server(*, fsync=False):
    """Yield the server's URL, without a database name."""
    programs = _programs()
    with tempfile.TemporaryDirectory(prefix="stanchion-postgres-") as folder:
        if _ACCOUNT:
            shutil.chown(folder, _ACCOUNT["user"])
        data, log = Path(folder, "data"), Path(folder, "log")
        initdb = [programs / "initdb", data, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run([*initdb, "--no-sync"], check=True, stdout=subprocess.DEVNULL, cwd=folder, **_ACCOUNT)
        [port] = free_ports(0)
        command = [programs / "postgres", "-D", data, "-h", LOOPBACK, "-p", str(port), "-k", folder, f"--fsync={fsync}"]
        with tethered(command, log, stop_signal="QUIT", cwd=folder, **_ACCOUNT) as server:
            wait_until(lambda: server.poll() is not None or "ready to accept connections" in log.read_text())
            assert server.poll() is None, log.read_text()
            yield f"postgresql://postgres@{LOOPBACK}:{port}"


@contextmanager
def fresh_database(server_url):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{server_url}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
