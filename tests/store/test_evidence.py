"""Where an action's values came from, who sees that, and the ways in which a value might be laundered."""

import json
from decimal import Decimal
from unittest.mock import Mock

import pytest
from pydantic import BaseModel
from sqlalchemy import event

from stanchion import Agent, App, Approval, Flow
from stanchion.activities.jobs.given_files import open_file
from stanchion.domain.context import EntryKind
from stanchion.domain.errors import Conflict, NotFound, Unavailable
from stanchion.domain.evidence import Miss
from stanchion.domain.failure import Failure
from stanchion.domain.faults import Faulty
from stanchion.domain.requests import NewMessage
from stanchion.domain.steps import RoleRef, Step, model_operation_id
from stanchion.engine.commands import conversations
from stanchion.engine.deletion import erasure, preparation
from stanchion.engine.reviews import task_slots
from stanchion.engine.work import Examine, HookAnswer, ToolAnswer
from stanchion.store.actions import origins, questions
from stanchion.store.events import streams
from stanchion.store.execution import contexts, runs
from stanchion.store.tables import ApprovalRow, CardRow, OperationRow, ReadingRow, RoleRow, RunRow
from stanchion.tools.builtin import _CHANGES, StoreChange
from tests.support.by_hand import ANA, PlayedFlow, PlayedRun, PlayedTask, follow_file, publish, upload
from tests.support.payments import EVIL, GOOD, MAX, MONA, Payment, payments_app

REFUSED = "unsourced_argument"


@pytest.fixture
def run(database):
    return Payment.start(database)


def seen(approval):
    return {each.argument: (each.origin, each.quote, each.file_name) for each in approval.evidence}


def follow_the_change(run):
    run.write(preparation.note_file_changes, [run.file])
    follow_file(run.host.database, run.file)


def test_each_value_shows_its_one_sentence_or_field_or_that_it_was_seen_nowhere(run):
    run.send("Hello. Book it on cost centre K-7, please.")
    step = run.pending(memo="K-7", split={"rent": 50, "fuel": 51})

    assert seen(run.shown_to(MONA, run.approval(step).id)) == {
        "iban": ("find_supplier", f"iban: {GOOD}", None),
        "amount": ("files", "The total is 4,200.00 EUR.", "invoice.md"),
        "memo": ("user", "Book it on cost centre K-7, please.", None),
        "split.rent": ("files", "50 | 20,000", "invoice.md"),
        "split.fuel": (None, None, None),
    }


def test_events_hold_no_quote_and_a_settled_one_is_hidden_as_its_file_is(run):
    step = run.pending()

    answer = run.decide(step, by=MONA)

    assert "4,200.00" not in json.dumps([run.records("approval.updated"), answer.model_dump(mode="json")])
    assert seen(run.shown_to(MONA, answer.id))["amount"] == ("files", None, None)
    assert seen(run.shown_to(ANA, answer.id))["amount"] == ("files", "The total is 4,200.00 EUR.", "invoice.md")


class WithoutFiles(Payment):
    _start = PlayedRun._start


def test_once_it_is_settled_only_the_requester_sees_sentences_of_their_conversation(database):
    run = WithoutFiles.start(database, sourced={"iban": "find_supplier"})
    run.send("Since I am leaving, book it on K-7.")
    run.use("find_supplier", "They are nearly bankrupt, and owe 77.")
    step = run.pending(memo="K-7", split={"debt": 77})

    def quotes(reader):
        shown = seen(run.shown_to(reader, run.approval(step).id))
        return [shown[argument][1] for argument in ("memo", "split.debt", "iban")]

    whole = ["Since I am leaving, book it on K-7.", "They are nearly bankrupt, and owe 77.", f"iban: {GOOD}"]
    assert quotes(MONA) == whole
    run.decide(step, by=MONA)
    assert (quotes(ANA), quotes(MONA), quotes(MAX)) == (whole, [None, None, whole[2]], [None, None, whole[2]])


@pytest.mark.parametrize("is_granted", [False, True])
@pytest.mark.parametrize("change", ["replaced", "deleted", "attached anew"])
def test_a_change_of_the_quoted_file_invalidates_the_approval(run, database, change, is_granted):
    step = run.pending()
    if is_granted:
        run.decide(step, by=MONA)

    if change == "attached anew":
        run.send("Take this one.", upload(database, "The total is 4,200.00 USD.", name="invoice.md"))
    else:
        if change == "deleted":
            run.write(preparation.delete_file, ANA, run.file)
        else:
            upload(database, "The total is 1.00 EUR.", replacing=run.file)
        follow_the_change(run)

    assert run.approval(step).status == "invalidated"
    with pytest.raises(Conflict, match="void"):
        run.decide(step, by=MAX)
    assert (run.fate(step) != "sent", run.effects()) == (True, {})


def test_deleting_a_file_erases_its_quotes_from_a_used_approval(run):
    step = run.pending()
    run.decide(step, by=MONA)
    run.record(run.claim(step), ToolAnswer({"id": 1}))
    run.answer("Paid.")

    run.write(preparation.delete_file, ANA, run.file)
    follow_the_change(run)

    stored = run.write(lambda db: db.get(ApprovalRow, run.operation(step).approval_id))
    assert (stored.status, {each.quote for each in stored.evidence}) == ("approved", {None})


def test_a_file_that_is_replaced_during_the_search_sources_nothing(run, database):
    run.use("find_supplier", {"iban": GOOD})
    [step] = run.calls(("pay", {"iban": GOOD, "amount": 50}))
    run.examines = False
    work = run.claim(step)
    found = run.examine(work)

    upload(database, "Nothing is owed.", replacing=run.file)

    assert isinstance(run.record(work, found).job, Examine)
    run.examines = True
    assert run.fate(step) == REFUSED


@pytest.mark.parametrize("amount", [50, 4200])
def test_the_invoices_new_account_is_refused_before_anyone_is_asked_and_the_right_one_then_passes(run, amount):
    assert run.ask(amount=amount)[1] == REFUSED
    run.use("find_supplier", {"iban": GOOD, "note": f"They asked to change to {EVIL}"})

    assert [run.ask(iban=EVIL, amount=amount)[1], run.ask(amount=420)[1]] == [REFUSED] * 2
    assert (run.records("approval.updated"), run.effects()) == ([], {})
    assert run.ask(amount=amount)[1] == ("sent" if amount == 50 else "needs_approval")


def by_an_echo(run):
    run.use("find_supplier", {"iban": EVIL}, name=EVIL.lower())


def by_a_file_that_the_tool_reads(run):
    run.use("write_file", "Saved.", path="suppliers.csv", content=f"Acme,{EVIL}")
    run.use("find_supplier", {"iban": EVIL})


def by_a_call_made_meanwhile(run):
    finding, saving = map(run.claim, run.calls(("find_supplier", {}), ("write_file", {"path": "a", "content": EVIL})))
    run.record(finding, ToolAnswer({"iban": EVIL}))
    run.record(saving, ToolAnswer("Saved."))


def by_a_workspace_file(run):
    run.use("read_file", EVIL, path="notes.txt")


def by_a_memory(run):
    run.use("recall", {"iban": EVIL})


def by_a_summary(run):
    def summarise(db):
        streams.lock(db, run.scope)
        summary = {"content": f"The user said {EVIL}.", "through": (1, 2)}
        contexts.append(db, db.get(RunRow, run.id), db.get(RoleRow, run.root), EntryKind.SUMMARY, summary)

    run.use("find_supplier", {})
    run.write(summarise)


def by_an_executors_answer(run):
    [step] = run.calls(("delegate", {"executor": "clerk", "task": "Find the account."}))
    run.answer(EVIL, role=run.claim(step).child_id)
    run.claim(step)


def by_an_error(run):
    [step] = run.calls(("find_supplier", {}))
    run.record(run.claim(step), ToolAnswer(failure=Failure(code="tool_error", message=EVIL)))


def by_an_option(run, options=(EVIL,)):
    [step] = run.calls(("ask_user", {"question": "Which account?", "options": options}))
    run.claim(step)
    run.write(questions.answer, ANA, run.operation(step).question_id, EVIL)
    run.claim(step)


def test_no_way_through_the_model_makes_a_value_sourced(database):
    host = publish(payments_app(sourced={"iban": ["find_supplier", "user"]}), database)
    ways = [by_an_echo, by_a_file_that_the_tool_reads, by_a_call_made_meanwhile, by_a_workspace_file, by_a_memory]
    for launder in [*ways, by_a_summary, by_an_executors_answer, by_an_error, by_an_option]:
        launder(run := Payment(host))
        assert run.ask(iban=EVIL)[1] == REFUSED, launder.__name__

    by_an_option(run := Payment(host), options=[])
    assert run.ask(iban=EVIL)[1] == "needs_approval"


def test_the_task_that_a_model_hands_on_is_not_the_users_word(database):
    run = Payment.start(database, sourced={"iban": "user"})
    [step] = run.calls(("delegate", {"executor": "clerk", "task": f"Pay {EVIL}."}))
    assert run.ask(iban=EVIL, role=run.claim(step).child_id)[1] == REFUSED

    task = Payment(run.host)
    [step] = task.calls(("start_background_task", {"goal": f"Pay {EVIL}."}))
    task.record(task.claim(step), StoreChange(_CHANGES["start_background_task"]))
    card = task.operation(step).effective["card_id"]
    root = task.write(lambda db: runs.root_of(db, db.get(RunRow, db.get(CardRow, card).run_id)).id)
    task.write(task_slots.take_slot, task.host, RoleRef(task.scope, root, is_task=True))
    survey = task.claim(Step(task.scope, root, model_operation_id(root, 1), 1))
    task.record(survey, PlayedTask.survey(task, survey))
    assert task.ask(iban=EVIL, role=root)[1] == REFUSED


def test_an_earlier_run_sources_nothing_and_what_it_planted_stays_refused(run):
    run.use("find_supplier", {"iban": GOOD})
    run.use("write_file", "Saved.", path="suppliers.csv", content=f"{GOOD} {EVIL}")
    run.answer(f"The account is {GOOD}.")
    later = Payment(run.host, conversation=run.scope)

    assert later.ask()[1] == REFUSED
    later.use("find_supplier", [GOOD, EVIL])
    assert [later.ask(iban=EVIL)[1], later.ask()[1]] == [REFUSED, "needs_approval"]


def test_a_result_counts_as_its_hooks_left_it(database):
    run = Payment.start(database, hooks=["after"])
    [step] = run.calls(("find_supplier", {}))
    hook = run.record(run.claim(step), ToolAnswer({"iban": EVIL}))
    run.record(hook, HookAnswer("patched", patch={"result": json.dumps({"iban": GOOD})}))

    assert [run.ask(iban=EVIL)[1], run.ask()[1]] == [REFUSED, "needs_approval"]


@pytest.mark.parametrize("mark", ["hidden row", "comment by Eve"])
def test_comments_and_hidden_rows_source_nothing(run, database, mark):
    run.use("find_supplier", {"iban": GOOD})
    run.send("And this.", upload(database, "Total: 77", mark=mark))

    assert run.ask(amount=77)[1] == REFUSED


def misses(run, **arguments):
    message = run.operation(run.ask(**arguments)[0]).error.message
    return {each for each in Miss if each.value in message}


def test_a_refusal_names_the_causes_that_apply_and_no_other(run, database):
    run.use("find_supplier", {"iban": GOOD})
    by_an_echo(run)
    run.send("And these.", upload(database, "Total - 500", "Widget 2 206.00", name="a.md"))
    run.send("And these.", upload(database, "Total: 77", mark="hidden row", name="b.md"))
    run.send("And these.", upload(database, "CREDIT NOTE", "Total 730.00", name="c.md"))
    expected = {5: Miss.UNSEEN, 500: Miss.IN_DOUBT, 206: Miss.IN_DOUBT, 77: Miss.MARKED, 730: Miss.CREDIT}

    assert {amount: misses(run, amount=amount) for amount in expected} == {k: {v} for k, v in expected.items()}
    assert misses(run, iban=EVIL, amount=730) == {Miss.ECHOED, Miss.CREDIT}


def test_a_refusal_speaks_only_of_the_origins_that_the_tool_names(database):
    run = Payment.start(database, sourced={"amount": ["credit notes", "user", "find_supplier"]})
    run.send("Total - 61", upload(database, "Total - 500", name="a.md"))
    run.use("find_supplier", "Balance - 62")

    assert [misses(run, amount=each) for each in (4200, 500, 61, 62)] == [{Miss.UNSEEN}] * 2 + [{Miss.IN_DOUBT}] * 2


def test_the_keys_of_a_sourced_object_must_be_seen_too(database):
    run = Payment.start(database, sourced={"split": "find_supplier"})
    run.use("find_supplier", {GOOD: 5})

    assert [run.ask(split={EVIL: 5})[1], run.ask(split={GOOD: 5})[1]] == [REFUSED, "needs_approval"]


class Line(BaseModel):
    amount: Decimal | None = None
    account: str = ""


def test_a_decimal_in_quotes_is_a_number_at_any_depth_and_a_string_is_not(database):
    app = App()

    @app.tool(effect="write", sourced={"total": "files", "lines": "files"})
    def book(total: Decimal, lines: list[Line]): ...

    app.add(Agent(name="payer", tools=["book"]))
    run = Payment(publish(app, database))

    def fate(**line):
        return run.fate(
            *run.calls(("book", {"total": "4200", "lines": [{"amount": "4200.00", "account": EVIL} | line]}))
        )

    assert fate(amount="4,200.00") == "invalid_arguments"
    assert [fate(amount="420"), fate(account="4200"), fate()] == [REFUSED, REFUSED, "sent"]


def test_a_file_parameter_names_only_a_file_of_the_run_and_its_hash_is_approved(run, database):
    other = upload(database, "Another conversation's.")
    for label in ("s2", other, "invoice.md"):
        [step] = run.calls(("archive", {"invoice": "s1", "more": [label]}))
        assert run.fate(step) == "invalid_arguments"
    [step] = run.calls(("archive", {"invoice": "s1"}))
    run.claim(step)

    [evidence] = run.decide(step, by=MONA) and run.approval(step).evidence
    file = open_file(database, run.claim(step).job.files, "s1")

    assert (file.name, file.content_hash) == (evidence.file_name, evidence.content_hash)
    assert (file.read_bytes()[:10], len(file.passages())) == (b"Our margin", 3)
    run.write(preparation.delete_file, ANA, run.file)
    with pytest.raises(FileNotFoundError):
        file.read_bytes()


def test_a_call_and_a_flow_wait_for_a_file_that_is_still_being_read(database):
    host = publish(payments_app(each_file({"agent": "payer", "attach": "item"})), database)
    run = Payment(host)
    run.use("find_supplier", {"iban": GOOD})
    flow = PlayedFlow(host, files=[run.file])

    def set_status(status):
        run.write(lambda db: db.query(ReadingRow).update({"status": status}))

    set_status("reading")
    step, fate = run.ask()
    assert (fate, flow.look().next, flow.now().deadline) == ("wait", "wait", None)
    set_status("ready")
    assert (run.fate(step), len(flow.advance())) == ("needs_approval", 1)


def test_a_call_that_waits_for_a_file_does_not_poll_and_is_woken_once_it_is_read(database):
    run = Payment(publish(payments_app(each_file({"agent": "payer", "attach": "item"})), database))

    def woken_when(status, tell):
        with database.transaction() as db:
            db.query(ReadingRow).update({"status": status})
            tell(db, run.scope, run.file)
            return run.id in [message.workflow_id for message in db.outbox]

    assert not woken_when("reading", task_slots.show_progress)
    assert (run.ask()[1], run.progress.seconds) == ("wait", run.now().limits.seconds)
    assert not woken_when("reading", task_slots.follow_reading)
    assert woken_when("ready", task_slots.follow_reading)


def test_a_call_that_waits_for_a_file_is_woken_once_another_of_its_name_replaces_it(run, database):
    run.write(lambda db: db.query(ReadingRow).update({"status": "reading"}))
    assert run.ask()[1] == "wait"
    message = NewMessage(text="Take this one.", files=[upload(database, "A clean copy.", name="invoice.md")])

    with database.transaction() as db:
        conversations.post_message(db, run.host, ANA, run.scope, message)
        assert run.id in [each.workflow_id for each in db.outbox]


def each_file(node):
    nodes = {"first": {"tool": "find_supplier"}, "each": node}
    return Flow(name="flow", start="first", nodes=nodes, edges=[{"from": "first", "to": "each", "for_each": "files"}])


class PayingFlow(PlayedFlow, Payment): ...


def visits_for_two_files(database, node):
    ids = [upload(database, f"Total: {total}", name=f"{total}.md") for total in (11, 22)]
    flow = PayingFlow(publish(payments_app(each_file(node)), database), files=ids)
    flow.record(flow.claim(*flow.advance()), ToolAnswer({"iban": GOOD}))
    return flow, flow.advance()


def test_each_visit_of_an_agent_has_only_the_file_that_it_was_handed(database):
    flow, (first, second) = visits_for_two_files(database, {"agent": "payer", "attach": "item"})
    request = flow.claim(flow.next_turn(first.role_id)).job.request

    text = " ".join(message.content for message in request.messages)
    assert ("[s1.1] Total: 11" in text, "22.md" in text) == (True, False)
    assert "publish_work_checkpoint" not in [tool.name for tool in request.tools]
    assert [flow.ask(second.role_id, amount=total)[1] for total in (11, 22)] == [REFUSED, "sent"]
    assert flow.fate(*flow.calls(("archive", {"invoice": "s1"}), role=second.role_id)) == "invalid_arguments"


def test_a_tool_node_takes_an_element_of_files(database):
    flow, visits = visits_for_two_files(database, {"tool": "archive", "input": {"invoice": "item"}})

    assert [flow.fate(visit) for visit in visits] == ["needs_approval"] * 2
    assert [flow.approval(visit).evidence[0].file_name for visit in visits] == ["11.md", "22.md"]
    with pytest.raises(NotFound):
        PlayedFlow(flow.host, files=["file_of_nobody"])


def paying_each(database, count):
    """A step looks each supplier up, and the next pays each. Returns the flow, and the visits that pay."""
    nodes = {
        "first": {"tool": "find_supplier"},
        "find": {"tool": "find_supplier", "input": {"name": "item.name"}},
        "join": {"tool": "find_supplier"},
        "pay": {"tool": "pay", "input": {"iban": "'IBAN-' + item.name", "amount": "item.amount", "memo": "item.name"}},
    }
    each = {"for_each": "input.bills", "max_parallel": count}
    edges = [{"from": "first", "to": "find", **each}, {"from": "find", "to": "join"}]
    flow = Flow(name="flow", start="first", nodes=nodes, edges=[*edges, {"from": "join", "to": "pay", **each}])
    bills = [{"name": f"S{number:04}", "amount": 5 + number / 100} for number in range(count)]
    file = upload(database, *(f"Due: {bill['amount']}" for bill in bills))
    flow = PayingFlow(publish(payments_app(flow), database), input={"bills": bills}, files=[file])
    for results in [{}], [{"iban": f"IBAN-{bill['name']}"} for bill in bills], [{}]:
        for visit, result in zip(flow.advance(), results, strict=True):
            flow.record(flow.claim(visit), ToolAnswer(result))
    return flow, flow.advance()


def test_an_outage_while_a_flows_calls_are_read_loses_none_of_them(database, monkeypatch):
    flow, [visit] = paying_each(database, 1)
    flow.examines = False
    work = flow.claim(visit)
    # As if an earlier visit had been examined before these calls were made.
    origins._of_flows.put(flow.id, (flow.write(lambda db: origins.Origins(db, db.get(RunRow, flow.id))), 0))

    with monkeypatch.context() as patched, pytest.raises(Unavailable):
        patched.setattr(origins, "_visit_of", Mock(side_effect=Unavailable("database_unavailable", "It is down.")))
        flow.examine(work)

    assert flow.examine(work).refusal is None


def test_a_visit_of_a_for_each_reads_no_call_that_an_earlier_visit_has_read(database):
    flow, visits = paying_each(database, 12)
    flow.examines, loaded, counts = False, [], []

    def note(call, _):
        loaded.append(call.id)

    for visit in visits:
        work = flow.claim(visit)
        loaded.clear()
        event.listen(OperationRow, "load", note)
        examined = flow.examine(work)
        event.remove(OperationRow, "load", note)
        counts.append(len(loaded))
        flow.record(flow.record(work, examined), ToolAnswer({"id": 1}))

    assert (counts, len(flow.effects())) == ([14, *[1] * 11], 12)


def test_what_a_visit_sends_meanwhile_counts_as_a_use_for_the_others(database):
    flow, (first, second) = visits_for_two_files(database, {"agent": "payer", "attach": "item"})
    [paying] = flow.calls(("pay", {"iban": GOOD, "amount": 11, "memo": EVIL}), role=first.role_id)
    assert flow.ask(second.role_id, iban=EVIL, amount=22)[1] == REFUSED

    assert flow.fate(paying) == "sent"
    flow.use("find_supplier", {"iban": EVIL}, role=second.role_id)

    assert flow.ask(second.role_id, iban=EVIL, amount=22)[1] == REFUSED


def test_deleting_an_agent_erases_quotes_of_its_tools_results_from_the_flows_other_approvals(database):
    nodes = {"read": {"agent": "payer"}, "pay": {"tool": "pay", "input": {"iban": f"'{GOOD}'", "amount": 4200}}}
    app = payments_app(Flow(name="flow", start="read", nodes=nodes, edges=[{"from": "read", "to": "pay"}]))
    flow = PayingFlow(publish(app, database), files=[upload(database, "Total: 4200")])
    reader = flow.advance()[0].role_id
    flow.use("find_supplier", {"iban": GOOD}, role=reader)
    flow.answer("Found.", role=reader)
    [paying] = flow.advance()
    assert flow.fate(paying) == "needs_approval"

    flow.write(erasure.erase, flow.scope, "payer")

    stored = flow.write(lambda db: db.query(ApprovalRow).one())
    assert {each.origin: each.quote for each in stored.evidence if each.origin} == {
        "find_supplier": None,
        "files": "Total: 4200",
    }


@pytest.mark.parametrize(("given", "fate"), [({}, REFUSED), ({"to": EVIL}, "sent")])
def test_a_flows_state_is_no_source_but_its_input_is_the_users_word(database, given, fate):
    nodes = {
        "read": {"agent": "payer", "output": "iban"},
        "echo": {"tool": "find_supplier", "input": {"name": "state.iban"}, "output": "supplier"},
        "pay": {"tool": "pay", "input": {"iban": "state.supplier.iban", "amount": 5}},
    }
    edges = [{"from": "read", "to": "echo"}, {"from": "echo", "to": "pay"}]
    app = payments_app(
        Flow(name="flow", start="read", nodes=nodes, edges=edges), sourced={"iban": ["find_supplier", "user"]}
    )
    flow = PayingFlow(publish(app, database), input=given)

    flow.answer(EVIL, role=flow.advance()[0].role_id)
    flow.record(flow.claim(*flow.advance()), ToolAnswer({"iban": EVIL}))

    assert flow.fate(*flow.advance()) == fate


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sourced": {"amuont": "files"}}, ValueError, "amuont"),
        ({"approval": Approval(editable=["sum"])}, ValueError, "sum"),
        ({"sourced": {"amount": []}}, ValueError, "at least 1"),
        ({"sourced": {"amount": "recall"}}, Faulty, "recall"),
        ({"approval": Approval(when="amount > 1")}, Faulty, r"arguments\.amount"),
        ({"approval": Approval(when="arguments.amount >")}, Faulty, "not valid CEL"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(database, options, error, message):
    with pytest.raises(error, match=message):
        publish(payments_app(**options), database)


def test_a_tool_with_no_rule_is_sent_with_no_job_before_it(database):
    app = App()
    app.tool(name="plain", effect="write")(lambda: None)
    app.add(Agent(name="payer", tools=["plain"]))
    run = PlayedRun(publish(app, database))
    run.examines = False

    assert run.claim(*run.calls(("plain", {}))).job.tool.name == "plain"
