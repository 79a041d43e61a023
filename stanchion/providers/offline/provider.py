"""Decides what a request asks for, from the request alone."""

import asyncio

from stanchion.domain.messages import Message, ModelRequest, Reply, Usage
from stanchion.domain.prompts import SUMMARISE_HEADING
from stanchion.domain.text import estimate_tokens
from stanchion.providers.offline import chat, forms, review
from stanchion.providers.offline.transcript import Transcript
from stanchion.providers.port import OnOutput


class OfflineProvider:
    async def complete(self, request: ModelRequest, on_output: OnOutput) -> Reply:
        reply = await asyncio.to_thread(_reply, request)
        on_output(reply.message.content)
        return reply

    async def aclose(self) -> None:
        """There is nothing to release."""


def _reply(request: ModelRequest) -> Reply:
    transcript = Transcript(request)
    if transcript.question.startswith(SUMMARISE_HEADING):
        message = chat.summarise(transcript.question.partition("\n")[2])
    elif brief := transcript.brief():
        message = review.next_message(transcript, brief)
    elif schema := transcript.output_schema():
        message = forms.fill_form(schema, transcript.question)
    else:
        message = chat.next_message(transcript)
    usage = Usage(input_tokens=sum(map(_tokens, request.messages)), output_tokens=_tokens(message), estimated=True)
    return Reply(message=message, usage=usage)


def _tokens(message: Message) -> int:
    return estimate_tokens(message.content) + sum(estimate_tokens(call.arguments) for call in message.tool_calls)
