import logging

import pytest

from stanchion.tools.mcp import connections
from tests.mcp_servers.tracker import running_tracker
from tests.support.agent_runs import Run, histories_from
from tests.support.folders import content_of, paths_under
from tests.support.mcp_runs import CallRun, is_running
from tests.support.waiting import wait_until


def own_token(user):
    return {"TOKEN": f"s3cret-of-{user.name}"}


def test_each_user_has_a_process_and_the_longest_idle_one_makes_room(serve, awkward, monkeypatch):
    monkeypatch.setattr(connections, "MOST_IDLE", 2)
    stack, users = serve(command=awkward.command, credentials=own_token), ["ana", "ben", "ana", "cy"]

    for user in users:
        CallRun(stack, "srv__act", user=user).result()

    ana, ben, cy = awkward.pids()
    assert [each["token"] for each in awkward.heard("call")] == [f"s3cret-of-{user}" for user in users]
    assert awkward.pids("call") == [ana, ben, ana, cy]
    wait_until(lambda: not is_running(ben))
    assert is_running(ana) and is_running(cy)


def test_a_token_that_the_server_repeats_reaches_no_record_or_log(serve, awkward, caplog, capfd, temporal_address):
    caplog.set_level(logging.DEBUG)
    stack = serve(command=awkward.command, credentials=own_token)

    runs = {then: CallRun(stack, "srv__act", {"then": then}) for then in ("tell", "junk", "raise")}
    assert runs["tell"].result() == "The token is [hidden]"
    assert runs["junk"].result() == "act done"
    assert "No access with [hidden]" in runs["raise"].call()["error"]["message"]
    CallRun(stack, "srv__act", {"then": "exit"}).call()

    assert "Giving up on [hidden]" in caplog.text
    stored = b"".join(content_of(path) for path in paths_under(stack.settings.data) if path.is_file())
    histories = [each for run in runs.values() for each in histories_from(temporal_address, run.id)]
    events = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert b"The token is [hidden]" in stored and b"s3cret" not in stored + events
    assert "s3cret" not in caplog.text + "".join(capfd.readouterr())


def test_headers_differ_by_user_and_a_refused_token_is_named_by_its_status(serve, caplog):
    caplog.set_level(logging.INFO, "httpx2")

    async def sign_in(user):
        return {"authorization": f"Bearer s3cret-of-{user.name}"}

    with running_tracker({"s3cret-of-ana": "ana", "s3cret-of-ben": "ben"}) as url:
        stack = serve(url=f"{url}?key=s3cret-key", headers={"Authorization": "Bearer none"}, credentials=sign_in)

        for user in ("ana", "ben"):
            assert CallRun(stack, "srv__whoami", user=user).result() == {"user": user, "header": "[hidden]"}
        assert len(CallRun(stack, "srv__export", {"size": 5_000_000}, user="ana").result()["result"]) == 5_000_000
        error = CallRun(stack, "srv__whoami", user="eve").ended()["error"]

    assert "HTTP 401" in error["message"]
    assert "s3cret" not in error["message"] + caplog.text


@pytest.mark.parametrize(
    ("credentials", "cause"),
    [
        (lambda user: {}["s3cret"], "raised KeyError"),
        (lambda user: "s3cret", "returned a str, not a dict of variables"),
        (lambda user: {"TOKEN": None}, "returned a NoneType, not a string, for the variable TOKEN"),
    ],
)
def test_a_broken_credentials_function_starts_nothing(serve, awkward, credentials, cause):
    message = Run(serve(command=awkward.command, credentials=credentials)).ended()["error"]["message"]

    assert cause in message and "s3cret" not in message
    assert awkward.pids() == []
