"""The order of a reply's reasoning, text and calls, kept so that they can go back as they came.

A layout holds no copy of the text or of a call. Those are read from the message, so a hook's rewrite always wins.
"""

from dataclasses import dataclass
from typing import Any

from stanchion.domain.messages import Message, ToolCall
from stanchion.providers.draft import Part, joined


@dataclass(frozen=True)
class Reasoning:
    text: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Text:
    text: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Call:
    call: ToolCall
    fields: dict[str, Any]


Block = Reasoning | Text | Call


def record(provider: str, model: str, parts: list[Part]) -> dict[str, Any]:
    """The value for `Message.opaque`."""
    if not any(part.fields or part.kind == "reasoning" for part in parts):
        return {}
    return {provider: {"model": model, "parts": [_place(part) for part in parts]}}


def blocks(provider: str, model: str, message: Message) -> list[Block]:
    """An assistant message in its first order, without blank text, which APIs refuse."""
    layout = message.opaque.get(provider, {})
    # Only the model that sealed a piece of reasoning can read it, and another may refuse the request.
    places = layout["parts"] if layout.get("model") == model else []
    texts, calls = iter(_split(message.content, places)), iter(message.tool_calls)
    found: list[Block] = []
    for place in places:
        if place["kind"] == "reasoning":
            found.append(Reasoning(place["text"], place["fields"]))
        elif place["kind"] == "text":
            found.append(Text(next(texts), place["fields"]))
        elif call := next(calls, None):
            found.append(Call(call, place["fields"]))
    found += [Call(call, {}) for call in calls]
    # Text that a hook gave to a reply which had none goes where a model would have put it.
    first_call = next((at for at, block in enumerate(found) if isinstance(block, Call)), len(found))
    found[first_call:first_call] = [Text(text, {}) for text in texts]
    found = [block for block in found if not isinstance(block, Text) or block.text.strip()]
    # Reasoning is refused without what it led to, which the output cap or a last turn may have removed.
    while found and isinstance(found[-1], Reasoning):
        found.pop()
    return found


def _place(part: Part) -> dict[str, Any]:
    place: dict[str, Any] = {"kind": part.kind, "fields": part.fields}
    if part.kind == "reasoning":
        place["text"] = joined(part.pieces)
    elif part.kind == "text":
        place["length"] = sum(map(len, part.pieces))
    return place


def _split(text: str, places: list[dict[str, Any]]) -> list[str]:
    lengths = [place["length"] for place in places if place["kind"] == "text"]
    if sum(lengths) != len(text):
        return [*[""] * (len(lengths) - 1), text]
    pieces, start = [], 0
    for length in lengths:
        pieces.append(text[start : start + length])
        start += length
    return pieces
