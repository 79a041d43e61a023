"""Record the histories that are missing, or again those that are named: python -m tests.replay.record [NAME]...

A kept history stands for runs that are under way during an upgrade. If one no longer replays, guard the change with
`workflow.patched` and add a scenario. Recording it again would only hide the break.
"""

import argparse
import asyncio
import gzip
import json
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from stanchion.settings import Settings
from stanchion.stack.temporal_server import TemporalServer, find_or_install_temporal
from stanchion.testing import Stack
from tests.replay.scenarios import SCENARIOS
from tests.support.agent_runs import closed_histories_from

HISTORIES = Path(__file__).parent / "histories"
# These tell of the machine that recorded, and replay reads none of them.
PRIVATE_FIELDS = {"identity", "stackTrace", "workerVersion", "binaryChecksum", "prevAutoResetPoints"}
_LONGEST_PLAIN = 100_000


def kept_histories():
    return {path.name.partition(".")[0]: path for path in sorted(HISTORIES.glob("*.json*"))}


def read_history(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def names_to_record(named):
    return named or [name for name in SCENARIOS if name not in kept_histories()]


def _scrubbed(value):
    if isinstance(value, dict):
        kept = {key: _scrubbed(item) for key, item in value.items() if key not in PRIVATE_FIELDS}
        # A sticky queue is named after its worker. Replay hangs if there is no queue at all.
        return kept | {"taskQueue": {"name": "stanchion"}} if "taskQueue" in kept else kept
    return [_scrubbed(item) for item in value] if isinstance(value, list) else value


def _record(scenario, address):
    with scenario.setting(), ExitStack() as stacks:

        def start_stack(*arguments, **settings):
            return stacks.enter_context(Stack(*arguments, temporal_address=address, **settings))

        history = closed_histories_from(address, scenario.play(start_stack, address))[scenario.position]
    events = ",\n".join(json.dumps(_scrubbed(each), separators=(",", ":")) for each in history.to_json_dict()["events"])
    assert scenario.shows in events, f"the history does not show {scenario.shows}"
    return f'{{"workflowId":"{history.workflow_id}","events":[\n{events}\n]}}\n'.encode()


def _save(name, content):
    if earlier := kept_histories().get(name):
        earlier.unlink()
    if len(content) > _LONGEST_PLAIN:
        (HISTORIES / f"{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))
    else:
        (HISTORIES / f"{name}.json").write_bytes(content)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENARIOS))
    names = names_to_record(parser.parse_args().names)
    if unknown := [name for name in names if name not in SCENARIOS]:
        parser.error(f"there is no scenario {unknown[0]!r}. Choose from: {', '.join(SCENARIOS)}")
    if not names:
        print("Every scenario has a history. Name one to record it again.")
        return
    program = asyncio.run(find_or_install_temporal(Settings()))
    with TemporaryDirectory() as folder, TemporalServer(program, Path(folder)) as server:
        asyncio.run(server.connect())
        for name in names:
            _save(name, _record(SCENARIOS[name], server.address))
            print(f"Recorded {name}")


if __name__ == "__main__":
    main()
