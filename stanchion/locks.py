"""File locks between processes. The system releases them when their holder dies, so none goes stale."""

import fcntl
from typing import IO, Any

from stanchion.descriptors import close_in_forks


def try_lock(file: IO[Any], *, shared: bool = False) -> bool:
    """Return True if the lock is now held. Closing the file releases it."""
    close_in_forks(file)
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
