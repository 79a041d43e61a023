"""The manual holds together."""

import re
from pathlib import Path

from scripts.reference import PAGE, reference
from stanchion.testing import call
from tests.support.guides import Guide

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "temporal-dev" / "README.md"]


def links_of(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    return [(page.parent / target).resolve() for target in re.findall(r"\]\((?!https?:|#)([^)#]+)[^)]*\)", prose)]


def test_the_reference_is_what_the_code_gives():
    assert PAGE.read_text() == reference(), "run `make reference`"


def test_every_link_leads_to_a_file():
    assert [(page.name, link) for page in PAGES for link in links_of(page) if not link.exists()] == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - set(links_of(ROOT / "README.md")) == set()


def test_the_readmes_agent_refunds_once_a_second_person_has_approved(start_stack):
    readme = Guide("../README.md").run()
    stack = start_stack(readme["app"], [call("refund", {"order_id": "A17", "amount": 20}), "Refunded."])
    ana, rita = stack.client("ana"), stack.client("rita", roles=["reviewer"])
    run_id = ana.send_message(ana.create_conversation("support")["id"], "Refund A17")["run_id"]
    assert (ana.get_run(run_id, wait=60)["status"], readme["receipts"]) == ("awaiting_user", {})

    [approval] = rita.list_approvals(status="pending")["items"]
    rita.decide_approval(approval["id"], "approve", approval["binding_hash"])

    assert ana.get_run(run_id, wait=60)["output"] == "Refunded."
    assert list(readme["receipts"].values()) == [{"order": "A17", "amount": 20}]
