"""A fork from the timeline, beside its original."""

from playwright.sync_api import expect

from stanchion.testing import call
from tests.console.office import refund


def test_a_fork_opens_beside_its_original_and_its_approver_sees_what_was_sent(office, ana, visit):
    rita = office.person("reviewer")
    ana.client.get_run(ana.ask("Hello."), wait=60)
    run_id = ana.ask(call("echo", {"text": "A9"}), refund("A9"), "Refunded.", refund("A9"), "Left as it was.")
    approval = ana.pending_approval()
    rita.client.decide_approval(approval["id"], "approve", approval["binding_hash"])
    owner = visit(ana, f"{ana.address}?run={run_id}")

    owner.lose_next_reply("**/fork")
    owner.button("Fork from turn 2").click()
    expect(owner.page.get_by_role("alert")).to_contain_text("cannot be reached")
    owner.button("Fork from turn 2").click()
    fork = owner.page.get_by_role("region", name="Fork", exact=True)
    expect(fork).to_contain_text("Forked at turn 2")
    expect(owner.main).to_contain_text("Already sent")
    approver = visit(rita, "inbox")
    asked = approver.main.get_by_role("group").filter(has_text="Already sent")
    approver.button("Reject", asked).click()
    owner.page.reload()

    expect(fork).to_contain_text("Left as it was.")
    expect(owner.page.get_by_role("region", name="Original")).to_contain_text("Refunded.")
    assert office.refunds.count("A9") == 1
    assert len(ana.client.list_conversations()["items"]) == 2
