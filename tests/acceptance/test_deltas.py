"""A reply's text as it comes."""

import asyncio
from contextlib import closing
from threading import Event

from stanchion import App, Patch
from stanchion.store.db.wakeups import Watch
from stanchion.testing import Stack, call, say
from tests.support.agent_runs import Run, app_with, delegate, echo, planner_with, task_of
from tests.support.takeover import takeover  # noqa: F401

# Longer than one NOTIFY or datagram may be, and with all that could break a frame.
AWKWARD = "你好 🌍\n\ndata: x\r\u2028" * 200


def after(gate, reply):
    assert gate.wait(60)
    return reply


def following(run, gate, **options):
    """The run's stream. `gate` is set once the server is surely listening for this reader."""
    with closing(run.client.stream_run_events(run.id, **{"deltas": True} | options)) as stream:
        for item in stream:
            gate.set()
            yield item


def deltas_in(items):
    return [item for item in items if item["type"] == "text.delta"]


def check_text_comes_before_the_reply_ends(run, listening, rest):
    items, text = [], ""
    for item in following(run, listening):
        items.append(item)
        if item["type"] == "text.delta" and not rest.is_set():
            assert item["offset"] == len(text)
            text += item["text"]
            if text == AWKWARD:
                rest.set()

    [operation] = run.operations()
    assert run.ended()["output"] == f"{AWKWARD}The end."
    assert {(each["run_id"], each["operation_id"], each["attempt"]) for each in deltas_in(items)} == {
        (run.id, operation["id"], 1)
    }
    types = [item["type"] for item in items]
    during = items[types.index("operation.started") : types.index("operation.finished")]
    assert deltas_in(during) == deltas_in(items)
    assert [item for item in items if "seq" in item] == run.events()


def test_text_reaches_a_reader_while_the_model_still_speaks(start_stack, database_url):
    listening, rest = Event(), Event()
    reply = say(AWKWARD, "The end.").held_until(rest)
    stack = start_stack(app_with(), lambda _: after(listening, reply), database_url=database_url)

    check_text_comes_before_the_reply_ends(Run(stack), listening, rest)


def test_text_reaches_a_reader_from_a_worker_in_another_process(takeover):  # noqa: F811
    listening, rest = Event(), Event()
    reply = say(AWKWARD, "The end.").held_until(rest)
    deployment = takeover(lambda _: after(listening, reply), app_with)
    deployment.start_worker(fault="")

    check_text_comes_before_the_reply_ends(Run(deployment.stack), listening, rest)


def test_a_retry_starts_the_text_again_and_only_those_who_ask_get_it(start_stack):
    listening, cut, rest = Event(), Event(), Event()
    replies = [say("Wrong", " start").cut_after(1).held_until(cut), say("Right", ".").held_until(rest)]
    app = app_with(retry={"enabled": True, "delay_seconds": 0})
    run = Run(start_stack(app, lambda request: after(listening, replies[request.number - 1])))
    plain = run.client.stream_run_events(run.id)
    first, seen = next(plain), []

    for item in following(run, listening):
        if item["type"] == "text.delta":
            seen.append((item["attempt"], item["offset"], item["text"]))
            (cut if item["attempt"] == 1 else rest).set()

    assert seen[:2] == [(1, 0, "Wrong"), (2, 0, "Right")]
    assert [first, *plain] == run.events()


def test_no_text_is_sent_that_a_hook_could_still_change(start_stack):
    listening, control_heard = Event(), Event()
    app = App()
    app.hook("after_model", name="mask")(lambda _: Patch(result="Card ****."))
    app_with(app=app, hooks=["mask"])
    stack = start_stack(app, lambda _: after(listening, say("Card VISA-4242", ".").held_until(control_heard)))
    admin = stack.client("root", roles=["admin"])
    admin.create_agent({"name": "unhooked"})
    admin.release_agent("unhooked")
    run = Run(stack)
    stream = run.client.stream_run_events(run.id, deltas=True)
    items = [next(stream)]
    listening.set()
    stack.model.wait_for_requests(1)
    listening.clear()

    # An agent without the hook speaks later. Once its text has come, the first one's would have too.
    for item in following(Run(stack, agent="unhooked"), listening):
        if item["type"] == "text.delta":
            control_heard.set()
    items += stream

    assert deltas_in(items) == []
    assert "VISA" not in str([item["data"].get("message") for item in items])
    assert run.ended()["output"] == "Card ****."


def test_an_executors_text_is_not_sent(start_stack):
    listening, rest = Event(), Event()

    def script(request):
        if task_of(request):
            return "ok" if request.tool_results else say("Private.") + call("echo")
        return say("Public", ".").held_until(rest) if request.tool_results else after(listening, delegate("a"))

    run, texts = Run(start_stack(planner_with(echo), script)), []
    for item in following(run, listening):
        if item["type"] == "text.delta":
            texts.append(item["text"])
            rest.set()

    assert "".join(texts) in ("Public", "Public.")


def test_a_reader_that_stalls_holds_up_no_run_and_misses_no_event(start_stack):
    listening, answer = Event(), "0123456789" * 120_000
    run = Run(start_stack(app_with(), lambda _: after(listening, answer), model_window=2_000_000))
    stream = following(run, listening)
    first = next(stream)

    assert run.ended()["output"] == answer

    items = [first, *stream]
    assert [item for item in items if "seq" in item] == run.events()
    assert all(answer.startswith(each["text"], each["offset"]) for each in deltas_in(items))


def test_only_the_newest_deltas_are_kept_for_a_reader():
    async def kept():
        watch = Watch(deltas=True)
        for offset in range(5000):
            watch.offer({"offset": offset})
        return [delta["offset"] for delta in watch.take_deltas()]

    assert asyncio.run(kept()) == list(range(5000 - 256, 5000))


def test_text_that_cannot_be_stored_does_not_break_the_stream(start_stack):
    listening, rest = Event(), Event()
    run = Run(start_stack(app_with(), lambda _: after(listening, say("a\ud83d\x00b", ".").held_until(rest))))

    for item in following(run, listening):
        if item["type"] == "text.delta" and not rest.is_set():
            first = item["text"]
            rest.set()

    assert (first, run.ended()["output"]) == ("a\ufffd\ufffdb", "a\ufffd\ufffdb.")


def test_a_reader_that_hangs_up_while_it_is_behind_leaves_nothing_in_the_log(temporal_address, caplog):
    script = [sum([call("echo")] * 29, call("echo")), "done"]
    with Stack(app_with(echo), script, temporal_address=temporal_address) as stack:
        run = Run(stack)
        run.ended()
        for _ in range(20):
            with closing(run.client.stream_run_events(run.id)) as stream:
                assert next(stream)["run_id"] == run.id

    assert [record.getMessage() for record in caplog.records if record.name.startswith("uvicorn")] == []
