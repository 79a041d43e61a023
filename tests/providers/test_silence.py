import asyncio
import json
from contextlib import aclosing

import pytest

from stanchion.activities.jobs.model import ModelAttempt
from stanchion.domain.messages import ModelRequest
from stanchion.engine.work import AskModel
from stanchion.providers.catalog import Models
from stanchion.settings import Settings
from tests.providers.service import OPENING
from tests.support.stalling import watching_stalls

PATIENT = 60


def attempt(deltas, *, first_output=PATIENT, silence=PATIENT, ending=None):
    """Against a server that sends a delta every 50 ms, and then the ending, or else empty deltas without end."""

    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        pending = [{"delta": delta} for delta in deltas] + [{"finish_reason": ending}]
        try:
            while not writer.is_closing():
                choice = pending.pop(0) if pending else {"delta": {"content": "", "reasoning_content": ""}}
                writer.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
                if ending and not pending:
                    writer.write(b"data: [DONE]\n\n")
                await asyncio.sleep(0.05)
        finally:
            writer.close()

    async def run():
        async with watching_stalls(), await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with aclosing(Models(Settings(openai_base_url=url))) as models:
                job = AskModel(ModelRequest(model="openai-chat:m", messages=OPENING), first_output, silence, 1, False)
                return await ModelAttempt(models, None, None, job).make()

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("deltas", "limit", "fragment"),
    [([{"role": "assistant"}], "first_output", ""), ([{"content": "So"}], "silence", "So")],
)
def test_empty_chunks_are_silence_which_can_be_retried(deltas, limit, fragment):
    answer = attempt(deltas, **{limit: 0.4})

    assert (answer.result.retryable, answer.fragment, answer.had_output) == (True, fragment, bool(fragment))
    assert f"timeouts.{limit}_seconds" in answer.result.message


def test_a_reply_may_take_longer_than_the_limit_while_it_makes_progress():
    answer = attempt([{"reasoning_content": "Hm"}] * 30 + [{"content": "Yes"}], silence=1, ending="stop")

    assert answer.result.message.content == "Yes"
