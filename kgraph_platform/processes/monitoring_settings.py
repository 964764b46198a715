"""The `[monitoring]` table, and the ports that the parts of one `kgraph up` get."""

import zlib
from itertools import chain
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from kgraph_platform.errors import KgraphError
from kgraph_platform.ports import is_free
from kgraph_platform.processes.running import recorded_port
from kgraph_platform.serving import ListenSettings, Port, is_loopback
from kgraph_platform.settings import Settings

# Scrape configurations rely on this order.
_PARTS = ("receiver", "indexer", "gremlin", "jobmanager", "taskmanager")
# These lie below the ephemeral ports, one of which could be taken before a part listens on it.
_FIRST_PORTS = range(20_000, 30_000, 10)


class MonitoringSettings(ListenSettings):
    table: ClassVar[str] = "monitoring"

    port: Port = Field(
        default=0,
        description="The port for health and metrics. With 0, a free one is chosen, and each part logs it. "
        "Two parts on one machine need a port each. `kgraph up` uses five in a row, starting "
        "with this one.",
    )
    log_format: Literal["text", "json"] = Field(default="text", description="`text` or `json`.")
    service_graph: bool | None = Field(
        default=None,
        description="Whether the receiver counts calls between services and exports them on `/metrics`. "
        "Their labels name your services and hosts, so by default it does only on loopback or "
        "with a token.",
    )

    @property
    def exports_service_graph(self) -> bool:
        """Its labels name every service and host, so by default they are not shown to a whole network."""
        is_guarded = is_loopback(self.host) or self.token is not None
        return is_guarded if self.service_graph is None else self.service_graph

    @property
    def is_open_to_all(self) -> bool:
        return self.host in ("0.0.0.0", "::") and self.token is None and self.tls_files is None


def monitoring_ports(settings: Settings) -> dict[str, int]:
    """Return each part's port.

    By default a data folder gets the same ones at each start, if they are free.
    """
    first = settings.section(MonitoringSettings).port or _first_free(settings.home)
    if first + len(_PARTS) > 2**16:
        raise KgraphError(f"monitoring.port: `kgraph up` needs the {len(_PARTS)} ports from {first} on.")
    return {part: first + offset for offset, part in enumerate(_PARTS)}


def port_key(part: str) -> str:
    """Return the key of a part's monitoring port in `Part.ports`."""
    return f"monitoring.port of the {part}"


def monitoring_urls(settings: Settings) -> dict[str, str]:
    """Return the monitoring URL of each part that `kgraph up` has started."""
    monitoring = settings.section(MonitoringSettings)
    ports = {part: recorded_port(settings.home, port_key(part)) for part in _PARTS}
    return {part: monitoring.url(port) for part, port in ports.items() if port}


def _first_free(home: Path) -> int:
    own = zlib.crc32(bytes(home)) % len(_FIRST_PORTS)
    for first in chain(_FIRST_PORTS[own:], _FIRST_PORTS[:own]):
        if all(is_free(first + offset) for offset in range(len(_PARTS))):
            return first
    raise KgraphError("No ports are free for health and metrics. Choose the first with monitoring.port.")
