"""Responses events to one reply."""

import json

from stanchion.domain.messages import Reply
from stanchion.providers import layout
from stanchion.providers.draft import Draft, usage_of
from stanchion.providers.openai_responses.wire import BETWEEN_MESSAGES, OPAQUE_KEY, Event, Item, ResponseUsage
from stanchion.providers.port import OnOutput

# These come before the model has read the request, so they are no sign of output.
_NOT_OUTPUT = ("response.created", "response.queued", "response.in_progress", "keepalive")
_ENDS = ("response.completed", "response.incomplete")


class ReplyReader:
    def __init__(self, draft: Draft, on_output: OnOutput) -> None:
        self._draft = draft
        self._on_output = on_output
        self._spoken: set[int | None] = set()
        self._end: Event | None = None

    def read(self, data: str) -> bool:
        """Take one event's data, and return whether it was the last."""
        if data.strip() == "[DONE]":
            return True
        event = self._draft.parse(data, Event, "a Responses event")
        if event.type == "error" or event.error:
            raise self._draft.failures.reported(data)
        if event.type == "response.failed":
            raise self._draft.failures.reported(json.dumps(event.response.error or "no reason given"))
        if not event.type:
            raise self._draft.failures.nonsense("an event that is not a Responses event", data)
        if event.type in _ENDS:
            self._end = event
        elif event.type not in _NOT_OUTPUT:
            self._on_output(self._add(event))
        return self._end is not None

    def reply(self, model: str) -> Reply:
        if self._end is None:
            raise self._draft.failures.cut()
        response = self._end.response
        if response.incomplete_details and response.incomplete_details.reason == "content_filter":
            raise self._draft.failures.filtered()
        truncated = self._end.type == "response.incomplete"
        used = response.usage or ResponseUsage()
        cached = used.input_tokens_details.cached_tokens if used.input_tokens_details else None
        usage = usage_of(used.input_tokens, used.output_tokens, cached)
        return self._draft.reply(usage, truncated, layout.record(OPAQUE_KEY, model, self._draft.parts(truncated)))

    def _add(self, event: Event) -> str:
        index, item = event.output_index, event.item
        match event.type:
            case "response.output_text.delta" | "response.refusal.delta":
                return self._add_text(index, event.delta)
            case "response.output_item.added" if item and item.type == "function_call":
                self._draft.add_to_call(index, item.call_id, item.name, None)
            case "response.function_call_arguments.delta":
                self._draft.add_to_call(index, None, None, event.delta)
            case "response.output_item.done" if item:
                return self._finish(index, item)
        return ""

    def _add_text(self, index: int | None, text: str) -> str:
        if not text:
            return ""
        gap = BETWEEN_MESSAGES if self._spoken and index not in self._spoken else ""
        self._spoken.add(index)
        return self._draft.add_text(index, gap + text)

    def _finish(self, index: int | None, item: Item) -> str:
        """A finished item repeats what was streamed of it, which may have been nothing."""
        draft, visible = self._draft, ""
        fields = item.model_dump(include={"id", "phase"}, exclude_none=True)
        if item.type == "function_call":
            if not (call := draft.part("call", index)).pieces:
                call = draft.add_to_call(index, item.call_id, item.name, item.arguments)
            draft.keep(call, fields)
        elif item.type == "message":
            if index not in self._spoken:
                said = (str(part.get("text") or part.get("refusal") or "") for part in item.content or ())
                visible = self._add_text(index, "".join(said))
            draft.keep(draft.part("text", index), fields)
        # With nothing but an id, reasoning would refer to a stored response, and none is stored.
        elif item.type == "reasoning" and (item.encrypted_content or item.content):
            draft.keep(draft.part("reasoning", index), item.model_dump(exclude_none=True))
        return visible
