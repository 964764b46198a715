"""The parts that `kgraph up` starts for these settings, and the check that their ports are free."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.util import find_spec

from kgraph_platform.engines.profile import status_record
from kgraph_platform.errors import KgraphError
from kgraph_platform.explorer.settings import ExplorerSettings
from kgraph_platform.flink.cluster import cluster_parts
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.broker import broker_part
from kgraph_platform.ports import LOOPBACK, CannotListenError, check_port, where_to_set
from kgraph_platform.processes.monitoring_settings import monitoring_ports, port_key
from kgraph_platform.processes.running import KGRAPH, Part
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import Record, now_ms
from kgraph_platform.traces.receiver.settings import ReceiverSettings


def servers(settings: Settings) -> list[Part]:
    """Return Kafka and Flink, unless the settings name existing ones. The first call fetches their jars."""
    broker = broker_part(settings)
    return [*([broker] if broker else []), *cluster_parts(settings)]


def workers(settings: Settings, with_gremlin: bool) -> list[Part]:
    """Return kgraph's own processes, which need the topics and the store."""
    receiver, since_ms = settings.section(ReceiverSettings), now_ms()

    def current_status(stage: str) -> Record:
        record = status_record(settings, stage)
        return record if record.get("running") and record["updated_at_unix_ms"] >= since_ms else {}

    parts = [
        Part(
            "indexer",
            [*KGRAPH, "indexer"],
            lambda: current_status("indexer").get("state") == "indexing",
        ),
        Part(
            "receiver",
            [*KGRAPH, "serve"],
            lambda: bool(current_status("receiver")),
            ports={
                "receiver.grpc_port": receiver.grpc_port,
                "receiver.http_port": receiver.http_port,
                "explorer.port": settings.section(ExplorerSettings).port,
            },
        ),
    ]
    if with_gremlin and find_spec("gremlin_python") and not GremlinSettings.of(settings).url:
        from kgraph_platform.gremlin.part import gremlin_part

        parts.append(gremlin_part(settings))
    ports = monitoring_ports(settings)
    return [_monitored_on(ports[part.name], part) for part in parts]


def _monitored_on(port: int, part: Part) -> Part:
    env, ports = {"KGRAPH_MONITORING_PORT": str(port)}, {port_key(part.name): port}
    return replace(part, env={**part.env, **env}, ports={**part.ports, **ports})


def check_ports(parts: Iterable[Part]) -> None:
    if faults := port_faults({use: port for part in parts for use, port in part.ports.items()}):
        raise KgraphError("\n".join(map(str, faults)))


def port_faults(ports: Mapping[str, int]) -> list[CannotListenError]:
    """Find the ports that are taken or given twice. Each key begins with the port's setting."""
    faults = []
    uses: dict[int, str] = {}
    for use, port in ports.items():
        setting = use.split()[0]
        if port and port in uses:
            fix = f"Choose another with {where_to_set(setting)}."
            faults.append(CannotListenError(f"Port {port} is also {uses[port]}. {fix}"))
        uses[port] = use
        try:
            check_port(LOOPBACK, port, setting)
        except CannotListenError as error:
            faults.append(error)
    return faults
