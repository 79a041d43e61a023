"""How ids and decisions are written into a history: as plain JSON, without the fields that hold their default."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    BinaryNullPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    EncodingPayloadConverter,
)

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class _CompactJson(EncodingPayloadConverter):
    """Temporal's own converter reads the same payloads, but works out a dataclass's types anew for each."""

    encoding = "json/plain"

    def to_payload(self, value: Any) -> Payload:
        data = _adapter(type(value)).dump_json(value, exclude_defaults=True)
        return Payload(metadata={"encoding": self.encoding.encode()}, data=data)

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        return _adapter(type_hint or object).validate_json(payload.data)


class _Payloads(CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(BinaryNullPayloadConverter(), _CompactJson())


CONVERTER = DataConverter(payload_converter_class=_Payloads)
