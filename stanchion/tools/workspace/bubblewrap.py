"""What a script can see and use, as a bubblewrap command."""

import ctypes
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from stanchion.tools.workspace.linux import system_call
from stanchion.tools.workspace.script import MB, Script
from stanchion.tools.workspace.tree import TEMPORARY

WORKSPACE, SKILLS = "/workspace", "/skills"

# Programs, and the parts of /etc that they need in order to start. The rest of /etc may hold secrets.
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"]
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "TMPDIR": "/tmp", "LANG": "C.UTF-8"}
_NOBODY = 65534
_CLONE_NEWNS, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def become(bwrap: str, script: Script, *, status: int, lock: int) -> NoReturn:
    """Turn this process into the sandbox. Bubblewrap reports on `status`, as lines of JSON."""
    if os.geteuid() == 0:
        # A user namespace does not tame root: it would own the host's devices, and have no limit on processes.
        bwrap, script = _stage(bwrap, script)
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)
    for descriptor in (status, lock):
        os.set_inheritable(descriptor, True)
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The sandbox holds the lock too, in case its supervisor is killed.
    command = [bwrap, "--json-status-fd", str(status), "--sync-fd", str(lock), *_arguments(script)]
    # Not --clearenv, which leaves bubblewrap's own variables readable in /proc/1/environ.
    os.execve(bwrap, command, _ENVIRONMENT)


def hand_over(script: Script) -> None:
    """Let the user that scripts run as write to the script's folders."""
    if os.geteuid() == 0:
        subprocess.run(["chown", "-RhP", f"{_NOBODY}:{_NOBODY}", script.workspace, script.temporary], check=True)


def _arguments(script: Script) -> list[str]:
    caps = script.caps
    return [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--hostname", "sandbox"),
        *(word for path in _SYSTEM for word in ("--ro-bind-try", path, path)),
        *("--proc", "/proc", "--dev", "/dev", "--size", str(64 * MB), "--tmpfs", "/dev/shm"),
        *("--bind", script.workspace, WORKSPACE, "--chdir", WORKSPACE),
        *("--bind", script.temporary, "/tmp", "--bind", script.temporary, f"{WORKSPACE}/{TEMPORARY}"),
        *(("--ro-bind", script.skills, SKILLS) if script.skills else ()),
        *("--remount-ro", "/dev", "--remount-ro", "/"),
        # Not --new-session, which would take the sandbox's first process out of the group that is killed.
        "setsid",
        # Set inside, where the kernel counts this sandbox's processes and not all of the user's.
        *("prlimit", f"--nproc={caps.processes * 2}", f"--data={caps.memory_bytes}", f"--fsize={caps.file_bytes}"),
        *("--core=0", "nice", "bash" if Path("/bin/bash").exists() else "sh", "-c", "--", script.command),
    ]


def _stage(bwrap: str, script: Script) -> tuple[str, Script]:
    """Give `nobody` a way to the folders and the program that does not lead through root's private folders."""
    system_call("unshare", _CLONE_NEWNS)
    _mount("none", "/", _MS_REC | _MS_PRIVATE)
    program = Path(bwrap).resolve()
    folders = filter(None, [script.workspace, script.temporary, script.skills, str(program.parents[1])])
    opened = {folder: os.open(folder, os.O_PATH) for folder in folders}
    _mount("tmpfs", "/tmp", 0)
    staged = {folder: f"/tmp/{descriptor}" for folder, descriptor in opened.items()}
    for folder, descriptor in opened.items():
        Path(staged[folder]).mkdir()
        _mount(f"/proc/self/fd/{descriptor}", staged[folder], _MS_BIND | _MS_REC)
    return f"{staged[str(program.parents[1])]}/{program.parent.name}/{program.name}", replace(
        script,
        workspace=staged[script.workspace],
        temporary=staged[script.temporary],
        skills=script.skills and staged[script.skills],
    )


def _mount(source: str, target: str, flags: int) -> None:
    system_call("mount", source.encode(), target.encode(), b"tmpfs", ctypes.c_ulong(flags), None)
