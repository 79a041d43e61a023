"""One run against the real store, with the test in the place of its workflows and workers."""

import asyncio
import json
from dataclasses import replace

from stanchion import Agent, App, Approval, Principal
from stanchion.domain.messages import Message, Reply, ToolCall
from stanchion.domain.requests import ApprovalDecision, EffectResolution, NewConversation, NewMessage
from stanchion.domain.steps import Step, model_operation_id
from stanchion.publishing import publish_app
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store import approvals, conversations, effects, runs
from stanchion.store.operations import path
from stanchion.store.operations.work import ModelAnswer, StoreChange
from stanchion.store.pages import Paging
from stanchion.store.tables import OperationRow, RunRow
from stanchion.tools import memory

ANA, RITA = Principal("ana", ["reviewer"]), Principal("rita", ["reviewer"])
APPROVAL_SECONDS = 100


def publish_payer(database):
    """The agent `payer` has a gated tool named for each kind of effect, and `ungated`, which writes."""
    app, gate = App(), Approval(expires_seconds=APPROVAL_SECONDS)

    def pay(amount: int = 1): ...

    for effect in ("read", "idempotent", None):
        app.tool(name=effect or "undeclared", effect=effect, approval=gate)(pay)
    app.tool(name="write", effect="write", approval=gate, lookup=lambda ctx: None)(pay)
    app.tool(name="ungated", effect="write", lookup=lambda ctx: None)(pay)
    tools = ["read", "idempotent", "undeclared", "write", "ungated", "recall", "remember"]
    executors = [{"name": "clerk", "tools": ["ungated"], "limits": {"seconds": APPROVAL_SECONDS}}]
    app.add(Agent(name="payer", mode="plan", parallel=True, tools=tools, executors=executors))
    asyncio.run(publish_app(app, Settings(), database))
    return Runtime(app, Settings(), database, temporal=None)


class PlayedRun:
    def __init__(self, host):
        self.host, self._turns = host, {}
        self.scope = self.write(conversations.create_conversation, ANA, NewConversation(agent="payer")).id
        self.id = self.write(conversations.post_message, host, ANA, self.scope, NewMessage(text="Pay.")).run_id
        self.root = self.write(lambda db: runs.root_of(db, db.get(RunRow, self.id)).id)

    def write(self, work, *arguments):
        with self.host.database.transaction() as db:
            return work(db, *arguments)

    def claim(self, step):
        return self.write(path.claim, self.host, step)

    def record(self, work, outcome):
        return self.write(path.record, self.host, work.claim, outcome)

    def next_turn(self, role=None):
        role = role or self.root
        number = self._turns[role] = self._turns.get(role, 0) + 1
        return Step(self.scope, role, model_operation_id(role, number), number, self.id)

    def calls(self, *calls, role=None):
        """Let the model make these calls, each a name and its arguments, and return their steps."""
        turn = self.next_turn(role)
        made = [ToolCall(id="", name=name, arguments=json.dumps(arguments)) for name, arguments in calls]
        answer = ModelAnswer(Reply(message=Message(role="assistant", tool_calls=made)), had_output=True)
        batch = self.record(self.claim(turn), answer).batch
        return [replace(turn, operation_id=each.operation_id) for each in batch.calls]

    def use_memory(self, tool, **arguments):
        [step] = self.calls((tool, arguments))
        self.record(self.claim(step), StoreChange(getattr(memory, tool)))

    def operation(self, step):
        return self.write(lambda db: db.get(OperationRow, step.operation_id))

    def approval(self, step):
        return self.write(approvals.get_approval, ANA, self.operation(step).approval_id)

    def decide(self, step, decision="approve", by=RITA, binding_hash=None):
        shown = self.approval(step)
        request = ApprovalDecision(decision=decision, binding_hash=binding_hash or shown.binding_hash)
        return self.write(approvals.decide, by, shown.id, request)

    def effects(self):
        """By operation."""
        return {
            each.operation_id: each for each in self.write(effects.list_effects, ANA, Paging(), None, self.id).items
        }

    def resolve(self, effect_id, outcome, by=RITA):
        return self.write(effects.resolve, by, effect_id, EffectResolution(outcome=outcome, note="Checked."))
