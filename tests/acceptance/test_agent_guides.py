import json

from stanchion.testing import call
from tests.support.agent_runs import Run, error_in
from tests.support.guides import Guide


def test_the_agents_guide_works_as_it_says(start_stack, monkeypatch, capsys):
    guide = Guide("agents.md").run(until="The audit record")
    planner = [
        call("delegate", {"executor": "cashier", "task": "Refund 5 on A17."}),
        call("refund", {"order_id": "A17", "amount": 5}),
        "Refunded.",
        "You have your 5 back.",
    ]
    triage = ['{"team": "legal", "urgent": true}', '{"team": "billing", "urgent": true}']
    stack = start_stack(guide["app"], [*planner, *triage, call("order_status", {"order_id": "A17"}), "Shipped."])
    monkeypatch.setenv("STANCHION_URL", stack.url)
    monkeypatch.setenv("STANCHION_TOKEN", stack.token())

    assert Run(stack, agent="complaints", user="ana").ended()["output"] == "You have your 5 back."
    assert list(guide["REFUNDS"].values()) == [{"order": "A17", "amount": 5, "for": "ana"}]
    assert Run(stack, agent="triage").ended()["output"] == {"team": "billing", "urgent": True}
    guide.run()
    assert capsys.readouterr().out.splitlines() == ["1 model succeeded", "1 tool succeeded", "2 model succeeded"]
    assert stack.model.requests[-1].tool_results == ["shipped"]


def test_the_hooks_guide_works_as_it_says(start_stack):
    small, large = (call("refund", {"order_id": " a17", "amount": amount}) for amount in (20, 900))
    stack = start_stack(Guide("hooks.md").run()["app"], [small + large, "Done."])
    run = Run(stack, "Refund my card 4242424242424242.", agent="support", user="ana")

    run.ended()

    request = run.model.requests[1]
    assert request.user_texts == ["Refund my card ****.", "The customer is ana."]
    assert request.tool_results[0] == "Refunded 20.00 on A17 to card ****."
    assert error_in(request.tool_results[1])["message"] == "A refund above 500 needs a manager."
    assert "4242424242424242" not in json.dumps([each.json for each in run.model.requests])
