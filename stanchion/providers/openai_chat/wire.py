"""The Chat Completions format: the request we write, and the chunks we accept."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, Field

from stanchion.domain.messages import Message, ModelRequest, ToolCall

# The key in `Message.opaque`. It holds "message", fields of the message, and "calls", fields of each call in order.
OPAQUE_KEY = "openai-chat"

# OpenAI's reasoning models refuse `max_tokens`, and several other servers know nothing else.
_OPENAI_HOSTS = (".openai.com", ".azure.com")

_Tokens = Annotated[int, Field(ge=0, lt=2**31)]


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
    cached_tokens: _Tokens | None = None


class ChunkUsage(BaseModel):
    prompt_tokens: _Tokens | None = None
    completion_tokens: _Tokens | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(BaseModel):
    choices: list[Choice] | None = None
    usage: ChunkUsage | None = None
    error: Any = None


def request_body(request: ModelRequest, host: str) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": request.model,
        "messages": [_message(message) for message in request.messages],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in request.tools]
    if request.max_output_tokens is not None:
        body["max_completion_tokens" if host.endswith(_OPENAI_HOSTS) else "max_tokens"] = request.max_output_tokens
    return body


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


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
    # Servers parse earlier calls for their chat template, and would refuse every request after a broken one.
    arguments = call.arguments if is_json_object(call.arguments) else json.dumps({"invalid_json": call.arguments})
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
