"""A publishing service: the outside world, with a database of its own. It knows nothing of Stanchion.

    python service.py         serve at REPORT_SERVICE_URL
    python service.py list    show what was published, and how often it was asked for

`PUT /reports/KEY` publishes once for each idempotency key, and `GET /reports/KEY` finds the receipt.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

DEFAULT_URL = "http://127.0.0.1:8765"
DATABASE = Path("published.db")

_SCHEMA = """CREATE TABLE IF NOT EXISTS reports (
    receipt INTEGER PRIMARY KEY, key TEXT UNIQUE, title TEXT, body TEXT, requests INTEGER DEFAULT 1)"""
# One statement, so that two requests with one key cannot both publish. Another body under a known key gives no row.
_PUBLISH = """INSERT INTO reports (key, title, body) VALUES (?, ?, ?)
    ON CONFLICT (key) DO UPDATE SET requests = requests + 1 WHERE body = excluded.body
    RETURNING receipt, requests"""


def query(database: Path, statement: str, *values: str) -> list[tuple]:
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        connection.execute(_SCHEMA)
        return connection.execute(statement, values).fetchall()


def published(database: Path) -> list[tuple[int, str, int]]:
    """The receipt, title and number of requests of each report."""
    return query(database, "SELECT receipt, title, requests FROM reports ORDER BY receipt")


class Service(ThreadingHTTPServer):
    def __init__(self, url: str, database: Path) -> None:
        address = urlsplit(url)
        super().__init__((address.hostname, address.port), Handler)
        self.database = database


class Handler(BaseHTTPRequestHandler):
    server: Service

    @property
    def key(self) -> str:
        return self.path.removeprefix("/reports/")

    def do_PUT(self) -> None:
        try:
            report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            title = str(report["title"])
        except (ValueError, TypeError, KeyError):
            return self.answer(HTTPStatus.BAD_REQUEST, {"error": "Send a JSON object with a title."})
        rows = query(self.server.database, _PUBLISH, self.key, title, json.dumps(report, sort_keys=True))
        if not rows:
            return self.answer(HTTPStatus.CONFLICT, {"error": "That key was used for another report."})
        [(receipt, requests)] = rows
        return self.answer(HTTPStatus.OK, {"receipt": receipt, "deduplicated": requests > 1})

    def do_GET(self) -> None:
        if rows := query(self.server.database, "SELECT receipt FROM reports WHERE key = ?", self.key):
            return self.answer(HTTPStatus.OK, {"receipt": rows[0][0]})
        return self.answer(HTTPStatus.NOT_FOUND, {"error": "Nothing was published under that key."})

    def answer(self, status: HTTPStatus, body: dict) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_request(self, *_: object) -> None:
        """It shares a terminal in the tutorial, so it keeps quiet."""


def main(arguments: list[str]) -> None:
    if arguments == ["list"]:
        for receipt, title, requests in published(DATABASE):
            print(f"receipt {receipt}  requests {requests}  {title}")
        return
    if arguments:
        sys.exit(__doc__)
    url = os.environ.get("REPORT_SERVICE_URL", DEFAULT_URL)
    try:
        service = Service(url, DATABASE)
    except (OSError, ValueError, TypeError) as error:
        sys.exit(f"Cannot listen at {url}: {error}. Set REPORT_SERVICE_URL to another http://HOST:PORT.")
    with service, suppress(KeyboardInterrupt):
        print(f"Publishing at {url}", flush=True)
        service.serve_forever()


if __name__ == "__main__":
    main(sys.argv[1:])
