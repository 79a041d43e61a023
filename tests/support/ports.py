import atexit
import socket

from stanchion.stack.ports import LOOPBACK


def reserved_port():
    """A server can bind it, since nothing listens on it. But nobody who asks for any free port is given it."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return holder.getsockname()[1]
