"""The report example on a test stack, with its real publishing service."""

import json
import runpy
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.waiting import wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "report"
DRAFT = {"title": "Opening", "points": [{"quote": "opens on 3 May 2027", "source": "s2.1"}], "note": "Scripted."}
_SERVICE = runpy.run_path(str(EXAMPLE / "service.py"))


class ReportDesk:
    """Ana asks for reports, and Rita reviews them. Both have the role."""

    def __init__(self, stack, service, service_url):
        self.stack, self.service, self.service_url = stack, service, service_url
        self.ana, self.rita = (stack.client(name, roles=["reviewer"]) for name in ("ana", "rita"))

    def start(self, flow):
        return self.ana.start_flow(flow, {"topic": "The warehouse"})["run_id"]

    def pending(self):
        [approval] = wait_until(lambda: self.rita.list_approvals(status="pending")["items"])
        return approval

    def approve(self):
        approval = self.pending()
        self.rita.decide_approval(approval["id"], "approve", approval["binding_hash"])

    def ended(self, run_id):
        return wait_until(lambda: (run := self.ana.get_run(run_id, wait=1))["finished_at"] and run)

    def published(self):
        return _SERVICE["published"](self.service.database)


def open_desk(resources, folder, start_stack, script=None, **settings):
    service = resources.enter_context(_SERVICE["Service"]("http://127.0.0.1:0", folder / "published.db"))
    threading.Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
    resources.callback(service.shutdown)
    url = f"http://127.0.0.1:{service.server_port}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORT_SERVICE_URL", url)
        patch.delenv("REPORT_APPROVAL_SECONDS", raising=False)
        app = runpy.run_path(str(EXAMPLE / "app.py"))["app"]
    return ReportDesk(start_stack(app, script or [json.dumps(DRAFT)], **settings), service, url)


@pytest.fixture
def reports(start_stack, tmp_path):
    """Takes a script and settings, and returns a desk."""
    with ExitStack() as resources:
        yield lambda *script, **settings: open_desk(resources, tmp_path, start_stack, *script, **settings)
