"""The Chat Completions format: the request we write, and the chunks we accept."""

from typing import Any

from pydantic import BaseModel

from stanchion.domain.messages import Message, ModelRequest, ToolCall
from stanchion.providers import portable
from stanchion.providers.draft import Tokens

# The key in `Message.opaque`. It holds "message", fields of the message, and "calls", fields of each call in order.
OPAQUE_KEY = "openai-chat"

# OpenAI's reasoning models refuse `max_tokens`, and several other servers know nothing else.
_OPENAI_HOSTS = (".openai.com", ".azure.com")
_OPENAI_LONGEST_CALL_ID = 40


class FunctionDelta(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(BaseModel):
    index: int | None = None
    id: str | None = None
    function: FunctionDelta | None = None
    # Gemini's thought signature.
    extra_content: dict[str, Any] | None = None


class Delta(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[CallDelta] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None


class Choice(BaseModel):
    delta: Delta | None = None
    finish_reason: str | None = None


class PromptDetails(BaseModel):
    cached_tokens: Tokens | None = None


class ChunkUsage(BaseModel):
    prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(BaseModel):
    choices: list[Choice] | None = None
    usage: ChunkUsage | None = None
    error: Any = None


def request_body(request: ModelRequest, host: str) -> dict[str, Any]:
    is_openai = host.endswith(_OPENAI_HOSTS)
    if is_openai:
        request = portable.request(request, _OPENAI_LONGEST_CALL_ID)
    body: dict[str, Any] = {
        "model": request.model,
        "messages": [_message(message) for message in request.messages],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in request.tools]
    if request.max_output_tokens is not None:
        body["max_completion_tokens" if is_openai else "max_tokens"] = request.max_output_tokens
    return body


def _message(message: Message) -> dict[str, Any]:
    opaque = message.opaque.get(OPAQUE_KEY, {})
    written = {**opaque.get("message", {}), "role": message.role, "content": message.content}
    if message.tool_call_id is not None:
        written["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        written["content"] = message.content or None
        written["tool_calls"] = [_call(call) for call in message.tool_calls]
        for call, fields in zip(written["tool_calls"], opaque.get("calls", []), strict=False):
            call.update(fields)
    return written


def _call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": portable.arguments(call)}}
