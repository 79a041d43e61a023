"""Chunks to one reply, whichever way a server cuts them."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from stanchion.domain.messages import Message, ModelFailure, Reply, ToolCall, Usage
from stanchion.domain.text import storable, storable_json
from stanchion.providers.endpoint import Endpoint
from stanchion.providers.openai_chat.wire import (
    OPAQUE_KEY,
    CallDelta,
    Chunk,
    ChunkUsage,
    Delta,
    FunctionDelta,
    is_json_object,
)
from stanchion.providers.port import OnOutput

# What a call counts towards the size limit beyond its text, so that empty calls cannot pile up for free.
_CALL_BYTES = 32
_TEXT_OF_DETAIL = {"reasoning.text": "text", "reasoning.summary": "summary"}


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    parts: list[str] = field(default_factory=list)
    opaque: dict[str, Any] = field(default_factory=dict)
    # It began with the id and name of the call before it. Without arguments of its own, it was only an echo.
    repeats_header: bool = False

    def is_whole(self) -> bool:
        return bool(self.parts) and self.parts[-1].rstrip()[-1:] in ("", "}") and is_json_object("".join(self.parts))

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Whether a piece under this call's index starts another call. Neither index nor id can be trusted alone."""
        if not (name and self.name):
            return False
        if name != self.name or (call_id and self.id and call_id != self.id):
            return True
        return arguments.lstrip()[:1] in ("", "{") and self.is_whole()


class ReplyReader:
    def __init__(self, endpoint: Endpoint, on_output: OnOutput, max_bytes: int) -> None:
        self._endpoint = endpoint
        self._on_output = on_output
        self._bytes_left = max_bytes
        self._text: list[str] = []
        self._half_character = ""
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._reasoning: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[dict[str, Any]] = []
        self._usage: Usage | None = None
        self._finish_reason: str | None = None
        self._has_choice = False
        self._done = False

    def read(self, data: str) -> bool:
        """Take one event's data, and return whether it was the last."""
        if data.strip() == "[DONE]":
            self._done = True
            return True
        chunk = self._parse(data)
        if chunk.usage:
            self._usage = _usage(chunk.usage) or self._usage
        visible = ""
        if chunk.choices:
            choice = chunk.choices[0]
            self._has_choice = True
            self._finish_reason = choice.finish_reason or self._finish_reason
            if choice.delta:
                visible = self._add(choice.delta)
        self._on_output(visible)
        return False

    def text(self) -> str:
        return "".join(self._text) + storable(self._half_character)

    def reply(self) -> Reply:
        calls = [call for call in self._calls if call.parts or (call.name and not call.repeats_header)]
        self._require_proper_end(calls)
        truncated = self._finish_reason == "length"
        if truncated:
            calls = [call for call in calls if call.is_whole()]
        if not all(call.name for call in calls):
            raise self._endpoint.nonsense("a tool call without a name")
        message = Message(
            role="assistant",
            content=self.text(),
            tool_calls=[
                ToolCall(id=storable(call.id), name=storable(call.name), arguments=_join(call.parts) or "{}")
                for call in calls
            ],
            opaque=self._opaque(calls),
        )
        return Reply(message=message, usage=self._usage, truncated=truncated)

    def _require_proper_end(self, calls: list[_Call]) -> None:
        # Some servers give no finish reason, but a gateway may also write [DONE] after losing its own upstream.
        if not self._finish_reason and not (self._done and all(call.is_whole() for call in calls)):
            raise self._endpoint.cut()
        if not self._has_choice:
            raise self._endpoint.nonsense("a stream with no reply in it")
        if self._finish_reason in ("error", "abort"):
            raise self._endpoint.reported(f"finish reason: {self._finish_reason}")
        if self._finish_reason == "content_filter":
            raise ModelFailure("The provider's content filter stopped the reply. Reword the request.")

    def _parse(self, data: str) -> Chunk:
        try:
            # Pydantic's own JSON parser refuses half a surrogate pair, which a chunk may end in.
            chunk = Chunk.model_validate(json.loads(data))
        except (ValueError, RecursionError):
            raise self._endpoint.nonsense("an event that is not a Chat Completions chunk", data) from None
        if chunk.error:
            raise self._endpoint.reported(data)
        return chunk

    def _add(self, delta: Delta) -> str:
        for piece in delta.tool_calls or ():
            self._add_to_call(piece)
        for name, thought in (("reasoning", delta.reasoning), ("reasoning_content", delta.reasoning_content)):
            if thought:
                self._count(thought)
                self._reasoning[name].append(thought)
        if delta.reasoning_details:
            self._count(json.dumps(delta.reasoning_details))
            self._details += delta.reasoning_details
        return self._add_text(delta.content or delta.refusal or "")

    def _add_text(self, text: str) -> str:
        self._count(text)
        text, self._half_character = self._half_character + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        if visible := _join([text]):
            self._text.append(visible)
        return visible

    def _add_to_call(self, piece: CallDelta) -> None:
        function = piece.function or FunctionDelta()
        call_id, name = piece.id or "", function.name or ""
        arguments = json.dumps(function.arguments) if isinstance(function.arguments, dict) else function.arguments or ""
        call = self._call_at.get(piece.index)
        if call is None or call.is_followed_by(call_id, name, arguments):
            repeats_header = call is not None and name == call.name and call_id in ("", call.id)
            call = self._call_at[piece.index] = _Call(repeats_header=repeats_header)
            self._calls.append(call)
            self._count(call_id + name, overhead=_CALL_BYTES)
        call.id = call.id or call_id
        call.name = call.name or name
        if arguments:
            self._count(arguments)
            call.parts.append(arguments)
        if piece.extra_content:
            self._count(json.dumps(piece.extra_content))
            call.opaque["extra_content"] = piece.extra_content

    def _count(self, text: str, overhead: int = 0) -> None:
        """The limit is on what is kept. Bytes on the wire are mostly framing, some 200 for each token."""
        self._bytes_left -= len(text.encode(errors="replace")) + overhead
        if self._bytes_left < 0:
            raise self._endpoint.too_large()

    def _opaque(self, calls: list[_Call]) -> dict[str, Any]:
        fields: dict[str, Any] = {name: _join(parts) for name, parts in self._reasoning.items()}
        if self._details:
            fields["reasoning_details"] = _join_details(self._details)
        if not fields and not any(call.opaque for call in calls):
            return {}
        return {OPAQUE_KEY: storable_json({"message": fields, "calls": [call.opaque for call in calls]})}


def _join(parts: list[str]) -> str:
    """Storable text, with the surrogate pairs mended that were split between parts."""
    return storable("".join(parts).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))


def _join_details(pieces: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A signature covers a whole block of reasoning, so the block has to go back in one piece."""
    blocks: list[dict[str, Any]] = []
    for (kind, _), group in groupby(pieces, lambda piece: (str(piece.get("type")), piece.get("index"))):
        if text_field := _TEXT_OF_DETAIL.get(kind):
            run = list(group)
            block = {name: value for piece in run for name, value in piece.items() if value not in (None, "")}
            blocks.append(block | {text_field: _join([str(piece.get(text_field) or "") for piece in run])})
        else:
            blocks += group
    return blocks


def _usage(reported: ChunkUsage) -> Usage | None:
    # No real request has zero tokens. Taking that at its word would let a run spend without limit.
    if not (reported.prompt_tokens or reported.completion_tokens):
        return None
    details = reported.prompt_tokens_details
    return Usage(
        input_tokens=reported.prompt_tokens or 0,
        output_tokens=reported.completion_tokens or 0,
        cached_tokens=(details and details.cached_tokens) or 0,
    )
