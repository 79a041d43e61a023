"""Ctrl-C and SIGTERM: the first asks a command to wind up, and a second ends it at once."""

import asyncio
import gc
import os
import signal
from collections.abc import Coroutine
from typing import Any, NoReturn

import uvloop


def run_until_signalled(command: Coroutine[Any, Any, int], *, signalled_status: int | None = None) -> int:
    """A signal cancels the command. The status is then the shell's usual one, unless another is given."""
    received: list[int] = []

    async def supervise() -> int:
        task = asyncio.ensure_future(command)

        def on_signal(number: int) -> None:
            if received:
                os._exit(128 + number)  # Children are tethered, so they end with us.
            received.append(number)
            task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
        return await task

    try:
        return uvloop.run(supervise())
    except asyncio.CancelledError:
        if not received:
            raise
        return 128 + received[0] if signalled_status is None else signalled_status


async def forever() -> NoReturn:
    """Wait to be cancelled, as a server does once it has started."""
    # Otherwise each full collection would walk every imported module, and hold up all runs meanwhile.
    gc.freeze()
    while True:
        await asyncio.Event().wait()
