"""A person finds their files and decides who sees them, and a colleague's screen follows."""

import re

from playwright.sync_api import expect

from tests.console.office import LAUNCH
from tests.support.desk import PLAN


def test_a_file_outlasts_its_conversation_and_a_colleagues_pane_follows_what_is_done_to_it(office, ana, visit):
    ana.wait_for_report(ana.review("Find the launch", LAUNCH, "In March."))
    ana.client.share_file(ana.files[0], "default")
    ana.client.delete_conversation(ana.conversation)
    me = visit(ana, "files")
    expect(me.main.get_by_role("listitem")).to_contain_text(["Only you"])
    me.button("Open to default").click()
    expect(me.button("Close to default")).to_be_visible()

    colleague = visit(office.person(), f"inbox?file={ana.files[0]}")
    expect(colleague.work).to_contain_text("3 March 2027")
    expect(colleague.work.get_by_role("button", name="Replace").or_(colleague.button("Delete"))).to_have_count(0)
    me.button("Close to default").click()
    expect(colleague.work).not_to_contain_text("3 March 2027")

    newer = {"name": "plan.md", "mimeType": "text/markdown", "buffer": PLAN.replace(b"3 March", b"9 June")}
    me.main.locator("input[type=file]").set_input_files(newer)
    expect(me.main).to_contain_text("Version 2")
    me.button("Open to default").click()
    expect(me.main).to_contain_text("Open to default, from version 2 on")
    expect(colleague.work).to_contain_text("9 June 2027")
    other = office.person()
    theirs = other.client.create_conversation("desk")["id"]
    other.client.start_task(theirs, "Check the plan", files=ana.files)
    me.button("Delete").click()
    expect(me.page.get_by_role("dialog").get_by_role("listitem")).to_have_text(["1 run, 1 of them other people's"])
    me.button("Delete", me.page.get_by_role("dialog")).click()
    expect(me.main).to_contain_text("No files yet")
    expect(colleague.work).not_to_contain_text("9 June 2027")


def test_sharing_previews_the_cards_and_opens_the_files_in_one_step_even_if_the_reply_is_lost(ana, visit):
    ana.wait_for_report(ana.review("Is Max overpaid?", LAUNCH, "No.", files=[("plan.md", PLAN), ("pay.md", b"Pay.")]))
    me = visit(ana, f"{ana.address}?show=settings")
    preview = me.work.get_by_role("region", name="Preview")
    expect(me.work.get_by_text("Closed to default", exact=True)).to_have_count(2)
    preview.get_by_text("Record").click()
    expect(preview).to_contain_text("this task's text is hidden")
    expect(preview).not_to_contain_text("Max")

    me.button("Tick all").click()
    expect(preview).to_contain_text("3 March 2027")
    assert [file["project"] for file in ana.client.list_files()["items"]] == [None, None]
    me.lose_next_reply(f"**/v1/{ana.address}")
    me.button("Share with default, and open 2 files").click()

    expect(me.button("Stop sharing")).to_be_visible()
    assert [file["project"] for file in ana.client.list_files()["items"]] == ["default", "default"]
    me.page.reload()
    me.button("Close pay.md").click()
    expect(preview).to_contain_text("this task's text is hidden")
    ana.client.update_conversation(ana.conversation, shared=False)


def test_uploaded_files_can_be_picked_for_another_review_and_taking_one_off_does_not_delete_it(ana, visit):
    ana.wait_for_report(ana.review("Find the launch", LAUNCH, "In March."))
    other = ana.client.upload_file(("other.md", b"Other."))["id"]
    me = visit(ana)
    expect(me.card("Find the launch")).to_be_visible()

    me.button("Choose from your files").click()
    choices = me.page.get_by_role("dialog").get_by_role("checkbox")
    expect(choices.first).to_have_accessible_name(re.compile("plan.md.*In this conversation"))
    choices.first.check()
    choices.last.check()
    me.button("Done").click()
    me.page.reload()
    me.button("Remove other.md").click()
    me.say("Now the budget")

    expect(me.card("Now the budget")).to_be_visible()
    assert list(ana.client.list_cards(ana.conversation)["cards"][-1]["task"]["files"]) == ana.files
    assert ana.client.get_file(other)["name"] == "other.md"
