"""Temporal holds what happens next, and never what was said."""

from threading import Event

from stanchion.testing import call, http_error, say
from tests.support.agent_runs import (
    PATIENCE,
    Run,
    app_with,
    closed_histories_from,
    delegate,
    outcome,
    planner_with,
    task_of,
)


def test_no_content_and_no_key_reaches_a_history(start_stack, temporal_address):
    def look_up(query: str) -> str:
        """MARKED description."""
        return "MARKED result " * 200

    def crash() -> None:
        raise RuntimeError("MARKED exception")

    supplemented = Event()
    calls = call("look_up", {"query": "MARKED argument"}, call_id="MARKED_id") + call("crash") + call("MARKED_tool")
    planner = iter(
        [
            http_error(503, "MARKED server error"),
            say("MARKED fragment", "never sent").cut_after(1),
            (calls + delegate("MARKED task", "MARKED failure") + delegate("x", to="MARKED_executor")),
            call("look_up", "{MARKED broken").with_usage(7000, 5),
            "MARKED answer",
        ]
    )

    def script(request):
        supplemented.wait(PATIENCE)
        if not request.tool_names:
            return "MARKED summary"
        if "publish_work_checkpoint" in request.tool_names:
            return "MARKED review" if request.tool_results else call("search_material", {"query": "MARKED"})
        if task := task_of(request):
            return http_error(400, task) if "failure" in task else "MARKED report" if request.tool_results else calls
        return next(planner)

    retry = {"enabled": True, "max_attempts": 3, "delay_seconds": 0.05}
    app = planner_with(look_up, crash, instructions="MARKED prompt", retry=retry)
    stack = start_stack(app, script, openai_api_key="MARKED-key", model_window=8000)
    run = Run(stack, "MARKED question")
    stack.model.wait_for_requests(1)
    file = run.client.upload_file(("MARKED.txt", b"MARKED passage."))
    card_id = run.client.send_message(run.conversation, "MARKED supplement", files=[file["id"]])["card_id"]
    supplemented.set()

    assert outcome(run.ended()) == ("succeeded", "MARKED answer")
    workflows = [run.id, run.client.get_card(card_id)["task"]["task_id"]]
    histories = [history for each in workflows for history in closed_histories_from(temporal_address, each)]
    # The wire form holds payloads, summaries and failures as plain bytes, where JSON would hide some in base64.
    recorded = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert len(histories) == 5
    assert all(known in recorded for known in [b"look_up", b"unknown tool", b"compact_context", b"result of worker"])
    assert b"marked" not in recorded.lower()
    sent = str([(request.json, request.headers) for request in stack.model.requests])
    planted = ["-key", " prompt", " supplement", " passage", " exception", " result", " summary", "_tool"]
    assert all(f"MARKED{each}" in sent for each in planted)


def test_a_history_is_no_larger_for_large_results(start_stack, temporal_address):
    def dump(size: int) -> str:
        return "x" * size

    def script(request):
        return "done" if len(request.tool_results) == 3 else call("dump", {"size": int(request.user_texts[0])})

    def bytes_recorded(size):
        run = Run(stack, str(size))
        run.ended()
        assert [len(each["raw"]) for each in run.operations("tool")] == [size] * 3
        [history] = closed_histories_from(temporal_address, run.id)
        return sum(event.ByteSize() for event in history.events)

    stack = start_stack(app_with(dump), script)

    assert bytes_recorded(50_000) < bytes_recorded(1) + 10_000
