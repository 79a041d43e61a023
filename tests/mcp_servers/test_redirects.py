import asyncio
import json
import ssl
from contextlib import closing, suppress

from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCRequest

from stanchion.tools.mcp.transports import Http
from tests.support.certificates import self_signed

PONG = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {}})


def test_a_server_that_moves_its_callers_from_http_to_https_is_reached(tmp_path, monkeypatch):
    """That redirect is followed only between the default ports, so the server here poses as a proxy."""
    certificate, key = self_signed(tmp_path, "DNS:tracker.test")
    secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    secure.load_cert_chain(certificate, key)

    async def serve(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            status = "308 Permanent Redirect\r\nLocation: https://tracker.test/mcp"
            if (await reader.readuntil(b"\r\n\r\n")).startswith(b"CONNECT"):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(secure)
                status = "200 OK\r\nContent-Type: application/json"
            await reader.readuntil(b"}")
            writer.write(
                f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(PONG)}\r\n\r\n{PONG}".encode()
            )

    async def ping():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server, asyncio.timeout(30):
            for scheme in ("http", "https"):
                monkeypatch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            async with Http("http://tracker.test/mcp", {}, 1000).open() as (answers, requests):
                await requests.send(SessionMessage(JSONRPCRequest(jsonrpc="2.0", id=1, method="ping")))
                return (await answers.receive()).message

    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    assert asyncio.run(ping()).model_dump(exclude_none=True) == json.loads(PONG)
