import argparse
import logging
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

from tests.soak.checks import CHECKS, Evidence
from tests.soak.deployment import deployed
from tests.soak.disturbances import plan
from tests.soak.people import Requester, Reviewer
from tests.soak.workload import KINDS, make_unreliable
from tests.support.desk import PLAN
from tests.support.outside import forget_outside_settings

_WAVE_SECONDS = 10
_SETTLING_SECONDS = 180


def soak(deployment, runs, random):
    """A wave of runs starts before each disturbance. The seed fixes both, but not how the processes interleave."""
    stack, urls = deployment.stack, deployment.api_urls
    make_unreliable(deployment.ledger, runs, random)
    auditor = stack.client()
    file_id = auditor.upload_file(("plan.md", PLAN))["id"]
    reviewer = Reviewer(urls, stack.token("rita", roles=["reviewer"]), deployment.ledger)
    kinds = random.sample([KINDS[number % len(KINDS)] for number in range(runs)], runs)
    requesters = [
        Requester(kind, number, random.sample(urls, len(urls)), stack.token(), file_id)
        for number, kind in enumerate(kinds)
    ]
    disturbances = plan(runs, random)

    reviewer.start()
    for number, disturbance in enumerate(disturbances):
        wave = requesters[number :: len(disturbances)]
        _start_wave(wave, stack.model, disturbance.progress)
        print(f"{sum(each.is_alive() for each in requesters):4} runs open: {disturbance}", flush=True)
        disturbance.inflict(deployment.parts)
    deadline = time.monotonic() + _SETTLING_SECONDS
    for requester in requesters:
        requester.join(max(0, deadline - time.monotonic()))
    reviewer.dismiss()

    return Evidence([each.errand(auditor) for each in requesters], reviewer.approved, deployment.ledger.requests)


def _start_wave(wave, model, progress):
    requests = len(model.requests) + int(len(wave) * progress)
    for requester in wave:
        requester.start()
    with suppress(TimeoutError):
        model.wait_for_requests(requests, _WAVE_SECONDS)


def report(evidence):
    """Return whether every check passed."""
    errands = evidence.errands
    tallies = {
        "runs": Counter(run["status"] for errand in errands for run in errand.runs),
        "writes": Counter(effect["status"] for errand in errands for effect in errand.effects),
        "attempts": Counter(status for errand in errands for status in errand.attempts),
    }
    for name, tally in tallies.items():
        print(f"{name}: {', '.join(f'{count} {status}' for status, count in tally.most_common())}")
    print(f"events: {sum(len(errand.heard) for errand in errands)} heard")
    breaches = {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}
    for name, found in breaches.items():
        print(f"{'FAILED' if found else 'ok':6} {name}", *found, sep="\n         ")
    return not any(breaches.values())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=soak.__doc__)
    parser.add_argument("--runs", type=int, default=500, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=Random().randrange(10_000), help="default: a new one")
    arguments = parser.parse_args()
    if arguments.runs < len(KINDS):
        parser.error(f"--runs must be at least {len(KINDS)}, one of each kind")
    forget_outside_settings()
    folder, began = Path(tempfile.mkdtemp(prefix="stanchion-soak-")), time.monotonic()
    logging.basicConfig(filename=folder / "soak.log")
    print(f"{arguments.runs} runs, seed {arguments.seed}. Logs are in {folder}, and stay if it fails.", flush=True)
    with deployed(folder) as deployment:
        passed = report(soak(deployment, arguments.runs, Random(arguments.seed)))
    print(f"It took {time.monotonic() - began:.0f} seconds.")
    if passed:
        shutil.rmtree(folder)
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
