from stanchion.engine.calls.write import record_answer
from stanchion.engine.work import ToolAnswer
from tests.support.by_hand import PlayedRun, publish_payer


def test_later_runs_are_told_once_of_each_receipt_that_overruled_a_person(database):
    run = PlayedRun(publish_payer(database))
    steps = [run.ruled_unsent("write") for _ in range(2)]
    run.answer("Neither was paid.")

    for step in steps:
        run.write(record_answer, step.operation_id, ToolAnswer({"paid": True}))

    PlayedRun(run.host, conversation=run.scope).answer("Both were paid.")
    later = PlayedRun(run.host, conversation=run.scope)
    told = [message.content for message in later.claim(later.next_turn()).job.request.messages]
    news = [text for text in told if "write did take effect" in text]
    assert [run.operation(step).call_id in text for step, text in zip(steps, news, strict=True)] == [True, True]
