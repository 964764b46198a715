"""OTLP's reply to an accepted request."""

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

RETRY_AFTER_SECONDS = 2


def accepted(rejected_spans: int) -> ExportTraceServiceResponse:
    if not rejected_spans:
        return ExportTraceServiceResponse()
    reason = "a span needs a service.name, a 16-byte trace id and an 8-byte span id"
    return ExportTraceServiceResponse(
        partial_success=ExportTracePartialSuccess(rejected_spans=rejected_spans, error_message=reason)
    )
