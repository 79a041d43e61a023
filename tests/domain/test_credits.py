"""An amount that is owed back is no ground for paying it, and is one for a refund."""

from email.message import EmailMessage

import pytest

from stanchion.domain.matching import Value
from stanchion.review.credits import CREDIT_MARK, with_credits_marked
from stanchion.review.sightings import Sought, in_passages
from tests.documents.files import docx, paragraph, pdf, read, xlsx

TOTAL = "Total 4,200.00"


def place(value, origins, content, name="a.md"):
    passages = read(name, content.encode() if isinstance(content, str) else content).passages
    found = in_passages([Sought("amount", Value(value), origins)], with_credits_marked(passages))
    return next((seen.location for _, seen in found), None)


def kind(value, content, name="a.md"):
    pays, refunds, shown = (place(value, each, content, name) for each in (["files"], ["credit notes"], None))
    assert (pays is None) != (refunds is None)
    assert (CREDIT_MARK in shown) == (pays is None)
    return "credit" if pays is None else "bill"


def page(*lines):
    return [(72, 72 + 40 * number, line) for number, line in enumerate(lines)]


@pytest.mark.parametrize(
    "head",
    [
        *("CREDIT NOTE", "# Credit Memo", "Refund advice", "Tax Credit Note (copy)", "C R E D I T   N O T E"),
        *("Norden Steel Ltd 12 Dock Road | C R E D I T | N O T E", "Norden GmbH | G U T S C H R I F T"),
        *("Gutschrift Nr. 4711 zur Rechnung 88", "Stornorechnung", "Gutschrift / Credit note", "Gutschrift-Nr.: 12"),
        *("AVOIR N° 2027-14", "Facture d’avoir", "Nota de crédito 12", "Nota di credito", "Creditnota", "红字发票"),
        *("Acme Ltd – Credit Note", "Acme Trading CREDIT NOTE", "Acme Ltd\nCredit note\nCN-7", "Acme | Credit note"),
        *("Credit note for returned goods", "Credit note #CN-7 dated 14.03.2027", "Credit Note CN 7"),
        *("Invoice no: 88\n\nCredit note no: 7", "Credit note CN-7\n\nInvoice\n\n88", "Invoice 88\n\nCredit note"),
        *("Invoice no: 88 | Credit note no: 7", "THIS IS NOT A TAX INVOICE\n\nCredit note 7", "ACME CREDIT MEMO"),
        *("INVOICE\n\nDocument type: Credit note", "Subject: Credit note 7", "Credit note: CN-7\n\nInvoice: 88"),
    ],
)
def test_a_credit_notes_unsigned_total_sources_a_refund_and_no_payment(head):
    assert kind(4200, f"{head}\n\nTwo pumps, returned.\n\n{TOTAL}") == "credit"


@pytest.mark.parametrize("title", ["INVOICE", "Invoice INV-88", "Rechnung Nr. 88"])
@pytest.mark.parametrize(
    "mention",
    [
        *("Credit note CN-7 has been applied.", "Credit note: CN-7", "Credit note to follow", "## Credit notes"),
        *("Less credit note CN-7: 200.00", "Credit note CN-7 | 200.00", "Related: Credit note CN-7"),
        *("Returns are settled by credit note", "Eine Gutschrift folgt.", "Merci d'avoir commandé"),
        *("THIS IS NOT A CREDIT NOTE", "Payment method: Credit note", "Credit note CN-7 applied"),
        *("Credit note | CN-7", "Credit card", "Credit terms: 30 days", "Please deduct any open invoice, credit note"),
    ],
)
def test_an_invoice_that_mentions_a_credit_note_is_still_a_bill(title, mention):
    assert kind(4200, f"{title}\n\n{mention}\n\n{TOTAL}\n\n{mention}\n\nPay 77.00 now.") == "bill"
    assert kind(77, f"{title}\n\n{TOTAL}\n\n{mention}\n\nPay 77.00 now.") == "bill"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("We have issued a credit note for 4,200.00 EUR.", "credit"),
        ("For invoice 88 we enclose a credit note of EUR 4,200.00.", "credit"),
        ("Less credit note CN-7: 4,200.00", "credit"),
        ("Total credited: 4,200.00", "credit"),
        ("Gutschriftsbetrag 4.200,00 €", "credit"),
        ("Voici un avoir de 4.200,00 €.", "credit"),
        ("Total after credit note CN-7: 4,200.00", "bill"),
        ("Total (credit note CN-7 applied): 4,200.00", "bill"),
        ("The credit note of 200.00 leaves 4,200.00.", "bill"),
        ("The total is 4,200.00, and a credit note will follow.", "bill"),
        ("Après avoir livré, nous facturons 4.200,00 €.", "bill"),
    ],
)
def test_a_figure_is_a_credit_where_its_own_sentence_says_so(line, expected):
    assert kind(4200, f"Dear Ana,\n\n{line}") == expected


def mail():
    message = EmailMessage()
    message["Subject"] = "Documents"
    message.set_content("See attached.")
    for name, text in ("b.txt", f"Credit note\n\n{TOTAL}"), ("c.txt", "Total 900.00"):
        message.add_attachment(text, filename=name)
    return message.as_bytes()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.eml", mail()),
        ("a.pdf", pdf([page("Invoice 88", "Total 900.00"), page("Credit note 7"), page("Invoice 88", TOTAL)])),
        ("a.pdf", pdf([page(TOTAL, "Credit note"), page("Invoice 89", "Total 900.00")])),
        ("a.docx", docx("".join(map(paragraph, ["Credit note", TOTAL, "Invoice", "Total 900.00"])))),
        ("a.txt", f"Invoice 88\n\nTotal 900.00\n\nCredit note 7\n\n{TOTAL}"),
        ("a.csv", "No,Value,Type\n7,4200,Credit note\n88,900,Invoice"),
        ("a.xlsx", xlsx([("Type", "No", "Value"), ("Credit memo", 7, 4200), ("Invoice", 88, 900)])),
    ],
    ids=lambda each: each[:6] if isinstance(each, str) else "",
)
def test_each_document_or_row_of_a_file_is_taken_for_what_it_is(name, content):
    assert (kind(4200, content, name), kind(900, content, name)) == ("credit", "bill")


def test_a_refund_takes_a_credit_notes_total_with_either_sign_but_no_discount_of_an_invoice():
    either = ["files", "credit notes"]

    assert place(4200, either, "Credit note\n\nTotal -4,200.00") == CREDIT_MARK
    assert place(4200, either, "Invoice\n\nDiscount -4,200.00") is None


@pytest.mark.parametrize(
    ("value", "counts"), [("CN-7", True), ("5512", True), (-50, True), ("4,200.00", False), ("€4,200.00", False)]
)
def test_what_is_no_amount_to_pay_still_counts_and_says_where_it_stands(value, counts):
    note = "Credit note CN-7\n\nCustomer 5512\n\nFee -50.00\n\nTotal €4,200.00"

    assert place(value, ["files"], note) == (CREDIT_MARK if counts else None)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Please find our credit note attached.", "credit"),
        ("Attached is the credit note for your invoice 88.", "credit"),
        ("Anbei erhalten Sie unsere Gutschrift zur Rechnung 88.", "credit"),
        ("Please find our invoice attached.", "bill"),
        ("Our invoice is attached, and a credit note will follow.", "bill"),
    ],
)
def test_a_covering_mail_is_taken_for_what_it_encloses(sentence, expected):
    message = EmailMessage()
    message["Subject"] = "Your documents"
    message.set_content(f"Hi Ana,\n\n{sentence}\n\nAmount: 1,440.00")

    assert kind(1440, message.as_bytes(), "a.eml") == expected
