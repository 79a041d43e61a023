"""A server's result as the JSON value that hooks, records and the model see."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp.types import (
    AudioContent,
    CallToolResult,
    ContentBlock,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from stanchion.domain.schemas import digest, parse_json
from stanchion.domain.text import counted


def result_value(result: CallToolResult) -> Any:
    texts = [_as_text(block) for block in result.content]
    structured = result.structured_content
    if structured is None:
        return "\n".join(texts)
    # Servers repeat structured content as text, for older clients. The model need not read it twice.
    known = {digest(part) for part in _parts(structured)}
    news = [text for text in texts if known.isdisjoint(map(digest, _readings(text)))]
    return {"structured": structured, "text": "\n".join(news)} if news else structured


def _parts(structured: Any) -> Iterator[Any]:
    yield structured
    for value in structured.values() if isinstance(structured, dict) else [structured]:
        yield value
        if isinstance(value, list):
            yield from value


def _readings(text: str) -> Iterator[Any]:
    yield text
    with suppress(ValueError):
        yield parse_json(text)


def _as_text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, ImageContent | AudioContent):
        return _left_out(block.mime_type, block.data)
    if isinstance(block, ResourceLink):
        return f"[link to {block.uri}: {block.description or block.name}]"
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _left_out(f"{resource.uri}, {resource.mime_type or 'binary'}", resource.blob)


def _left_out(what: str, base64: str) -> str:
    return f"[{what}, {counted(len(base64.rstrip('=')) * 3 // 4, 'byte')}, not shown]"
