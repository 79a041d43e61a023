"""Lost connections, lost replies, refused files, and updates that arrive while someone is busy."""

import pytest
from playwright.sync_api import expect

from stanchion.testing import say
from tests.console.browser import lose_reply
from tests.console.office import BUDGET, LAUNCH, held, refund
from tests.console.relay import running_relay
from tests.support.desk import PLAN


def test_a_connection_lost_in_mid_task_says_so_keeps_the_text_and_catches_up(office, ana, visit):
    budget, gate = held(BUDGET)
    card = ana.review("Across a gap", LAUNCH, budget, "All read.")
    with running_relay(office.stack.url) as relay:
        me = visit(ana, url=relay.url)
        expect(me.main.locator(".claim")).to_have_count(1)

        relay.cut()
        expect(me.main.get_by_text("Connection lost")).to_be_visible()
        me.say("Still there?")
        expect(me.main.get_by_role("alert")).to_contain_text("Your message is still here")
        gate.set()
        ana.wait_for_report(card)
        calls = len(office.stack.model.requests)
        relay.mend()

        expect(me.main.locator(".report")).to_have_count(1)
        expect(me.main.locator(".claim")).to_have_text(["Launch is on 3 March 2027.", "The budget is $120,000."])
        expect(me.main.get_by_text("Connection lost")).to_be_hidden()
        expect(me.message).to_have_value("Still there?")
        assert len(office.stack.model.requests) == calls


def test_an_update_moves_no_focus_scroll_fold_or_pane(ana, visit):
    budget, gate = held(BUDGET)
    ana.review("Hold still", LAUNCH, budget, "All read.")
    me = visit(ana, height=500)
    me.main.get_by_role("link", name="3 March 2027").click()
    me.main.get_by_text("Record", exact=True).click()
    me.message.fill("Half a thou")
    scroller = me.main.locator(".scroller")
    scroller.evaluate("(pane) => pane.scrollTo(0, 20)")
    address = me.page.url

    gate.set()

    expect(me.main.locator(".report")).to_be_attached()
    expect(me.message).to_be_focused()
    expect(me.message).to_have_value("Half a thou")
    expect(me.main.locator("details[open]")).to_have_count(1)
    expect(me.work.locator("mark")).to_have_text("3 March 2027")
    assert (scroller.evaluate("(pane) => pane.scrollTop"), me.page.url) == (20, address)
    me.button("Go to the latest").click()
    expect(me.main.locator(".report")).to_be_in_viewport()


def test_a_reply_shows_as_it_is_written(office, ana, visit):
    reply, gate = held(say("The first half, ", "and the second."))
    me = visit(ana)
    expect(me.main.get_by_text("Nothing here yet")).to_be_visible()

    me.say(office.on("Take your time.", reply))

    expect(me.main.locator(".prose")).to_have_text(["The first half,"])
    gate.set()
    expect(me.main.locator(".prose")).to_have_text(["The first half, and the second."])


def test_failed_uploads_give_their_causes_and_keep_what_was_typed(ana, visit):
    me = visit(ana)
    me.message.fill("Please read these.")
    me.lose_next_reply("**/v1/files", holding=b'filename="plan.md"')

    me.drop({"plan.md": PLAN, "broken.pdf": b"%PDF-1.7 and no more", "large.txt": b"x" * 200_001})

    expect(me.main.get_by_role("alert")).to_contain_text(["cannot be reached", "broken.pdf", "195 KB"])
    me.message.press("Enter")
    expect(me.main.get_by_text("Retry it or remove it")).to_be_visible()
    expect(me.message).to_have_value("Please read these.")
    for name in ("Remove broken.pdf", "Remove large.txt", "Retry plan.md"):
        me.button(name).click()
    expect(me.main.get_by_text("5 passages")).to_be_visible()
    me.message.press("Enter")
    expect(me.card("Please read these.")).to_be_visible()
    assert [file["name"] for file in ana.client.list_files()["items"]] == ["plan.md"]


def test_a_message_sent_again_after_a_lost_reply_is_posted_once(ana, visit):
    me = visit(ana)
    me.lose_next_reply("**/messages")

    me.say("Only once.")
    expect(me.main.get_by_role("alert")).to_contain_text("Your message is still here")
    me.message.press("Enter")

    expect(me.message).to_have_value("")
    messages = ana.client.list_messages(ana.conversation)["items"]
    assert [each["text"] for each in messages if each["role"] == "user"] == ["Only once."]


@pytest.mark.parametrize(
    ("order", "mishap", "outcome", "payments"),
    [("L1", lose_reply, "Approved", 1), ("L2", lambda route: route.abort(), "no record of your decision", 0)],
    ids=["reply", "request"],
)
def test_a_lost_decision_is_unknown_until_the_server_is_asked(office, ana, visit, order, mishap, outcome, payments):
    run_id = ana.ask(refund(order), "Done.")
    ana.pending_approval()
    rita = visit(office.person("reviewer"), "inbox")
    approval = rita.main.get_by_role("group", name="Approval of refund").filter(has_text=f'"{order}"')
    expect(approval).to_be_visible()
    rita.page.route("**/v1/approvals**", lambda route: route.abort())
    rita.page.route("**/v1/approvals/*", lambda route: route.abort())
    rita.page.route("**/decision", mishap)

    rita.button("Approve", approval).click()

    expect(approval.get_by_role("alert")).to_contain_text("it is unknown")
    expect(rita.button("Reject", approval)).to_be_disabled()
    rita.page.unroute_all()
    expect(approval).to_contain_text(outcome)
    expect(approval).not_to_contain_text("it is unknown")
    if not payments:
        rita.button("Reject", approval).click()
        expect(approval).to_contain_text("Rejected")
    ana.client.get_run(run_id, wait=60)
    assert office.refunds.count(order) == payments


def test_what_cannot_be_loaded_says_why_and_can_be_tried_again(ana, visit):
    me = visit(ana, "conversations/conv_missing")
    expect(me.main.get_by_text("This is not available")).to_be_visible()
    expect(me.open("%zz").main.get_by_text("Nothing is at this address")).to_be_visible()
    me.page.route("**/v1/flows/digest/runs?*", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))

    expect(me.open("flows/digest").main.get_by_role("alert")).to_contain_text("status 502")
    me.page.unroute_all()
    me.button("Try again").dispatch_event("click")

    expect(me.main.get_by_text("None yet.")).to_be_visible()
