"""The manual holds together."""

import re
from pathlib import Path

from scripts.reference import PAGE, reference
from stanchion.testing import call, http_error
from tests.support.agent_runs import Run, error_in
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


def test_the_limits_example_retries_twice_and_ends_only_the_executor_at_its_fifth_loop(start_stack):
    delegating = call("delegate", {"executor": "reader", "task": "Read."})
    script = [http_error(503), http_error(503), delegating, *[call("read_on")] * 5, "The reader ran out."]
    stack = start_stack(Guide("limits.md").run()["app"], script)

    run = Run(stack, agent="research").ended()

    assert (run["output"], run["usage"]["loops"]) == ("The reader ran out.", 7)
    assert error_in(stack.model.requests[-1].tool_results[0])["code"] == "loop_exhausted"


def test_every_page_with_a_python_example_is_read_by_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))

    assert [page.name for page in PAGES if "```python" in page.read_text() and f'{page.name}"' not in tests] == []
