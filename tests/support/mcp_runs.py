"""MCP servers to test against, and shorthand for runs that call them."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from stanchion import Agent, App
from stanchion.testing import call
from tests.support.agent_runs import finished
from tests.support.mcp_installs import node_server
from tests.support.ports import reserved_port
from tests.support.refunds import Case
from tests.support.waiting import wait_until

SERVERS = Path(__file__).parents[1] / "mcp_servers"


def app_using(name="srv", hooks=(), app=None, **server):
    app = app or App()
    app.mcp(name, **{"timeout": 60, **server})
    app.add(Agent(name="helper", mcp_servers=[name], hooks=list(hooks)))
    return app


def obedient(request):
    """A script that makes the call in the user's message, and then answers."""
    return "done" if request.tool_results else call(*json.loads(request.user_texts[0]))


class CallRun(Case):
    """A run of the `obedient` script."""

    def __init__(self, stack, tool, arguments=None, **options):
        super().__init__(stack, json.dumps([tool, arguments or {}]), **options)

    def call(self):
        run = finished(self)
        assert run["status"] == "succeeded", run["error"]
        [operation] = self.operations("tool")
        return operation

    def result(self):
        operation = self.call()
        assert operation["error"] is None, operation["error"]
        return operation["raw"]


def tool(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}


def awkward_command(folder):
    return [sys.executable, "-S", str(SERVERS / "awkward.py"), str(folder)]


class Awkward:
    def __init__(self, folder):
        self.folder, self.command = folder, awkward_command(folder)
        (folder / "journal").touch()
        self.offer(tool("act"))

    def offer(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    def heard(self, event):
        entries = map(json.loads, (self.folder / "journal").read_text().split("\n")[:-1])
        return [entry for entry in entries if entry["event"] == event]

    def pids(self, event="start"):
        return [entry["pid"] for entry in self.heard(event)]

    def release(self):
        (self.folder / "go").touch()


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class EverythingOverHttp:
    def __init__(self):
        self._port = reserved_port()
        self.url = f"http://127.0.0.1:{self._port}/mcp"
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            ["node", "--require", SERVERS / "loopback.cjs", node_server("everything"), "streamableHttp"],
            env={"PATH": os.environ["PATH"], "PORT": str(self._port)},
            stdout=subprocess.DEVNULL,
        )
        wait_until(self._listens)

    def _listens(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def close(self):
        self._process.kill()
        self._process.wait()
