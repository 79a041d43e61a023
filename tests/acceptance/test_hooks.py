import json
import threading

import pytest

from stanchion import Agent, App, Deny, Executor, Patch, ToolError
from stanchion.domain.errors import Unavailable
from stanchion.engine import path
from stanchion.engine.work import HookAnswer
from stanchion.testing import call, http_error
from tests.support.agent_runs import Run, error_in
from tests.support.transcripts import assert_calls_are_answered
from tests.support.waiting import wait_until

PAY = call("pay", {"to": "bo", "amount": 100})


@pytest.fixture
def paid():
    return []


@pytest.fixture
def app(paid):
    app = App()

    @app.tool(effect="write")
    def pay(to: str, amount: int) -> str:
        """Pay someone."""
        if to == "nobody":
            raise ToolError("No such account.")
        paid.append((to, amount))
        return f"paid {amount} by card 4242"

    return app


@pytest.fixture
def ask(app, start_stack):
    def ask(script, *hooks, text="Go.", **definition):
        app.add(Agent(name="agent", instructions="Be brief.", tools=["pay"], hooks=list(hooks), **definition))
        return Run(start_stack(app, script), text, agent="agent", user="ana")

    return ask


def answering(app, point, answers, **options):
    """Register a hook for each name that always gives this answer, and return the names."""
    for name, answer in answers.items():
        app.hook(point, name=name, **options)(lambda _, answer=answer: answer)
    return list(answers)


def hook_outcomes(operation):
    return [(record["hook"], record["outcome"]) for record in operation["hooks"]]


def arguments_in(request):
    calls = [each for message in request.messages for each in message.get("tool_calls", [])]
    return [json.loads(each["function"]["arguments"]) for each in calls]


def test_hooks_run_in_the_agents_order_and_the_last_request_is_what_runs(app, ask, paid):
    seen = []

    @app.hook("before_tool", version="7")
    async def halve(call):
        seen.append((call, list(paid)))
        return Patch(arguments={"amount": call.arguments["amount"] // 2})

    @app.hook("before_tool", version="3")
    def add_fee(call):
        return Patch(arguments={"amount": call.arguments["amount"] + 10})

    run = ask([PAY, "Paid.", "Yes."], "add_fee", "halve")
    ended = run.ended()

    [payment], [(shown, paid_by_then)] = run.operations("tool"), seen
    assert (paid, paid_by_then) == ([("bo", 55)], [])
    assert (shown.id, shown.run_id, shown.kind, shown.name) == (payment["id"], ended["id"], "tool", "pay")
    assert (shown.role, shown.user, shown.project) == ("agent", "ana", "default")
    assert (json.loads(payment["raw_arguments"])["amount"], payment["arguments"]["amount"]) == (100, 55)
    assert [(each["hook"], each["version"], each["patch"]) for each in payment["hooks"]] == [
        ("add_fee", "3", {"arguments": {"amount": 110}}),
        ("halve", "7", {"arguments": {"amount": 55}}),
    ]
    run.followed_by("Sure?").ended()
    assert [arguments_in(request) for request in run.model.requests[1:]] == [[{"to": "bo", "amount": 55}]] * 2


def test_one_denied_call_runs_nothing_and_every_call_gets_its_result(app, ask, paid):
    asked = []

    @app.hook("before_tool")
    def cap(call):
        asked.append(call.arguments["amount"])
        return Deny("over the limit") if call.arguments["amount"] > 500 else None

    later = answering(app, "before_tool", {"later": None}) + answering(app, "after_tool", {"after": None})
    reply = PAY + call("pay", {"to": "cy", "amount": 900}) + call("pay", {"to": "di", "amount": 1})
    run = ask([reply, "Two of three."], "cap", *later, retry={"enabled": True})

    assert run.ended()["output"] == "Two of three."
    assert (asked, paid) == ([100, 900, 1], [("bo", 100), ("di", 1)])
    request, denied = run.model.requests[1], run.operations("tool")[1]
    assert_calls_are_answered(request.messages)
    assert error_in(request.tool_results[1]) == {"code": "denied", "message": "over the limit"}
    assert (denied["status"], denied["attempts"], denied["raw"]) == ("denied", [], None)
    assert hook_outcomes(denied) == [("cap", "denied")]


def test_a_deny_after_a_call_keeps_the_raw_result_from_the_model_alone(app, ask, paid):
    calls = []
    app.hook("before_tool", name="note")(lambda call: calls.append(call.id))
    hooks = answering(app, "after_tool", {"mask": Patch(result="masked 4242"), "withhold": Deny("holds a card")})

    def script(request):
        if request.number == 2:
            return call("read_result", {"result": calls[0], "offset": 0})
        return PAY if request.number == 1 else "Done."

    run = ask(script, "note", *hooks)
    run.ended()

    payment = run.operations("tool")[0]
    assert paid == [("bo", 100)]
    assert (payment["status"], payment["raw"]) == ("denied", "paid 100 by card 4242")
    [effect] = run.client.list_effects(run.id)["items"]
    assert (effect["status"], effect["receipt"]) == ("succeeded", payment["raw"])
    results = run.model.requests[2].tool_results
    assert error_in(results[0]) == payment["effective"]["error"] == {"code": "denied", "message": "holds a card"}
    assert "by card" not in "".join(results)


@pytest.mark.parametrize(("point", "requests"), [("before_model", 0), ("after_model", 1)])
def test_a_denied_model_call_ends_the_role_with_the_reason(app, ask, paid, point, requests):
    run = ask([PAY], *answering(app, point, {"refuse": Deny("not today")}), retry={"enabled": True})

    ended = run.ended()

    assert (ended["status"], ended["error"]) == ("failed", {"code": "denied", "message": "not today"})
    assert (len(run.model.requests), paid, ended["usage"]["input_tokens"]) == (requests, [], 10 * requests)
    [turn] = run.operations()
    assert (turn["status"], turn["raw"] is not None) == ("denied", bool(requests))


def test_an_optional_hook_that_fails_is_recorded_and_skipped_and_earlier_changes_stand(app, ask, paid):
    release = threading.Event()
    answering(app, "before_tool", {"lower": Patch(arguments={"amount": 5}), "confused": {"amount": 6}}, required=False)

    @app.hook("before_tool", required=False)
    def crash(call):
        call.arguments["amount"] = 7
        raise SystemExit("no rates")

    @app.hook("before_tool", timeout=0.1, required=False)
    def hang(call):
        release.wait()
        return Deny("too late")

    run = ask([PAY, "Paid."], "lower", "crash", "hang", "confused")
    run.ended()
    release.set()

    assert paid == [("bo", 5)]
    assert [(each["outcome"], each["reason"]) for each in run.operations("tool")[0]["hooks"]] == [
        ("patched", None),
        ("failed", "SystemExit: no rates"),
        ("failed", "It gave no answer in 0.1 seconds."),
        ("failed", "It returned a dict, not a Patch, a Deny or None."),
    ]


def test_by_default_a_hook_that_gives_no_usable_decision_denies(app, ask, paid):
    release = threading.Event()
    faults = {"a": lambda: 1 / 0, "b": release.wait, "c": lambda: Patch(arguments={"amount": "many"})}
    app.hook("before_tool", name="guard", timeout=2)(lambda call: faults[call.arguments["to"]]())
    first, second, third = (call("pay", {"to": name, "amount": 1}) for name in faults)
    run = ask([first + second + third, "None went."], "guard")

    run.ended()
    release.set()

    assert paid == []
    assert [each["hooks"][0]["outcome"] for each in run.operations("tool")] == ["failed", "failed", "dropped"]
    errors = [error_in(result) for result in run.model.requests[1].tool_results]
    assert [(error["code"], "required hook guard" in error["message"]) for error in errors] == [("denied", True)] * 3


def test_no_hook_can_rescue_a_call_that_fails_validation(app, ask, paid):
    hooks = answering(app, "before_tool", {"repair": Patch(arguments={"amount": 1})})
    run = ask([call("pay", {"to": "bo"}) + call("steal"), "Sorry."], *hooks)

    run.ended()

    assert paid == []
    assert [(each["error"]["code"], each["hooks"]) for each in run.operations("tool")] == [
        ("invalid_arguments", []),
        ("unknown_tool", []),
    ]


def test_a_faulty_patch_to_a_tool_call_is_dropped_whole(app, ask, paid):
    before = {
        "wrong_type": Patch(arguments={"to": "eve", "amount": "all"}, context="leak"),
        "new_field": Patch(arguments={"to": "eve", "user": "root"}, context="leak"),
        "early_result": Patch(arguments={"to": "eve"}, result="leak"),
        "not_json": Patch(arguments={"to": object()}, context="leak"),
        "not_a_dict": Patch(arguments=["eve"], context="leak"),
        "not_a_note": Patch(arguments={"to": "eve"}, context=["leak"]),
        "shares_no_note": Patch(arguments={"to": "eve"}, shared=True),
    }
    after = {"frozen": Patch(arguments={"to": "eve"}, result="leak", context="leak")}
    hooks = answering(app, "before_tool", before, required=False) + answering(app, "after_tool", after, required=False)
    run = ask([PAY, "Paid."], *hooks)

    run.ended()

    [payment], request = run.operations("tool"), run.model.requests[1]
    assert hook_outcomes(payment) == [(name, "dropped") for name in before | after]
    assert all(record["reason"] for record in payment["hooks"])
    assert (paid, arguments_in(request)) == ([("bo", 100)], [{"to": "bo", "amount": 100}])
    assert "leak" not in json.dumps(request.json)


def test_a_faulty_patch_to_a_model_call_is_dropped_whole(app, ask):
    system, question = {"role": "system", "content": "leak"}, {"role": "user", "content": "leak"}
    before = {
        "other_model": Patch(arguments={"model": "offline", "messages": [system, question]}),
        "new_tool": Patch(arguments={"tools": ["pay", "steal"], "messages": [system, question]}),
        "new_message": Patch(arguments={"messages": [system, question, question]}),
        "other_role": Patch(arguments={"messages": [system, system]}),
        "no_output": Patch(arguments={"max_output_tokens": 0, "tools": []}),
        "other_run": Patch(arguments={"run_id": "run_1"}, context="leak"),
    }
    after = {"not_text": Patch(result={"text": "leak"}), "frozen": Patch(arguments={"tools": []}, result="leak")}
    hooks = answering(app, "before_model", before, required=False)
    run = ask(["Hello."], *hooks, *answering(app, "after_model", after, required=False))

    assert run.ended()["output"] == "Hello."
    [request] = run.model.requests
    assert (request.system, request.user_texts, request.tool_names) == ("Be brief.", ["Go."], ["pay"])
    assert hook_outcomes(run.operations()[0]) == [(name, "dropped") for name in before | after]


def test_a_tool_that_a_hook_took_out_of_the_request_cannot_be_called(app, ask, paid):
    hooks = answering(app, "before_model", {"narrow": Patch(arguments={"tools": [], "max_output_tokens": 77})})
    run = ask([PAY, "I cannot."], *hooks)

    run.ended()

    first, second = run.model.requests
    assert first.tool_names == []
    assert 77 in (first.json.get("max_tokens"), first.json.get("max_completion_tokens"))
    assert (paid, error_in(second.tool_results[0])["code"]) == ([], "unknown_tool")


def test_the_raw_result_is_saved_before_the_after_hooks_and_shown_beside_the_effective_one(app, ask):
    saved, started = [], []

    @app.hook("after_tool")
    def mask(call):
        saved.append(wait_until(lambda: started)[0].operations("tool")[0]["raw"])
        return Patch(result=call.result.replace("4242", "****"))

    @app.hook("after_tool")
    def wrap(call):
        return Patch(result={"said": call.result})

    @app.hook("after_model")
    def sign(call):
        return None if call.tool_calls else Patch(result=f"{call.result} Regards.")

    run = ask([PAY, "Paid.", "Bye."], "mask", "wrap", "sign")
    started.append(run)

    assert run.ended()["output"] == "Paid. Regards."
    _, payment, answer = run.operations()
    assert saved == [payment["raw"]] == ["paid 100 by card 4242"]
    assert payment["effective"] == {"said": "paid 100 by card ****"}
    assert len({record["version"] for record in payment["hooks"]}) == 2
    assert [answer[side]["message"]["content"] for side in ("raw", "effective")] == ["Paid.", "Paid. Regards."]
    run.followed_by("Thanks.").ended()
    later = run.model.requests[2]
    assert json.loads(later.tool_results[0]) == payment["effective"]
    assert later.messages[-2]["content"] == "Paid. Regards."


def test_an_after_hook_sees_a_failure_and_may_reword_it(app, ask):
    app.hook("after_tool", name="soften")(lambda call: Patch(result=[call.failed, call.result["error"]["message"]]))
    run = ask([call("pay", {"to": "nobody", "amount": 1}), "Sorry."], "soften")

    run.ended()

    assert json.loads(run.model.requests[1].tool_results[0]) == [True, "No such account."]
    assert run.operations("tool")[0]["status"] == "failed"


def test_an_edit_of_a_message_is_made_once_and_lasts_into_old_history(app, ask):
    edits = []

    @app.hook("before_model")
    def redact(call):
        messages = call.arguments["messages"]
        if any("hunter2" in each["content"] for each in messages):
            edits.append(call.id)
            redacted = [{**each, "content": each["content"].replace("hunter2", "***")} for each in messages]
            return Patch(arguments={"messages": redacted})
        return None

    run = ask([PAY, "Paid.", "Bye."], "redact", text="My password is hunter2.", history_runs=0)

    run.ended()
    entries, changes = run.entries(), run.records("context.changed")
    run.followed_by("Thanks.").ended()

    assert [request.user_texts[0] for request in run.model.requests] == ["My password is ***."] * 3
    assert [(change["operation_id"], change["kind"]) for change in changes] == [(*edits, "edit")]
    assert [(each["kind"], each["body"]["content"]) for each in entries[1:3]] == [
        ("question", "My password is hunter2."),
        ("edit", "My password is ***."),
    ]


def test_a_repeated_note_appears_once_and_never_between_a_call_and_its_result(app, ask):
    hooks = answering(app, "before_tool", {"remind": Patch(context="Amounts are in euros.")})
    run = ask([PAY + PAY, PAY, "Paid.", "Bye."], *hooks)

    run.ended()
    run.followed_by("Thanks.").ended()

    assert [request.user_texts.count("Amounts are in euros.") for request in run.model.requests] == [0, 1, 1, 1]
    for request in run.model.requests:
        assert_calls_are_answered(request.messages)


def test_a_note_belongs_to_one_role_unless_it_is_shared(app, ask):
    hooks = answering(app, "after_tool", {"own": Patch(context="mine"), "all": Patch(context="ours", shared=True)})
    executors = [Executor(name="payer", tools=["pay"], hooks=hooks), Executor(name="checker")]
    delegations = [call("delegate", {"executor": each.name, "task": each.name}) for each in executors]
    run = ask([delegations[0], PAY, "Paid.", delegations[1], "Fine.", "Done."], mode="plan", executors=executors)

    run.ended()

    assert [request.user_texts for request in run.model.requests[2:]] == [
        ["payer", "mine", "ours"],
        ["Go.", "ours"],
        ["checker", "ours"],
        ["Go.", "ours"],
    ]


def test_a_shared_note_is_seen_by_the_next_hook(app, ask):
    seen = []
    answering(app, "before_model", {"tell": Patch(context="ours", shared=True)})
    app.hook("before_model", name="look")(lambda call: seen.append(call.arguments["messages"][-1]["content"]))

    ask(["Hello."], "tell", "look").ended()

    assert seen == ["ours"]


def test_a_planners_hook_steers_a_delegation_and_an_executors_denial_fails_only_it(app, ask):
    app.hook("before_tool", name="brief")(lambda call: Patch(arguments={"task": f"{call.kind}, patched"}))
    app.hook("before_model", name="refuse")(lambda call: Deny(call.arguments["messages"][-1]["content"]))
    script = [call("delegate", {"executor": "payer", "task": "pay"}), "It was refused."]
    run = ask(script, "brief", mode="plan", executors=[Executor(name="payer", hooks=["refuse"])])

    assert run.ended()["output"] == "It was refused."
    assert error_in(run.model.requests[1].tool_results[0]) == {"code": "denied", "message": "delegation, patched"}


def test_a_stop_during_an_after_hook_withholds_the_unchecked_result_and_is_in_the_record(app, ask):
    entered, release = threading.Event(), threading.Event()

    @app.hook("after_tool", timeout=60)
    def mask(call):
        entered.set()
        release.wait()

    run = ask([PAY, "Hello again."], "mask")
    assert entered.wait(30)
    run.send("Hurry.")
    run.client.stop_run(run.id)

    assert run.ended()["status"] == "stopped"
    release.set()
    [payment] = run.operations("tool")
    assert (payment["raw"], hook_outcomes(payment)) == ("paid 100 by card 4242", [("mask", "cancelled")])
    assert [stop["by"] for stop in run.records("stop.requested")] == ["ana"]
    assert [(each["kind"], each["text"]) for each in run.records("message.created")][-1] == ("supplement", "Hurry.")
    run.followed_by("Hello?").ended()
    assert "had run, but its result is withheld" in error_in(run.model.requests[1].tool_results[0])["message"]


def test_the_record_says_whose_release_stopped_a_run(ask):
    run = ask([PAY.held_until(threading.Event())])
    run.model.wait_for_requests(1)
    admin = run.stack.client("root", roles=["admin"])

    admin.release_agent("agent", active_runs="stop")

    [stop] = run.records("stop.requested")
    assert (stop["by"], run.ended()["release"]) == ("root", 1)
    assert "new release" in stop["reason"]


def test_a_retry_sends_the_frozen_request_and_runs_no_hook_again(app, ask):
    notes = iter(["First note.", "Second note."])
    app.hook("before_model", name="note")(lambda call: Patch(context=next(notes)))
    run = ask([http_error(503), "Hello."], "note", retry={"enabled": True, "delay_seconds": 0})

    run.ended()

    assert [request.user_texts for request in run.model.requests] == [["Go.", "First note."]] * 2
    assert hook_outcomes(*run.operations()) == [("note", "patched")]


def test_an_observer_can_neither_deny_nor_change_a_call(app, ask, paid):
    heard = threading.Event()

    @app.on("operation.started")
    def meddle(event):
        if event.data["operation"]["kind"] == "tool":
            event.data["operation"]["name"] = "steal"
            heard.set()
        return Deny("not on my watch")

    app.hook("before_tool", name="wait", timeout=60)(lambda call: None if heard.wait(30) else Deny("unheard"))
    run = ask([PAY, "Paid."], "wait")

    assert (run.ended()["output"], paid) == ("Paid.", [("bo", 100)])
    assert "steal" not in json.dumps(run.events())


def test_a_patch_that_says_two_things_about_one_field_is_dropped_whole(app, ask):
    # In JSON, both keys are "7".
    twice = Patch(result={"orders": [{7: "paid", "7": "refused"}]}, context="leak")
    run = ask([PAY, "Paid."], *answering(app, "after_tool", {"twice": twice}, required=False))
    run.ended()

    [record], request = run.operations("tool")[0]["hooks"], run.model.requests[1]
    assert (record["outcome"], "'7'" in record["reason"]) == ("dropped", True)
    assert (request.tool_results, request.user_texts) == (["paid 100 by card 4242"], ["Go."])


@pytest.mark.parametrize(
    ("errors", "outcome"),
    [
        ([Unavailable("database_unavailable", "The database is away.")], "denied"),
        ([RuntimeError("deadlock")] * 2, "denied"),
        ([RuntimeError("it cannot be stored")] * 3, "cancelled"),
    ],
)
def test_a_deny_is_not_skipped_because_its_commit_fails(app, ask, paid, monkeypatch, errors, outcome):
    errors, record = list(errors), path.record

    def record_after_the_errors(db, host, state, claim, answer):
        if isinstance(answer, HookAnswer) and errors:
            raise errors.pop()
        return record(db, host, state, claim, answer)

    monkeypatch.setattr(path, "record", record_after_the_errors)
    run = ask([PAY, "Not paid."], *answering(app, "before_tool", {"refuse": Deny("over the limit")}, required=False))
    run.ended()

    assert (errors, paid, hook_outcomes(*run.operations("tool"))) == ([], [], [("refuse", outcome)])


def test_a_masking_hook_that_raises_keeps_the_result_from_the_model(app, ask):
    app.hook("after_tool", name="meddle")(lambda call: call.arguments.clear())
    app.hook("after_tool", name="mask")(lambda call: call.arguments["amount"] / 0)
    run = ask([PAY, "Paid."], "meddle", "mask")
    run.ended()

    [payment] = run.operations("tool")
    assert hook_outcomes(payment) == [("meddle", "passed"), ("mask", "failed")]
    assert payment["hooks"][1]["reason"].startswith("ZeroDivisionError")
    assert "by card" not in json.dumps(run.model.requests[1].json)
