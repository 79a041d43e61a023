"""Runs an app's functions away from the worker's event loop, so that one that blocks holds up no other call."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from contextvars import copy_context
from traceback import format_exception
from typing import Any

from stanchion.domain.text import storable

_CLOSING_SECONDS = 10
_LONGEST_TRACEBACK = 20_000


class UserCodeError(Exception):
    """Whatever the app's code raised, even SystemExit, in a form that cannot stop the worker."""

    def __init__(self, error: BaseException) -> None:
        self.error, self.text = error, ""
        with suppress(Exception):  # Its `__str__` is the app's code too.
            self.text = str(error)
        super().__init__(f"{type(error).__name__}: {self.text}".removesuffix(": "))

    def traceback(self) -> str:
        """From the app's own frame on. A long one keeps its end, where the cause is."""
        frames = self.error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        text = "".join(format_exception(type(self.error), self.error, frames))
        return storable(text[-_LONGEST_TRACEBACK:]).rstrip()


class UserCode:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self.state: Any = None

    async def call(self, function: Callable[[], Any]) -> Any:
        """Cancelling this cancels a coroutine. A thread cannot be stopped, and is left to finish unheard."""
        if inspect.iscoroutinefunction(function):
            return await self._on_loop(function)
        result = await _in_thread(function)
        return await self._on_loop(lambda: result) if inspect.isawaitable(result) else result

    async def _on_loop(self, start: Callable[[], Awaitable[Any]]) -> Any:
        # An error crosses as a value, so that a task which cancels itself is not taken for a cancelled caller.
        async def guarded() -> tuple[Any, UserCodeError | None]:
            try:
                return await start(), None
            except BaseException as error:
                return None, UserCodeError(error)

        result, error = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), self._loop))
        if error is not None:
            raise error
        return result


def _in_thread(function: Callable[[], Any]) -> "asyncio.Future[Any]":
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(UserCodeError(error))

    # Its own daemon thread: a pool would fill up with calls that timed out, and hold up the exit.
    threading.Thread(target=copy_context().run, args=[run], name="stanchion-tool", daemon=True).start()
    return asyncio.wrap_future(outcome)


def _run_despite_exits(main: Coroutine[Any, Any, None]) -> None:
    """Like `asyncio.run`, except that a SystemExit in one task does not end the loop for every other tool."""
    with asyncio.Runner() as runner:
        task = runner.get_loop().create_task(main)
        while not task.done():
            with suppress(SystemExit, KeyboardInterrupt):
                runner.get_loop().run_until_complete(task)
        task.result()


@asynccontextmanager
async def running_user_code(lifespan: Callable[[], Any] | None) -> AsyncIterator[UserCode]:
    """Start the loop on which the app's coroutines run, and keep its lifespan open there."""
    started: Future[UserCode] = Future()
    closed: Future[None] = Future()
    closing: Future[None] = Future()

    async def serve() -> None:
        code = UserCode(asyncio.get_running_loop())
        async with AsyncExitStack() as stack:
            if lifespan is not None:
                manager = lifespan()
                is_async = isinstance(manager, AbstractAsyncContextManager)
                code.state = await stack.enter_async_context(manager) if is_async else stack.enter_context(manager)
            started.set_result(code)
            await asyncio.wrap_future(closing)

    def run() -> None:
        try:
            _run_despite_exits(serve())
            closed.set_result(None)
        except BaseException as error:
            (closed if started.done() else started).set_exception(UserCodeError(error))

    for future in (started, closed):
        future.set_running_or_notify_cancel()
    threading.Thread(target=run, name="stanchion-app", daemon=True).start()
    try:
        yield await asyncio.wrap_future(started)
    finally:
        closing.set_result(None)
        if started.done() and started.exception() is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(closed), _CLOSING_SECONDS)
