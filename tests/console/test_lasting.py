"""What runs is what was shown, and what a person must know, or has typed, lasts."""

import re

from playwright.sync_api import expect

from stanchion.testing import call
from tests.support.desk import PLAN, revoke
from tests.support.waiting import wait_until

ACCOUNT = 576461413038785753
DETAILS = {"lines": [9007199254740993, 0.1234567890123456]}


def test_an_overruled_payment_is_exact_on_the_record_and_in_both_inboxes_until_read(office, ana, visit):
    me, reviewer = visit(ana), office.person("reviewer")
    expect(me.main.get_by_text("Nothing here yet")).to_be_visible()
    run_id = ana.ask(call("pay", {"account": ACCOUNT, "details": DETAILS}), "It was not paid.")
    shown = [str(ACCOUNT), re.compile(r"9007199254740993,\s+0\.1234567890123456\s")]
    expect(me.main.locator(".arguments dd > :first-child")).to_have_text(shown)
    rita = visit(reviewer, "inbox")
    approval = rita.main.get_by_role("group", name="Approval of pay").filter(has_text=str(ACCOUNT))
    expect(approval.locator(".arguments dd > :first-child")).to_have_text(shown)
    rita.button("Approve", approval).click()
    [unknown] = wait_until(lambda: ana.client.list_all_effects(status="reconciling")["items"])
    rita.page.reload()
    effect = rita.main.get_by_role("group", name="Effect of pay").filter(has_text=str(ACCOUNT))
    expect(effect).to_contain_text(f"Idempotency key {unknown['operation_id']}")
    for note, outcome in (("  ", "it is blank"), ("Not on the statement.", f"says {reviewer.name}")):
        effect.get_by_label("How you know").fill(note)
        rita.button("It did not happen", effect).click()
        expect(effect).to_contain_text(outcome)
    expect(me.main.get_by_text("It was not paid.")).to_be_visible()

    office.receipts[unknown["operation_id"]] = {"paid": ACCOUNT}
    ana.client.reconcile_effect(unknown["id"])

    me.open(f"{ana.address}?run={run_id}").page.reload()
    me.work.locator("summary", has_text="pay").click()
    for pane in (me.main, me.work):
        for text in (f"Decided by {reviewer.name}", f"overrules {reviewer.name}'s ruling", "did take effect"):
            expect(pane).to_contain_text(text)
    expect(me.work.locator(".call[open]")).to_contain_text(re.compile(f"It took effect.*{ACCOUNT}", re.DOTALL))
    expect(me.work).not_to_contain_text("did not take effect")
    for visitor in (me, rita):
        visitor.open("inbox").page.reload()
        notice = visitor.main.get_by_role("group", name="Notice")
        expect(notice).to_contain_text(str(ACCOUNT))
        visitor.button("Mark as read").click()
        expect(notice).to_have_count(0)
    rita.main.get_by_role("link", name="History").click()
    expect(approval).to_contain_text(f"Decided by {reviewer.name}")
    expect(rita.main.get_by_role("group", name="Notice")).to_contain_text("did take effect")
    assert office.payments.count((ACCOUNT, DETAILS)) == 1


def test_a_flow_starts_once_with_its_exact_input_and_its_page_follows_a_write_past_the_end(office, ana, visit):
    me, reviewer = visit(ana, "flows/payout"), office.person("reviewer").client
    expect(me.main.get_by_text("It needs account, details.")).to_be_visible()
    typed = me.main.get_by_label("Input, as JSON")
    typed.fill('{"account": 1, "details": {"rate": 0.12345678901234567890123}}')
    me.button("Start").click()
    expect(me.main.get_by_role("alert")).to_contain_text("0.12345678901234567890123 would be rounded")

    me.lose_next_reply("**/payout/runs")
    typed.fill(text := '{"account": 9007199254740993, "details": {"rate": 1.0}}')
    me.button("Start").click()
    expect(me.main.get_by_role("alert")).to_contain_text("cannot be reached")
    me.page.reload()
    expect(me.main.get_by_role("link", name="9007199254740993")).to_be_visible()
    typed.fill(text)
    me.button("Start").click()

    expect(me.main.get_by_role("group", name="Graph")).to_contain_text("Waiting for a person")
    [run] = ana.client.list_flow_runs("payout")["items"]
    approval = ana.pending_approval()
    reviewer.decide_approval(approval["id"], "approve", approval["binding_hash"])
    expect(me.main.get_by_role("group", name="Graph")).to_contain_text("Outcome unknown")
    expect(me.main.locator(".figures dd")).to_have_text(["Running", "1", "0"])
    assert repr(office.payments[-1]) == "(9007199254740993, {'rate': 1.0})"
    me.button("Stop").click()
    expect(me.main.get_by_text("Stopped", exact=True).first).to_be_visible()
    reviewer.resolve_effect(ana.client.list_effects(run["id"])["items"][0]["id"], "happened", "The bank called.")
    expect(me.main.get_by_role("group", name="Effect of pay")).to_contain_text("The bank called.")


def test_the_message_box_answers_a_question_once_and_the_answer_stays(ana, visit):
    run_id = ana.ask(call("ask_user", {"question": "Which **depot**?"}), "North it is.", text="Ship the pumps.")
    me = visit(ana, "inbox")
    question = me.main.get_by_role("group", name="Question")
    expect(question.get_by_role("heading")).to_have_text("desk asks")
    expect(question.locator("strong")).to_have_text("depot")
    question.get_by_role("link", name="Ship the pumps.").click()
    expect(me.main.get_by_text("answers the question from desk")).to_be_visible()

    me.lose_next_reply("**/answer")
    me.say("The north one.")
    expect(me.main.get_by_text("North it is.")).to_be_visible()
    expect(me.main.get_by_role("alert")).to_contain_text("Your message is still here")
    me.message.press("Enter")
    expect(me.message).to_have_value("")

    me.open(f"{ana.address}?run={run_id}").page.reload()
    for pane in (me.main, me.work):
        expect(pane).to_contain_text(re.compile(f"You answered: The north one.*Answered by {ana.name} · \\d"))
    assert len(ana.client.list_messages(ana.conversation)["items"]) == 2


def test_an_unsent_message_outlasts_a_reload_and_a_session_for_its_writer_alone(office, ana, visit):
    me = visit(ana, "new")
    me.drop({"plan.md": PLAN})
    expect(me.main.get_by_text("5 passages")).to_be_visible()
    me.message.fill("Half a thought")
    me.page.reload()
    expect(me.message).to_have_value("Half a thought")

    revoke(office.stack, ana.name)
    me.page.reload()
    renewed = office.stack.token(ana.name, projects=["default", "north"])
    for token, text, files in ((office.person().token, "", 0), (renewed, "Half a thought", 1)):
        me.page.get_by_label("Token").fill(token)
        me.button("Sign in").click()
        expect(me.message).to_have_value(text)
        expect(me.main.get_by_text("5 passages")).to_have_count(files)
        me.button("Sign out").click()

    assert me.page.evaluate("localStorage.length") == 0


def test_the_second_of_two_admins_is_shown_the_conflict_and_loses_nothing(office, visit):
    first, second = office.person("admin").client, visit(office.person("admin"), "new-agent")
    second.main.get_by_label("Name").fill("two words")
    second.button("Create draft").click()
    expect(second.main.get_by_role("alert")).to_contain_text("with no spaces")
    first.create_agent({"name": "shared", "instructions": "Be brief.", "output_schema": {"const": 2**64 + 1}})
    first.release_agent("shared")
    second.open("agents/shared").page.reload()
    second.main.get_by_label("Add a tool").select_option("echo")
    second.page.reload()
    expect(second.main.get_by_label("Tools")).to_have_value("echo")
    first.replace_agent("shared", first.get_agent("shared") | {"instructions": "Never refund."})
    first.release_agent("shared")

    second.button("Save and release").click()

    expect(second.main.get_by_role("alert")).to_contain_text("Never refund.")
    assert first.get_agent("shared")["release"] == 2
    second.button("Put my edits on top of theirs").click()
    second.button("Save draft").click()
    expect(second.main.get_by_text("differs from release 2, in tools.")).to_be_visible()
    second.lose_next_reply("**/shared/releases")
    second.button("Save and release").click()
    expect(second.main.get_by_role("alert")).to_contain_text("cannot be reached")
    second.button("Save and release").click()
    expect(second.main.get_by_text("Release 3 is live.")).to_be_visible()
    live = first.get_agent_release("shared", 3)["definition"]
    assert (live["instructions"], live["tools"], live["output_schema"]) == (
        "Never refund.",
        ["echo"],
        {"const": 2**64 + 1},
    )
    second.main.get_by_text("Release 1", exact=True).click()
    second.button("Copy into the editor").click()
    expect(second.main.get_by_role("textbox", name="Instructions")).to_have_value("Be brief.")
