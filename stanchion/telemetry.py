"""Traces, metrics and logged errors, all without content. Until `export` runs, the first two cost next to nothing."""

import logging
import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from opentelemetry import context, metrics, propagate, trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.util.types import Attributes

_tracer, _meter = trace.get_tracer("stanchion"), metrics.get_meter("stanchion")

# The buckets that the GenAI conventions advise. The default ones suit milliseconds.
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]
# Their spans hold URLs and error text, and ours cover the same work.
_MUTED_LIBRARIES = ("fastapi", "mcp-python-sdk")


def _histogram(name: str, unit: str, description: str, buckets: Sequence[float]) -> metrics.Histogram:
    return _meter.create_histogram(name, unit, description, explicit_bucket_boundaries_advisory=buckets)


queue_time = _histogram("stanchion.run.queue_time", "s", "From a run's creation to its first turn or step", _SECONDS)
model_time = _histogram("gen_ai.client.operation.duration", "s", "One attempt at a model call", _SECONDS)
tokens = _histogram("gen_ai.client.token.usage", "{token}", "Tokens of one model call", _TOKENS)
turns = _meter.create_counter("stanchion.turns", "{turn}", "Loops begun, by all roles")
takeovers = _meter.create_counter("stanchion.takeovers", "{operation}", "Calls resumed after their worker was lost")

# For log lines.
current_run: ContextVar[str | None] = ContextVar("current_run", default=None)

log = logging.getLogger(__name__)


@cache
def gauge(name: str) -> metrics._Gauge:
    return _meter.create_gauge(name)


def is_wanted() -> bool:
    return _has_endpoint("TRACES") or _has_endpoint("METRICS")


def _has_endpoint(signal: str) -> bool:
    return any(os.environ.get(f"OTEL_EXPORTER_OTLP{which}_ENDPOINT") for which in ("", f"_{signal}"))


@cache
def export() -> None:
    """Send to where OpenTelemetry's own variables say. The SDK flushes at exit."""
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Tracing(TracerProvider):
        def get_tracer(self, instrumenting_module_name: str, *args: Any, **kwargs: Any) -> trace.Tracer:
            if instrumenting_module_name in _MUTED_LIBRARIES:
                return trace.NoOpTracer()
            return super().get_tracer(instrumenting_module_name, *args, **kwargs)

    resource = Resource.create({"service.name": "stanchion"}).merge(OTELResourceDetector().detect())
    # An exporter with no endpoint would send to a port of this machine.
    if _has_endpoint("TRACES"):
        tracing = Tracing(resource=resource)
        tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(tracing)
    if _has_endpoint("METRICS"):
        metrics.set_meter_provider(MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], resource))


@contextmanager
def span(name: str, attributes: Attributes, kind: SpanKind = SpanKind.INTERNAL) -> Iterator[Span]:
    # An exception's text is content.
    with _tracer.start_as_current_span(
        name, kind=kind, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as started:
        yield started


def mark_failed(failed: Span, code: str) -> None:
    failed.set_attribute("error.type", code)
    failed.set_status(StatusCode.ERROR)


def log_without_message(what: str, error: BaseException) -> None:
    """An exception's text may hold a document's words or a secret. Its type and frames do not."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())


def log_ids() -> dict[str, str]:
    """Those of the run, trace and span that there are at this point."""
    ids = {"run_id": run_id} if (run_id := current_run.get()) else {}
    if (here := trace.get_current_span().get_span_context()).is_valid:
        ids |= {"trace_id": trace.format_trace_id(here.trace_id), "span_id": trace.format_span_id(here.span_id)}
    return ids


def current_trace() -> str | None:
    carrier: dict[str, str] = {}
    propagate.inject(carrier)
    return carrier.get("traceparent")


@contextmanager
def continuing(traceparent: str | None) -> Iterator[None]:
    carrier: Mapping[str, str] = {"traceparent": traceparent} if traceparent else {}
    token = context.attach(propagate.extract(carrier))
    try:
        yield
    finally:
        context.detach(token)
