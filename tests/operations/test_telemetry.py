"""What real `api` and `worker` processes send to a collector, and log, over a run that loses its first worker."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx2
import pytest

from stanchion import Client
from stanchion.stack.ports import LOOPBACK
from stanchion.testing import Stack
from tests.operations.collector import running_collector
from tests.operations.observed import GREETING, MARKER, observed_app, script
from tests.support.agent_runs import Run
from tests.support.ports import reserved_port
from tests.support.takeover import Takeover, shell_for
from tests.support.waiting import wait_until

TRACE, CALLER = "5a" * 16, "c3" * 8
SENDING = "POST /v1/conversations/{conversation_id}/messages"

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def seen(temporal_address, tmp_path_factory):
    folder = tmp_path_factory.mktemp("telemetry")
    with ExitStack() as running:
        collector = running.enter_context(running_collector())

        def start_stack(*arguments, **settings):
            return running.enter_context(Stack(*arguments, temporal_address=temporal_address, **settings))

        shell = shell_for(folder, temporal_address)
        scene = Takeover(start_stack, shell, f"sqlite:///{folder / 'stanchion.db'}", script, observed_app)
        running.enter_context(closing(shell))
        shell.environment |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "STANCHION_LOG_FORMAT": "json"}
        shell.environment |= {"OTEL_METRIC_EXPORT_INTERVAL": "200", "OTEL_BSP_SCHEDULE_DELAY": "50"}
        port = reserved_port()
        url = f"http://{LOOPBACK}:{port}"
        api, doomed = scene.start_api(port), scene.start_worker()
        wait_until(lambda: " is ready " in api.started.stderr or api.started.process.poll(), 180)
        run_id = _ask(url, scene.stack.token())
        scene.stack.model.wait_for_requests(1, timeout=180)
        # The worker would take with it a span that it had yet to send, and the rest of the run hangs beneath this one.
        wait_until(lambda: by_workflow(collector.spans(), "StartWorkflow:AgentRun"), 180)
        doomed.kill()
        worker = scene.start_worker()
        reviewer = running.enter_context(Client(url, scene.stack.token("rita", roles=["reviewer"])))

        def when_counted(gauge):
            wait_until(lambda: any(point.as_int == 1 for point in collector.points(gauge)), 180)

        when_counted("stanchion.approvals.pending")
        [approval] = reviewer.list_approvals(status="pending")["items"]
        reviewer.decide_approval(approval["id"], "approve", approval["binding_hash"], reason=f"{MARKER} reason")
        when_counted("stanchion.effects.unresolved")
        [effect] = reviewer.list_all_effects(status="reconciling")["items"]
        reviewer.put_memory("user", f"{MARKER}-key", f"{MARKER} value")
        reviewer.resolve_effect(effect["id"], "happened", f"{MARKER} note")
        assert wait_until(lambda: scene.stack.client().get_run(run_id)["output"]) == f"{MARKER} answer"
        wait_until(lambda: len(by_workflow(collector.spans(), "CompleteWorkflow:AgentRun")) == 2)
        # The first run's queue time was lost with the worker that measured it.
        greeting = Run(scene.stack, GREETING).ended()["id"]
        assert reviewer.get_run(reviewer.start_flow("errand")["run_id"], wait=60)["status"] == "succeeded"
        worker.drain()
        api.drain()
        spans = [span for span in collector.spans() if span.trace_id == TRACE]
        return SimpleNamespace(
            collector=collector, spans=spans, run_id=run_id, greeting=greeting, api=api.started, worker=worker.started
        )


def _ask(url, token):
    with httpx2.Client(base_url=f"{url}/v1", headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        http.timeout = 60
        conversation = http.post("/conversations", json={"agent": "helper"}).json()["id"]
        headers = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
        sent = http.post(f"/conversations/{conversation}/messages", json={"text": f"{MARKER}?"}, headers=headers)
        return sent.json()["run_id"]


def by_workflow(spans, name):
    """One for each workflow. A workflow task that times out is run again, and repeats its spans."""
    return list({span.attributes["temporalWorkflowID"]: span for span in spans if span.name == name}.values())


def named(seen, name):
    return [span for span in seen.spans if span.name == name]


def test_every_call_is_in_the_trace_of_the_request(seen):
    calls = [span for span in seen.collector.spans() if span.attributes.get("stanchion.run.id") == seen.run_id]
    [request] = named(seen, SENDING)

    assert request.parent_id == CALLER
    assert {span.trace_id for span in calls} == {TRACE}
    assert seen.greeting not in {span.attributes.get("stanchion.run.id") for span in seen.spans}
    counts = Counter(span.name for span in calls)
    assert [counts[name] for name in ("chat scripted", "execute_tool look", "execute_tool pay")] == [5, 1, 1]
    assert counts["after_tool stamp"] >= 1


def test_an_executors_approval_and_write_hang_beneath_its_workflows(seen):
    by_id = {span.id: span for span in seen.spans}

    def ancestry(span):
        return [*ancestry(by_id[span.parent_id]), span.name] if span.parent_id in by_id else [span.name]

    executor = [SENDING, "StartWorkflow:AgentRun", "StartChildWorkflow:DelegationBatch", "StartChildWorkflow:AgentRun"]
    [payment], [approval] = named(seen, "execute_tool pay"), by_workflow(seen.spans, "RunWorkflow:Approval")
    assert ancestry(payment) == [*executor, "StartActivity:call_tool", "RunActivity:call_tool", payment.name]
    assert ancestry(approval) == [*executor, "StartChildWorkflow:Approval", approval.name]


def test_spans_follow_the_genai_conventions(seen):
    refused, answered, *_ = named(seen, "chat scripted")
    [payment] = named(seen, "execute_tool pay")

    assert (refused.failed, refused.attributes["error.type"]) == (True, "model_error")
    assert not answered.failed
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
    }.items() <= answered.attributes.items()
    assert payment.failed
    assert {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay"}.items() <= payment.attributes.items()


def test_each_process_is_an_instance_of_its_own(seen):
    [request], [payment] = named(seen, SENDING), named(seen, "execute_tool pay")

    assert request.resource["service.name"] == payment.resource["service.name"] == "stanchion"
    assert request.resource["service.instance.id"] != payment.resource["service.instance.id"]


def test_no_content_is_sent_or_logged(seen):
    sent = b"".join(body for bodies in seen.collector.bodies.values() for body in bodies)

    assert b"/memory/" in sent
    assert MARKER.encode() not in sent
    assert MARKER not in seen.api.stderr + seen.worker.stderr


def test_metrics_count_what_the_second_worker_did(seen):
    def last(name, labels=None):
        return seen.collector.points(name, labels)[-1]

    assert last("stanchion.takeovers").as_int == 1
    assert last("stanchion.turns", {"gen_ai.agent.name": "helper"}).as_int == 4
    assert last("stanchion.run.queue_time", {"gen_ai.agent.name": "helper"}).count == 1
    assert last("stanchion.run.queue_time", {"stanchion.flow.name": "errand"}).count == 1
    assert last("gen_ai.client.token.usage", {"gen_ai.token.type": "input"}).sum == 50
    assert last("gen_ai.client.token.usage", {"gen_ai.token.type": "output"}).sum == 25
    assert last("gen_ai.client.operation.duration", {"error.type": "model_error"}).count == 1
    assert last("stanchion.approvals.pending").as_int == 0
    assert last("stanchion.outbox.size").HasField("as_int")
    assert last("http.server.request.duration", {"http.route": SENDING.split()[1]}).count == 1


def test_a_signal_without_an_endpoint_is_not_exported():
    code = "from stanchion import telemetry as t; t.export(); print(t.metrics.get_meter_provider())"
    with running_collector() as collector:
        only_traces = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{collector.url}/v1/traces"}
        assert b"Proxy" in subprocess.check_output([sys.executable, "-c", code], env=only_traces)


def test_a_json_log_is_one_object_a_line_with_the_run_and_trace(seen):
    lines = [json.loads(line) for each in (seen.api, seen.worker) for line in (each.stdout + each.stderr).splitlines()]
    [from_the_tool], [looking] = [line for line in lines if line["logger"] == "shop"], named(seen, "execute_tool look")

    assert sum(" is ready " in line["message"] for line in lines) == 2
    assert from_the_tool | {"time": None} == {
        "time": None,
        "level": "WARNING",
        "logger": "shop",
        "message": "Stock is low.\nOrder more.",
        "run_id": seen.run_id,
        "trace_id": TRACE,
        "span_id": looking.id,
    }
