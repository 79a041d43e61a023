import base64
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stanchion.documents.mail.mime import MAX_FIELD_LENGTH, MAX_PART_DEPTH, MAX_PARTS
from stanchion.domain.errors import StanchionError
from tests.documents.files import located, read, texts
from tests.documents.mails import mail, multipart

PLAIN = "Content-Type: text/plain\n\n"
HTML = "Content-Type: text/html\n\n"


def refusal(content):
    with pytest.raises(StanchionError) as refused:
        read("a.eml", content)
    return refused.value.code


def test_the_header_is_read_as_a_mail_program_shows_it():
    subject = base64.b64encode("朱镕基的发票".encode("gbk")).decode()
    content = (
        f"Received: by x\nSubject: Re: =?gb2312?B?{subject}?=\nTo: a@x.example (Ana),\n b@x.example\nBcc: c@x.example\n"
        "From: =?iso-8859-1?Q?J=FCrgen?= <j@x.example>\nCc: Zoë <z@\nDate: Mon, 8 Mar 2027 09:30:00 +0100\n\nHello."
    )

    assert located("a.eml", content) == [
        ("header", "From: Jürgen <j@x.example>"),
        ("header", "To: a@x.example (Ana), b@x.example"),
        ("header", "Cc: Zoë <z@"),
        ("header", "Date: Mon, 8 Mar 2027 09:30:00 +0100"),
        ("header", "Subject: Re: 朱镕基的发票"),
        ("body", "Hello."),
    ]


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (multipart("alternative", PLAIN + "Plain.", HTML + "<p>Rich."), ["Rich."]),
        (multipart("alternative", HTML + "<p>Rich.", PLAIN + "Plain."), ["Rich."]),
        (multipart("alternative", PLAIN + "Plain.", HTML), ["Plain."]),
        (multipart("alternative", PLAIN + "Plain.", "Content-Type: text/calendar\n\nBEGIN:VCALENDAR"), ["Plain."]),
        (multipart("mixed", PLAIN + "First.", HTML + "<p>Second.", PLAIN + "Third."), ["First.", "Second.", "Third."]),
        (
            multipart("alternative", PLAIN + "Plain.", multipart("mixed", HTML + "One.", HTML + "Two.", boundary="c")),
            ["One.", "Two."],
        ),
        (multipart("signed", PLAIN + "Signed.", "Content-Type: application/pkcs7-signature\n\nAAAA"), ["Signed."]),
        (
            multipart("report", PLAIN + "Failed.", "Content-Type: message/delivery-status\n\nStatus: 5.1.1"),
            ["Failed.", "Status: 5.1.1"],
        ),
    ],
)
def test_the_body_is_read_once_and_whole(content, shown):
    reading = read("a.eml", content)

    assert ([passage.text for passage in reading.passages], reading.warnings) == (shown, [])


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "It’s 5 €."),
        ("gb2312", "gb18030", "朱镕基 5 €"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-2022-jp", "iso-2022-jp", "請求書"),
        ("us-ascii", "utf-8", "Grüße"),
        ("x-unknown", "utf-8", "Grüße"),
    ],
)
@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_a_charset_means_what_mail_programs_take_it_to_mean(subtype, label, encoding, text):
    content = f"Content-Type: text/{subtype}; charset={label}\n\n{text}".encode(encoding)

    assert texts("a.eml", content) == [text]


@pytest.mark.parametrize(("delete_space", "shown"), [("no", "Pay Ac me."), ("yes", "PayAcme.")])
def test_flowed_lines_are_rejoined(delete_space, shown):
    content = f"Content-Type: text/plain; format=flowed; delsp={delete_space}\n\nPay \nAc \nme.\n >5 is late.\n-- \nAna"

    assert texts("a.eml", content) == [shown, ">5 is late.", "--", "Ana"]


def test_a_quoted_reply_loses_its_marks_and_stays_apart_from_the_answer():
    body = "> We can deliver all of the pumps no later than the\n> 14th of March.\n"
    body += "> > Can you deliver\nagreed\n>5 is late."

    assert located("a.eml", PLAIN + body) == [
        ("quoted message", "We can deliver all of the pumps no later than the 14th of March."),
        ("quoted message", "Can you deliver"),
        ("body", "agreed"),
        ("body", ">5 is late."),
    ]


def test_a_quoted_reply_in_html_is_located_as_one():
    content = HTML + "Now 750.<blockquote type=cite>It is 500.</blockquote>Ana"

    assert located("a.eml", content) == [("body", "Now 750."), ("quoted message", "It is 500."), ("body", "Ana")]


@pytest.mark.parametrize(
    "content",
    [
        "Content-Type: application/pkcs7-mime; smime-type=enveloped-data; name=smime.p7m\n\nAAAA",
        multipart("encrypted", "Content-Type: application/pgp-encrypted\n\nVersion: 1"),
        PLAIN + "-----BEGIN PGP MESSAGE-----\n\nAAAA\n-----END PGP MESSAGE-----",
    ],
)
def test_encrypted_mail_is_locked(content):
    assert refusal(content) == "locked"


@pytest.mark.parametrize("content", [random.Random(1).randbytes(5000), b"Just a note.\n", b"Note: hello\n\nText."])
def test_what_is_no_message_is_damaged(content):
    assert refusal(content) == "damaged"


def test_a_message_that_is_cut_short_says_so():
    reading = read("a.eml", mail("Hello.", ("a.txt", "text/plain", b"Words. " * 100))[:-200])

    assert "cut_short" in [warning.code for warning in reading.warnings]


def nested(depth):
    opening = "".join(f"Content-Type: multipart/mixed; boundary=b{level}\n\n--b{level}\n" for level in range(depth))
    return opening + PLAIN + "Deep."


def test_mime_past_a_limit_is_too_large():
    assert texts("a.eml", nested(MAX_PART_DEPTH)) == ["Deep."]
    assert refusal(nested(MAX_PART_DEPTH + 1)) == refusal(nested(20_000)) == "too_large"
    assert refusal(multipart("mixed", *["\nx"] * (MAX_PARTS + 1))) == "too_large"
    assert refusal(f"Subject: {'x' * (MAX_FIELD_LENGTH + 1)}\n\n") == "too_large"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("abcXYZ019é水", min_size=1, max_size=12), min_size=1, max_size=30).map(" ".join))
def test_a_subject_survives_encoding_and_folding(subject):
    assert texts("a.eml", mail("", subject=subject)) == [f"Subject: {subject}"]


@pytest.mark.parametrize(
    ("encoding", "body"), [("base64", "UGF5IOKCrDQwLg=="), ("quoted-printable", "Pay =E2=82=AC40.")]
)
def test_a_space_after_the_name_of_an_encoding_changes_nothing(encoding, body):
    content = f"Content-Type: text/plain; charset=utf-8 \nContent-Transfer-Encoding: {encoding} \n\n{body}"

    assert texts("a.eml", content) == ["Pay €40."]
