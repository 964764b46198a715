"""The `[monitoring]` table, and the ports that the parts of one `kgraph up` get."""

import zlib
from itertools import chain
from pathlib import Path
from typing import ClassVar, Literal

from kgraph_platform.errors import KgraphError
from kgraph_platform.ports import is_free
from kgraph_platform.processes.running import port_in_use
from kgraph_platform.serving import ListenSettings, Port
from kgraph_platform.settings import Settings

# Scrape configurations rely on this order.
_PARTS = ("receiver", "indexer", "gremlin", "jobmanager", "taskmanager")
# Below the ports that the system hands out, one of which could be taken before a part listens on it.
_FIRST_PORTS = range(20_000, 30_000, 10)


class MonitoringSettings(ListenSettings):
    table: ClassVar[str] = "monitoring"

    port: Port = 0
    """0 is any that is free."""
    log_format: Literal["text", "json"] = "text"

    @property
    def is_open_to_all(self) -> bool:
        return self.host in ("0.0.0.0", "::") and self.token is None and self.tls_files is None


def monitoring_ports(settings: Settings) -> dict[str, int]:
    """Unless the first is set, a data folder gets the same ones at each start, while they are free."""
    first = settings.section(MonitoringSettings).port or _first_free(settings.home)
    if first + len(_PARTS) > 2**16:
        raise KgraphError(f"monitoring.port: `kgraph up` needs the {len(_PARTS)} ports from {first} on.")
    return {part: first + offset for offset, part in enumerate(_PARTS)}


def port_key(part: str) -> str:
    """The name of its monitoring port among a part's ports."""
    return f"monitoring.port of the {part}"


def monitoring_urls(settings: Settings) -> dict[str, str]:
    """Of the parts that `kgraph up` has started."""
    monitoring = settings.section(MonitoringSettings)
    ports = {part: port_in_use(settings.home, port_key(part)) for part in _PARTS}
    return {part: monitoring.url(port) for part, port in ports.items() if port}


def _first_free(home: Path) -> int:
    own = zlib.crc32(bytes(home)) % len(_FIRST_PORTS)
    for first in chain(_FIRST_PORTS[own:], _FIRST_PORTS[:own]):
        if all(is_free(first + offset) for offset in range(len(_PARTS))):
            return first
    raise KgraphError("No ports are free for health and metrics. Choose the first with monitoring.port.")
