"""A fork has what came before its turn, and repeats nothing unasked."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from sqlalchemy import select

from stanchion import Agent, App, Approval, Patch
from stanchion.domain.errors import Conflict, Forbidden, Invalid, NotFound
from stanchion.domain.requests import NewFork
from stanchion.domain.steps import RoleRef
from stanchion.engine import endings
from stanchion.engine.calls.write import record_answer
from stanchion.engine.commands import forks
from stanchion.engine.deletion import erasure, preparation
from stanchion.engine.past_runs.recording import record_run
from stanchion.engine.reviews import task_slots
from stanchion.engine.work import HookAnswer, RunTool, ToolAnswer, Work
from stanchion.store.db.ids import new_id
from stanchion.store.execution import contexts
from stanchion.store.people.visibility import Visibility
from stanchion.store.tables import ConversationRow, EntryRow, FamilyRow, ForkRow, MessageRow, RunRow
from stanchion.tools.builtin import Builtins
from tests.support.by_hand import ANA, RITA, PlayedRun, PlayedTask, follow_file, publish, reply, upload

IBAN = "DE89370400440532013000"


@cache
def bank(instructions="Pay.", over=100, hooks=(), upsert="upsert"):
    app = App()

    def pay(amount: int = 1): ...

    def by_iban(iban: str): ...

    for name, effect in {"pay": "write", "look": "read", upsert: "idempotent", "undeclared": None}.items():
        app.tool(name=name, effect=effect)(pay)
    app.tool(name="gated", effect="write", approval=Approval())(pay)
    app.tool(name="tiered", effect="write", approval=Approval(when=f"arguments.amount > {over}"))(pay)
    app.tool(name="wire", effect="write", sourced={"iban": ["look", "user"]})(by_iban)
    app.tool(name="store", effect="write")(by_iban)
    app.hook("before_model", name="note")(lambda _: Patch(context="A note."))
    tools = ["pay", "look", upsert, "undeclared", "gated", "tiered", "wire", "store"]
    builtin = ["remember", "recall", "write_file", "start_background_task"]
    executors = [{"name": "clerk", "tools": ["pay"]}]
    agent = {"instructions": instructions, "tools": tools + builtin, "executors": executors, "hooks": list(hooks)}
    app.add(Agent(name="payer", mode="plan", **agent))
    return app


@pytest.fixture
def host(database):
    return publish(bank(), database)


class Fork(PlayedRun):
    def __init__(self, original, turn, by=ANA, **request):
        super().__init__(original.host, original=original.id, by=by, request=NewFork(turn=turn, **request))
        self._turns[self.root] = turn - 1
        if self.now().kind == "task":
            self.write(task_slots.take_slot, self.host, RoleRef(self.scope, self.root, is_task=True))

    def _start(self, _, original, by, request):
        forked = self.write(forks.fork_run, self.host, by, original, request, forks.WorkspaceCopy(new_id("conv")))
        self.scope = forked.conversation_id
        return forked.run_id


def attempt(run, tool, role=None, **arguments):
    [step] = run.calls((tool, arguments), role=role)
    return step, run.claim(step)


def is_sent(progress):
    return isinstance(progress, Work) and isinstance(progress.job, RunTool)


def use(run, tool, result="ok", role=None, **arguments):
    step, work = attempt(run, tool, role, **arguments)
    if not is_sent(work):
        run.decide(step)
        work = run.claim(step)
    run.record(work, ToolAnswer(result))


def ended(host, *tools, **options):
    run = PlayedRun(host, **options)
    for tool in tools:
        use(run, tool, f"{tool} is done", amount=7)
    run.answer("Done.")
    return run


def asked_next(run):
    return [message.content for message in run.claim(run.next_turn()).job.request.messages]


def shown_as_sent(run, step):
    return [(each.run_id, each.arguments) for each in run.approval(step).already_sent or ()]


def test_a_fork_makes_the_turns_request_anew_and_leaves_the_original_alone(host):
    first = ended(host, "look")
    original = PlayedRun(host, conversation=first.scope)
    use(original, "pay")
    work = original.claim(original.next_turn())
    original.record(work, reply("Paid."))
    events = original.events()

    fork = Fork(original, 2)

    assert fork.claim(fork.next_turn()).job.request == work.job.request
    assert original.events() == events
    assert (fork.effects(), fork.now().usage.tool_calls, fork.now().forked_from.run_id) == ({}, 0, original.id)


def test_a_new_message_comes_last_and_the_current_release_is_the_default(host, database):
    original = ended(host, "look")
    publish(bank("Be brief."), database)

    current, same = asked_next(Fork(original, 2, text="Only half.")), asked_next(Fork(original, 2, release="same"))

    assert "Be brief." in current[0] and "Be brief." not in same[0]
    assert current[1:] == [*same[1:], "Only half."]


@pytest.mark.parametrize("change", [{"over": 5}, {"hooks": ("note",)}])
def test_the_same_release_is_refused_once_its_safeguards_have_changed(host, database, change):
    original = ended(host)
    publish(bank(**change), database)

    with pytest.raises(Conflict, match="have changed"):
        Fork(original, 1, release="same")


def test_only_a_turn_of_ones_own_ended_run_can_be_forked(host):
    with pytest.raises(Conflict, match="Wait for it to end"):
        Fork(PlayedRun(host), 1)
    with pytest.raises(NotFound):
        Fork(ended(host), 1, by=RITA)
    with pytest.raises(Invalid, match="from 1 to 2"):
        Fork(ended(host, "look"), 3)


def test_a_run_that_was_stopped_before_it_began_can_be_forked(host):
    original = PlayedRun(host)
    original.write(endings.stop_own_run, ANA, original.id)

    assert asked_next(Fork(original, 1))[1:] == ["Pay."]


def test_the_fork_of_a_run_that_never_began_has_its_later_messages_files_and_memories(host, database, write):
    PlayedRun(host).use_memory("remember", key="limit", value="five hundred")
    first = PlayedRun(host)
    first.send("See this.", upload(database, "The plan."))
    first.use_memory("recall", key="limit")
    first.answer("Done.")
    original = PlayedRun(host, conversation=first.scope)
    original.send("But only half.")
    write(endings.stop_own_run, ANA, original.id)

    fork = Fork(original, 1)
    request = fork.claim(fork.next_turn()).job.request

    assert [message.content for message in request.messages[-2:]] == ["Pay.", "But only half."]
    assert "s1" in request.messages[1].content and "read_material" in [tool.name for tool in request.tools]
    assert write(lambda db: db.get(RunRow, fork.id).memory_read == db.get(RunRow, first.id).memory_read != {})
    said = select(MessageRow.text).filter_by(conversation_id=fork.scope).order_by(MessageRow.seq)
    assert write(lambda db: db.scalars(said).all())[-1] == "But only half."


def test_a_fork_hears_of_a_receipt_for_a_call_that_it_took_over(host):
    original = PlayedRun(host)
    step = original.ruled_unsent("gated")
    original.answer("It was not paid.")
    earlier = Fork(original, 2)
    earlier.answer("It was not paid.")
    before_the_call = Fork(original, 1)
    before_the_call.answer("Nothing to do.")

    original.write(record_answer, step.operation_id, ToolAnswer({"paid": True}))

    def news(run):
        return sum("gated did take effect" in text for text in asked_next(run))

    assert [news(PlayedRun(host, conversation=each.scope)) for each in (earlier, before_the_call)] == [1, 0]
    assert [news(Fork(each, 2)) for each in (original, earlier)] == [1, 1]


def test_a_call_with_a_late_receipt_counts_once_the_news_is_deleted_with_the_original(host, write):
    original = PlayedRun(host)
    use(original, "undeclared")
    step = original.ruled_unsent("gated")
    original.answer("It was not paid.")
    fork = Fork(original, 3)
    fork.answer("It was not paid.")
    original.write(record_answer, step.operation_id, ToolAnswer({"paid": True}))

    write(erasure.erase, original.scope, None)

    for run in (Fork(fork, 3), PlayedRun(host, conversation=fork.scope)):
        again, _ = attempt(run, "gated")
        assert [(each.tool, each.status) for each in run.approval(again).already_sent or ()] == [("gated", "confirmed")]
    assert is_sent(attempt(Fork(fork, 3), "undeclared")[1])


def test_what_the_turns_own_hook_added_is_not_carried(database):
    original = PlayedRun(publish(bank(hooks=("note",)), database))
    hook = original.claim(original.next_turn())
    original.record(original.record(hook, HookAnswer("patched", patch={"context": "A note."})), reply("Done."))
    publish(bank(), database)

    assert asked_next(Fork(original, 1))[1:] == ["Pay."]


def test_a_summary_stands_where_it_stood(host):
    original = PlayedRun(host)
    use(original, "look")

    def summarise(db):
        run, root = db.get(forks.RunRow, original.id), db.get(contexts.RoleRow, original.root)
        contexts.append(db, run, root, "summary", {"through": (1, root.next_slot - 1), "content": "So far."})

    original.write(summarise)
    original.host.role_states.drop(original.root)
    use(original, "look", "later")
    original.answer("Done.")

    assert asked_next(Fork(original, 3))[1:] == ["Pay.", "So far.", "", "later"]


@pytest.mark.parametrize("tool", ["pay", "upsert", "undeclared"])
def test_the_owner_decides_on_a_repeat_whatever_its_arguments(host, tool):
    original = ended(host, tool)
    fork = Fork(original, 1)

    step, verdict = attempt(fork, tool, amount=8)

    assert verdict.next == "needs_approval"
    assert shown_as_sent(fork, step) == [(original.id, {"amount": 7})]
    with pytest.raises(NotFound):
        fork.decide(step, by=RITA)
    fork.decide(step, by=ANA)
    assert fork.claim(step).job.operation_id.startswith(fork.root)
    assert [effect.role for effect in fork.effects().values()] == ["admin"] * (tool == "pay")


@pytest.mark.parametrize("tool", ["gated", "tiered"])
def test_a_tools_own_approver_decides_on_its_repeat(host, tool):
    fork = Fork(ended(host, tool), 1)
    step, _ = attempt(fork, tool, amount=7)

    with pytest.raises(Forbidden):
        fork.decide(step, by=ANA)
    fork.decide(step)
    assert is_sent(fork.claim(step))


def test_reads_earlier_writes_and_the_workspace_ask_nobody(host):
    original = PlayedRun(host)
    use(original, "pay")
    use(original, "look")
    use(original, "write_file", path="a", content="b")
    original.answer("Done.")
    fork = Fork(original, 2)

    for tool, arguments in {"pay": {}, "look": {}, "upsert": {}, "write_file": {"path": "a", "content": "c"}}.items():
        _, work = attempt(fork, tool, **arguments)
        assert is_sent(work)
        fork.record(work, ToolAnswer("ok"))


def test_a_fork_of_a_fork_knows_what_each_sent(host):
    original = ended(host, "look", "pay")
    fork = Fork(original, 2)
    use(fork, "upsert")
    fork.answer("Not paid.")

    assert attempt(Fork(fork, 3), "pay")[1].next == "needs_approval"
    assert attempt(Fork(fork, 2), "upsert")[1].next == "needs_approval"
    assert "look is done" in asked_next(Fork(fork, 3))
    assert asked_next(Fork(fork, 1))[1:] == ["Pay."]


def test_of_two_racing_siblings_one_waits(host):
    original, both_ready = ended(host), threading.Barrier(2, timeout=30)
    siblings = [(fork := Fork(original, 1), fork.calls(("undeclared", {}))[0]) for _ in range(2)]

    def race(sibling):
        both_ready.wait()
        return is_sent(sibling[0].claim(sibling[1]))

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(race, siblings)) == [False, True]


def test_an_approval_that_did_not_show_a_siblings_payment_is_asked_for_again(host):
    original = ended(host)
    first, second = Fork(original, 1), Fork(original, 1)
    (one, _), (other, _) = attempt(first, "gated"), attempt(second, "gated")
    first.decide(one)
    second.decide(other)

    assert is_sent(first.claim(one))
    assert second.claim(other).next == "needs_approval"
    assert shown_as_sent(second, other) == [(first.id, {"amount": 1})]
    second.decide(other)
    second.record(second.claim(other), ToolAnswer("paid"))
    assert asked_next(second)[-1] == "paid"


def test_an_executors_write_counts_and_is_guarded(host):
    def delegate(run):
        step, verdict = attempt(run, "delegate", executor="clerk", task="Pay it.")
        return step, verdict.child_id

    original = PlayedRun(host)
    step, clerk = delegate(original)
    use(original, "pay", role=clerk)
    original.answer("Paid.", clerk)
    original.claim(step)
    original.answer("Done.")
    fork = Fork(original, 1)

    assert attempt(fork, "pay", delegate(fork)[1])[1].next == "needs_approval"
    assert is_sent(attempt(Fork(original, 2), "pay")[1])


def test_later_messages_and_tasks_count_and_are_guarded(host):
    original = ended(host)
    fork = Fork(original, 1)
    fork.answer("Nothing yet.")
    ended(host, "pay", conversation=original.scope)

    assert attempt(PlayedRun(host, conversation=fork.scope), "pay")[1].next == "needs_approval"
    assert attempt(PlayedTask(host, conversation=fork.scope), "pay")[1].next == "needs_approval"


def test_a_tool_that_was_renamed_since_it_was_sent_waits_too(host, database, write):
    original = ended(host, "upsert")
    original.host = publish(bank(upsert="save"), database)
    fork, outlasting = Fork(original, 1), Fork(original, 1)

    step, verdict = attempt(fork, "save")
    assert (verdict.next, [each.tool for each in fork.approval(step).already_sent]) == ("needs_approval", ["upsert"])
    assert is_sent(attempt(Fork(original, 1), "pay")[1])
    write(erasure.erase, original.scope, None)
    assert attempt(outlasting, "save")[1].next == "needs_approval"


def test_a_deleted_originals_payment_still_counts_without_its_arguments(host, write):
    original = ended(host, "look", "pay")
    fork = Fork(original, 2)
    write(erasure.erase, original.scope, None)

    step, _ = attempt(fork, "pay")

    assert shown_as_sent(fork, step) == [(original.id, None)]
    write(erasure.erase, fork.scope, None)
    assert write(lambda db: db.scalars(select(FamilyRow)).all()) == []


def test_only_a_result_from_before_the_turn_sources_a_value(host):
    original = PlayedRun(host)
    use(original, "look", {"iban": IBAN})
    original.answer("Done.")
    before, after = Fork(original, 1), Fork(original, 2)

    step, _ = attempt(before, "wire", iban=IBAN)

    assert before.operation(step).error.code == "unsourced_argument"
    assert is_sent(attempt(after, "wire", iban=IBAN)[1])


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_value_that_the_model_stored_is_not_sourced_by_a_fork(host, turn):
    original = PlayedRun(host)
    use(original, "store", iban=IBAN)
    use(original, "look", {"iban": IBAN})
    original.answer(f"It is {IBAN}.")
    fork = Fork(original, turn)
    use(fork, "look", {"iban": IBAN})

    step, _ = attempt(fork, "wire", iban=IBAN)

    assert fork.operation(step).error.code == "unsourced_argument"


def test_a_memory_that_has_changed_is_taken_out_of_the_fork_and_its_later_runs(host):
    writer, original = PlayedRun(host), PlayedRun(host)
    writer.use_memory("remember", key="limit", value="five hundred")
    original.use_memory("recall", key="limit")
    original.answer("Done.")
    early = Fork(original, 2)
    early.answer("Done.")
    assert "five hundred" in asked_next(Fork(original, 2))[-1]

    writer.use_memory("remember", key="limit", value="nine")

    for run in (Fork(original, 2), Fork(early, 2), PlayedRun(host, conversation=early.scope)):
        assert "five hundred" not in str(asked_next(run))


def test_a_deleted_file_is_hidden_and_erased_in_the_fork(host, database, write):
    file_id, original = upload(database, "The margin is secret."), PlayedRun(host)
    original.send("See this.", file_id)
    use(original, "look", "secret")
    original.answer("It is secret.")
    later = ended(host, conversation=original.scope)
    fork = Fork(later, 1)
    work = fork.claim(fork.next_turn())
    assert "read_material" in [tool.name for tool in work.job.request.tools]
    fork.record(work, reply("Still secret."))

    write(preparation.delete_file, ANA, file_id)
    write(preparation.note_file_changes, [file_id])

    assert write(lambda db: Visibility(db, ANA).hides(fork.id))
    with pytest.raises(Conflict, match="deleted"):
        Fork(later, 1)
    with pytest.raises(Conflict, match="deleted"):
        write(lambda db: record_run(db, ANA, later.id, raw=False))
    follow_file(database, file_id)
    kept = (
        select(EntryRow.body).filter_by(thread_id=fork.scope),
        select(MessageRow.text).filter_by(conversation_id=fork.scope),
        select(ForkRow.calls),
        select(ConversationRow.title),
    )
    assert "secret" not in str([write(lambda db, each=each: db.scalars(each).all()) for each in kept])


def test_a_call_whose_text_was_erased_before_the_fork_still_counts(host, database, write):
    original, file_id = ended(host), upload(database, "An invoice.")
    later = PlayedRun(host, conversation=original.scope)
    later.send("See this.", file_id)
    use(later, "undeclared")
    later.answer("Done.")
    write(preparation.delete_file, ANA, file_id)
    write(preparation.note_file_changes, [file_id])
    assert follow_file(database, file_id)
    fork = Fork(original, 1)

    step, _ = attempt(fork, "undeclared")

    assert shown_as_sent(fork, step) == [(later.id, None)]


def test_a_task_is_forked_unless_it_reviews_files(host, database):
    original = PlayedTask(host)
    use(original, "look", "seen")
    use(original, "pay")
    original.answer("Done.")
    review = PlayedTask(host, files=[upload(database, "An invoice.")])
    assert (original.now().forkable, review.now().forkable) == (True, False)
    review.write(endings.stop_own_run, ANA, review.id)

    assert asked_next(Fork(original, 1, text="Half."))[1:] == ["Check.", "Half."]
    assert asked_next(Fork(original, 2))[1:] == ["Check.", "", "seen"]
    assert attempt(Fork(original, 2), "pay")[1].next == "needs_approval"
    assert is_sent(attempt(Fork(original, 3), "pay")[1])
    with pytest.raises(Invalid, match="Start a new task"):
        Fork(review, 1)


def run_builtin(run, tool, **arguments):
    step, work = attempt(run, tool, **arguments)
    run.record(work, asyncio.run(Builtins(run.host.database, run.host.workspaces, run.host.settings).run(work.job)))
    return run.operation(step)


def test_a_goal_that_a_model_wrote_sources_nothing_in_the_tasks_fork(host):
    parent = PlayedRun(host)
    run_builtin(parent, "start_background_task", goal=f"Wire to {IBAN}.")
    parent.id = parent.write(lambda db: db.scalar(select(forks.RunRow.id).filter_by(kind="task")))
    parent.write(endings.stop_own_run, ANA, parent.id)
    fork = Fork(parent, 1)

    step, _ = attempt(fork, "wire", iban=IBAN)

    assert fork.operation(step).error.code == "unsourced_argument"


def test_a_fork_reads_on_in_a_result_that_was_cut(host):
    original = PlayedRun(host)
    step, work = attempt(original, "look")
    original.record(work, ToolAnswer("word " * 100_000 + "the end"))
    original.answer("Done.")

    read = run_builtin(Fork(original, 2), "read_result", result=step.operation_id, offset=499_990)

    assert "the end" in str(read.raw)


def test_a_recording_has_history_later_messages_and_what_an_approver_refused(host, write):
    run = PlayedRun(host, conversation=ended(host).scope)
    step, _ = attempt(run, "gated", amount=3)
    run.send("Hurry.")
    run.decide(step, "reject")
    run.claim(step)
    run.answer("Refused.")

    recording = write(lambda db: record_run(db, ANA, run.id, raw=False))

    assert [message.content for _, message in recording.opening] == ["Pay.", "Done.", "Pay."]
    assert recording.supplements == {2: ["Hurry."]}
    assert [(each.fate, each.error.code) for each in recording.calls] == [("refused", "approval_rejected")]
