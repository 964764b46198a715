"""One process of a session cluster that spans containers, set up as `kgraph up` sets up its own."""

import socket
from dataclasses import replace
from pathlib import Path

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.cluster import POM, flink_parts
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.processes.jvm import resolve_jars
from kgraph_platform.processes.running import Part
from kgraph_platform.settings import Settings

_S3_POM = Path(__file__).with_name("s3-pom.xml")


def fetch_jars() -> None:
    for pom in (POM, _S3_POM):
        resolve_jars(pom)


def node_part(
    settings: Settings, name: str, host: str, advertised: str | None, jobmanager: str | None = None
) -> Part:
    """Write the node's configuration. `jobmanager` is the JobManager's address, as HOST or HOST:PORT."""
    flink = settings.section(FlinkSettings)
    own = advertised or _own_address(host)
    leader, _, port = (jobmanager or own).partition(":")
    if not leader or (port and not port.isdecimal()):
        raise KgraphError(f"'{jobmanager or own}' is no address. Write it like jobmanager:6123.")
    options: dict[str, str | int] = {
        **dict.fromkeys(("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"), host),
        **dict.fromkeys(("taskmanager.host", "rest.address"), own),
        "jobmanager.rpc.address": leader,
        **dict.fromkeys(("jobmanager.rpc.port", "high-availability.jobmanager.port"), port or flink.rpc_port),
        # A TaskManager has one interpreter lock, so spread the subtasks over TaskManagers.
        "taskmanager.load-balance.mode": "SLOTS",
    }
    # Give each process its own folder, since it empties the temporary files there when it starts.
    settings = replace(settings, home=settings.home / name)
    parts = flink_parts(settings, flink.model_copy(update={"options": options | flink.options}))
    part = next(part for part in parts if part.name == name)
    plugin = Path(part.env["FLINK_PLUGINS_DIR"], "s3")
    plugin.unlink(missing_ok=True)
    if flink.state_dir.startswith("s3://"):
        plugin.symlink_to(resolve_jars(_S3_POM))
    return part


def _own_address(host: str) -> str:
    if host != "0.0.0.0":
        return host
    try:
        return socket.gethostbyname(socket.gethostname())
    except OSError as error:
        raise KgraphError(
            f"This machine's name has no address ({error}). Give one with --advertise."
        ) from None
