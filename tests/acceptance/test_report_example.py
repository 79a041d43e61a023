"""The report example, where no process has to die. The tutorial's test has the crashes."""

import json
from datetime import datetime

import httpx2
import pytest

from tests.support.refunds import refusal
from tests.support.reports import DRAFT

NODES = ["recall", "collect", "draft", "verify", "publish"]


def test_offline_it_publishes_what_the_sources_and_the_valid_memory_say_once(reports):
    desk = reports(model="offline")
    desk.ana.put_memory("user", "lease", "The warehouse is leased until 2035.")
    desk.ana.put_memory("user", "old", "The warehouse is for sale.", expires_at="2001-01-01T00:00:00Z")
    desk.rita.put_memory("user", "hers", "The warehouse is haunted.")

    run = desk.ended(desk.start("report"))

    assert (run["status"], run["output"]) == ("succeeded", {"receipt": 1, "deduplicated": False})
    assert desk.published() == [(1, "The warehouse", 1)]
    graph = desk.ana.get_graph(run["id"])
    assert [(visit["node"], visit["status"]) for visit in graph["visits"]] == [(node, "succeeded") for node in NODES]
    assert {point["source"]: point["quote"] for point in graph["state"]["report"]["points"]} == {
        "s1.1": "The warehouse has cost $410,000 so far, against a budget of $450,000.",
        "s2.1": "The new warehouse opens on 3 May 2027.",
        "s3.1": "The warehouse is leased until 2035.",
    }
    assert "not a language model" in graph["state"]["report"]["note"]
    assert run["limits"]["seconds"] == 600


@pytest.mark.parametrize(
    ("reply", "node", "cause"),
    [
        (f"```json\n{json.dumps(DRAFT)}\n```", "draft", "1 loop"),
        (json.dumps(DRAFT | {"points": []}), "draft", "1 loop"),
        (json.dumps(DRAFT).replace("s2.1", "s9.9"), "verify", "cites s9.9"),
        (json.dumps(DRAFT).replace("3 May", "9 May"), "verify", "not in s2.1"),
    ],
    ids=["fence", "no_citation", "unknown_citation", "altered_quote"],
)
def test_a_bad_draft_fails_the_run_and_publishes_nothing(reports, reply, node, cause):
    desk = reports([reply])

    run = desk.ended(desk.start("report"))

    assert run["error"]["message"].startswith(f"The node {node} failed") and cause in run["error"]["message"]
    assert len(desk.stack.model.requests) == 1
    assert desk.published() == []


def test_only_a_reviewer_of_the_project_approves_the_draft_that_is_shown(reports):
    desk = reports()
    run_id = desk.start("gated_report")
    approval = desk.pending()
    decision = approval["id"], "approve", approval["binding_hash"]
    outsider = desk.stack.client("otto", roles=["reviewer"], projects=["other"])

    assert approval["action"] == {"tool": "gated_publish", "arguments": {"report": DRAFT}}
    expires, created = (datetime.fromisoformat(approval[name]) for name in ("expires_at", "created_at"))
    assert round((expires - created).total_seconds()) == 120
    assert refusal(desk.ana.decide_approval, *decision) == (403, "own_request")
    assert refusal(outsider.decide_approval, *decision) == (404, "not_found")
    assert refusal(desk.stack.client("vera", roles=["viewer"]).decide_approval, *decision) == (404, "not_found")
    assert desk.published() == []

    desk.rita.decide_approval(*decision)

    assert desk.ended(run_id)["output"] == {"receipt": 1, "deduplicated": False}
    assert desk.published() == [(1, DRAFT["title"], 1)]


def test_memory_that_changes_under_an_approval_ends_the_run_with_its_results_kept(reports):
    desk = reports()
    desk.ana.put_memory("user", "lease", "Until 2035.")
    run_id = desk.start("gated_report")
    approval = desk.pending()

    desk.ana.put_memory("user", "lease", "Until 2030.")

    assert desk.ended(run_id)["error"]["code"] == "memory_changed_or_expired"
    assert desk.ana.get_approval(approval["id"])["status"] == "invalidated"
    assert desk.ana.get_graph(run_id)["state"]["report"] == DRAFT
    assert desk.published() == []


def test_a_service_that_is_down_fails_the_write_for_certain_and_says_how_to_start_it(reports):
    desk = reports()
    run_id = desk.start("gated_report")
    desk.service.shutdown()
    desk.service.server_close()

    desk.approve()

    assert "python service.py" in desk.ended(run_id)["error"]["message"]
    assert desk.ana.list_effects(run_id)["items"][0]["status"] == "failed"


def test_the_service_refuses_another_report_under_a_used_key(reports):
    desk = reports()
    with httpx2.Client(base_url=desk.service_url, trust_env=False) as http:
        answers = [http.put("/reports/k", json=body) for body in (DRAFT, DRAFT, DRAFT | {"note": "Other."}, [])]
        lookups = [http.get(f"/reports/{key}").status_code for key in ("k", "unknown")]

    assert [answer.status_code for answer in answers] == [200, 200, 409, 400]
    assert [answer.json()["deduplicated"] for answer in answers[:2]] == [False, True]
    assert lookups == [200, 404]
    assert desk.published() == [(1, DRAFT["title"], 2)]
