"""What Stanchion adds to an MCP call: at most one ordinary turn more than the bare client takes.

Run from the repository's root: python -m bench.mcp
A turn is the time between two model requests, with one tool call between them. Figures are medians.
"""

import asyncio
import statistics
import sys
import time
from contextlib import closing
from itertools import pairwise

from mcp import Client, StdioServerParameters

from stanchion.testing import Stack, call
from tests.support.agent_runs import Run, app_with
from tests.support.mcp_installs import node_server
from tests.support.mcp_runs import EverythingOverHttp, app_using

CALLS = 60
ARGUMENTS = {"message": "hello"}


def median_ms(moments):
    return statistics.median(after - before for before, after in pairwise(moments)) * 1000


async def bare_call_ms(target):
    moments = []
    async with Client(target) as client:
        for _ in range(CALLS):
            await client.call_tool("echo", ARGUMENTS)
            moments.append(time.perf_counter())
    return median_ms(moments)


def turn_ms(app, tool):
    moments = []

    def script(request):
        moments.append(time.perf_counter())
        # The same call again and again would be stopped as model_stuck.
        return call(tool, {"message": f"hello {request.number}"}) if request.number <= CALLS else "done"

    with Stack(app, script) as stack:
        run = Run(stack)
        assert run.ended()["status"] == "succeeded"
        assert [each["raw"] for each in run.operations("tool")] == [f"Echo: hello {n + 1}" for n in range(CALLS)]
    return median_ms(moments)


def echo(message: str) -> str:
    return f"Echo: {message}"


def compare(label, target, **server):
    bare = asyncio.run(bare_call_ms(target))
    ordinary = turn_ms(app_with(echo), "echo")
    through = turn_ms(app_using(effect="read", **server), "srv__echo")
    # A turn with an MCP call holds an ordinary turn's model request too, so that is taken off first.
    added = (through - ordinary - bare) / ordinary
    figures = f"bare call {bare:.1f} ms, ordinary turn {ordinary:.1f} ms, MCP turn {through:.1f} ms"
    print(f"{label}: {figures}; {added:.2f} turns added{'' if added <= 1 else '  missed'}", flush=True)
    return added <= 1


def main():
    program = node_server("everything")
    met = [compare("stdio", StdioServerParameters(command=program, args=["stdio"]), command=[program, "stdio"])]
    with closing(EverythingOverHttp()) as server:
        met.append(compare("HTTP", server.url, url=server.url))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
