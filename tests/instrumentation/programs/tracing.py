"""The SDK's usual setup. The service's name and the receiver's address come from the environment."""

import sys

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def main(functions, *instrumentors):
    """Calls the function that the first argument names, with the other arguments."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    for instrumentor in instrumentors:
        instrumentor.instrument(raise_exception_on_conflict=True)
    name, *arguments = sys.argv[1:]
    functions[name](*arguments)
