"""The same agent on Stanchion and on four peers: time a turn, turns a second, and bytes stored.

Run from the repository's root: python -m bench.peers [--only NAME]... [--chart] [--quick]
A turn's time is a whole run's, from prompt to answer, over its turns. The runtimes take turns, and times are medians.
Each peer's agent and pinned versions are in bench/peer_agents, and its environment is in the user's cache folder.
"""

import argparse
import asyncio
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from platformdirs import user_cache_path

from bench._chart import Panel, draw
from bench._rig import ROOT, report, running_rig
from bench._stored import weighed_run

CHART = ROOT / "docs" / "images" / "peers.svg"
SHORT = 10
SLOW_TURNS, THINK_MS = 5, 1000


@dataclass(frozen=True)
class Entrant:
    label: str
    database: str | None


OURS = {
    "stanchion_postgres": Entrant("Stanchion, PostgreSQL", "PostgreSQL"),
    "stanchion_sqlite": Entrant("Stanchion, SQLite", "SQLite"),
}
PEERS = {
    "pydantic_temporal": Entrant("Pydantic AI on Temporal", None),
    "openai_temporal": Entrant("OpenAI Agents on Temporal", None),
    "langgraph_postgres": Entrant("LangGraph on PostgreSQL", "PostgreSQL"),
    "pydantic_dbos": Entrant("Pydantic AI on DBOS", "PostgreSQL"),
}
ENTRANTS = OURS | PEERS


@dataclass(frozen=True)
class Size:
    short_rounds: int
    crowd_rounds: int
    long_rounds: int
    long: int
    at_once: int
    slow_at_once: int


FULL = Size(short_rounds=9, crowd_rounds=3, long_rounds=3, long=100, at_once=50, slow_at_once=200)
QUICK = Size(short_rounds=1, crowd_rounds=1, long_rounds=1, long=20, at_once=3, slow_at_once=3)


@dataclass(frozen=True)
class Measure:
    title: str
    # As a multiple of the best peer's figure, on PostgreSQL.
    target: float
    more_is_better: bool = False
    decimals: int = 1


def measures(size):
    return {
        "slow": Measure(f"turns a second, {size.slow_at_once} runs, 1 s model", 0.7, more_is_better=True),
        "crowd": Measure(f"turns a second, {size.at_once} runs", 1.25, more_is_better=True),
        "short": Measure(f"ms a turn, {SHORT} turns", 1.0),
        "long": Measure(f"ms a turn, {size.long} turns", 0.6),
        "stored": Measure(f"MB stored, {size.long} turns", 1.25, decimals=2),
    }


def python_of(peer):
    """The peer's own Python, with exactly the pinned versions."""
    folder = user_cache_path("stanchion") / "bench" / peer
    uv, python = [sys.executable, "-m", "uv", "--quiet"], folder / "bin" / "python"
    if not python.exists():
        print(f"Installing {peer} into {folder}. This happens once.", file=sys.stderr)
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
    pins = ROOT / "bench" / "peer_agents" / f"{peer}.lock"
    subprocess.run([*uv, "pip", "sync", "--compile-bytecode", "--python", python, pins], check=True)
    return python


def contenders(speeds):
    """A shared machine's speed drifts within minutes, so peers that are far behind are not left between the rest."""
    best = max((max(speeds[name]) for name in PEERS if name in speeds), default=0)
    return [name for name in speeds if name in OURS or max(speeds[name]) > best * 0.75]


async def race(names, size):
    """Each measure's figure for each entrant."""
    pythons = {name: python_of(name) for name in names if name not in OURS}
    async with running_rig() as rig:
        runtimes = {}
        for name in names:
            database = ENTRANTS[name].database
            if name in OURS:
                runtimes[name] = await rig.stanchion(database)
            else:
                runtimes[name] = rig.hosted(f"bench.peer_agents.{name}", python=pythons[name], database=database)
        for runtime in runtimes.values():
            await rig.answered(runtime, 2)
            await rig.timed(runtime, SHORT // 2, at_once=2)

        samples = defaultdict(lambda: defaultdict(list))
        for _ in range(size.short_rounds):
            for name, runtime in runtimes.items():
                samples["short"][name].append(1000 * (await rig.timed(runtime, SHORT)).seconds / SHORT)
        crowds = {"crowd": (SHORT, size.at_once, 0), "slow": (SLOW_TURNS, size.slow_at_once, THINK_MS)}
        for key, (turns, at_once, think_ms) in crowds.items():
            for _ in range(size.crowd_rounds):
                for name in contenders(samples[key]) or runtimes:
                    timing = await rig.timed(runtimes[name], turns, at_once=at_once, think_ms=think_ms)
                    samples[key][name].append(turns * at_once / timing.seconds)
        for _ in range(size.long_rounds):
            for name, runtime in runtimes.items():
                weighed = await weighed_run(rig, runtime, size.long)
                samples["long"][name].append(1000 * weighed.timing.seconds / size.long)
                samples["stored"][name].append(weighed.stored.megabytes)
    for key in crowds:
        print(f"{measures(size)[key].title}, round by round:", file=sys.stderr)
        for name, speeds in samples[key].items():
            print(f"  {ENTRANTS[name].label}: {', '.join(f'{each:.1f}' for each in speeds)}", file=sys.stderr)
    # A database grows by whole pages, which a mean evens out.
    typical = defaultdict(lambda: median, stored=mean)
    return {key: {name: typical[key](each) for name, each in by_name.items()} for key, by_name in samples.items()}


def print_table(names, figures, shown):
    print(f"{'':26}" + "".join(f"  {measure.title}" for measure in shown.values()))
    for name in names:
        cells = (f"  {figures[key][name]:{len(each.title)}.{each.decimals}f}" for key, each in shown.items())
        print(f"{ENTRANTS[name].label:26}" + "".join(cells))


def judge(name, figures, shown):
    met = []
    print(f"\n{ENTRANTS[name].label}")
    for key, measure in shown.items():
        if rivals := [figures[key][peer] for peer in PEERS if peer in figures[key]]:
            ratio = figures[key][name] / (max(rivals) if measure.more_is_better else min(rivals))
            bound, within = (
                ("least", ratio >= measure.target) if measure.more_is_better else ("most", ratio <= measure.target)
            )
            text = f"  {measure.title}: {ratio:.3f}x the best peer (at {bound} {measure.target}x)"
            met.append(report(text, within))
    return all(met)


def chart(figures, shown):
    panels = [
        Panel(each.title, each.more_is_better, each.decimals, [figures[key][name] for name in ENTRANTS])
        for key, each in shown.items()
    ]
    return draw([entrant.label for entrant in ENTRANTS.values()], panels, highlighted=len(OURS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", metavar="NAME", action="append", choices=ENTRANTS, help="one of %(choices)s; repeatable"
    )
    parser.add_argument("--chart", metavar="FILE", nargs="?", const=CHART, help="draw docs/images/peers.svg, or FILE")
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    arguments = parser.parse_args()
    if arguments.chart and arguments.only:
        parser.error("the chart shows every runtime, so leave out --only")
    names = [name for name in ENTRANTS if name in (arguments.only or ENTRANTS)]
    size = QUICK if arguments.quick else FULL
    figures, shown = asyncio.run(race(names, size)), measures(size)
    print_table(names, figures, shown)
    met = [judge(name, figures, shown) for name in names if name in OURS and set(names) - set(OURS)]
    if arguments.chart:
        Path(arguments.chart).write_text(chart(figures, shown))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
