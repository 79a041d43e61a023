"""An agent that refunds through the ledger, and the people around it."""

import json

import httpx2
import pytest

from stanchion import Agent, ApiError, App, Approval, ToolContext, ToolError
from stanchion.testing import call
from tests.support.agent_runs import Run
from tests.support.ledger import running_ledger
from tests.support.waiting import wait_until

GATED = Approval()


def refund_app(url, *, effect="write", approval=GATED, lookup=True, timeout=60, app=None, **agent):
    app = app or App()
    http = httpx2.Client(base_url=url, trust_env=False, timeout=100)

    def find_refund(ctx):
        response = http.get(f"/refunds/{ctx.idempotency_key}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    has_lookup = lookup and effect == "write"

    @app.tool(effect=effect, approval=approval, lookup=find_refund if has_lookup else None, timeout=timeout)
    def refund(ctx: ToolContext, order: str, amount: int = 10):
        """Refund an order."""
        body = {"order": order, "amount": amount, "user": ctx.user, "approved_by": ctx.approved_by}
        response = http.post(f"/refunds/{ctx.idempotency_key}", json=body)
        if response.status_code == 422:
            raise ToolError(response.json())
        return response.json()

    app.add(Agent(name="helper", **{"tools": ["refund", "recall", "remember", "forget", "ask_user"], **agent}))
    return app


def refund(order="A1", **more):
    return call("refund", {"order": order, **more})


def refusal(request, *arguments, **options):
    with pytest.raises(ApiError) as refused:
        request(*arguments, **options)
    return refused.value.status, refused.value.code


class Case(Run):
    """A run that `tester` asked for, and `rita`, who reviews it."""

    def __init__(self, stack, *arguments, **options):
        super().__init__(stack, *arguments, **options)
        self.rita = stack.client("rita", roles=["reviewer"])

    def pending(self, count=1):
        def listed():
            found = [each for each in self.rita.list_approvals(status="pending")["items"] if each["run_id"] == self.id]
            return len(found) == count and found

        return sorted(wait_until(listed), key=lambda approval: approval["operation_id"])

    def decide(self, approval, decision="approve", by=None, **options):
        return (by or self.rita).decide_approval(approval["id"], decision, approval["binding_hash"], **options)

    def approve(self):
        return self.decide(*self.pending())

    def status_of(self, approval):
        return self.client.get_approval(approval["id"])["status"]

    def effects(self):
        return self.client.list_effects(self.id)["items"]

    def effect(self, **wanted):
        """The run's first effect that has these fields, once there is one."""
        return wait_until(lambda: next((each for each in self.effects() if wanted.items() <= each.items()), None))

    def told(self):
        """The tool results in the model's latest request."""
        return [json.loads(result) for result in self.stack.model.requests[-1].tool_results]

    def history_of(self, noun):
        return [record["status"] for record in self.records(f"{noun}.updated")]

    def notices(self):
        return [notice["code"] for notice in self.records("notice")]


@pytest.fixture
def ledger(tmp_path, start_stack):
    """It ends before the stacks do, since a worker waits for a write that the ledger still holds."""
    with running_ledger(tmp_path) as ledger:
        yield ledger


@pytest.fixture
def refunds(start_stack, ledger):
    """Takes a script and the options of `refund_app`, and returns a stack."""

    def start(script, database_url=None, **options):
        return start_stack(refund_app(ledger.url, **options), script, database_url=database_url)

    return start
