"""A webhook's receiver."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.local_server import LocalServer

SECRET = f"whsec_{base64.b64encode(b'k' * 24).decode()}"


@contextmanager
def receiver(*statuses):
    """Answers with these statuses and then 204. Yields its URL and what it got."""
    remaining, deliveries = iter(statuses), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            """An empty page, so that a browser can have this origin."""
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def do_POST(self):
            deliveries.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(next(remaining, 204))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with LocalServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", deliveries
        finally:
            server.shutdown()
