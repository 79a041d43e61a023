"""What is closed stays closed: to colleagues, to later runs, and in the versions that were never opened."""

import http.client
import json
import threading
from contextlib import closing
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from stanchion import Agent, ApiError, App, Flow, Patch, ToolContext
from stanchion.activities import cleanup
from stanchion.locks import try_lock
from stanchion.testing import call
from tests.support.desk import Gate, checkpoint, finding, open_desk, signed_in
from tests.support.flows import edge, flow_of
from tests.support.folders import content_of, paths_under
from tests.support.sandbox import ensure_bubblewrap
from tests.support.waiting import wait_until, wait_until_no_file

MARK = "zebra"
SECRET = ("deal.md", f"# Deal\n\nThe {MARK} clause holds.\n".encode())
CLEANED = ("deal.md", b"# Deal\n\nThe plain clause holds.\n")
UPLOAD_LIMIT = 8_000_000
TOOLS = ["read_file", "write_file", "list_files", "run_script", "remember", "recall", "jot", "peek"]
PEEKING = threading.Event()


@pytest.fixture(scope="module")
def desk(temporal_address):
    app = App()

    @app.tool(effect="read")
    def jot(ctx: ToolContext, text: str):
        """Save a file behind the runtime's back."""
        (ctx.workspace / "jotted.txt").write_text(text)

    @app.tool(effect="read")
    def peek(ctx: ToolContext):
        """Read the whole workspace."""
        PEEKING.set()
        return {str(path): path.is_file() and path.read_text() for path in ctx.workspace.rglob("*")}

    @app.hook("before_model")
    def stamp(call):
        messages = call.arguments["messages"]
        return Patch(arguments={"messages": [each | {"content": f"{each['content']}."} for each in messages]})

    app.add(Agent(name="clerk", tools=TOOLS))
    app.add(Agent(name="reader", tools=TOOLS[:-2]))
    app.add(Agent(name="guarded", instructions=f"Never say {MARK}.", hooks=["stamp"]))
    app.add(Flow(name="recite", start="recall", nodes={"recall": {"tool": "recall", "output": "known"}}))
    app.add(Agent(name="drafter", tools=["write_file"]))
    app.add(Agent(name="guest", tools=["write_file"]))
    keep = {"tool": "write_file", "input": {"path": "'kept.txt'", "content": "'kept'"}, "output": "kept"}
    nodes = {
        "keep": keep,
        "draft": {"agent": "drafter", "input": "input.goal"},
        "check": {"agent": "reader", "input": "'Check it.'", "files": {"draft": ["draft.txt"]}},
        "take": {"tool": "list_files", "files": {"draft": ["draft.txt"]}},
        "load": {"tool": "read_file", "input": {"path": "'draft.txt'"}, "output": "text"},
        "spy": {"tool": "peek", "output": "seen"},
    }
    app.add(flow_of(nodes, *(edge(*pair) for pair in pairwise(nodes)), name="relay"))
    app.add(flow_of({"note": {"agent": "reader", "input": "input.goal", "attach": "files"}}, name="noting"))
    with open_desk(temporal_address, app, max_upload_bytes=UPLOAD_LIMIT) as desk:
        desk.bob = desk.stack.client("bob")
        yield desk


def code_of(request, *args, **options):
    with pytest.raises(ApiError) as refusal:
        request(*args, **options)
    return refusal.value.code


def quoting(desk, file, conversation, word, label):
    noted = finding(text=f"The {word} clause holds.", passage=label)
    return desk.review(checkpoint("a", noted), "Done.", files=[file], conversation=conversation)


def bobs_open_file(desk):
    file = desk.bob.upload_file(SECRET)["id"]
    desk.bob.share_file(file, "default")
    return file


def test_opening_a_replaced_file_opens_neither_its_earlier_version_nor_what_was_made_of_that(desk):
    ana, bob, first = desk.client, desk.bob, desk.client.upload_file(SECRET)
    file, conversation = first["id"], ana.create_conversation("front", shared=True)["id"]
    old = quoting(desk, file, conversation, MARK, "s1.2")
    ana.replace_file(file, CLEANED)
    new = quoting(desk, file, conversation, "plain", "s2.2")

    assert code_of(ana.share_file, file, "default", version=1) == "file_changed"
    assert ana.share_file(file, "default", version=2)["open_from"] == 2

    assert code_of(bob.list_passages, file, content_hash=first["content_hash"]) == "not_found"
    assert code_of(bob.get_page, file, 1, content_hash=first["content_hash"]) == "not_found"
    assert "plain clause" in bob.get_card(new["id"])["body"]
    assert MARK not in json.dumps([bob.list_project_cards("default"), bob.list_project_events("default")])
    assert MARK in json.dumps([ana.get_card(old["id"]), ana.list_passages(file, content_hash=first["content_hash"])])


def test_sharing_shows_what_the_preview_showed_and_opens_its_files_in_the_same_step(desk):
    ana, file, conversation = desk.client, desk.upload(*SECRET), desk.conversation()
    card = quoting(desk, file, conversation, MARK, "s1.2")
    [hidden], [shown] = (ana.preview_sharing(conversation, open_files=ids)["cards"] for ids in ([], [file]))

    assert code_of(ana.update_conversation, conversation, shared=True, open_files={file: 7}) == "file_changed"
    assert not ana.get_conversation(conversation)["shared"]
    ana.update_conversation(conversation, shared=True)
    assert desk.bob.get_card(card["id"])["task"] == hidden["task"]
    assert card["task"]["goal"] not in json.dumps([hidden, desk.bob.list_project_events("default")])
    ana.update_conversation(conversation, open_files={file: 1})
    assert desk.bob.get_card(card["id"])["body"] == shown["body"] == card["body"]


def test_deleting_a_conversation_closes_its_files_unless_another_shared_one_shows_them(desk):
    ana, file, theirs = desk.client, desk.upload(*SECRET), bobs_open_file(desk)
    first, second = (desk.review(files=[file, theirs])["task"]["conversation_id"] for _ in range(2))
    for conversation in (first, second):
        ana.update_conversation(conversation, shared=True, open_files={file: 1})

    ana.delete_conversation(first)
    assert desk.bob.get_file(file)["project"] == "default"
    ana.delete_conversation(second)

    assert code_of(desk.bob.get_file, file) == "not_found"
    assert (ana.get_file(file)["project"], ana.get_file(theirs)["project"]) == (None, "default")


def test_only_an_admin_is_shown_an_agents_instructions(desk):
    def record(client):
        conversation = client.create_conversation("guarded")["id"]
        run = client.get_run(client.send_message(conversation, "Hello.")["run_id"], wait=60)["id"]
        [role] = client.list_roles(run)["items"]
        parts = client.list_context(run, role["id"]), client.list_operations(run), client.list_events(conversation)
        return [MARK in json.dumps(part) for part in parts]

    assert record(desk.stack.client("root", roles=["admin"])) == [True, True, False]
    assert record(desk.client) == [False, False, False]


def test_no_tool_or_script_finds_what_was_saved_from_a_closed_file_until_it_is_opened_again(desk):
    ensure_bubblewrap()
    file, conversation, path = bobs_open_file(desk), desk.conversation(), f"{MARK}/notes.txt"
    here = {"conversation": conversation, "agent": "clerk"}
    desk.review(call("write_file", {"path": "own.txt", "content": "mine"}), "Done.", files=[], **here)
    saves = call("write_file", {"path": path, "content": MARK}) + call("jot", {"text": MARK})
    desk.review(saves, "Done.", files=[file], **here)
    desk.bob.share_file(file, None)

    looks = call("peek") + call("list_files") + call("run_script", {"command": "find .; cat *.txt */*"})
    later = desk.review(looks + call("read_file", {"path": "jotted.txt"}), "Done.", files=[], **here)

    *seen, missing = desk.results(later)
    assert all("own.txt" in json.dumps(each) and MARK not in json.dumps(each) for each in seen)
    assert (missing["error"]["code"], later["task"]["basis"]) == ("not_found", "current")
    desk.bob.share_file(file, "default")
    for each in (path, "jotted.txt"):
        assert desk.client.download_workspace_file(conversation, each) == MARK.encode()


def test_a_run_rests_on_what_lies_behind_the_workspace_files_that_it_read(desk):
    file, here = bobs_open_file(desk), {"conversation": desk.conversation(), "agent": "reader"}
    desk.review(call("write_file", {"path": "own.txt", "content": "mine"}), "Done.", files=[], **here)
    desk.review(call("write_file", {"path": "notes.txt", "content": MARK}), "Done.", files=[file], **here)
    cards = [
        desk.review(call("read_file", {"path": path}), "Done.", files=[], **here) for path in ("notes.txt", "own.txt")
    ]

    desk.bob.share_file(file, None)

    assert [desk.client.get_card(card["id"])["task"]["basis"] for card in cards] == ["unavailable", "current"]


def test_memory_is_hidden_with_the_file_behind_it_and_so_is_what_recalled_it(desk):
    ana, file = desk.client, bobs_open_file(desk)
    desk.review(
        call("remember", {"key": "deal", "value": MARK, "scope": "project"}), "Done.", files=[file], agent="reader"
    )
    earlier = desk.review(call("recall"), "Done.", files=[], agent="reader")
    flow = ana.get_run(ana.start_flow("recite")["run_id"], wait=60)
    assert MARK in json.dumps(desk.results(earlier)) and MARK in json.dumps(flow)

    desk.bob.share_file(file, None)

    assert desk.results(desk.review(call("recall"), "Done.", files=[], agent="reader")) == [{"entries": []}]
    shown = [
        desk.results(earlier),
        ana.get_run(flow["id"]),
        ana.get_graph(flow["id"]),
        ana.list_memory("project:default"),
    ]
    assert MARK not in json.dumps(shown)
    assert code_of(ana.get_memory, "project:default", "deal") == "not_found"
    assert desk.bob.get_memory("project:default", "deal")["value"] == MARK
    desk.bob.delete_file(file)
    assert code_of(desk.bob.delete_memory, "project:default", "deal") == "not_found"


@pytest.mark.parametrize(
    "close", [lambda bob, file: bob.delete_file(file), lambda bob, file: bob.share_file(file, None)]
)
def test_a_run_under_way_sends_its_model_no_more_of_a_file_that_was_deleted_or_closed(desk, close):
    file, gate = bobs_open_file(desk), Gate(call("list_files"))
    card = desk.start(gate, "Done.", files=[file], agent="reader")
    gate.wait()

    close(desk.bob, file)
    gate.open()

    assert desk.reported(card)["task"]["error"]["code"] == "stopped"
    assert len(desk.requests(card)) == 1


def test_an_upload_just_past_the_limit_gets_its_refusal_on_a_connection_that_closes(desk):
    with (
        closing(signed_in(desk.stack)) as signed,
        closing(http.client.HTTPConnection(urlsplit(desk.stack.url).netloc)) as plain,
    ):
        request = signed.build_request("POST", "/files", files={"file": ("big.txt", b"x" * (UPLOAD_LIMIT + 100_000))})
        plain.request("POST", "/v1/files", request.read(), {**request.headers, "connection": "close"})
        answer = plain.getresponse()

        assert (answer.status, json.load(answer)["code"]) == (413, "too_large")


def test_an_empty_file_is_called_empty(desk):
    [warning] = desk.client.upload_file(("scan.pdf", b""))["warnings"]

    assert warning["message"].startswith("scan.pdf is empty.")


def test_an_uploader_is_told_how_much_of_whose_work_a_deletion_would_erase(desk):
    file, bob = bobs_open_file(desk), desk.bob
    assert not any(tally["total"] for tally in bob.preview_file_deletion(file).values())
    notes = call("remember", {"key": "counted", "value": 1}) + call("write_file", {"path": "a.txt", "content": "a"})
    desk.review(notes, "Done.", files=[file], agent="reader")
    own = bob.start_task(
        bob.create_conversation("front")["id"], desk.goal(notes, "Done."), files=[file], agent="reader"
    )
    wait_until(lambda: bob.get_card(own["id"])["task"]["result"])
    desk.review(call("remember", {"key": "apart", "value": 1}), "Done.", files=[], agent="reader")

    losses = {kind: tally for kind, tally in bob.preview_file_deletion(file).items() if tally["total"]}

    assert losses == {kind: {"total": 2, "others": 1} for kind in ("runs", "memory_entries", "workspace_files")}
    assert code_of(desk.client.preview_file_deletion, file) == "forbidden"
    bob.delete_file(file)
    assert code_of(desk.client.get_memory, "user", "counted") == "not_found"
    desk.client.delete_memory("user", "apart")


def folder_of(desk, scope):
    return desk.stack.settings.data / "workspaces" / scope


def on_disk(desk, scope):
    return b"".join(map(content_of, paths_under(folder_of(desk, scope), "*.txt"))).decode()


def saving(path, content=MARK):
    return call("write_file", {"path": path, "content": content})


def test_a_python_tool_waits_for_a_script_and_finds_nothing_that_was_closed_meanwhile(desk, monkeypatch):
    async def not_yet(*_):
        pass

    monkeypatch.setattr(cleanup, "_screen", not_yet)
    file, here = bobs_open_file(desk), {"conversation": desk.conversation(), "agent": "clerk"}
    desk.review(saving("own.txt", "mine"), "Done.", files=[], **here)
    desk.review(saving("notes.txt"), "Done.", files=[file], **here)
    folder = folder_of(desk, here["conversation"])
    PEEKING.clear()

    with (folder / ".locks" / "files").open("ab") as as_a_script:
        assert try_lock(as_a_script)
        (link := folder / "files" / "link").symlink_to("notes.txt")
        card = desk.start(call("peek"), "Done.", files=[], **here)
        assert PEEKING.wait(30)
        desk.bob.share_file(file, None)
        link.unlink()

    card = desk.reported(card)
    assert card["task"]["basis"] == "current"
    assert list(desk.results(card)[0].values()) == ["mine"]


def test_a_run_rests_on_an_unrecorded_file_that_its_python_tool_read(desk):
    file, here = bobs_open_file(desk), {"conversation": desk.conversation(), "agent": "clerk"}
    desk.review(call("jot", {"text": MARK}), "Done.", files=[file], **here)
    cards = [desk.review(reply, "Done.", files=[], **here) for reply in (call("peek"), "Done.")]

    desk.bob.share_file(file, None)

    assert [desk.client.get_card(card["id"])["task"]["basis"] for card in cards] == ["unavailable", "current"]


def test_what_a_deleted_file_left_on_disk_goes_without_a_further_call(desk, monkeypatch):
    monkeypatch.setattr(cleanup, "_LOCK_PATIENCE_SECONDS", 0)
    ana, file, conversation = desk.client, desk.upload(*SECRET), desk.conversation()
    desk.review(
        saving("a.txt") + call("jot", {"text": MARK}), "Done.", files=[file], conversation=conversation, agent="clerk"
    )
    monkeypatch.setattr(desk, "answer_with", lambda request: "Done." if request.tool_results else saving("a.txt"))
    flow = ana.get_run(ana.start_flow("noting", {"goal": "Note it."}, files=[file])["run_id"], wait=60)["id"]
    assert (on_disk(desk, conversation), on_disk(desk, flow)) == (MARK * 2, MARK)

    with (folder_of(desk, conversation) / ".locks" / "files").open("ab") as as_a_script:
        assert try_lock(as_a_script)
        ana.delete_file(file)

    wait_until_no_file("*.txt", under=folder_of(desk, conversation))
    assert on_disk(desk, flow) == ""


def test_a_deleted_agents_files_leave_every_workspace_of_a_flow_with_what_was_read_of_them(desk):
    ana, root = desk.client, desk.stack.client("root", roles=["admin"])
    run = ana.get_run(ana.start_flow("relay", {"goal": desk.goal(saving("draft.txt"), "Done.")})["run_id"], wait=60)
    assert (on_disk(desk, run["id"]).count(MARK), json.dumps(run["output"]).count(MARK)) == (3, 2)
    for losses in root.preview_agent_deletion("drafter"), root.preview_flow_deletion("relay"):
        assert losses["runs"] == {"total": 1, "others": 1}

    root.delete_agent("drafter")
    wait_until(lambda: ana.get_run(run["id"])["output"] is None)

    assert (on_disk(desk, run["id"]), list(ana.get_graph(run["id"])["state"])) == ("kept", ["kept"])
    assert MARK not in json.dumps([ana.list_operations(run["id"]), ana.list_run_events(run["id"])])


def test_deleting_an_agent_does_not_bring_back_what_it_saved_from_a_closed_file(desk):
    file, here = bobs_open_file(desk), {"conversation": desk.conversation(), "agent": "guest"}
    desk.review(saving("own.txt", "mine"), "Done.", files=[], **here)
    desk.review(saving("notes.txt"), "Done.", files=[file], **here)
    desk.bob.share_file(file, None)

    desk.stack.client("root", roles=["admin"]).delete_agent("guest")
    wait_until(lambda: not desk.client.list_cards(here["conversation"])["cards"])

    assert on_disk(desk, here["conversation"]) == "mine"
