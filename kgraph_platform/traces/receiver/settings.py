"""The `[receiver]` settings."""

from typing import ClassVar

from pydantic import ByteSize, Field, PositiveInt

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.serving import GuardedSettings, Port


class ReceiverSettings(GuardedSettings):
    table: ClassVar[str] = "receiver"
    risk: ClassVar[str] = "write to the graph"

    grpc_port: Port = Field(default=4317, description="The port for OTLP over gRPC.")
    http_port: Port = Field(
        default=4318, description="The port for OTLP over HTTP. It also answers `GET /healthz`."
    )
    pairing_wait: PositiveSeconds = Field(
        default=120, description="How long a span waits for its parent or children."
    )
    max_waiting_spans: PositiveInt = Field(
        default=1_000_000,
        description="The most spans that may wait. "
        "Beyond it, the oldest are dropped and counted as `dropped_early`.",
    )
    max_request_size: ByteSize = Field(
        default=ByteSize(32 << 20), description="The largest request, after decompression."
    )
    max_pending_series: PositiveInt = Field(
        default=200_000,
        description="Senders are asked to retry later once this many series of evidence wait to be written.",
    )
    max_call_series: PositiveInt = Field(
        default=50_000, description="The most series of each service-graph counter on `/metrics`."
    )
    flush_interval: PositiveSeconds = Field(default=1, description="How often evidence is written.")
