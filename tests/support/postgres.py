"""A private PostgreSQL server: the machine's build if it has one, else conda-forge's."""

import asyncio
import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from stanchion.stack import conda
from stanchion.stack.ports import LOOPBACK
from stanchion.stack.processes import tethered
from tests.support.ports import reserved_port
from tests.support.sandbox import ensure_bubblewrap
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


def _hand_over(path):
    if _ACCOUNT:
        shutil.chown(path, _ACCOUNT["user"])
    return path


@contextmanager
def postgres_server(*, fsync=False, disk_megabytes=None, tls=None):
    """Yield the server's URL, without a database name.

    With a size, its data is on a disk of its own. `tls` is the paths of a certificate and its key.
    """
    programs = _programs()
    with tempfile.TemporaryDirectory(prefix="stanchion-postgres-") as folder:
        _hand_over(folder)
        data, log = Path(folder, "data"), Path(folder, "log")
        initdb = [programs / "initdb", data, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        port = reserved_port()
        command = [programs / "postgres", "-D", data, "-h", LOOPBACK, "-p", str(port), "-k", folder, f"--fsync={fsync}"]
        if tls:
            certificate, key = (_hand_over(shutil.copy(each, folder)) for each in tls)
            command += ["--ssl=on", f"--ssl_cert_file={certificate}", f"--ssl_key_file={key}"]
        command = ["sh", "-c", f"{shlex.join(map(str, initdb))} --no-sync && exec {shlex.join(map(str, command))}"]
        if disk_megabytes:
            ensure_bubblewrap()
            disk = ["--size", str(disk_megabytes * 2**20), "--tmpfs", data]
            command = ["bwrap", "--dev-bind", "/", "/", *disk, *command]
        with tethered(command, log, stop_signal="QUIT", cwd=folder, **_ACCOUNT) as server:
            wait_until(lambda: server.poll() is not None or "ready to accept connections" in log.read_text())
            assert server.poll() is None, log.read_text()
            yield f"postgresql://postgres@{LOOPBACK}:{port}"


@contextmanager
def pgbouncer(database_url, **settings):
    """Yield a URL that reaches the same database through Debian's PgBouncer, with its defaults but for `settings`."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is missing. Run `make test-tools`."
    server, port = urlsplit(database_url), reserved_port()
    settings |= {"listen_addr": LOOPBACK, "listen_port": port, "unix_socket_dir": "", "auth_type": "any"}
    with tempfile.TemporaryDirectory(prefix="stanchion-pgbouncer-") as folder:
        config, log = Path(_hand_over(folder), "pgbouncer.ini"), Path(folder, "log")
        lines = ["[databases]", f"* = host={LOOPBACK} port={server.port} user=postgres", "[pgbouncer]"]
        config.write_text("\n".join([*lines, *(f"{name} = {value}" for name, value in settings.items()), ""]))
        with tethered([program, config], log, cwd=folder, **_ACCOUNT) as pooler:
            wait_until(lambda: pooler.poll() is not None or "process up" in log.read_text())
            assert pooler.poll() is None, log.read_text()
            yield f"postgresql://postgres@{LOOPBACK}:{port}{server.path}"


@contextmanager
def fresh_database(server_url, template="template1"):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield f"{server_url}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def dump_into(source_url, target_url):
    programs = _programs()
    dump = subprocess.check_output([programs / "pg_dump", "--format=custom", source_url])
    subprocess.run([programs / "pg_restore", "--exit-on-error", "--dbname", target_url], input=dump, check=True)
