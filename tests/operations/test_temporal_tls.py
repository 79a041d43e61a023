"""Temporal's own TLS settings, against a proxy that demands a client certificate."""

import asyncio
import ssl
import subprocess
from contextlib import closing, suppress

import pytest

from stanchion.cli.ports import LOOPBACK
from stanchion.cli.temporal_client import connect_to
from stanchion.domain.errors import Unavailable

NAME = "temporal.test"


@pytest.fixture
def connect(temporal_address, tmp_path, monkeypatch):
    """Connects through the proxy with the settings that are named, and returns the namespace."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={NAME}".split()
    extensions = ["-addext", f"subjectAltName=DNS:{NAME}", "-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run([*request, *extensions, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(certificate, key)
    tls.set_alpn_protocols(["h2"])
    settings = {"SERVER_CA_CERT_PATH": certificate, "CLIENT_CERT_PATH": certificate, "CLIENT_KEY_PATH": key}

    async def relay(reader, writer):
        onward_reader, onward_writer = await asyncio.open_connection(*temporal_address.split(":"))
        await asyncio.gather(_pipe(reader, onward_writer), _pipe(onward_reader, writer))

    async def through_the_proxy():
        with closing(await asyncio.start_server(relay, LOOPBACK, 0, ssl=tls)) as proxy:
            return (await connect_to(f"{LOOPBACK}:{proxy.sockets[0].getsockname()[1]}")).namespace

    def connect(*names):
        monkeypatch.setenv("TEMPORAL_TLS_SERVER_NAME", NAME)
        for name in names:
            monkeypatch.setenv(f"TEMPORAL_TLS_{name}", str(settings[name]))
        return asyncio.run(through_the_proxy())

    return connect


async def _pipe(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)


def test_mutual_tls_connects(connect):
    assert connect("SERVER_CA_CERT_PATH", "CLIENT_CERT_PATH", "CLIENT_KEY_PATH") == "default"


def test_a_server_that_is_not_trusted_is_refused_and_the_settings_are_named(connect):
    with pytest.raises(Unavailable, match="TEMPORAL_TLS"):
        connect("CLIENT_CERT_PATH", "CLIENT_KEY_PATH")
