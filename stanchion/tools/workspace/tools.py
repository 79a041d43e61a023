"""The file tools and run_script, as calls of a run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from stanchion.domain import builtin_tools as declared
from stanchion.domain.errors import Conflict, StanchionError, Unavailable
from stanchion.domain.failure import Failure, failure_of
from stanchion.domain.text import counted, storable
from stanchion.engine.watch import epochs_and_stops
from stanchion.engine.work import RunTool, Superseded, ToolAnswer
from stanchion.shielding import to_the_end
from stanchion.store.db.database import Database
from stanchion.store.skills import skill_files
from stanchion.tools.workspace.files import Files
from stanchion.tools.workspace.folders import Workspaces
from stanchion.tools.workspace.paths import explaining, file_parts_of
from stanchion.tools.workspace.sandbox import run_script
from stanchion.tools.workspace.screening import Screen
from stanchion.tools.workspace.script import MB, Breach, Caps, Ending, Script

_READS: dict[str, Callable[..., ToolAnswer]] = {
    declared.READ_FILE.name: Files.read_file,
    declared.LIST_FILES.name: Files.list_files,
}
_WRITES: dict[str, Callable[..., ToolAnswer]] = {
    declared.WRITE_FILE.name: Files.write_file,
    declared.EDIT_FILE.name: Files.edit_file,
}
_LAST_WORDS = 1000


class WorkspaceTools:
    def __init__(self, workspaces: Workspaces, database: Database, caps: Caps | None = None) -> None:
        self._workspaces, self._database, self._caps = workspaces, database, caps or Caps()

    async def run(self, job: RunTool) -> ToolAnswer:
        files, name = Files(self._workspaces, job.workspace), job.tool.name
        try:
            with explaining(job.arguments.get("path", "")):
                # Before any folder is made: the conversation may have been deleted while this worker was paused.
                await self._require_claim(job)
                screen = Screen(self._workspaces, self._database, job.workspace, job.principal)
                if name in _READS:
                    await screen.apply(job.timeout)
                    # Before and after, since at any moment a deletion may take the file away, or a run save it.
                    await screen.note_read(_path_read(job))
                    answer = await asyncio.to_thread(_READS[name], files, **job.arguments)
                    await screen.note_read(_path_read(job))
                    return answer
                async with self._as_only_writer(job) as lock:
                    await screen.apply_under_lock()
                    if name != declared.WRITE_FILE.name:
                        await screen.note_read(_path_read(job))
                    if name in _WRITES:
                        return await to_the_end(lambda: _WRITES[name](files, **job.arguments))
                    return await self._run_script(job, files, lock)
        except StanchionError as refusal:
            if isinstance(refusal, Unavailable) and refusal.code == "database_unavailable":
                return ToolAnswer(failure=Failure(code=refusal.code, message=refusal.public_message))
            return ToolAnswer(failure=failure_of(refusal))

    @asynccontextmanager
    async def _as_only_writer(self, job: RunTool) -> AsyncIterator[IO[bytes]]:
        async with self._workspaces.locked(job.workspace, job.timeout) as lock:
            # Checked under the lock, so a worker that has lost its call can never write after its successor.
            await self._require_claim(job)
            yield lock

    async def _require_claim(self, job: RunTool) -> None:
        found = await self._database.read(epochs_and_stops, [job.operation_id])
        epoch, is_stopping = found.get(job.operation_id, (None, True))
        if epoch != job.epoch:
            raise Superseded
        if is_stopping:
            raise Conflict("stopped", "The run is stopping, so nothing was done.")

    async def _run_script(self, job: RunTool, files: Files, lock: IO[bytes]) -> ToolAnswer:
        script = Script(
            command=storable(job.arguments["command"]),
            seconds=job.timeout,
            workspace=str(files.lasting),
            temporary=str(files.temporary),
            skills=str(await self._unpacked_skills(job)) if job.skills else None,
            caps=self._caps,
        )
        return _answer(script, await run_script(script, lock))

    async def _unpacked_skills(self, job: RunTool) -> Path:
        folder = self._workspaces.run_folder(job.workspace, f"skills-{job.role_id}")
        for pin in job.skills:
            if not (folder / pin.name).exists():
                content = await self._database.read(skill_files, pin.digest)
                await to_the_end(partial(_unpack, content, folder / pin.name))
        return folder


def _path_read(job: RunTool) -> str | None:
    """None for a call that may see every file."""
    is_of_one = job.tool.name in (declared.READ_FILE.name, declared.EDIT_FILE.name)
    return "/".join(file_parts_of(job.arguments["path"])) if is_of_one else None


def _unpack(files: dict[str, bytes], skill: Path) -> None:
    unfinished = skill.with_name(f".{skill.name}")
    for path, content in files.items():
        (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
        (unfinished / path).write_bytes(content)
    # A zip need not say which files are programs, and scripts may run as another user.
    for entry in [skill.parent, unfinished, *unfinished.rglob("*")]:
        entry.chmod(0o755)
    unfinished.rename(skill)


def _answer(script: Script, ending: Ending) -> ToolAnswer:
    stdout, stderr = storable(ending.stdout), storable(ending.stderr)
    if ending.breach:
        code, cause = _breach(script, ending.breach)
        said = (stdout[-_LAST_WORDS:] + stderr[-_LAST_WORDS:]).strip()
        message = f"{cause} What it had saved is kept." + (f" Its last output:\n{said}" if said else "")
        return ToolAnswer(failure=Failure(code=code, message=message), files=ending.files)
    result: dict[str, Any] = {"exit_code": ending.exit_code, "stdout": stdout, "stderr": stderr}
    if ending.links_removed:
        result["note"] = f"Removed {counted(ending.links_removed, 'link')}: outside /tmp, only files and folders last."
    return ToolAnswer(result, files=ending.files)


def _breach(script: Script, breach: Breach) -> tuple[str, str]:
    caps = script.caps
    if breach == "time":
        return "tool_timeout", f"The script was killed after {script.seconds:g} seconds. Do less in one call."
    if breach == "abandoned":
        return "script_interrupted", "The script was killed because its worker stalled. Check how far it got."
    excess = {
        "memory": f"used over {caps.memory_bytes // MB:,} MB of memory. Work in smaller pieces",
        "processes": f"had over {caps.processes} processes at once. Start fewer",
        "output": f"printed over {caps.output_bytes:,} bytes. Send long output to a file",
        "storage": f"took the workspace past {caps.storage_bytes // MB:,} MB or {caps.files:,} files. Remove some",
    }
    return "script_limit", f"The script was stopped because it {excess[breach]}."
