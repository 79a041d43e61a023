"""A TCP relay to the API that can be cut, which also ends the streams that are already open."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


def _hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def _pour(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(source, sink)


class _Line(BaseRequestHandler):
    def handle(self):
        self.server.lines.append(self.request)
        if not self.server.is_cut:
            with socket.create_connection(self.server.target) as api:
                threading.Thread(target=_pour, args=(api, self.request), daemon=True).start()
                _pour(self.request, api)


class Relay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Line)
        self.target = urlsplit(url).hostname, urlsplit(url).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lines = []
        self.is_cut = False

    def cut(self):
        self.is_cut = True
        _hang_up(*self.lines)

    def mend(self):
        self.is_cut = False


@contextmanager
def running_relay(url):
    with Relay(url) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.cut()
            relay.shutdown()
