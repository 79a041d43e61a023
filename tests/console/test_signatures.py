"""Three people settle an invoice that only its sender can open."""

from playwright.sync_api import expect

INVOICE = b"Our margin is secret. The total is 4,200.00 EUR."


def test_evidence_a_correction_and_three_signatures(office, ana, visit):
    sender = visit(ana, "flows/settling")
    sender.page.locator("input[type=file]").set_input_files(
        {"name": "bill.txt", "mimeType": "text/plain", "buffer": INVOICE}
    )
    expect(sender.button("Remove bill.txt")).to_be_visible()
    sender.button("Start").click()
    expect(sender.main.get_by_role("link", name="bill.txt")).to_have_count(2)

    fay, mona = office.person("finance"), office.person("manager")
    desk, phone = visit(fay, "inbox"), visit(mona, "inbox", width=375, height=740)
    desk.lose_next_reply("**/decision")
    desk.button("Approve").click()
    expect(desk.main).to_contain_text("Still needs 1 × manager and 1 × finance")
    expect(desk.main.get_by_role("alert")).to_have_count(0)
    expect(desk.button("Approve")).to_have_count(0)

    phone.page.reload()
    for shown in ("The total is 4,200.00 EUR.", "bill.txt", "Seen nowhere", f"Signed by {fay.name} as finance"):
        expect(phone.main).to_contain_text(shown)
    expect(phone.main).not_to_contain_text("secret")
    expect(phone.main.get_by_role("link", name="bill.txt")).to_have_count(0)
    phone.button("Correct").click()
    phone.main.get_by_label("New amount").fill("4100")
    assert phone.page.evaluate("document.documentElement.scrollWidth") <= 375
    phone.button("Correct and approve").click()
    expect(phone.main).to_contain_text(f"Corrected by {mona.name}")
    expect(phone.main).to_contain_text("Still needs 2 × finance")

    desk.page.reload()
    desk.button("Approve").click()
    expect(desk.main).to_contain_text("Still needs 1 × finance")
    last = visit(office.person("finance"), "inbox")
    last.button("Approve").click()
    expect(sender.main.get_by_role("figure", name="Output")).to_contain_text('"amount": 4100')
