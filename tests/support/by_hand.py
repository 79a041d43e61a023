"""One run against the real store, with the test in the place of its workflows and workers."""

import asyncio
import hashlib
import json
import threading
from contextlib import closing
from dataclasses import replace
from functools import cache
from uuid import uuid4

from sqlalchemy.orm import undefer

from stanchion import Agent, App, Approval, Principal
from stanchion.activities.jobs.survey import Surveyor
from stanchion.domain.flows import stepper
from stanchion.domain.messages import Message, Reply, ToolCall
from stanchion.domain.passages import Passage
from stanchion.domain.requests import (
    ApprovalDecision,
    EffectResolution,
    NewConversation,
    NewFlowRun,
    NewMessage,
    NewTask,
)
from stanchion.domain.steps import FlowRef, RoleRef, Step, model_operation_id
from stanchion.engine import examination, file_changes, path
from stanchion.engine.commands import conversations
from stanchion.engine.flows import flow_steps
from stanchion.engine.reviews import task_slots
from stanchion.engine.reviews.checkpoints import publish_checkpoint
from stanchion.engine.walk import Walk
from stanchion.engine.work import Examine, ModelAnswer, StoreChange, SurveyMaterial, Work
from stanchion.publishing import publish_app
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store.actions import approvals, decisions, effects
from stanchion.store.db.pages import Paging
from stanchion.store.events import streams
from stanchion.store.execution import audit, flows, runs
from stanchion.store.reviews import blobs, cards, files, readings
from stanchion.store.tables import CardRow, OperationRow, RoleRow, RunRow
from stanchion.tools import memory

ANA, RITA = Principal("ana", ["reviewer"]), Principal("rita", ["reviewer"])
APPROVAL_SECONDS = 100


@cache
def _workers_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def on_the_workers_loop(coroutine):
    """A worker commits from one event loop, whichever of a test's threads plays the run."""
    return asyncio.run_coroutine_threadsafe(coroutine, _workers_loop()).result(timeout=100)


def publish(app, database, **settings):
    """Returns the host that the app's runs are played on."""
    asyncio.run(publish_app(app, Settings(**settings), database))
    return Runtime(app, Settings(**settings), database, temporal=None)


def publish_payer(database):
    """The agent `payer` has a gated tool named for each kind of effect, and `ungated`, which writes."""
    return publish(_payer_app(), database)


@cache
def _payer_app():
    app, gate = App(), Approval(expires_seconds=APPROVAL_SECONDS)

    def pay(amount: int = 1): ...

    for effect in ("read", "idempotent", None):
        app.tool(name=effect or "undeclared", effect=effect, approval=gate)(pay)
    app.tool(name="write", effect="write", approval=gate, lookup=lambda ctx: None)(pay)
    app.tool(name="ungated", effect="write", lookup=lambda ctx: None)(pay)
    tools = ["read", "idempotent", "undeclared", "write", "ungated", "recall", "remember", "ask_user"]
    executors = [{"name": "clerk", "tools": ["ungated"], "limits": {"seconds": APPROVAL_SECONDS}}]
    app.add(Agent(name="payer", mode="plan", parallel=True, tools=tools, executors=executors))
    return app


def upload(database, *texts, name="plan.md", mark="", replacing=None):
    """The id of a file of Ana's, with these passages."""
    content, blob_id = "\n\n".join(texts).encode(), uuid4().hex
    passages = [Passage(index, text, "", mark=mark) for index, text in enumerate(texts, 1)]
    content_hash = f"sha256:{hashlib.sha256(content).hexdigest()}"
    with database.transaction() as db:
        for step in blobs.blob_writes(blob_id, content, passages):
            step(db)
    with database.transaction() as db:
        read = readings.StoredPassages(blob_id, len(texts), len(content), [])
        stored = files.Upload(name, blob_id, content_hash, len(content), read)
        return (files.replace_file(db, ANA, replacing, stored) if replacing else files.create_file(db, ANA, stored)).id


def follow_file(database, file_id):
    """Return whether the records of all that rests on it have followed its change."""
    with database.transaction() as db:
        changes = [(change.scope_id, change.id) for change in file_changes.pending(db, file_id)]
    followed = []
    for change in changes:
        with database.transaction() as db:
            followed.append(file_changes.follow(db, *change))
    return all(followed)


def reply(text="", *calls):
    """What a model gave. Each call is a name and its arguments."""
    made = [ToolCall(id="", name=name, arguments=json.dumps(arguments)) for name, arguments in calls]
    return ModelAnswer(Reply(message=Message(role="assistant", content=text, tool_calls=made)), had_output=True)


class PlayedRun:
    """Ana's question to an agent, in a new conversation unless one is given."""

    # Whether the job before the gate is done without the test's asking.
    examines = True

    def __init__(self, host, agent="payer", *, conversation=None, **request):
        self.host, self._turns = host, {}
        self.scope = conversation
        self.id = self._start(agent, **request)
        self.root = self.write(lambda db: runs.root_of(db, db.get(RunRow, self.id)).id)

    def _start(self, agent):
        self._converse_with(agent)
        return self.send("Pay.").run_id

    def _converse_with(self, agent):
        self.scope = self.scope or self.write(conversations.create_conversation, ANA, NewConversation(agent=agent)).id

    def write(self, work, *arguments):
        with self.host.database.transaction() as db:
            return work(db, *arguments)

    def send(self, text, *files):
        return self.write(conversations.post_message, self.host, ANA, self.scope, NewMessage(text=text, files=files))

    def claim(self, step, batch=None):
        walk = step if isinstance(step, Walk) else Walk(step, batch)
        return self._commit(walk.step, lambda db, state: path.claim(db, self.host, state, walk))

    def _commit(self, step, work):
        return self._past_examination(on_the_workers_loop(self.host.role_states.commit(step, work))[0])

    def _past_examination(self, progress):
        if self.examines and isinstance(progress, Work) and isinstance(progress.job, Examine):
            return self.record(progress, self.examine(progress))
        return progress

    def examine(self, work):
        with self.host.database.snapshot() as db:
            return examination.examine(db, work.job)

    def take_over(self, step, batch=None):
        """Claim as a new worker, which remembers nothing."""
        self.host = Runtime(self.host.app, self.host.settings, self.host.database, temporal=None)
        return self.claim(step, batch)

    def record(self, work, outcome):
        return self._commit(work.claim.step, lambda db, state: path.record(db, self.host, state, work.claim, outcome))

    def batch(self, *calls):
        """Let the model make these calls, and return the first step and the batch, as `claim` takes them."""
        batch = self.record(self.claim(self.next_turn()), reply("", *calls)).batch
        return batch.next_step, batch

    def next_turn(self, role=None):
        role = role or self.root
        number = self._turns[role] = self._turns.get(role, 0) + 1
        return Step(self.scope, role, model_operation_id(role, number), number, self.id)

    def calls(self, *calls, role=None):
        """Let the model make these calls, each a name and its arguments, and return their steps."""
        turn = self.next_turn(role)
        batch = self.record(self.claim(turn), reply("", *calls)).batch
        return [replace(turn, operation_id=each.operation_id) for each in batch.calls]

    def answer(self, text, role=None):
        return self.record(self.claim(self.next_turn(role)), reply(text))

    def use_memory(self, tool, **arguments):
        [step] = self.calls((tool, arguments))
        self.record(self.claim(step), StoreChange(getattr(memory, tool)))

    def now(self):
        return self.write(audit.get_run, ANA, self.id)

    def role(self, role_id):
        return self.write(lambda db: db.get(RoleRow, role_id))

    def operation(self, step):
        return self.write(lambda db: db.get(OperationRow, step.operation_id, options=[undefer(OperationRow.entry)]))

    def events(self):
        return self.write(streams.events_after, self.scope, 0, 10_000)

    def records(self, event_type):
        """What each event of this type holds."""
        return [event.data[event_type.partition(".")[0]] for event in self.events() if event.type == event_type]

    def approval(self, step):
        return self.write(approvals.get_approval, ANA, self.operation(step).approval_id)

    def decide(self, step, decision="approve", by=RITA, binding_hash=None, **arguments):
        shown = self.approval(step)
        request = ApprovalDecision(
            decision=decision, binding_hash=binding_hash or shown.binding_hash, arguments=arguments
        )
        return self.write(decisions.decide, by, shown.id, request)

    def ruled_unsent(self, tool):
        """The step of a write whose worker was lost, and of which a person has said that it did not happen."""
        [step] = self.calls((tool, {}))
        self.claim(step)
        self.decide(step)
        self.claim(step)
        self.take_over(step)
        self.resolve(self.effects()[step.operation_id].id, "did_not_happen")
        self.claim(step)
        return step

    def effects(self):
        """By operation."""
        return {each.operation_id: each for each in self.write(effects.list_run_effects, ANA, self.id, Paging()).items}

    def resolve(self, effect_id, outcome, by=RITA):
        return self.write(effects.resolve, by, effect_id, EffectResolution(outcome=outcome, note="Checked."))


class PlayedTask(PlayedRun):
    """A background task that has its slot."""

    def __init__(self, *arguments, **request):
        super().__init__(*arguments, **request)
        self.reference = RoleRef(self.scope, self.root, is_task=True)
        self.write(task_slots.take_slot, self.host, self.reference)

    def _start(self, agent, **request):
        self._converse_with(agent)
        wanted = NewTask(goal="Check.", agent=agent, **request)
        self.card_id = self.write(conversations.post_task, self.host, ANA, self.scope, wanted).id
        return self.write(lambda db: db.get(CardRow, self.card_id).run_id)

    def claim(self, step, batch=None):
        """It also does the survey that comes before a first request."""
        work = super().claim(step, batch)
        if isinstance(work, Work) and isinstance(work.job, SurveyMaterial):
            return self.record(work, self.survey(work))
        return work

    def survey(self, work):
        with closing(Surveyor(self.host.database)) as surveyor:
            return asyncio.run(surveyor.run(work.job))

    def card(self):
        return self.write(cards.get_card, ANA, self.card_id)

    def publish(self, candidate):
        """Returns the receipt or the refusal."""
        return self.write(
            lambda db: publish_checkpoint(db, db.get(RunRow, self.id), db.get(RoleRow, self.root), candidate)
        )


class PlayedFlow(PlayedRun):
    def __init__(self, host, flow="flow", **request):
        super().__init__(host, flow, **request)

    def _start(self, flow, **request):
        self.scope = self.write(flows.start_flow, self.host.settings, ANA, flow, NewFlowRun(**request)).run_id
        return self.scope

    def look(self, *unfinished):
        return self.write(flow_steps.look, FlowRef(self.id, [step.role_id for step in unfinished]))

    def commit(self, finished):
        onward = stepper.advance(
            finished.release.flow,
            finished.state.input,
            finished.state.position,
            finished.visits,
            files=finished.state.files,
        )
        return self.write(flow_steps.commit_step, FlowRef(self.id), finished, onward)

    def advance(self, *unfinished):
        """Take the next step, if it is due, and return a step for each visit that is to be made."""
        seen = self.look(*unfinished)
        verdict = self.commit(seen) if isinstance(seen, flow_steps.FinishedStep) else seen
        return [Step(self.id, visit.role_id, visit.operation_id, 1, self.id) for visit in verdict.visits]

    def graph(self):
        return self.write(flows.get_graph, ANA, self.id)
