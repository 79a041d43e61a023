"""One stack for a whole module of card tests. Each task follows the script that was filed under its goal."""

import itertools
import threading
from collections import deque
from contextlib import closing, contextmanager

import httpx2
import pytest

from stanchion import Agent, App, Retry
from stanchion.review.reviewer import REVIEWER_AGENT
from stanchion.store.db.database import Database
from stanchion.store.people import tokens
from stanchion.testing import Stack, call
from tests.support.waiting import wait_until

PLAN = b"""# Schedule

Launch is on 3 March 2027.

The budget is $120,000.

The extra hire is not yet approved.

The board approved the office lease.
"""
MINUTES = "# 纪要\n\n上线日期为2027年4月1日。\n\n追加预算尚未批准。\n\n董事会已批准租约。\n".encode()
_FRONT = "You are the front desk."


def finding(key="launch", text="Launch is on 3 March 2027.", *, passage="s1.2", quote=None, kind="analysis", **more):
    source = {"passage": passage} | ({"quote": quote} if quote else {})
    return {"key": key, "kind": kind, "text": text, "sources": [source], **more}


def candidate(checkpoint_id, *findings, focus="Reading", **more):
    return {"checkpoint_id": checkpoint_id, "focus": focus, "findings": list(findings), **more}


def checkpoint(checkpoint_id, *findings, **more):
    return call("publish_work_checkpoint", candidate(checkpoint_id, *findings, **more))


def signed_in(stack, name="ana", **rights):
    """A plain HTTP client, for tests of statuses and headers."""
    headers = {"Authorization": f"Bearer {stack.token(name, **rights)}"}
    return httpx2.Client(base_url=f"{stack.url}/v1", headers=headers, timeout=30, trust_env=False)


def revoke(stack, name):
    with closing(Database(stack.settings.resolved_database_url)) as database, database.transaction() as db:
        tokens.revoke_token(db, name)


class Desk:
    def __init__(self):
        self.chat = deque()
        # If set, it answers every request, whatever its goal.
        self.answer_with = None
        self._scripts = {}
        self._numbers = itertools.count(1)
        self._uploads = {}

    def answer(self, request):
        if self.answer_with:
            reply = self.answer_with
        elif _FRONT in request.system:
            reply = self.chat.popleft() if self.chat else "Noted."
        else:
            replies = self._scripts.get(_goal_of(request), ["Done."])
            reply = replies[min(sum(each["role"] == "assistant" for each in request.messages), len(replies) - 1)]
        return reply(request) if callable(reply) else reply

    def goal(self, *replies):
        """A new goal whose task gets these replies, one a turn, and then the last one again."""
        goal = f"Check number {next(self._numbers)}"
        self._scripts[goal] = replies or ["Done."]
        return goal

    def upload(self, name, content):
        return self.client.upload_file((name, content))["id"]

    def file(self, name="plan.md", content=PLAN):
        """Uploaded once and shared between tests, so it must not be changed."""
        if (name, content) not in self._uploads:
            self._uploads[name, content] = self.upload(name, content)
        return self._uploads[name, content]

    def conversation(self):
        return self.client.create_conversation("front")["id"]

    def start(self, *replies, files=None, conversation=None, **options):
        files = [self.file()] if files is None else files
        return self.client.start_task(conversation or self.conversation(), self.goal(*replies), files=files, **options)

    def ask(self, conversation, reply):
        """Send a message that gets this reply."""
        self.chat.append(reply)
        return self.client.send_message(conversation, "And now?")

    def review(self, *replies, **options):
        return self.reported(self.start(*replies, **options))

    def card_when(self, card, condition):
        return wait_until(lambda: (now := self.client.get_card(card["id"])) and condition(now["task"]) and now, 90)

    def reported(self, card):
        return self.card_when(card, lambda task: task["delivery"] == "reported")

    def requests(self, card):
        return [each for each in self.stack.model.requests if _goal_of(each) == card["task"]["goal"]]

    def events(self, card, event_type=None):
        events = self.client.list_events(card["task"]["conversation_id"])["events"]
        return [event for event in events if event_type in (None, event["type"])]

    def versions(self, card):
        cards = (event["data"]["card"] for event in self.events(card, "card.updated"))
        return [each for each in cards if each["id"] == card["id"]]

    def results(self, card):
        """What each tool call of the task gave."""
        operations = self.client.list_operations(card["task"]["run_id"])["items"]
        return [operation["effective"] for operation in operations if operation["kind"] == "tool"]


class Gate:
    """A reply that waits until the test opens it."""

    def __init__(self, reply="Done."):
        self._reply = reply
        self._reached, self._opened = threading.Event(), threading.Event()

    def __call__(self, _request):
        self._reached.set()
        self._opened.wait(60)
        return self._reply

    def wait(self):
        assert self._reached.wait(30), "the model was never asked"

    def open(self):
        self._opened.set()


def _goal_of(request):
    return request.user_texts[0].partition("\n")[0]


@contextmanager
def open_desk(temporal_address, app=None, **settings):
    app, desk = app or App(), Desk()
    app.add(Agent(name="front", instructions=_FRONT))
    app.add(REVIEWER_AGENT.model_copy(update={"name": "impatient", "retry": Retry(enabled=False)}))
    with Stack(app, desk.answer, temporal_address=temporal_address, **settings) as desk.stack:
        desk.client = desk.stack.client("ana")
        yield desk


@pytest.fixture(scope="module")
def desk(temporal_address):
    """A module that needs an app or settings of its own overrides it."""
    with open_desk(temporal_address) as desk:
        yield desk
