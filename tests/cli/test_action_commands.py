import json
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stanchion.cli.display.exact_text import exact
from tests.support import refunds as support
from tests.support.refunds import Case, refund

ledger, refunds = support.ledger, support.refunds


@pytest.fixture
def command(stanchion):
    """As a reviewer of the stack."""
    return lambda stack, *arguments: stanchion(
        *arguments, STANCHION_URL=stack.url, STANCHION_TOKEN=stack.token("rita", roles=["reviewer"])
    )


@given(st.dictionaries(st.text(), st.text()))
def test_what_is_shown_is_printable_and_reads_back_as_the_same_value(value):
    assert exact(value).replace("\n", "").isprintable()
    assert json.loads(exact(value)) == value


def test_an_action_is_shown_in_full_and_inert_before_it_is_decided(refunds, ledger, command):
    order = "订单\x1b[2J\u202e\u200b\nhash  x" + "y" * 5000
    escaped = '"订单\\u001b[2J\\u202e\\u200b\\nhash  x' + "y" * 5000 + '"'
    case = Case(refunds([refund(order) + refund("B2"), "done"]))
    [first] = case.pending()

    status, listed, _ = command(case.stack, "approvals")
    assert (status, escaped in listed, first["binding_hash"] in listed) == (0, True, True)
    status, _, error = command(case.stack, "approve", first["id"], "--hash", "sha256:0")
    assert (status, "not this action's" in error, case.status_of(first)) == (2, True, "pending")
    status, shown, _ = command(case.stack, "approve", first["id"], "--hash", first["binding_hash"])
    assert (status, shown) == (0, f"{listed}\nApproved. It runs at most once.\n")
    [second] = case.pending()
    rejection = "reject", second["id"], "--hash", second["binding_hash"], "--reason", "No.", "--json"
    status, answer, shown = command(case.stack, *rejection)

    assert (status, json.loads(answer)["reason"], '"B2"' in shown) == (0, "No.", True)
    case.ended()
    assert (ledger.orders, command(case.stack, "approvals", "--json")[1]) == ([order], "[]\n")


def test_reconcile_lists_looks_up_and_resolves(refunds, ledger, command):
    ledger.mishaps.append("lose_answer")
    ledger.lookups = "blind"
    case = Case(refunds([refund(), "done"]))
    case.approve()
    effect_id = case.effect(status="reconciling")["id"]

    assert f"{effect_id} (reconciling)" in command(case.stack, "reconcile")[1]
    status, _, advice = command(case.stack, "reconcile", effect_id)
    assert (status, "no proof" in advice) == (1, True)
    status, shown, _ = command(case.stack, "reconcile", effect_id, "--resolve", "happened", "--note", "Seen.")
    assert (status, '"order": "A1"' in shown, case.effect()["resolution"]["note"]) == (0, True, "Seen.")
    ledger.lookups = "honest"
    status, shown, _ = command(case.stack, "reconcile", effect_id)
    assert (status, "happened, by rita: Seen." in shown, ledger.orders) == (0, True, ["A1"])
    assert command(case.stack, "reconcile", effect_id, "--resolve", "happened")[0] == 2


def test_memory_is_set_shown_and_forgotten(refunds, command):
    stack, project = refunds([]), ("--scope", "project:default")

    assert command(stack, "memory", "set", "limit", "50")[1] == 'limit (version 1)\n  value  "50"\n'
    command(stack, "memory", "set", "limit", "50", "--parse", "--expires", "2999-01-01T00:00:00Z", *project)

    [entry] = json.loads(command(stack, "memory", "list", "--json", *project)[1])
    assert (entry["value"], entry["expires_at"]) == (50, "2999-01-01T00:00:00Z")
    assert command(stack, "memory", "set", "limit", "{", "--parse")[0] == 2
    assert command(stack, "memory", "forget", "limit")[:2] == (0, "Forgot limit.\n")
    assert command(stack, "memory", "get", "limit")[0] == 2


@pytest.mark.usefixtures("shared_temporal")
@pytest.mark.usefixtures("shared_temporal")
def test_dev_warns_of_a_missing_lookup_and_commands_act_as_the_token_with_and_without_it(shell, stanchion, monkeypatch):
    (shell.folder / "app.py").write_text(
        "from stanchion import Agent, App\n"
        "app = App()\n"
        "app.tool(name='pay', effect='write')(lambda: None)\n"
        "app.add(Agent(name='payer', tools=['pay']))\n"
    )

    def output(*arguments):
        status, printed, _ = stanchion(*arguments)
        assert status == 0
        return printed

    dev = shell.dev("app.py")
    warning = "warning: The tool pay writes, but has no lookup"
    assert warning in dev.stderr
    status, _, error = stanchion("publish", "app.py")
    assert (status, warning in error) == (0, True)
    output("memory", "set", "owner", "admin")
    monkeypatch.setenv("STANCHION_TOKEN", output("token", "create", "rita").strip())

    assert output("memory", "list", "--json") == "[]\n"
    dev.signal(signal.SIGTERM).finish()
    assert output("memory", "list", "--json") == "[]\n"
