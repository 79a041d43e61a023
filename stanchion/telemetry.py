"""Traces and metrics, by the GenAI conventions and without content. They cost next to nothing until `export` runs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from opentelemetry import context, metrics, propagate, trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.util.types import Attributes

_tracer, _meter = trace.get_tracer("stanchion"), metrics.get_meter("stanchion")

queue_time = _meter.create_histogram("stanchion.run.queue_time", "s", "From a run's creation to its first model call")
turns = _meter.create_counter("stanchion.turns", "{turn}", "Loops begun, by all roles")
takeovers = _meter.create_counter("stanchion.takeovers", "{operation}", "Calls resumed after their worker was lost")
tokens = _meter.create_histogram("gen_ai.client.token.usage", "{token}", "Tokens of one model call")

# For log lines.
current_run: ContextVar[str | None] = ContextVar("current_run", default=None)


@cache
def gauge(name: str) -> metrics._Gauge:
    return _meter.create_gauge(name)


def is_wanted() -> bool:
    return any(os.environ.get(f"OTEL_EXPORTER_OTLP{signal}_ENDPOINT") for signal in ("", "_TRACES", "_METRICS"))


@cache
def export() -> None:
    """Send to where OpenTelemetry's own variables say. The SDK flushes at exit."""
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "stanchion")})
    tracing = TracerProvider(resource=resource)
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(tracing)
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
