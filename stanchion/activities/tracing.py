"""A span for each job."""

from collections.abc import Awaitable, Callable

from opentelemetry.trace import Span, SpanKind

from stanchion import telemetry
from stanchion.domain.messages import ModelFailure, Reply
from stanchion.store.operations.work import AskModel, ModelAnswer, Outcome, RunHook, RunTool, ToolAnswer, Work

_PROVIDER_NAMES = {"openai-chat": "openai", "bedrock": "aws.bedrock", "google": "gcp.gemini", "mistral": "mistral_ai"}


async def traced(work: Work, do: Callable[[Work], Awaitable[Outcome]]) -> Outcome:
    name, kind, attributes = _describe(work)
    ids = {"stanchion.run.id": work.claim.run_id, "stanchion.operation.id": work.claim.step.operation_id}
    with telemetry.span(name, {**attributes, **ids, "gen_ai.conversation.id": work.claim.step.scope_id}, kind) as span:
        outcome = await do(work)
        _note_outcome(span, outcome, attributes)
        return outcome


def _describe(work: Work) -> tuple[str, SpanKind, dict[str, str]]:
    match work.job:
        case AskModel(request=request):
            prefix, _, model = request.model.partition(":")
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": _PROVIDER_NAMES.get(prefix, prefix),
                "gen_ai.request.model": model or prefix,
            }
            return f"chat {model or prefix}", SpanKind.CLIENT, attributes
        case RunTool(tool=tool):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name}
            return f"execute_tool {tool.name}", SpanKind.INTERNAL, attributes
        case RunHook(hook=hook):
            return f"{hook.point} {hook.name}", SpanKind.INTERNAL, {}
    return "tools/list", SpanKind.CLIENT, {}


def _note_outcome(span: Span, outcome: Outcome, attributes: dict[str, str]) -> None:
    match outcome:
        case ModelAnswer(result=Reply(usage=usage)) if usage is not None:
            for kind, count in (("input", usage.input_tokens), ("output", usage.output_tokens)):
                span.set_attribute(f"gen_ai.usage.{kind}_tokens", count)
                telemetry.tokens.record(count, {**attributes, "gen_ai.token.type": kind})
        case ModelAnswer(result=ModelFailure(code=code)):
            telemetry.mark_failed(span, code)
        case ToolAnswer(failure=failure) if failure is not None:
            telemetry.mark_failed(span, failure.code)
