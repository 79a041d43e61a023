"""The outside system: an HTTP service with its own database. It pays as often as it is asked, and counts."""

import json
import sqlite3
import threading
from collections import deque
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from tests.support.local_server import LocalServer
from tests.support.waiting import wait_until


class Ledger:
    """`POST /refunds/KEY` pays, and `GET /refunds/KEY` finds the receipt.

    Each payment takes the next of `mishaps`: "refuse", "lose_request", "lose_answer", or "hold" until `release`.
    `lookups` is "honest", "blind", "broken", "hanging", or a list whose one item is the answer.
    """

    def __init__(self, path):
        self._path = path
        self.mishaps = deque()
        self.lookups = "honest"
        self._released = threading.Event()
        self._sql("CREATE TABLE requests (method, key, body)")
        self._sql("CREATE TABLE payments (number INTEGER PRIMARY KEY, key, body)")

    @property
    def requests(self):
        """The body of every request to pay, whatever became of it."""
        return [json.loads(body) for (body,) in self._sql("SELECT body FROM requests WHERE method = 'POST'")]

    @property
    def orders(self):
        return [request["order"] for request in self.requests]

    def keys(self, method="POST"):
        return [key for (key,) in self._sql("SELECT key FROM requests WHERE method = ?", method)]

    @property
    def payments(self):
        return len(self._sql("SELECT number FROM payments"))

    def wait_for_requests(self, count):
        wait_until(lambda: len(self.requests) >= count)

    def release(self):
        self._released.set()

    def answer(self, method, key, body):
        """A status and a value, or None to drop the connection."""
        # Chosen before the request shows, so that a test which has seen it cannot change its fate.
        mishap = self.mishaps.popleft() if method == "POST" and self.mishaps else None
        lookups = self.lookups
        self._sql("INSERT INTO requests VALUES (?, ?, ?)", method, key, body)
        return self._pay(key, body, mishap) if method == "POST" else self._find(key, lookups)

    def _pay(self, key, body, mishap):
        if mishap == "refuse":
            return 422, "The order is closed."
        if mishap == "lose_request":
            return None
        if mishap == "hold":
            self._released.wait()
        [(number,)] = self._sql("INSERT INTO payments (key, body) VALUES (?, ?) RETURNING number", key, body)
        return None if mishap == "lose_answer" else (201, {"receipt": number})

    def _find(self, key, lookups):
        if isinstance(lookups, list):
            return 200, lookups[0]
        if lookups == "hanging":
            self._released.wait()
        if lookups == "broken":
            return 500, "Out of order."
        found = self._sql("SELECT number FROM payments WHERE key = ?", key) if lookups == "honest" else []
        return (200, {"receipt": found[0][0]}) if found else (404, "No such refund.")

    def _sql(self, statement, *values):
        with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
            connection.execute("PRAGMA synchronous=OFF")
            return connection.execute(statement, values).fetchall()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if answer := self.server.ledger.answer(self.command, self.path.removeprefix("/refunds/"), body):
            with suppress(ConnectionError):
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(json.dumps(answer[1]).encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@contextmanager
def running_ledger(folder):
    with LocalServer(("127.0.0.1", 0), _Handler) as server:
        server.ledger = ledger = Ledger(folder / "ledger.db")
        ledger.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield ledger
        finally:
            ledger.release()
            server.shutdown()
