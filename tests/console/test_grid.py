"""A person fills a grid, corrects it and fills it again, and a colleague sees their part of it."""

import re

from playwright.sync_api import expect

from tests.console.browser import ROOT
from tests.console.test_accessibility import VIOLATIONS

_SELECT = """(passage, words) => {
  const text = [...passage.childNodes].find((node) => node.textContent.includes(words));
  const node = text.firstChild ?? text, start = node.textContent.indexOf(words);
  getSelection().setBaseAndExtent(node, start, node, start + words.length);
}"""


def test_a_folder_is_filled_checked_by_keys_and_filled_again(office, ana, visit):
    me = visit(ana, "new-grid")
    expect(me.main).to_contain_text("Drop a folder")
    folder = {"items": [], "files": [str(ROOT / "examples" / "leases" / "files")], "dragOperationsMask": 1}
    devtools = me.context.new_cdp_session(me.page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 800, "y": 250, "data": folder})
    me.main.get_by_label("Questions, one a line").fill("What is the monthly rent?\nAre pets allowed? [Yes | No]")
    expect(me.main.get_by_text("4 files", exact=True)).to_be_visible()
    me.page.reload()
    me.button("Fill the grid").click()
    expect(me.page.get_by_role("dialog")).to_contain_text("8 requests")
    me.lose_next_reply("**/grids")
    me.button("No model").click()
    expect(me.main.get_by_role("alert")).to_be_visible()
    me.button("Fill the grid").click()
    me.button("No model").click()
    cells, pane = me.main.get_by_role("gridcell"), me.main.get_by_role("complementary")
    expect(me.main).to_contain_text("Filled 4 of 4 rows")
    card = ana.client.get_card(me.page.url.rpartition("/")[2])
    conversation = card["task"]["conversation_id"]
    assert len(ana.client.list_cards(conversation)["cards"]) == 1

    me.page.keyboard.press("n")
    expect(pane).to_contain_text("mill-lane.md")
    me.page.evaluate((ROOT / "node_modules" / "axe-core" / "axe.min.js").read_text())
    assert me.page.evaluate(VIOLATIONS) == []
    cells.first.click()
    expect(pane.locator("mark")).to_contain_text("The monthly rent is $2,400")
    me.page.keyboard.press("Enter")
    expect(cells.first).to_contain_text("Confirmed")
    passage = pane.locator(".passage", has_text="$3,700")
    passage.evaluate(_SELECT, "$3,7")
    passage.dispatch_event("pointerup")
    expect(pane.get_by_role("textbox", name="Answer")).to_have_value("$3,700")
    me.page.keyboard.press("Enter")
    expect(cells.nth(2)).to_have_text(re.compile(r"\$3,700.*Confirmed"))

    me.button("Questions or files").click()
    me.main.get_by_label("More questions, one a line").fill("Which law governs?")
    me.button("Fill the grid").click()
    me.button("No model").click()
    expect(cells.nth(2)).to_contain_text("Ohio")
    earlier = me.page.url
    me.button("Fill again").click()
    me.button("No model").click()
    expect(me.page).not_to_have_url(earlier)
    expect(me.main.get_by_role("link", name="Open the newest")).to_have_count(0)
    expect(cells.nth(3)).to_have_text(re.compile(r"\$3,700.*Confirmed"))
    me.main.get_by_label("Order").select_option("By name")
    me.button("Questions or files").click()
    me.button("Remove Are pets allowed?").click()
    me.button("Fill the grid").click()
    expect(me.main.get_by_role("columnheader")).to_have_text(
        ["File", "What is the monthly rent?", "Which law governs?"]
    )
    expect(me.main.get_by_label("Order")).to_have_value("By name")
    me.main.get_by_role("searchbox").fill("vermont")
    expect(me.main.get_by_role("rowheader")).to_have_text(["orchard-court.md"])

    file = ana.client.list_rows(card["id"])["items"][0]["file_id"]
    ana.client.update_conversation(conversation, shared=True, open_files={file: 1})
    colleague = visit(office.person(), f"grids/{card['id']}")
    expect(colleague.main.get_by_role("rowheader")).to_have_text(["canal-yard.md", "Hidden", "Hidden", "Hidden"])
    colleague.main.get_by_role("link", name="Open the newest").click()
    expect(colleague.page).to_have_url(me.page.url)
    expect(colleague.main).to_contain_text("$2,400")
    ana.client.share_file(file, None)
    expect(colleague.main).not_to_contain_text("$2,400")
    ana.client.update_conversation(conversation, shared=False)
