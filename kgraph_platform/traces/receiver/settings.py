"""The `[receiver]` settings."""

from typing import ClassVar

from pydantic import ByteSize, PositiveInt

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.serving import GuardedSettings, Port


class ReceiverSettings(GuardedSettings):
    table: ClassVar[str] = "receiver"
    risk: ClassVar[str] = "write to the graph"

    grpc_port: Port = 4317
    http_port: Port = 4318
    pairing_wait: PositiveSeconds = 120
    max_waiting_spans: PositiveInt = 1_000_000
    max_request_size: ByteSize = ByteSize(32 << 20)
    max_pending_series: PositiveInt = 200_000
    max_call_series: PositiveInt = 50_000
    flush_interval: PositiveSeconds = 1
