"""One loop of a role: its ticket, and the request that its model gets."""

from functools import partial
from typing import Any

from stanchion import telemetry
from stanchion.domain import budget, builtin_tools, prompts, streaks
from stanchion.domain.budget import Spend
from stanchion.domain.compaction import choose_cut
from stanchion.domain.context import Cut, EntryKind
from stanchion.domain.failure import Failure
from stanchion.domain.messages import Message, Reply
from stanchion.domain.steps import Batch, Step, Verdict
from stanchion.engine import endings, openings, operations
from stanchion.engine.calls.model import ModelCall
from stanchion.engine.calls.replies import act_on_reply
from stanchion.engine.host import Host
from stanchion.engine.operations import Stage
from stanchion.engine.state import RoleState
from stanchion.store import definitions
from stanchion.store.db.transaction import Changes
from stanchion.store.events import messages
from stanchion.store.execution import contexts, runs
from stanchion.store.reviews import cards
from stanchion.store.tables import OperationRow, RoleRow, RunRow

_MOST_CALLS = 200


def begin_turn(db: Changes, host: Host, step: Step, state: RoleState) -> OperationRow | None:
    """Make the turn's operation, or end the role if it may not have one."""
    run, role = state.run, state.role
    if endings.end_if_halted(db, step, run, role, lambda: _out_of_loops(db, run, role)):
        return None
    is_first = role.model is None
    if is_first:
        openings.open_role(db, host, state, definitions.load_release(db, role.release_id))
    row = operations.create(db, run, role, step.operation_id, step.turn, kind="model", name=role.model)
    if is_first and run.kind == "task" and role.parent_id is None and run.sources:
        row.stage = Stage.SURVEY
    return row


def _out_of_loops(db: Changes, run: RunRow, role: RoleRow) -> Failure | None:
    return budget.first_out_of_tickets(operations.accounts_of(db, run, role), "loops")


class Turn(ModelCall):
    def messages(self) -> list[Message]:
        return self.context.messages

    def _estimated_tokens(self) -> int:
        return self.context.tokens + sum(self.tools[name].tokens for name in self.request["tools"])

    def input_tokens(self) -> int:
        return self._estimated_tokens() + self.role.undercount

    def rewrite_messages(self, contents: dict[int, str]) -> None:
        items = self.context.items
        for position, content in contents.items():
            self.change_context(EntryKind.EDIT, {"target": items[position].key, "content": content})

    @property
    def output_schema(self) -> dict[str, Any] | None:
        return self.release.agent.output_schema if self.role.executor is None else None

    def can_shrink_to(self, window: int) -> bool:
        return choose_cut(self.context, self.input_tokens(), window, 0) is not None

    def admit(self) -> None:
        self.row.arguments = {"tools": [], **self.model_settings.model_dump(exclude_none=True)}
        # Another role may have taken the last ticket while this one listed the tools of its MCP servers.
        if exhausted := _out_of_loops(self.db, self.run, self.role):
            self.fail("failed", exhausted)
            return
        if self.host.rehearsal and self.role.parent_id is None:
            self.run.inbox = self.host.rehearsal.recording.supplements.get(self.row.turn, [])
        self._take_supplements()
        self._take_shared_notes()
        if (repeats := self.context.streak.length) >= self.release.agent.limits.repeats:
            self.fail("failed", streaks.stuck(repeats))
            return
        self.amend(tools=self._tools_to_offer())
        if repeats == streaks.POINTED_OUT_AFTER:
            contexts.tell(self.db, self.run, self.role, EntryKind.FEEDBACK, prompts.REPEATING)
        operations.charge(self.db, self.run, self.role, Spend(loops=1))
        self.db.after_commit.append(partial(telemetry.turns.add, 1, {"gen_ai.agent.name": self.run.agent}))

    def _tools_to_offer(self) -> list[str]:
        context = self.context
        # It keeps trying to answer. Most servers can hold a reply to the schema only where it has no tools to call.
        if context.streak.length > 1 and context.items[-1].message.content.startswith(prompts.INVALID_OUTPUT):
            return []
        paging = context.has_cut_result
        return [name for name, tool in self.tools.items() if paging or tool is not builtin_tools.READ_RESULT]

    def _take_supplements(self) -> None:
        is_foreground_root = self.role.parent_id is None and self.run.kind == "foreground"
        follows_a_run = self.row.turn == 1 and self.run.number > 1
        # A request that was refused as too long has left its supplements unseen.
        if is_foreground_root and (self.run.inbox or follows_a_run or self.context.windows):
            contexts.deliver_supplements(self.db.session, self.run, self.role)
            self.amend(supplements=messages.unseen_supplements(self.db.session, self.run.scope_id))

    def _take_shared_notes(self) -> None:
        for note in self.run.shared_notes[self.role.shared_notes_taken :]:
            self.add_note(note, shared=False)
        self.role.shared_notes_taken = len(self.run.shared_notes)

    def add_note(self, text: str, *, shared: bool) -> None:
        super().add_note(text, shared=shared)
        if shared:
            self._take_shared_notes()

    def prepare(self) -> Verdict | None:
        rounds = self.request.get("compactions", 0)
        if rounds and (last := self.db.session.get_one(OperationRow, f"{self.row.id}.c{rounds}")).finished_at is None:
            return Verdict("compact", child_id=last.id)
        if rounds and last.error and "lowered_window" not in (last.arguments or {}):
            message = f"The context was full, and compacting it failed: {last.error.message}"
            self.fail("failed", Failure(code=last.error.code, message=message))
            return None
        if rounds:
            self._take_supplements()  # Those that came while the summary was being written.
        if cut := choose_cut(self.context, self.input_tokens(), self.window, rounds):
            return self._compact(cut, rounds + 1)
        if self.run.kind == "task" and self.role.parent_id is None:
            self._keep_room_for_the_answer()
        return None

    def _compact(self, cut: Cut, number: int) -> Verdict:
        self.amend(compactions=number)
        request = {"tools": [], **cut._asdict()}
        compaction = self.plan(f"{self.row.id}.c{number}", kind="compaction", name=self.row.name, arguments=request)
        return Verdict("compact", child_id=compaction.id)

    def _keep_room_for_the_answer(self) -> None:
        room = budget.working_output(self.accounts, self.input_tokens())
        if room and not self.is_short_of_time(self.row.turn - 1):
            if room < (self.request.get("max_output_tokens") or self.longest_reply()):
                self.amend(max_output_tokens=int(room))
            return
        self.amend(tools=[], last_turn=True)
        if self.row.turn > 1:
            contexts.tell(self.db, self.run, self.role, EntryKind.FEEDBACK, prompts.LAST_TURN)
            cards.note_gap(self.db.session, self.run, "The task reached the end of its budget, and had to answer then.")

    def freeze(self) -> None:
        self._take_shared_notes()
        self.amend(through=self.context.last)
        if (size := self.input_tokens()) >= self.window:
            message = (
                f"The request needs about {size:,} tokens, and the model's window holds {self.window:,}. Nothing more "
                "can be compacted. Start a new conversation with a shorter question or instructions, or set "
                "STANCHION_MODEL_WINDOW if it is larger."
            )
            self.fail("failed", Failure(code="context_overflow", message=message))

    def save_reply(self, reply: Reply) -> None:
        if reply.usage and not reply.usage.estimated:
            self.role.undercount = max(0, reply.usage.input_tokens - self._estimated_tokens())
        if len(reply.message.tool_calls) > _MOST_CALLS:
            message = f"The model made {len(reply.message.tool_calls)} calls in one reply. The limit is {_MOST_CALLS}."
            operations.settle_attempt(self.row, "failed")
            return self.fail("failed", Failure(code="model_error", message=message))
        return super().save_reply(reply)

    def commit(self) -> None:
        if "lowered_window" in (self.row.arguments or {}) and not self.halt:
            return None  # The next turn compacts the context, and asks again.
        if error := self.row.error or self.halt:
            return endings.end_role(self.db, self.run, self.role, error=error)
        return act_on_reply(self)

    def verdict(self) -> Verdict:
        if not self.role.is_open:
            return runs.ended(self.run, self.role)
        agent = self.release.agent
        batch = Batch(
            self.run.scope_id,
            self.role.id,
            self.row.turn,
            self.row.planned or [],
            parallel=agent.parallel,
            slots=agent.max_parallel_executors,
        )
        return Verdict("done", batch=batch)
