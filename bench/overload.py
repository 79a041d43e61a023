"""Overload only makes things slower: a burst, a tool that holds the GIL, and a pause of Temporal, on both databases.

Run from the repository's root: python -m bench.overload [--only DATABASE] [--quick]
A run has three model replies that stream twenty chunks over 1.5 s, a write, a tool with no declared effect, and a hook.
Throughput is model requests a second, between the first fifth of a burst's requests and the last.
The smaller bursts come both before and after the largest and are averaged, since a shared machine's speed drifts.
"""

import argparse
import asyncio
import signal
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import mean

from bench._app import JOURNAL, STALL, STALL_SECONDS, STALLED
from bench._job import Job
from bench._rig import report, running_rig
from stanchion.stack.polling import until
from tests.support.servers import child_given

DATABASES = ("PostgreSQL", "SQLite")
TURNS, THINK_MS = 3, 1500
LEAST_SHARE_OF_PEAK = 0.8
REQUESTS_AT_ONCE = 20


async def hold_the_gil(rig, stanchion):
    """The next write to be sent does it."""
    (stanchion.folder / STALL).touch()
    await until((stanchion.folder / STALLED).exists)
    (stanchion.folder / STALLED).unlink()


async def pause_temporal(rig, stanchion):
    server = child_given(rig.folder / "temporal.db")
    server.send_signal(signal.SIGSTOP)
    try:
        await asyncio.sleep(STALL_SECONDS)
    finally:
        server.send_signal(signal.SIGCONT)


async def each_of(items, work):
    slots = asyncio.Semaphore(REQUESTS_AT_ONCE)

    async def limited(item):
        async with slots:
            return await work(item)

    return await asyncio.gather(*map(limited, items))


async def burst(rig, stanchion, runs, disturb=None):
    """Return the throughput, and a count of each thing that went wrong."""
    jobs = [Job(TURNS, think_ms=THINK_MS, is_errand=True) for _ in range(runs)]
    run_ids = await each_of(jobs, stanchion.start)
    if disturb:
        # By now some runs are at each step.
        await rig.notes(jobs[runs // 3], after=2)
        await disturb(rig, stanchion)
    ended = [await stanchion.ended(run_id) for run_id in run_ids]
    calls = await each_of(run_ids, stanchion.client.list_operations)
    requests = [(await rig.notes(job, after=1))["requests"] for job in jobs]
    sent = Counter((stanchion.folder / JOURNAL).read_text().split())
    faults = {
        "runs that did not succeed": sum(run["status"] != "succeeded" for run in ended),
        "model calls made twice": sum(max(0, len(made) - TURNS) for made in requests),
        "calls left in doubt": sum(map(_is_in_doubt, (call for page in calls for call in page["items"]))),
        "runs whose two calls were not each sent once": sum(sent[run_id] != 2 for run_id in run_ids),
    }
    times = sorted(request["at"] for made in requests for request in made)
    middle = times[len(times) // 5 : -len(times) // 5]
    return len(middle) / (middle[-1] - middle[0]), faults


def _is_in_doubt(call):
    outcomes = [attempt["status"] for attempt in call["attempts"]] + [hook["outcome"] for hook in call["hooks"]]
    return call["status"] != "succeeded" or bool(set(outcomes) - {"succeeded", "passed"})


def judge(name, faults, figure=""):
    found = ", ".join(f"{count} {fault}" for fault, count in faults.items() if count)
    return report(
        f"  {name}: {found or 'every run succeeded, and no call was repeated or in doubt'}{figure}", not found
    )


async def measure(databases, sizes, disturbed):
    met = []
    async with running_rig() as rig:
        for database in databases:
            print(database)
            stanchion, speeds = replace(await rig.stanchion(database), agent="errand"), defaultdict(list)
            for runs in (*sizes, *reversed(sizes[:-1])):
                speed, faults = await burst(rig, stanchion, runs)
                speeds[runs].append(speed)
                met.append(judge(f"{runs:,} runs at once", faults, f"; {speed:.0f} turns a second"))
            share = mean(speeds[sizes[-1]]) / max(map(mean, speeds.values()))
            text = f"  throughput with {sizes[-1]:,}: {share:.2f} of the peak (at least {LEAST_SHARE_OF_PEAK})"
            met.append(report(text, share >= LEAST_SHARE_OF_PEAK))
            for name, disturb in {"a tool holds the GIL": hold_the_gil, "Temporal pauses": pause_temporal}.items():
                _, faults = await burst(rig, stanchion, disturbed, disturb)
                met.append(judge(f"{disturbed} runs, and {name} for {STALL_SECONDS} s", faults))
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    arguments = parser.parse_args()
    sizes, disturbed = ((20,), 20) if arguments.quick else ((100, 300, 1000), 200)
    return int(not asyncio.run(measure([arguments.only] if arguments.only else DATABASES, sizes, disturbed)))


if __name__ == "__main__":
    sys.exit(main())
