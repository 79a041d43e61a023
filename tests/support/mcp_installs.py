"""MCP servers that others wrote, installed on first use into the user's cache folder."""

import fcntl
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

NODE_VERSION = "2026.8.31"
TIME_VERSION = "2026.10.19"
CACHE = user_cache_path("stanchion") / "test-mcp-servers"


def node_server(name):
    """The script of `everything` or `filesystem`."""
    folder = CACHE / f"node-{NODE_VERSION}"
    packages = [f"@modelcontextprotocol/server-{each}@{NODE_VERSION}" for each in ("everything", "filesystem")]
    options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
    _install_once(folder, ["npm", "install", "--prefix", folder, *options, *packages])
    return str(folder / "node_modules" / ".bin" / f"mcp-server-{name}")


def time_server():
    """It gets an environment of its own, so that it may need another version of `mcp` than ours."""
    folder = CACHE / f"time-{TIME_VERSION}-{sys.implementation.cache_tag}"
    _install_once(
        folder,
        [sys.executable, "-m", "venv", "--clear", folder],
        [folder / "bin" / "python", "-m", "pip", "install", f"mcp-server-time=={TIME_VERSION}"],
    )
    return str(folder / "bin" / "mcp-server-time")


def _install_once(folder, *commands):
    folder.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / "installed").exists():
            return
        for command in commands:
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, f"Could not install into {folder}:\n{done.stdout}{done.stderr}"
        (folder / "installed").touch()


if __name__ == "__main__":
    print(node_server("everything"), node_server("filesystem"), time_server(), sep="\n")
