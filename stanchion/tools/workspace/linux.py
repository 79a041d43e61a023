"""System calls that Python lacks. Builds for an old C library, such as conda's, have no `os.pidfd_open` either."""

import ctypes
import os
import signal

# The same on x86, Arm, RISC-V, POWER and IBM Z.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434


def system_call(name: str, *arguments: object) -> int:
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def pidfd_open(pid: int) -> int:
    return system_call("syscall", *map(ctypes.c_long, (_PIDFD_OPEN, pid, 0)))


def pidfd_kill(pidfd: int) -> None:
    system_call("syscall", *map(ctypes.c_long, (_PIDFD_SEND_SIGNAL, pidfd, signal.SIGKILL, 0, 0)))
