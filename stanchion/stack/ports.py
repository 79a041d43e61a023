"""Listening sockets, and free ports for child processes."""

import os
import socket

from stanchion.descriptors import close_in_forks
from stanchion.domain.errors import Invalid

LOOPBACK = "127.0.0.1"
USUAL_API_PORT = 8000


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise Invalid(
            "cannot_listen",
            f"Cannot listen on {host}:{port}: {cause}. Choose another address, or port 0 for any free port.",
        ) from error
    # asyncio leaves Nagle's algorithm on for a socket made this way, which would delay each answer by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    close_in_forks(listener)
    return listener


def listen_preferring(port: int) -> socket.socket:
    try:
        return listen(port)
    except Invalid:
        return listen(0)


def free_ports(*preferred: int) -> list[int]:
    """Distinct ports for a child process: each preferred one if it is free, and otherwise any."""
    listeners = [listen_preferring(port) for port in preferred]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
