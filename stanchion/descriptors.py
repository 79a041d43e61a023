"""Descriptors whose closing tells others that this process is done or dead.

A tool may fork, as a process pool does. Its children outlive a killed worker, and would hold these open.
"""

import os
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet


class _HasDescriptor(Protocol):
    def fileno(self) -> int: ...


_own: WeakSet[_HasDescriptor] = WeakSet()


def close_in_forks(file: _HasDescriptor) -> None:
    _own.add(file)


def _drop_inherited() -> None:
    # Replaced and not closed, since the inherited object may later close its number again.
    nothing = os.open(os.devnull, os.O_RDWR)
    for file in _own:
        with suppress(Exception):  # It has been closed, and each kind says so in its own way.
            os.dup2(nothing, file.fileno(), inheritable=False)
    os.close(nothing)


os.register_at_fork(after_in_child=_drop_inherited)
