"""The embedded Temporal server: the real `temporal` program, on loopback and on disk. See temporal-dev/README.md."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from platformdirs import user_cache_path

from stanchion.domain.errors import Invalid, Unavailable
from stanchion.settings import Settings
from stanchion.stack import conda
from stanchion.stack.polling import until
from stanchion.stack.ports import LOOPBACK, free_ports
from stanchion.stack.processes import last_line, tethered
from stanchion.supervising import depending_on

if TYPE_CHECKING:
    from temporalio.client import Client

PACKAGE = "temporalio-cli>=1.7,<2"
TUNING = {
    "history.transferProcessorMaxPollRPS=10000": "--dynamic-config-value",
    "system.enableActivityEagerExecution=true": "--dynamic-config-value",
    "journal_mode=WAL": "--sqlite-pragma",
    "synchronous=FULL": "--sqlite-pragma",
}
GO_RUNTIME = {"GOMAXPROCS": "1"}
RETENTION = timedelta(days=365)
USUAL_PORTS = (7233, 8233)
_START_ATTEMPTS = 3
_START_SECONDS = 60

logger = logging.getLogger(__name__)


def _cache() -> Path:
    return user_cache_path("stanchion") / "temporal"


def find_temporal(settings: Settings) -> Path | None:
    if settings.temporal_bin:
        if program := shutil.which(settings.temporal_bin):
            return Path(program)
        raise Invalid(
            "temporal_not_found",
            f"STANCHION_TEMPORAL_BIN is {settings.temporal_bin}, which is not a program. Correct it or unset it.",
        )
    if program := shutil.which("temporal"):
        return Path(program)
    return _cache() / "bin" / "temporal" if conda.is_installed(_cache()) else None


async def find_or_install_temporal(settings: Settings) -> Path:
    if program := find_temporal(settings):
        return program
    logger.info("Installing Temporal into %s. This happens once.", _cache())
    try:
        await conda.ensure_installed(PACKAGE, _cache())
    except (OSError, Unavailable) as error:
        raise Unavailable(
            "temporal_not_installed",
            f"{error}\nPut the `temporal` program on PATH, name it in STANCHION_TEMPORAL_BIN, "
            "or set TEMPORAL_ADDRESS to a running server.",
        ) from error
    return _cache() / "bin" / "temporal"


class TemporalServer:
    """Entering only launches the server, so that the caller can do other work before `connect`."""

    def __init__(
        self,
        program: Path,
        folder: Path,
        *,
        namespace: str = "default",
        usual_ports: bool = False,
        tuning: dict[str, str] = TUNING,
    ) -> None:
        self._tuning = tuning
        self._program = program
        self._folder = folder
        self._namespace = namespace
        self._log = folder / "temporal.log"
        self._preferred_ports = USUAL_PORTS if usual_ports else (0, 0)
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._launch(*free_ports(*self._preferred_ports))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    async def connect(self) -> "Client":
        from stanchion.stack.temporal_client import connect_to_own_server

        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._wait_until_serving()
                return await connect_to_own_server(self.address, self._namespace, RETENTION)
        except TimeoutError:
            raise self._failure(f"did not start in {_START_SECONDS} seconds") from None

    @asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        """Fail the block if the server dies. Otherwise all work would wait, silently and for ever."""
        ended = asyncio.create_task(until(self._has_exited, every=0.5))
        try:
            async with depending_on(ended, partial(self._failure, "stopped")):
                yield
        except Unavailable:
            # A worker can notice first, but does not know the cause.
            if self._has_exited():
                raise self._failure("stopped") from None
            raise
        finally:
            ended.cancel()

    def _launch(self, port: int, ui_port: int) -> None:
        self.address = f"{LOOPBACK}:{port}"
        self.ui_url = f"http://{LOOPBACK}:{ui_port}"
        command: list[str | Path] = [self._program, "server", "start-dev", "--log-level", "error"]
        command += ["--ip", LOOPBACK, "--port", str(port), "--ui-port", str(ui_port)]
        command += ["--db-filename", self._folder / "temporal.db", "--namespace", self._namespace]
        for setting, flag in self._tuning.items():
            command += [flag, setting]
        self._process = self._running.enter_context(tethered(command, self._log, env=GO_RUNTIME | os.environ))

    async def _wait_until_serving(self) -> None:
        # Another process can take a port between our choosing it and the server binding it. So we trust only the
        # server's own word that it is up, never an open port, and try other ports if it exits.
        for attempt in range(_START_ATTEMPTS):
            if attempt:
                self._running.close()
                self._launch(*free_ports(0, 0))
            await until(lambda: self._has_exited() or b"Metrics:" in self._log.read_bytes())
            if not self._has_exited():
                return
        raise self._failure("did not start")

    def _has_exited(self) -> bool:
        return self._process.poll() is not None

    def _failure(self, what: str) -> Unavailable:
        status = self._process.returncode or 0
        cause = f"Signal {-status} ended it." if status < 0 else last_line(self._log)
        return Unavailable(
            "temporal_failed",
            f"The embedded Temporal server {what}. {cause}\nIts log is {self._log}. "
            "Try again, or set TEMPORAL_ADDRESS to a running server.",
        )
