"""Calls into the app's own tools and hooks. Whatever they do comes back as a value."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from stanchion import stalls
from stanchion.activities.guard import through_outages
from stanchion.activities.jobs.given_files import open_file
from stanchion.domain.errors import NotFound
from stanchion.domain.failure import Failure, reported
from stanchion.domain.hooks import UNCHANGED, BadPatch, Deny, Patch, check_one_value_each
from stanchion.domain.text import reportable, shorten
from stanchion.engine.work import HookAnswer, ListTools, RunHook, RunTool, ToolAnswer, ToolLists
from stanchion.store.db.database import Database
from stanchion.telemetry import log_without_message
from stanchion.tools.context import ToolContext, ToolError
from stanchion.tools.functions import InvalidArguments, TooLarge, as_json
from stanchion.tools.oversize import too_large
from stanchion.tools.registry import Registry
from stanchion.tools.user_code import UserCode, UserCodeError
from stanchion.tools.workspace.folders import Workspaces
from stanchion.tools.workspace.lending import Loan
from stanchion.tools.workspace.screening import Screen

if TYPE_CHECKING:
    from stanchion.tools.mcp.clients import McpClients


class AppJobs:
    def __init__(
        self,
        registry: Registry,
        code: UserCode,
        database: Database,
        workspaces: Workspaces,
        most_bytes: int,
        keeps_tracebacks: bool,
    ) -> None:
        self._registry, self._code, self._database, self._workspaces = registry, code, database, workspaces
        self._most_bytes, self._keeps_tracebacks = most_bytes, keeps_tracebacks
        self._servers = _connect(registry, code, most_bytes)

    async def aclose(self) -> None:
        if self._servers is not None:
            await self._servers.aclose()

    async def list_tools(self, job: ListTools) -> ToolLists:
        assert self._servers is not None
        lists = await asyncio.gather(*(self._servers.list_tools(server, job.principal) for server in job.servers))
        by_server = {}
        for server, tools in zip(job.servers, lists, strict=True):
            if isinstance(tools, Failure):
                return ToolLists(tools)
            by_server[server.name] = tools
        return ToolLists(by_server)

    async def run_tool(self, job: RunTool) -> ToolAnswer:
        if job.tool.origin == "mcp":
            assert self._servers is not None
            return await self._servers.call(job)
        async with self._context(job) as context:
            return await self._run_own_tool(job, context)

    async def _run_own_tool(self, job: RunTool, context: ToolContext) -> ToolAnswer:
        call = self._registry.tools[job.tool.name].bound(context, partial(open_file, self._database, job.files))
        doubt = _doubt(job)
        try:
            async with stalls.Timeout(job.timeout + job.late_seconds):
                result = await self._code.call(call)
        except TimeoutError:
            return timed_out(job)
        except UserCodeError as raised:
            if isinstance(raised.error, InvalidArguments):
                return _failed("invalid_arguments", f"{raised.text}. Correct that and call it again.")
            if isinstance(raised.error, ToolError):
                return _failed("tool_error", raised.text)
            log_without_message(f"The tool {job.tool.name} raised in {job.run_id}", raised.error)
            answer = _failed("tool_exception", f"{shorten(str(raised), 2000).removesuffix('.')}.{doubt}")
            return replace(answer, traceback=raised.traceback()) if self._keeps_tracebacks else answer
        try:
            return ToolAnswer(as_json(result, self._most_bytes))
        except TooLarge:
            return ToolAnswer(failure=too_large(job.tool, self._most_bytes))
        except (ValueError, RecursionError):
            return _failed("invalid_result", f"The tool ran, but its {type(result).__name__} is not JSON.{doubt}")

    def has_lookup(self, job: RunTool) -> bool:
        return self._registry.lookup_of(job.tool) is not None

    async def look_up(self, job: RunTool) -> tuple[dict[str, Any] | None, str | None]:
        """The receipt if there is one, and what went wrong with the look-up if anything did."""
        lookup = self._registry.lookup_of(job.tool)
        assert lookup is not None
        try:
            async with self._context(job) as context, stalls.Timeout(job.timeout):
                found = await self._code.call(partial(lookup, context))
            receipt = as_json(found, self._most_bytes)
        except TooLarge:
            # A receipt proves the write, however large it is.
            receipt = {"note": too_large(job.tool, self._most_bytes).message} if isinstance(found, dict) else False
        except TimeoutError:
            return None, f"The lookup gave no answer in {job.timeout:g} seconds."
        except UserCodeError as raised:
            log_without_message(f"The lookup of {job.tool.name} raised in {job.run_id}", raised.error)
            return None, reportable(f"The lookup raised {raised}")
        except (ValueError, RecursionError):
            return None, "The lookup returned a value that is not JSON."
        if receipt is None or (isinstance(receipt, dict) and receipt):
            return receipt, None
        return None, f"The lookup returned a {type(found).__name__} that is no receipt. Return a filled dict, or None."

    @asynccontextmanager
    async def _context(self, job: RunTool) -> AsyncIterator[ToolContext]:
        loan = Loan(Screen(self._workspaces, self._database, job.workspace, job.principal), job.timeout)
        try:
            yield ToolContext(
                user=job.principal.name,
                claims=job.principal.claims,
                project=job.project,
                run_id=job.run_id,
                arguments=deepcopy(job.arguments),
                idempotency_key=job.operation_id,
                approved_by=job.approved_by,
                state=self._code.state,
                _workspace=loan.folder,
            )
        finally:
            # A write that answers late may outlast its conversation.
            with suppress(NotFound, FileNotFoundError):
                await through_outages(loan.end)

    async def run_hook(self, job: RunHook) -> HookAnswer:
        function, seconds = self._registry.hooks[job.hook.name].function, job.hook.timeout or job.timeout
        try:
            async with stalls.Timeout(seconds):
                return _hook_answer(await self._code.call(partial(function, deepcopy(job.call))))
        except TimeoutError:
            return HookAnswer("failed", f"It gave no answer in {seconds:g} seconds.")
        except UserCodeError as raised:
            log_without_message(f"The hook {job.hook.name} raised in {job.call.run_id}", raised.error)
            return HookAnswer("failed", reportable(str(raised)))


def _connect(registry: Registry, code: UserCode, most_bytes: int) -> "McpClients | None":
    if not registry.servers:
        return None
    from stanchion.tools.mcp.clients import McpClients

    return McpClients(registry.servers, code, most_bytes)


def _doubt(job: RunTool) -> str:
    return "" if job.tool.effect == "read" else " It may have taken effect."


def timed_out(job: RunTool) -> ToolAnswer:
    return _failed("tool_timeout", f"The tool gave no result in {job.timeout:g} seconds.{_doubt(job)}")


def _failed(code: str, message: str) -> ToolAnswer:
    return ToolAnswer(failure=reported(code, message))


def _hook_answer(answer: Any) -> HookAnswer:
    if answer is None:
        return HookAnswer("passed")
    if isinstance(answer, Deny):
        return HookAnswer("denied", reportable(str(answer.reason)))
    if not isinstance(answer, Patch):
        return HookAnswer("failed", f"It returned a {type(answer).__name__}, not a Patch, a Deny or None.")
    changes = {"arguments": answer.arguments, "context": answer.context, "shared": answer.shared or None}
    patch = {name: value for name, value in changes.items() if value is not None}
    if answer.result is not UNCHANGED:
        patch["result"] = answer.result
    try:
        check_one_value_each(patch)
        return HookAnswer("patched", patch=as_json(patch))
    except BadPatch as fault:
        return HookAnswer("dropped", reportable(str(fault)))
    except (ValueError, RecursionError):
        return HookAnswer("dropped", "The patch holds a value that is not JSON.")
