"""Stanchion behind another product's sign-in and front end."""

import asyncio
import re
import socket
import threading
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager, suppress
from itertools import count

import httpx2
import pytest

from stanchion import ApiError, App, AsyncClient, Client, Principal, ToolContext
from stanchion.api import signing_in as api_sign_in
from stanchion.api.application import create_api
from stanchion.runtime import Runtime
from stanchion.testing import Stack, call, say
from tests.console.browser import running_chromium
from tests.support.agent_runs import Run, app_with, echo
from tests.support.guides import DOCS, Guide
from tests.support.waiting import wait_until
from tests.support.webhooks import SECRET, receiver

SHOP = "https://shop.example"


def signing_in(who, *tools):
    app = app_with(*tools)
    app.authenticate(who)
    return app


def request(stack, method, path, **options):
    return httpx2.request(method, f"{stack.url}/v1{path}", timeout=60, trust_env=False, **options)


def test_the_guide_works_as_it_says_in_a_browser_on_another_origin(start_stack, monkeypatch):
    listening, shown = threading.Event(), threading.Event()
    answer = say("It has 🚚 ", "shipped.").held_until(shown)

    def script(request):
        assert listening.wait(60)
        return answer if request.tool_results else call("order_status", {"order_id": "A17"})

    with receiver() as (shop, deliveries):
        monkeypatch.setenv("HOOK_URL", shop)
        monkeypatch.setenv("HOOK_SECRET", SECRET)
        guide = Guide("embedding.md").run()
        stack = start_stack(guide["app"], script, cors_origins=shop)
        sources = re.findall(r"^```js\n(.*?)^```", (DOCS / "embedding.md").read_text(), re.DOTALL | re.MULTILINE)
        with running_chromium() as browser:
            page, texts = browser.new_page(), []
            page.on("response", lambda response: "/stream" in response.url and listening.set())
            page.expose_function("show", lambda text: texts.append(text) or shown.set())
            page.goto(shop)
            page.add_script_tag(content="".join(sources))
            asking = "(api) => ask(api, 'Where is A17?', show).catch((error) => error.message)"
            assert "You are not signed in" in page.evaluate(asking, stack.url)
            page.evaluate("document.cookie = 'session=s3cret'")
            run = page.evaluate(asking, stack.url)
            ana = stack.client("ana@acme.example")
            happened = ana.list_run_events(run["id"])["events"]
            for after in (0, 2, len(happened)):
                reading = [stack.url, stack.token("ana@acme.example"), run["id"], after]
                assert page.evaluate("(given) => Array.fromAsync(events(...given))", reading) == happened[after:]

        assert (texts[0], run["output"]) == ("It has 🚚 ", "It has 🚚 shipped.")
        assert stack.model.requests[1].tool_results == ["shipped"]
        assert wait_until(lambda: guide["FINISHED"]) == {run["id"]: "succeeded"}
        wait_until(lambda: "run.finished" in [guide["received"](body, head)["type"] for _, head, body in deliveries])

        monkeypatch.setenv("STANCHION_URL", stack.url)
        monkeypatch.setenv("STANCHION_TOKEN", stack.token())
        assert asyncio.run(guide["ask"]("Where is A17?")) == "It has 🚚 shipped."
        assert stack.model.requests[3].tool_results == ["no such order"]
    admin = stack.client("root", roles=["admin"])
    admin.delete_schedule(guide["schedule_the_digest"](admin)["name"])


def test_the_apps_own_bearer_tokens_carry_rights_and_claims_beside_stanchions(start_stack):
    async def who(headers):
        if headers.get("Authorization") == "Bearer theirs":
            return Principal("ana", roles=["admin"], projects=["north"], claims={"plan": "gold"})
        return None

    def whose(ctx: ToolContext) -> str:
        return f"{ctx.user} {ctx.project} {ctx.claims['plan']}"

    stack = start_stack(signing_in(who, whose), [call("whose"), "Done."])
    with Client(stack.url, "theirs") as ana:
        conversation = ana.create_conversation("helper")["id"]
        ana.get_run(ana.send_message(conversation, "Go.")["run_id"], wait=60)
        assert ana.list_schedules()["items"] == []

    assert stack.model.requests[1].tool_results == ["ana north gold"]
    with pytest.raises(ApiError) as hidden:
        stack.client("ben").get_conversation(conversation)
    assert hidden.value.status == 404
    assert request(stack, "GET", "/me", headers={"Authorization": "Bearer other"}).status_code == 401


def test_an_authenticate_that_fails_lets_nobody_in(start_stack, monkeypatch, caplog):
    def leak():
        raise KeyError("session " + "s3cret")

    answers = {
        "raises": leak,
        "hangs": lambda: asyncio.Event().wait(),
        "true": lambda: True,
        "name": lambda: "ana",
        "dict": lambda: {"name": "ana", "roles": ["admin"]},
        "nameless": lambda: Principal(""),
        "numbered": lambda: Principal(42),
        "claims": lambda: Principal("ana", claims={"user": object()}),
    }
    stack = start_stack(signing_in(lambda headers: answers[headers["x-case"]]()), worker=False)

    for case in answers:
        monkeypatch.setattr(api_sign_in, "_SIGN_IN_SECONDS", 0.1 if case == "hangs" else 60)
        assert request(stack, "GET", "/me", headers={"X-Case": case}).status_code == 401, case

    assert caplog.text.count("The app's authenticate failed") == len(answers)
    assert caplog.text.count("Return None, or a Principal whose name, roles and projects are strings") == 5
    assert "session s3cret" not in caplog.text
    assert stack.client().list_conversations()["items"] == []


def test_a_stream_asks_the_app_seldom_and_closes_when_the_session_ends(start_stack, monkeypatch):
    sessions, asked = {"Bearer theirs": Principal("tester")}, []

    def who(headers):
        asked.append(headers["authorization"])
        return sessions.get(headers["authorization"])

    monkeypatch.setattr(api_sign_in, "_CHECK_SECONDS", 1e9)
    stack = start_stack(signing_in(who), ["Done."])
    run = Run(stack)
    with Client(stack.url, "theirs") as client:
        with closing(client.stream_events(run.conversation)) as stream:
            next(event for event in stream if event["type"] == "run.finished")
        assert len(asked) == 1

        monkeypatch.setattr(api_sign_in, "_CHECK_SECONDS", 0.05)
        stream = client.stream_events(run.conversation)
        next(stream)
        sessions.clear()
        with pytest.raises(ApiError) as refusal:
            list(stream)
    assert refusal.value.status == 401


@pytest.mark.parametrize("origins", [SHOP, "*"])
def test_a_cookie_changes_nothing_from_an_origin_that_was_not_named(start_stack, origins):
    stack = start_stack(signing_in(lambda _: Principal("ana")), worker=False, cors_origins=origins)
    elsewhere = {"Origin": "https://other.example"}
    cases = [
        ({}, 201),
        ({"Origin": stack.url}, 201),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": SHOP, "Sec-Fetch-Site": "cross-site"}, 201 if origins == SHOP else 403),
        (elsewhere | {"Authorization": "Bearer theirs"}, 201),
        (elsewhere, 403),
        (elsewhere | {"Sec-Fetch-Site": "same-site"}, 403),
        (elsewhere | {"Authorization": "Basic YTpi"}, 403),
        ({"Origin": "null"}, 403),
    ]

    answers = [request(stack, "POST", "/conversations", json={"agent": "helper"}, headers=case) for case, _ in cases]

    statuses = [status for _, status in cases]
    assert [answer.status_code for answer in answers] == statuses
    assert answers[-1].json()["code"] == "cross_origin"
    assert len(stack.client("ana").list_conversations()["items"]) == statuses.count(201)


@pytest.mark.parametrize(
    ("origins", "for_the_shop", "for_others", "credentials"),
    [("", None, None, None), (f"https://a.example, {SHOP}", SHOP, None, "true"), ("*", "*", "*", None)],
)
def test_only_the_operators_origins_may_read_answers(start_stack, origins, for_the_shop, for_others, credentials):
    stack = start_stack(worker=False, cors_origins=origins)
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}

    for method, headers in (("OPTIONS", asking), ("GET", {})):
        shop, other = (
            request(stack, method, "/conversations", headers={"Origin": origin, **headers}).headers
            for origin in (SHOP, "https://other.example")
        )
        assert [each.get("access-control-allow-origin") for each in (shop, other)] == [for_the_shop, for_others]
        assert shop.get("access-control-allow-credentials") == credentials


def test_an_origin_that_no_browser_sends_is_warned_of(start_stack, caplog):
    stack = start_stack(worker=False, cors_origins=f"{SHOP}/, http://[::1]:3000, capacitor://localhost")
    assert "STANCHION_CORS_ORIGINS" not in caplog.text

    slips = ["localhost:3000", f"{SHOP}/app", "https://*.shop.example", "https://Shop.example"]
    for slip in slips:
        create_api(Runtime(App(), stack.settings.model_copy(update={"cors_origins": slip}), None, None))

    assert caplog.text.count("STANCHION_CORS_ORIGINS has an entry that no page will match") == len(slips)


@pytest.mark.parametrize("decorate", [asynccontextmanager, lambda generator: generator])
def test_a_worker_enters_the_lifespan_once_on_the_loop_of_its_tools_and_leaves_it(temporal_address, decorate):
    history = []

    @decorate
    async def lifespan():
        history.append("entered")
        yield asyncio.get_running_loop(), count(1)
        history.append("left")

    async def tally(ctx: ToolContext) -> str:
        loop, numbers = ctx.state
        return f"{loop is asyncio.get_running_loop()} {next(numbers)}"

    app = app_with(tally, app=App(lifespan=lifespan))
    with Stack(app, [call("tally") + call("tally"), "Done."], temporal_address=temporal_address) as stack:
        Run(stack).ended()
        assert (stack.model.requests[1].tool_results, history) == (["True 1", "True 2"], ["entered"])
    assert history == ["entered", "left"]


@contextmanager
def flaky_network(url, most_bytes):
    """A proxy that cuts each connection off after so many bytes of answer. Yields its URL and the requests."""
    requests = []

    def relay(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as far:
                    requests.append(near.recv(65536))
                    far.sendall(requests[-1].replace(b"keep-alive", b"close"))
                    left = most_bytes
                    while left and (data := far.recv(left)):
                        near.sendall(data)
                        left -= len(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", requests
        listener.shutdown(socket.SHUT_RDWR)


def read_blocking(url, token, run_id, after):
    with Client(url, token) as client:
        return list(client.stream_run_events(run_id, after=after))


def read_async(url, token, run_id, after):
    async def read():
        async with AsyncClient(url, token) as client:
            return [event async for event in client.stream_run_events(run_id, after=after)]

    return asyncio.run(read())


@pytest.mark.parametrize("read", [read_blocking, read_async])
def test_a_runs_stream_resumes_by_itself_and_ends_with_the_run(start_stack, read):
    stack = start_stack(app_with(echo), [call("echo") + call("echo"), "Done."])
    run = Run(stack)

    with flaky_network(stack.url, 1500) as (url, requests):
        events = read(url, stack.token(), run.id, 0)

    assert events == run.events()
    assert events[-1]["type"] == "run.finished"
    assert len(requests) > 3
    assert read(stack.url, stack.token(), run.id, len(events)) == []


def test_slow_checks_do_not_queue_for_each_other(start_stack):
    all_asked = threading.Barrier(50, timeout=8)
    stack = start_stack(signing_in(lambda _: all_asked.wait() >= 0 and Principal("ana")), worker=False)

    async def ask_at_once():
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
            return await asyncio.gather(*(http.get(f"{stack.url}/v1/me") for _ in range(50)))

    assert {answer.status_code for answer in asyncio.run(ask_at_once())} == {200}


def test_a_client_with_many_open_streams_can_still_ask(start_stack):
    stack = start_stack(app_with(), worker=False)
    run = Run(stack)

    async def ask_beside_streams():
        async with AsyncClient(stack.url, stack.token()) as client, AsyncExitStack() as streams, asyncio.timeout(30):
            for _ in range(101):
                await anext(await streams.enter_async_context(aclosing(client.stream_run_events(run.id))))
            return await client.get_run(run.id)

    assert asyncio.run(ask_beside_streams())["id"] == run.id
