"""What this machine must have: programs, room for the data, and free ports."""

import os
import platform
import shutil
import sysconfig
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import EMBEDDED, STREAMING, open_store, profile_of, uses_arango
from kgraph_platform.errors import KgraphError, require_extra, why_unavailable
from kgraph_platform.explorer.settings import ExplorerSettings
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.backup.actions import dated_backups
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.processes.jvm import find_java
from kgraph_platform.processes.running import supervised
from kgraph_platform.questions.health import health
from kgraph_platform.serving import bind
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import now_ms
from kgraph_platform.traces.receiver.settings import ReceiverSettings

_GB = 10**9
_FULL_BYTES, _LOW_BYTES = _GB // 10, 2 * _GB
_STACK_MEMORY_BYTES = 3 * _GB
_EXTRAS = {
    "streaming": "pyflink",
    "aws": "boto3",
    "gremlin": "gremlin_python",
    "dagster": "dagster_webserver",
    "databases": "sqlalchemy",
    "documents": "iscc_tika",
    "kafka": "confluent_kafka",
    "kubernetes": "kubernetes",
    "mcp": "mcp",
}


def _installation(settings: Settings) -> Iterator[Finding]:
    extras = ", ".join(name for name, module in _EXTRAS.items() if find_spec(module)) or "none"
    detail = f"kgraph {version('kgraph')} on Python {platform.python_version()}. Extras: {extras}."
    yield Finding("installation", "ok", detail)


def _prerequisites(settings: Settings) -> Iterator[Finding]:
    profile = profile_of(settings)
    if profile == EMBEDDED:
        return
    found = list(_needs_of_up(settings))
    if profile == STREAMING:
        yield from found
    elif reason := why_unavailable("pyflink"):
        yield Finding("prerequisites", "ok", f"The embedded profile has all that it needs. {reason}")
    elif lacking := [finding.check for finding in found if finding.state != "ok"]:
        detail = f"The embedded profile has all that it needs. `kgraph up` would lack: {', '.join(lacking)}."
        yield Finding("prerequisites", "ok", detail)
    else:
        yield Finding("prerequisites", "ok", "Both profiles have all that they need.")


def _needs_of_up(settings: Settings) -> Iterator[Finding]:
    try:
        for module in ("pyflink", "confluent_kafka"):
            require_extra("streaming", module)
    except KgraphError as error:
        yield Finding("streaming extra", "failed", "It is not installed.", str(error))
    runs_flink = settings.section(FlinkSettings).is_local
    if not (runs_flink or settings.section(KafkaSettings).is_local):
        return
    try:
        yield Finding("java", "ok", str(find_java()))
    except KgraphError as error:
        yield Finding(
            "java", "failed", str(error), "Install a JDK, or set kafka.bootstrap_servers and flink.url."
        )
    if maven := shutil.which("mvn"):
        yield Finding("maven", "ok", maven)
    else:
        detail = "There is no mvn on the PATH. It fetches the jars that are not in the cache yet."
        yield Finding("maven", "warning", detail, "Install it (on Debian: apt install maven).")
    if runs_flink and not has_shared_python():
        fix = (
            "Install it (on Debian: apt install libpython3-dev), or use a Python built with --enable-shared."
        )
        yield Finding("libpython", "warning", "Flink needs a shared libpython, and none is found.", fix)
    if runs_flink and (memory := psutil.virtual_memory().total) < _STACK_MEMORY_BYTES:
        detail = f"This machine has {memory / _GB:.1f} GB, and the local stack takes about 3."
        yield Finding("memory", "warning", detail, "Lower flink.memory_mb, and use `kgraph up --no-gremlin`.")


def has_shared_python() -> bool:
    name = f"libpython{sysconfig.get_python_version()}*"
    folders = (Path(sysconfig.get_config_var(variable) or "") for variable in ("LIBDIR", "LIBPL"))
    return any(file.suffix != ".a" for folder in folders for file in folder.glob(name))


def _folder(check: str, folder: Path, detail: str, setting: str) -> Finding:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    elsewhere = f"or name another folder with {setting}."
    if not nearest.is_dir():
        return Finding(check, "failed", f"{nearest} is not a folder.", f"Move it away, {elsewhere}")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        return Finding(
            check, "failed", f"{nearest} cannot be written.", f"Give this user access, {elsewhere}"
        )
    free = shutil.disk_usage(nearest).free
    detail = f"{folder} ({detail}), {free / _GB:,.1f} GB free."
    if free >= _LOW_BYTES:
        return Finding(check, "ok", detail)
    return Finding(check, "failed" if free < _FULL_BYTES else "warning", detail, f"Make room, {elsewhere}")


def _data_folder(settings: Settings) -> Iterator[Finding]:
    yield _folder("data folder", settings.home, profile_of(settings) or "unused", "KGRAPH_HOME")


def _backups(settings: Settings) -> Iterator[Finding]:
    if not (written := settings.section(BackupSettings).folder):
        return
    folder = settings.path(written)
    taken = dated_backups(folder)
    age = (
        f"newest {format_duration(max(0, time.time() - taken[-1].stat().st_mtime))} old"
        if taken
        else "none yet"
    )
    found = _folder("backups", folder, age, "backup.folder")
    if found.state == "ok" and not taken:
        found = found._replace(
            state="warning", fix="Run `kgraph backup`. The schedule needs `kgraph dagster`."
        )
    yield found


def _ports(settings: Settings) -> Iterator[Finding]:
    """A port that is taken is only a warning, since the part that needs it may never be started here."""
    if supervised(settings.home) or _is_serving(settings):
        yield Finding("ports", "ok", "kgraph is running, and has its ports.")
        return
    receiver, explorer = settings.section(ReceiverSettings), settings.section(ExplorerSettings)
    faults: list[KgraphError] = []
    for listen, setting in ((receiver, "grpc_port"), (receiver, "http_port"), (explorer, "port")):
        try:
            bind(listen, getattr(listen, setting), setting).close()
        except KgraphError as error:
            faults.append(error)
    if profile_of(settings) != EMBEDDED and find_spec("confluent_kafka"):
        from kgraph_platform.stack.parts import port_faults

        faults += port_faults(_ports_of_up(settings))
    for fault in dict.fromkeys(map(str, faults)):
        detail, _, fix = fault.partition(". ")
        yield Finding("ports", "warning", f"{detail}.", fix)
    if not faults:
        yield Finding("ports", "ok", "Those that kgraph listens on are free.")


def _is_serving(settings: Settings) -> bool:
    """Return whether a local receiver runs. With ArangoDB, the one in the store may be another machine's."""
    if not uses_arango(settings):
        with suppress(KgraphError), open_store(settings) as store:
            return bool(health(store, now_ms())["stages"].get("receiver", {}).get("running"))
    return False


def _ports_of_up(settings: Settings) -> dict[str, int]:
    kafka, flink = settings.section(KafkaSettings), settings.section(FlinkSettings)
    gremlin = settings.section(GremlinSettings)
    ports: dict[str, int] = {}
    if kafka.is_local:
        ports |= {"kafka.port": kafka.port, "kafka.controller_port": kafka.controller_port}
    if flink.is_local:
        ports |= {"flink.port": flink.port, "flink.rpc_port": flink.rpc_port}
    if not gremlin.url and find_spec("gremlin_python"):
        ports["gremlin.port"] = gremlin.port
    return ports


CHECKS = [
    Check("installation", _installation, "Install kgraph again."),
    Check("data folder", _data_folder, "Name another folder with KGRAPH_HOME."),
    Check("prerequisites", _prerequisites, "Install what is named."),
    Check("backups", _backups, "Check backup.folder."),
    Check("ports", _ports, "Choose other ports."),
]
