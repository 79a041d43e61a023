"""What every provider must do, each against a local server that speaks its wire format."""

import asyncio
import ctypes
import json
import re
import socket
import threading

import pytest

from stanchion.domain.messages import Message, ModelRequest, ToolCall, ToolSpec, Usage
from stanchion.providers import openai_access
from stanchion.providers.anthropic import provider as anthropic
from tests.providers.dialects import DIALECTS, SEAL, Turn
from tests.providers.service import KEY, MAX_REPLY_BYTES, OPENING, Answer, http_error, serving

FIND = ToolSpec(name="find", description="Find it.", parameters={"type": "object", "properties": {"q": {}}})
CALLS = (("callAAAA1", "find", '{"q": 1}'), ("callBBBB2", "find", '{"q": "中"}'))


@pytest.fixture(scope="module", params=DIALECTS)
def service(request):
    with serving(request.param) as service:
        yield service


def all_but(prefix):
    return pytest.mark.parametrize("service", [each for each in DIALECTS if each != prefix], indirect=True)


def calls_of(reply):
    return [(call.id, call.name, json.loads(call.arguments)) for call in reply.message.tool_calls]


def results_of(message):
    return [Message(role="tool", content="found", tool_call_id=call.id) for call in message.tool_calls]


def test_text_is_streamed_and_usage_counts_cached_tokens(service):
    reply = service.ask(Turn(("Hel", "lo 中\u2028文")))
    assert [text for text in service.seen if text] == ["Hel", "lo 中\u2028文"]
    assert (reply.message.content, reply.message.tool_calls, reply.truncated) == ("Hello 中\u2028文", [], False)
    written = service.dialect.cache_writes
    assert reply.usage == Usage(input_tokens=100, output_tokens=7, cached_tokens=60, cache_write_tokens=written)
    assert any(KEY in value for value in service.headers.values())
    assert "Be brief." in json.dumps(service.bodies)


def test_parallel_calls_come_whole_and_go_back_with_their_results(service):
    reply = service.ask(Turn(("Looking.",), CALLS), tools=[FIND])
    assert service.dialect.offered(service.bodies[0]) == ["find"]
    assert calls_of(reply) == [("callAAAA1", "find", {"q": 1}), ("callBBBB2", "find", {"q": "中"})]
    assert service.dialect.read(service.sent([*OPENING, reply.message, *results_of(reply.message)], tools=[FIND])) == [
        ("user", "Hello"),
        ("assistant", "Looking."),
        ("call", "callAAAA1", "find", {"q": 1}),
        ("call", "callBBBB2", "find", {"q": "中"}),
        ("result", "callAAAA1", "found"),
        ("result", "callBBBB2", "found"),
    ]


def test_reasoning_is_hidden_and_goes_back_under_a_hooks_rewrite(service):
    reply = service.ask(Turn(("The pin is 1234.",), (("callAAAA1", "find", '{"q": 1234}'),), thinks=True), tools=[FIND])
    assert "".join(service.seen) == reply.message.content == "The pin is 1234."
    stored = Message.model_validate_json(reply.message.model_dump_json())
    rewritten = stored.model_copy(
        update={"content": "Hidden.", "tool_calls": [ToolCall(id="callAAAA1", name="find", arguments='{"q": 0}')]}
    )
    body = service.sent([*OPENING, rewritten, *results_of(rewritten)], tools=[FIND])
    assert service.dialect.read(body)[1:3] == [("assistant", "Hidden."), ("call", "callAAAA1", "find", {"q": 0})]
    assert json.dumps(body).count(SEAL) == 1
    assert "1234" not in json.dumps(service.dialect.history(body))


def test_the_start_of_a_request_stays_the_same_as_the_history_grows(service):
    history, earlier = list(OPENING), []
    for call in CALLS:
        message = service.ask(Turn(calls=(call,), thinks=True), history, tools=[FIND]).message
        history += [message, *results_of(message)]
        earlier.append(service.dialect.history(service.bodies[0]))
    last = service.dialect.history(service.sent(history, tools=[FIND]))
    assert [last[: len(start)] for start in earlier] == earlier


@pytest.mark.parametrize("tools", [[], [FIND]], ids=["no tools offered", "tools offered"])
def test_an_untidy_history_from_another_provider_is_accepted(service, tools):
    made = [
        ToolCall(id="functions.find:0", name="find", arguments='{"q'),
        ToolCall(id="x" * 200, name="find", arguments='{"q": NaN}'),
    ]
    foreign = Message(role="assistant", tool_calls=made, opaque={"elsewhere": {"signature": SEAL}})
    later = [Message(role="assistant"), Message(role="user", content="Well?"), Message(role="user", content="Go on")]
    body = service.sent([*OPENING, *later, foreign, *results_of(foreign)], tools=tools)
    *texts, first, second, first_result, second_result = service.dialect.read(body)
    assert texts == [("user", "Hello"), ("user", "Well?"), ("user", "Go on")]
    assert (first[3], second[3]) == ({"invalid_json": '{"q'}, {"invalid_json": '{"q": NaN}'})
    assert first[1] == first_result[1] != second[1] == second_result[1]
    assert service.dialect.offered(body) == [tool.name for tool in tools]
    assert SEAL not in json.dumps(body)


def test_a_loose_tool_schema_is_accepted_and_its_rules_are_told(service):
    either = {"properties": {"a": {}, "b": {}}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    tools = [
        ToolSpec(name="either", description="One of two.", parameters=either),
        ToolSpec(name="bare", description="", parameters={}),
    ]
    body = service.sent(OPENING, tools=tools)
    assert service.dialect.read(body) == [("user", "Hello")]
    assert service.dialect.offered(body) == ["either", "bare"]
    assert "anyOf" in json.dumps(body)


def test_a_refused_property_name_is_mapped_both_ways(service):
    tools = [ToolSpec(name="find", description="", parameters={"properties": {"$filter": {"type": "array"}}})]
    [alias] = set(re.findall(r'"(filter_\w+)"', json.dumps(service.sent(OPENING, tools=tools))))
    assert '"items"' in json.dumps(service.bodies) and '"$filter":' not in json.dumps(service.bodies)
    reply = service.ask(Turn(calls=(("callAAAA1", "find", json.dumps({alias: [1]})),)), tools=tools)
    assert calls_of(reply) == [("callAAAA1", "find", {"$filter": [1]})]
    body = service.sent([*OPENING, reply.message, *results_of(reply.message)], tools=tools)
    assert service.dialect.read(body)[1] == ("call", "callAAAA1", "find", {alias: [1]})


def test_a_refusal_of_too_many_tools_names_the_remedy(service):
    words = "Invalid 'tools': array too long. Expected an array with maximum length 128."
    tools = [FIND.model_copy(update={"name": f"find_{number}"}) for number in range(129)]
    failure = service.failure(http_error(400, service.dialect.error(400, words)), tools=tools)
    assert (failure.code, failure.retryable) == ("model_error", False)
    assert "offers 129 tools" in failure.message


@all_but("groq")  # The library takes the tags apart itself, which test_formats.py checks.
def test_reasoning_between_tags_at_the_start_is_kept_apart(service):
    reply = service.ask(Turn(("\n<thi", "nk>It is 1234.</th", "ink>\n\nSee ", "the <think> tag.")))
    assert "".join(service.seen) == reply.message.content == "See the <think> tag."
    assert reply.message.opaque["think"] == "It is 1234."
    assert "1234" not in json.dumps(service.dialect.history(service.sent([*OPENING, reply.message, OPENING[1]])))


def test_an_unknown_ending_is_no_whole_reply(service):
    failure = service.failure(Turn(("The total is 1",), end="odd"))
    assert (failure.retryable, failure.fragment) == (True, "The total is 1")
    assert "ended its reply early" in failure.message


def test_a_stream_with_nothing_in_it_is_no_progress(service):
    service.ask(Turn(("", "")))
    assert service.seen == []


def test_the_servers_own_word_on_retrying_is_followed(service):
    def failure(status, words="No luck", **headers):
        return service.failure(http_error(status, service.dialect.error(status, words), **headers))

    assert failure(408, **{"retry-after-ms": "1500"}).retry_after == 1.5
    assert not failure(503, **{"x-should-retry": "false"}).retryable
    assert not failure(429, "insufficient_quota").retryable


def test_any_output_cap_is_accepted(service):
    bodies = [service.sent(OPENING, max_output_tokens=cap) for cap in (None, 1, 500)]
    assert [service.dialect.read(body) for body in bodies] == [[("user", "Hello")]] * 3
    none, tiny, usual = map(service.dialect.cap, bodies)
    assert none is None or none >= 4096
    assert 1 <= tiny <= 16
    assert usual == 500


def test_a_reply_at_its_cap_keeps_only_whole_calls(service):
    reply = service.ask(Turn(("So",), (CALLS[0], ("callBBBB2", "find", '{"q": "cu')), end="length"), tools=[FIND])
    assert (reply.truncated, reply.message.content) == (True, "So")
    assert calls_of(reply) == [("callAAAA1", "find", {"q": 1})]


@pytest.mark.parametrize("dropped", [False, True], ids=["body ended", "connection dropped"])
def test_a_cut_stream_fails_with_its_fragment(service, dropped):
    frames = service.dialect.frames(Turn(("So far",), CALLS, end=None))
    failure = service.failure(Answer(frames, dropped=dropped), tools=[FIND])
    assert (failure.retryable, len(service.bodies)) == (True, 1)
    assert failure.fragment == "".join(service.seen)
    # An SDK may buffer what came before the connection dropped.
    if not dropped or failure.fragment:
        assert failure.fragment == "So far"
        assert "broke off" in failure.message


@all_but("mistral")  # It has no finish reason for a refusal.
def test_a_refusal_is_a_failure_that_is_not_retried(service):
    failure = service.failure(Turn(("I",), CALLS, end="filter"), tools=[FIND])
    assert "content filter" in failure.message
    assert not failure.retryable


def test_context_overflow_is_recognised(service):
    failure = service.failure(http_error(400, service.dialect.error(400, service.dialect.overflow)))
    assert (failure.code, failure.retryable) == ("context_overflow", False)


@pytest.mark.parametrize(
    ("status", "retryable", "remedy"),
    [(400, False, "model's name"), (404, False, "base URL"), (429, True, "rate limit"), (503, True, "Try again")],
)
def test_an_http_error_is_one_attempt_with_a_remedy(service, status, retryable, remedy):
    failure = service.failure(http_error(status, service.dialect.error(status, "No luck"), **{"Retry-After": "7"}))
    assert (failure.code, failure.retryable, len(service.bodies)) == ("model_error", retryable, 1)
    assert failure.retry_after == (7 if retryable else None)
    assert f"HTTP {status} (No luck)" in failure.message
    assert remedy in failure.message


def test_a_wrong_key_is_named_by_its_variable_and_never_shown(service):
    failure = service.failure(http_error(service.dialect.wrong_key_status, service.dialect.wrong_key(KEY)))
    assert f"Set {service.dialect.key_variable}" in failure.message
    assert KEY[:8] not in failure.message
    assert not failure.retryable
    assert failure.__context__ is None or failure.__suppress_context__


@all_but("google-cloud")  # Without a key, it uses the machine's own credentials.
def test_a_missing_key_is_named_before_anything_is_sent(service, monkeypatch):
    dialect = service.dialect
    monkeypatch.setattr(openai_access, "OPENAI_URL", service.url)
    monkeypatch.setattr(anthropic, "ANTHROPIC_URL", service.url)
    # These two want a key only for their default server, which is now the local one.
    unset = {"OPENAI_BASE_URL": None, "ANTHROPIC_BASE_URL": None, dialect.key_variable: None}
    with service.using(unset | {"AWS_SECRET_ACCESS_KEY": None}):
        message = service.failure(Turn(("ok",))).message
    assert "is not set" in message
    assert dialect.key_variable in message
    assert service.bodies == []


def test_an_unreachable_server_can_be_retried(service):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with service.using({service.dialect.url_variable: f"http://127.0.0.1:{not_listening.getsockname()[1]}"}):
            failure = service.failure(Turn(("ok",)))
    assert failure.retryable
    assert service.dialect.url_variable in failure.message


def test_a_connection_that_timed_out_during_a_stall_costs_no_attempt(service, monkeypatch):
    def time_out_once(*_):
        monkeypatch.undo()
        ctypes.PyDLL(None).usleep(700_000)  # Unlike `time.sleep`, it keeps the GIL.
        raise TimeoutError

    monkeypatch.setattr(socket.socket, "connect", time_out_once)
    with service.in_a_worker():
        reply = service.ask(Turn(("ok",)))

    assert (reply.message.content, len(service.bodies)) == ("ok", 1)
    assert socket.socket.connect is not time_out_once


def test_a_request_that_was_sent_before_a_stall_is_not_sent_again_unseen(service):
    def hang_up_after_a_stall(_):
        ctypes.PyDLL(None).usleep(700_000)
        return Answer([], dropped=True)

    with service.in_a_worker():
        failure = service.failure(hang_up_after_a_stall)

    assert (failure.retryable, len(service.bodies)) == (True, 1)


def test_a_web_page_in_place_of_a_stream_is_a_failure(service):
    failure = service.failure(Answer([f"<html>\x1b[2J{KEY}</html>".encode()], headers={"Content-Type": "text/html"}))
    assert failure.message.isprintable()
    assert KEY not in failure.message


@pytest.mark.parametrize(
    "turn",
    [Turn(("x" * 1000,) * 6), Turn(calls=(("callAAAA1", "find", json.dumps({"q": "x" * MAX_REPLY_BYTES})),))],
    ids=["text", "arguments"],
)
def test_a_reply_past_the_limit_is_refused(service, turn):
    failure = service.failure(turn, tools=[FIND])
    assert "STANCHION_MAX_REPLY_BYTES" in failure.message
    assert not failure.retryable


@pytest.mark.parametrize("service", ["bedrock"], indirect=True)
def test_many_calls_at_once_wait_for_no_thread(service):
    all_asked = threading.Barrier(45, timeout=20)
    service.answer, service.bodies = lambda _: all_asked.wait() >= 0 and Turn(("ok",)), []
    request = ModelRequest(model=service.dialect.model, messages=OPENING)

    async def ask_at_once():
        return await asyncio.gather(*(service.models.complete(request, lambda _: None) for _ in range(45)))

    assert {reply.message.content for reply in service._runner.run(ask_at_once())} == {"ok"}
