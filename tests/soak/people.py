"""Those who use the deployment. They try the other API when one fails, as they would behind a load balancer."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle

from stanchion import ApiError, Client
from tests.soak.checks import Errand

_PATIENCE_SECONDS = 180
_AGENTS = {"review": "reviewer", "planner": "planner", "refund": "helper"}


def _persistently(clients, request):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    in_turn = cycle(clients)
    while True:
        try:
            return request(next(in_turn))
        except ApiError as error:
            if error.status not in (None, 503) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextmanager
def _signed_in(urls, token):
    with ExitStack() as clients:
        yield [clients.enter_context(Client(url, token, reconnect_seconds=_PATIENCE_SECONDS)) for url in urls]


class Requester(threading.Thread):
    """Asks for one run, and follows its stream to the end. A run that never ends must not keep the soak alive."""

    def __init__(self, kind, number, urls, token, file_id):
        super().__init__(name=f"{kind}-{number}", daemon=True)
        self._kind, self._urls, self._token, self._file_id = kind, urls, token, file_id
        self._heard, self._scope_id = [], None

    def run(self):
        with _signed_in(self._urls, self._token) as clients:
            self._scope_id = _persistently(clients, self._ask)
            self._listen(clients[0])

    def _listen(self, client):
        follow = client.stream_run_events if self._kind == "flow" else client.stream_events
        with closing(follow(self._scope_id)) as stream:
            for event in stream:
                self._heard.append(event)
                if self._is_last(event):
                    return

    def errand(self, client):
        if self._scope_id is None:
            return Errand(self.name)
        if self._kind == "flow":
            read, runs, cards = client.list_run_events, [client.get_run(self._scope_id)], []
        else:
            read, runs = client.list_events, client.list_runs(self._scope_id)["items"]
            cards = client.list_cards(self._scope_id)["cards"]
        stored = read(self._scope_id, limit=500)["events"]
        effects = [effect for run in runs for effect in client.list_effects(run["id"])["items"]]
        operations = [operation for run in runs for operation in client.list_operations(run["id"])["items"]]
        attempts = [attempt["status"] for operation in operations for attempt in operation["attempts"]]
        return Errand(self.name, self._heard, stored, runs, cards, effects, attempts)

    def _ask(self, client):
        once = {"idempotency_key": self.name}
        if self._kind == "flow":
            return client.start_flow("flow", ["salt", "sugar"], **once)["run_id"]
        conversation = client.create_conversation(_AGENTS[self._kind], **once)["id"]
        if self._kind == "review":
            client.start_task(conversation, self.name, files=[self._file_id], **once)
        else:
            client.send_message(conversation, self.name, **once)
        return conversation

    def _is_last(self, event):
        if self._kind == "review":
            return event["type"] == "card.updated" and event["data"]["card"]["task"]["delivery"] == "reported"
        return event["type"] == "run.finished"


class Reviewer(threading.Thread):
    """Rejects one refund in five, approves the rest, and closes the unknown writes that the ledger never got."""

    def __init__(self, urls, token, ledger):
        super().__init__(daemon=True)
        self._urls, self._token, self._ledger, self._dismissed = urls, token, ledger, threading.Event()
        self.approved = []

    def run(self):
        with _signed_in(self._urls, self._token) as clients:
            while not self._dismissed.wait(0.3):
                _persistently(clients, self._empty_the_inbox)

    def dismiss(self):
        self._dismissed.set()
        self.join(_PATIENCE_SECONDS)

    def _empty_the_inbox(self, client):
        for approval in client.list_approvals(status="pending")["items"]:
            arguments = approval["action"]["arguments"]
            if is_approved := not arguments["order"].endswith(("0", "5")):
                self.approved.append(arguments)
            client.decide_approval(approval["id"], "approve" if is_approved else "reject", approval["binding_hash"])
        for effect in client.list_all_effects(status="reconciling")["items"]:
            if effect["lookups"] and effect["arguments"]["order"] not in self._ledger.orders:
                self._declare_unsent(client, effect)

    def _declare_unsent(self, client, effect):
        try:
            client.resolve_effect(effect["id"], "did_not_happen", "Not in the books.")
        except ApiError as error:
            if error.status != 409:  # Its receipt came first.
                raise
