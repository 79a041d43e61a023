"""What a person does from the first link to the export."""

import re

from playwright.sync_api import expect

from stanchion.testing import call, say
from tests.console.browser import EXAMPLES
from tests.console.office import BUDGET, LAUNCH, held, refund
from tests.support.desk import PLAN, checkpoint, finding


def test_from_three_documents_to_an_approved_action_and_an_export(office, ana, visit):
    ending, gate = held(say("Launch is on 3 March 2027 [s1.2]."))
    goal = office.on_task("When do we launch?", LAUNCH, ending)
    me = visit(ana, "new/desk")

    me.drop({"plan.md": PLAN} | {name: (EXAMPLES / name).read_bytes() for name in ("contract.pdf", "budget.xlsx")})
    expect(me.main.get_by_text(re.compile(r"\d+ passages"))).to_have_count(3)
    me.say(goal)
    card = me.card(goal)
    expect(card.get_by_text("Launch is on 3 March 2027.")).to_be_visible()
    expect(me.main.get_by_text("Noted.")).to_be_visible()

    me.say(office.on("Refund order J1.", refund("J1"), "It is refunded."))
    expect(me.main.get_by_text("Someone else with the role")).to_be_visible()
    expect(card).to_have_attribute("data-state", "running")

    card.get_by_role("link", name="3 March 2027").click()
    me.page.reload()
    expect(me.work.get_by_role("heading", name="plan.md")).to_be_visible()
    expect(me.work.locator("mark")).to_have_text(["3 March 2027"])
    assert "March" not in me.page.url

    rita = visit(office.person("reviewer"), "inbox")
    approval = rita.main.get_by_role("group", name="Approval of refund").filter(has_text='"J1"')
    shown_hash = approval.locator(".hash code").inner_text()
    with rita.page.expect_request("**/decision") as decision:
        rita.button("Approve", approval).click()
    assert decision.value.post_data_json["binding_hash"] == shown_hash
    expect(approval.get_by_text("Approved")).to_be_visible()
    expect(me.main.get_by_text("It is refunded.")).to_be_visible()
    assert office.refunds.count("J1") == 1

    gate.set()
    for name, suffix in (("Markdown", ".md"), ("HTML", ".html")):
        with me.page.expect_download() as saved:
            me.button(f"Export as {name}", card).click()
        assert saved.value.suggested_filename.endswith(suffix)
        assert "3 March 2027" in saved.value.path().read_text()


def test_a_card_shows_three_findings_beside_its_failure_and_folds_the_rest(ana, visit):
    four = checkpoint("all", *(finding(key, f"Point {key}.") for key in "abcd"))
    correction = checkpoint("fix", finding("e", "Point e.", corrects="a"))
    ending, gate = held(say("Done."))
    ana.review("Four points", four, correction, ending)
    me = visit(ana)
    card = me.card("Four points")
    expect(card.get_by_text("History (1)")).to_be_visible()

    me.button("Stop", card).click()

    expect(card.get_by_text("It was stopped before it finished.")).to_be_visible()
    expect(card.locator(".claim")).to_have_text(["Point b.", "Point c.", "Point d."])
    expect(card).not_to_contain_text("sha256:")
    for fold in ("1 more finding", "History (1)", "Record"):
        card.get_by_text(fold, exact=True).click()
    expect(card.locator(".claim")).to_have_text([f"Point {key}." for key in "bcdea"])
    expect(card).to_contain_text("sha256:")
    gate.set()


def test_pin_and_dismiss_last_and_a_dismissed_card_still_shows_its_approval(office, ana, visit):
    ana.review("Refund if due", LAUNCH, refund("D1"), "Refunded.", agent="clerk")
    ana.client.update_conversation(ana.conversation, shared=True)
    me = visit(ana)
    card = me.card("Refund if due")

    me.button("Pin", card).click()
    expect(me.button("Pin", card)).to_have_attribute("aria-pressed", "true")
    me.button("Dismiss", card).click()
    expect(me.button("Restore", card)).to_be_visible()
    me.page.reload()

    expect(card.get_by_text("Needs approval")).to_be_visible()
    expect(card.locator(".claim")).to_have_count(0)
    rita = visit(office.person("reviewer"), "projects/default")
    expect(rita.main.get_by_text("this task's text is hidden")).to_be_visible()
    expect(rita.main).not_to_contain_text("March")
    rita.button("Approve").click()
    expect(card).to_have_attribute("data-state", "completed")
    expect(me.main.get_by_role("list", name="Pinned and active tasks")).to_contain_text("Refund if due")
    assert office.refunds.count("D1") == 1


def test_a_replaced_source_keeps_its_quote_and_a_deleted_one_leaves_no_trace(office, ana, visit):
    ana.wait_for_report(ana.review("Check the plan", LAUNCH, "Checked."))
    me = visit(ana)
    me.card("Check the plan").get_by_role("link", name="3 March 2027").click()
    expect(me.work.locator("mark")).to_be_visible()

    ana.client.replace_file(ana.files[0], ("plan.md", PLAN.replace(b"3 March", b"9 June")))

    expect(me.work.get_by_text("This file has changed")).to_be_visible()
    expect(me.work.locator("mark")).to_have_text("3 March 2027")
    expect(me.main.get_by_text("History (1)")).to_be_visible()
    office.on_task("Check the plan", BUDGET, "Checked again.")
    me.button("New attempt").click()
    expect(me.card("Check the plan").last).to_contain_text("Checked again.")

    me.work.get_by_role("link", name="Open the present one").click()
    expect(me.work).to_contain_text("9 June 2027")
    me.button("Delete", me.work).click()
    me.button("Delete", me.page.get_by_role("dialog")).click()

    expect(me.main.get_by_text("this task's text is hidden")).to_have_count(2)
    expect(me.page.locator("body")).not_to_contain_text(re.compile(r"plan\.md|March|June|120,000"))


def test_a_citation_deep_in_a_long_file_opens_there(ana, visit):
    clauses = "\n\n".join(f"Clause {number} holds." for number in range(1, 401)).encode()
    cited = checkpoint("deep", finding("deep", "It holds.", passage="s1.300"))
    ana.review("Long", call("read_material", {"passage": "s1.300"}), cited, "Done.", files=[("long.txt", clauses)])
    me = visit(ana)

    me.main.get_by_role("link", name="Clause 300 holds.").click()

    expect(me.work.locator("mark")).to_be_in_viewport()
    expect(me.work.locator(".passage")).to_have_count(100)
    me.button("Show earlier passages").click()
    me.button("Show later passages").click()
    expect(me.work.locator(".passage")).to_have_text([f"Clause {number} holds." for number in range(151, 401)])


def test_a_timeline_shows_raw_beside_effective_and_the_workspace_its_files(ana, visit):
    calls = call("echo", {"text": "4111 1111"}) + call("write_file", {"path": "out/a b.md", "content": "# Saved"})
    run = ana.client.get_run(ana.ask(calls, "Done."), wait=60)
    me = visit(ana)

    me.work.get_by_role("link", name="out/a b.md").click()
    expect(me.work.get_by_role("heading", name="Saved", exact=True)).to_be_visible()
    me.main.get_by_role("link", name="Timeline").click()
    me.work.locator("summary", has_text="echo").click()

    expect(me.work.locator(".call > summary .clipped")).to_have_text(
        ["Model, turn 1", "echo", "write_file", "Model, turn 2"]
    )
    expect(me.work.locator(".figures dd")).to_have_text([re.compile(r"\d m?s"), "4", "30", "Unpriced"])
    expect(me.work.locator(".pair pre")).to_have_text(["4111 1111", "[masked]"])
    link = me.work.get_by_role("link", name="Open in Temporal")
    assert run["workflow_id"] in link.evaluate("(link) => decodeURIComponent(link.href)")


def test_a_question_is_answered_and_an_unknown_effect_resolved_in_the_inbox(office, ana, visit):
    asking = call("ask_user", {"question": "Which account?", "options": ["North", "South"]})
    run_id = ana.ask(asking, call("wire", {"account": "South"}), "Wired.")
    me = visit(ana, "inbox")

    expect(me.nav.get_by_role("link", name="Inbox 1 waiting")).to_be_visible()
    me.button("South").click()
    expect(me.main.get_by_text("You answered: South")).to_be_visible()
    admin = visit(office.person("admin"), "inbox")
    effect = admin.main.get_by_role("group", name="Effect of wire").filter(has_text='"South"')
    effect.get_by_label("How you know").fill("The bank called.")
    admin.button("It happened", effect).click()

    expect(effect.get_by_text("The bank called.")).to_be_visible()
    (resolved,) = ana.client.list_effects(run_id)["items"]
    assert (resolved["resolution"]["outcome"], resolved["resolution"]["note"]) == ("happened", "The bank called.")


def test_an_admin_drafts_and_releases_an_agent(office, visit):
    admin = office.person("admin")
    me = visit(admin, "new-agent")
    me.main.get_by_label("Name").fill("greeter")
    me.main.get_by_label("Tools").fill("echo, no_such_tool")
    me.button("Create draft").click()

    me.button("Save and release").click()
    expect(me.main.get_by_role("alert")).to_contain_text("no_such_tool")
    me.main.get_by_label("Tools").fill("echo")
    me.main.get_by_label("Instructions").fill("Greet people.")
    me.button("Save and release").click()

    expect(me.main.get_by_text("Release 1 is live.")).to_be_visible()
    agent = admin.client.get_agent("greeter")
    assert (agent["release"], agent["tools"], agent["instructions"]) == (1, ["echo"], "Greet people.")


def test_a_flows_graph_shows_each_node_live_and_opens_its_visit(office, ana, visit):
    study, gate = held(say("Storage is full."))
    office.on("topic: storage", study)
    me = visit(ana, "flows/digest")

    me.button("Start").click()

    graph = me.main.get_by_role("group", name="Graph")
    expect(graph.get_by_role("link")).to_have_text([re.compile("split.*Succeeded"), re.compile("2 visits.*Working")])
    gate.set()
    graph.get_by_role("link", name=re.compile("merge.*Succeeded")).click()
    expect(me.work.get_by_role("heading", level=3)).to_have_text(["merge"])
    [run] = ana.client.list_flow_runs("digest")["items"]
    me.work.get_by_text("Task, output and context").click()
    expect(me.work.get_by_text(ana.client.get_graph(run["id"])["visits"][-1]["id"], exact=True)).to_be_visible()
    expect(me.main.get_by_role("figure", name="Output")).to_contain_text("Noted. Storage is full.")


def test_a_long_conversation_opens_at_its_end_and_loads_the_rest_on_request(ana, visit):
    first, gate = held(say("Wait."))
    ana.ask(first, text="The very first.")
    for number in range(55):
        ana.client.send_message(ana.conversation, f"Addition {number}.")
    me = visit(ana)

    expect(me.main.get_by_text("Addition 54.")).to_be_in_viewport()
    expect(me.main.locator(".bubble")).to_have_count(50)
    me.button("Show earlier messages").click()
    expect(me.main.locator(".bubble")).to_have_text(["The very first.", *(f"Addition {n}." for n in range(55))])
    gate.set()
