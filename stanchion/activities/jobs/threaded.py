"""Jobs that take the CPU for long, run off the event loop and outside any lock."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from stanchion import telemetry
from stanchion.domain.errors import Unavailable
from stanchion.store.db.database import Database

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Each holds its material in memory. With fewer, one large job would hold up every small one.
_AT_ONCE = 2


class _GivenUp(Exception):
    pass


class ThreadedJobs(ABC, Generic[Job, Outcome]):
    """Each kind has threads of its own, so that grids that are learning hold up no survey."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads = ThreadPoolExecutor(_AT_ONCE, f"stanchion-{type(self).__name__}")
        # For callers, so that they can tell the wait for a thread from the job.
        self.free_threads = asyncio.Semaphore(_AT_ONCE)

    @abstractmethod
    def _do(self, job: Job, stop_if_given_up: Callable[[], None]) -> Outcome: ...

    @abstractmethod
    def _failed(self, job: Job) -> Outcome:
        """The outcome of a job that raised."""

    async def run(self, job: Job) -> Outcome:
        """If it is cancelled, it returns at once, and its thread ends at the next `stop_if_given_up`."""
        given_up = threading.Event()

        def stop_if_given_up() -> None:
            if given_up.is_set():
                raise _GivenUp

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._do, job, stop_if_given_up)
        except Unavailable:
            raise
        except Exception as error:
            telemetry.log_without_message(f"The job {type(job).__name__} failed", error)
            return self._failed(job)
        finally:
            given_up.set()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
