"""An OTLP/HTTP receiver on loopback, which keeps all that it is sent."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler
from threading import Thread

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from stanchion.stack.ports import LOOPBACK
from tests.support.local_server import LocalServer


@dataclass
class Span:
    name: str
    trace_id: str
    id: str
    parent_id: str
    attributes: dict
    failed: bool
    resource: dict


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


# Cached, since tests ask again and again while they wait.
@cache
def _spans_in(body):
    return [
        Span(
            span.name,
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
            _plain(span.attributes),
            span.status.code == span.status.STATUS_CODE_ERROR,
            _plain(process.resource.attributes),
        )
        for process in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in process.scope_spans
        for span in scope.spans
    ]


@cache
def _points_in(body, name):
    return [
        point
        for process in ExportMetricsServiceRequest.FromString(body).resource_metrics
        for scope in process.scope_metrics
        for metric in scope.metrics
        if metric.name == name
        for point in getattr(metric, metric.WhichOneof("data")).data_points
    ]


class Collector(LocalServer):
    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.bodies = {"/v1/traces": [], "/v1/metrics": []}

    def spans(self):
        return [span for body in self.bodies["/v1/traces"] for span in _spans_in(body)]

    def points(self, name, labels=None):
        """Every report of a metric with these labels, oldest first."""
        return [
            point
            for body in self.bodies["/v1/metrics"]
            for point in _points_in(body, name)
            if (labels or {}).items() <= _plain(point.attributes).items()
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies[self.path].append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def running_collector():
    with Collector() as collector:
        Thread(target=collector.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield collector
        finally:
            collector.shutdown()
