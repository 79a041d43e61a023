"""The compose file and the guide stay in step with the code."""

import re
from pathlib import Path
from typing import get_args

import yaml

from stanchion.cli.main import build_parser
from stanchion.crash_points import Point
from stanchion.settings import Settings

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "operations.md").read_text()


def test_the_compose_file_uses_real_commands_and_settings_and_outwaits_the_drain():
    services = yaml.safe_load((ROOT / "temporal-dev" / "compose.yaml").read_text())["services"]
    settings = {f"STANCHION_{name.upper()}" for name in Settings.model_fields}

    for name in ("api", "worker", "migrate", "publish"):
        build_parser().parse_args(services[name]["command"])
        assert {each for each in services[name]["environment"] if each.startswith("STANCHION_")} <= settings
    worker = services["worker"]
    assert int(worker["stop_grace_period"].removesuffix("s")) > worker["environment"]["STANCHION_DRAIN_SECONDS"]


def test_the_cluster_is_tuned_as_the_embedded_server_is():
    tuning = yaml.safe_load((ROOT / "temporal-dev" / "dynamic-config.yaml").read_text())
    embedded = re.findall(r"^\| `(\w+\.\w+=\w+)` \|", (ROOT / "temporal-dev" / "README.md").read_text(), re.MULTILINE)

    assert [f"{key}={str(values[0]['value']).lower()}" for key, values in tuning.items()] == embedded


def test_the_guide_lists_exactly_the_fault_points():
    assert set(re.findall(r"`((?:before|after|in)_\w+)`", GUIDE.partition("## Fault points")[2])) == set(
        get_args(Point)
    )
