"""One person's conversation with an agent on a test stack, and the record of its latest run."""

from stanchion.testing import Stack
from tests.support.agent_runs import error_in

__all__ = ["Dialogue", "error_in"]


class Dialogue:
    def __init__(self, stack: Stack, agent="agent"):
        self.stack, self.model, self.client = stack, stack.model, stack.client("ana")
        self.id = self.client.create_conversation(agent)["id"]

    def send(self, text="Go."):
        self.run_id = self.client.send_message(self.id, text)["run_id"]

    def finish(self):
        run = self.client.get_run(self.run_id, wait=60)
        assert run["finished_at"], run
        return run

    def ask(self, text="Go."):
        self.send(text)
        return self.finish()

    def operations(self, kind=None):
        operations = self.client.list_operations(self.run_id, limit=200)["items"]
        return [each for each in operations if kind in (None, each["kind"])]

    def entries(self):
        """All that entered the root's context."""
        root = self.client.list_roles(self.run_id)["items"][0]
        return self.client.list_context(self.run_id, root["id"], limit=200)["items"]

    def events(self, event_type):
        events = self.client.list_run_events(self.run_id, limit=500)["events"]
        return [event["data"][event_type.partition(".")[0]] for event in events if event["type"] == event_type]
