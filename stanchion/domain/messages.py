"""What goes to a model and what comes back, in no provider's format."""

from typing import Any, Literal

from stanchion.domain.record import Record

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class ToolCall(Record):
    # Providers pass on the model's id as it came, even empty or repeated. The runtime makes it unique.
    id: str
    name: str
    # The model's own text, which need not be valid JSON.
    arguments: str


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[ToolCall] = []
    tool_call_id: str | None = None
    # Reasoning and signatures, by provider name, which go back to that provider unchanged.
    opaque: dict[str, Any] = {}


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class ModelRequest(Record):
    model: str
    messages: list[Message]
    tools: list[ToolSpec] = []
    max_output_tokens: int | None = None
    temperature: float | None = None
    reasoning_effort: ReasoningEffort | None = None
    # What a reply that calls no tool must fit. A provider enforces it where it can, and the host checks it anyway.
    output_schema: dict[str, Any] | None = None


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0
    # The part of `input_tokens` that was read from the provider's prompt cache.
    cached_tokens: int = 0
    # The part that was written to it, which may cost more than other input.
    cache_write_tokens: int = 0
    estimated: bool = False


class Reply(Record):
    message: Message
    usage: Usage | None = None
    # The model ran into its output cap.
    truncated: bool = False


class ModelFailure(Exception):
    """An attempt that gave no whole reply. `message` names cause and remedy, and holds no key."""

    def __init__(
        self,
        message: str,
        *,
        code: Literal["model_error", "context_overflow"] = "model_error",
        retryable: bool = False,
        retry_after: float | None = None,
        fragment: str = "",
        refusal: str = "",
        never_connected: bool = False,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.fragment = fragment
        # The server's own words, if it refused the request as invalid.
        self.refusal = refusal
        self.never_connected = never_connected
