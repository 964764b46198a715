"""A session cluster on loopback, run from the jars of the `apache-flink` package."""

import os
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import yaml

from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import SOURCE_ROOT, secret_variables
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.jvm import compile_jar, find_java, resolve_jars
from kgraph_platform.processes.monitoring_settings import MonitoringSettings, monitoring_ports, port_key
from kgraph_platform.processes.running import Part
from kgraph_platform.settings import Settings

JOBMANAGER = "jobmanager"
TASKMANAGER = "taskmanager"
POM = Path(__file__).with_name("pom.xml")

_FEWEST_SLOTS = 4
_FRAMEWORK_MB = 128
_REPORTER = "metrics.reporter.prometheus"


def cluster_parts(settings: Settings) -> list[Part]:
    """Return the local cluster's parts, or none if the settings name an existing cluster."""
    flink = settings.section(FlinkSettings)
    return flink_parts(settings, flink, monitoring_ports(settings)) if flink.is_local else []


def flink_parts(
    settings: Settings, flink: FlinkSettings, reporter_ports: Mapping[str, int] | None = None
) -> list[Part]:
    """Write the configuration of the JobManager and the TaskManager, and return their two parts."""
    monitoring = settings.section(MonitoringSettings)
    home, folder = _flink_home(), settings.home / "flink"
    # Delete what a killed TaskManager left behind, since state is restored from checkpoints.
    shutil.rmtree(folder / "tmp", ignore_errors=True)
    (folder / "tmp").mkdir(parents=True)
    (folder / "plugins").mkdir(exist_ok=True)
    configuration = _configuration(flink, folder)
    # Flink's reporter listens on every interface, and takes no token.
    if monitoring.is_open_to_all:
        configuration = _install_reporter(home, folder) | configuration
    (folder / "config.yaml").write_text(yaml.safe_dump(configuration), encoding="utf-8")
    log_names = [
        "log4j2.properties",
        *(["log4j2-json.properties"] if monitoring.log_format == "json" else []),
    ]
    # The supervisor runs this command again after an upgrade, which may have moved kgraph's own files.
    log_configs = [shutil.copyfile(POM.with_name(name), folder / name) for name in log_names]

    # pemja's native library can be loaded once in a JVM, so flink-python must outlive each job's classes.
    flink_python = (home / "opt").glob("flink-python-*.jar")
    jars = [home / "lib" / "*", *flink_python, resolve_jars(POM) / "*", own_jar()]
    stock = yaml.safe_load((home / "conf" / "config.yaml").read_text(encoding="utf-8"))
    java = [
        str(find_java()),
        *stock["env"]["java"]["opts"]["all"].split(),
        f"-Dlog4j.configurationFile={','.join(config.absolute().as_uri() for config in log_configs)}",
        f"-Djava.io.tmpdir={folder / 'tmp'}",
        "-XX:+ExitOnOutOfMemoryError",
        "-cp",
        os.pathsep.join(map(str, jars)),
    ]
    env = {
        "FLINK_HOME": str(home),
        "FLINK_CONF_DIR": str(folder),
        "FLINK_OPT_DIR": str(home / "opt"),
        "FLINK_PLUGINS_DIR": str(folder / "plugins"),
        "LC_ALL": "C.UTF-8",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        # The embedded interpreter reads no .pth files, which an editable install relies on.
        "PYTHONPATH": os.pathsep.join(filter(None, [str(SOURCE_ROOT), os.environ.get("PYTHONPATH")])),
        **secret_variables(KafkaSettings.of(settings)),
    }

    def overview_has(what: str) -> bool:
        try:
            with FlinkRest(flink, seconds=2) as rest:
                return bool(rest.overview()[what])
        except KgraphError:
            return False

    def part(name: str, java_arguments: list[str], health_key: str, ports: dict[str, int]) -> Part:
        argv = [*java, *java_arguments, "--configDir", str(folder)]
        if reporter_ports and monitoring.is_open_to_all:
            argv += ["-D", f"{_REPORTER}.port={reporter_ports[name]}"]
            ports[port_key(name)] = reporter_ports[name]
        return Part(name, argv, lambda: overview_has(health_key), env, ports)

    jobmanager = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
    taskmanager = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
    return [
        part(
            JOBMANAGER,
            # The JobManager mostly waits, so a quick start is worth more than the optimising compiler.
            ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", jobmanager],
            "flink-version",
            {"flink.port": flink.port, "flink.rpc_port": flink.rpc_port},
        ),
        part(
            TASKMANAGER,
            [f"-Xmx{flink.memory_mb // 2}m", "-XX:MaxDirectMemorySize=384m", taskmanager],
            "slots-total",
            {},
        ),
    ]


def own_jar() -> Path:
    return compile_jar("flink", POM.with_name("java"), str(_flink_home() / "lib" / "*"))


def _install_reporter(home: Path, folder: Path) -> dict[str, object]:
    plugin = Path("plugins", "metrics-prometheus")
    shutil.rmtree(folder / plugin, ignore_errors=True)
    (folder / plugin).mkdir()
    for jar in (home / plugin).glob("*.jar"):
        shutil.copyfile(jar, folder / plugin / jar.name)
    return {
        f"{_REPORTER}.factory.class": "org.apache.flink.metrics.prometheus.PrometheusReporterFactory",
        f"{_REPORTER}.port": "9249-9250",
    }


def _flink_home() -> Path:
    require_extra("streaming", "pyflink")
    found = find_spec("pyflink")
    assert found and found.origin
    return Path(found.origin).parent


def _configuration(flink: FlinkSettings, folder: Path) -> dict[str, object]:
    hosts = ("jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")
    megabytes = {
        "framework.heap.size": _FRAMEWORK_MB,
        "framework.off-heap.size": _FRAMEWORK_MB,
        "task.heap.size": flink.memory_mb // 2 - _FRAMEWORK_MB,
        "task.off-heap.size": _FRAMEWORK_MB,
        "managed.size": flink.memory_mb // 2,
        "network.min": 64,
        "network.max": 64,
        "jvm-metaspace.size": 256,
        "jvm-overhead.min": 192,
        "jvm-overhead.max": 192,
    }
    slots = max(_FEWEST_SLOTS, flink.parallelism)
    return {
        **dict.fromkeys((*hosts, "rest.address", "rest.bind-address"), "127.0.0.1"),
        "rest.port": flink.port,
        "jobmanager.rpc.port": flink.rpc_port,
        "io.tmp.dirs": str(folder / "tmp"),
        "classloader.parent-first-patterns.additional": "pemja.",
        "state.backend.rocksdb.options-factory": "kgraph.ShortManifest",
        # By default RocksDB logs some 20 kB for each checkpoint.
        "state.backend.rocksdb.log.level": "WARN_LEVEL",
        "taskmanager.numberOfTaskSlots": slots,
        "taskmanager.cpu.cores": slots,
        **{f"taskmanager.memory.{name}": f"{size}m" for name, size in megabytes.items()},
        "cluster.registration.error-delay": "1 s",
        "cluster.registration.max-timeout": "2 s",
        # On loopback, a heartbeat that cannot be delivered means that the process is gone.
        "heartbeat.interval": "2 s",
        "web.refresh-interval": "500 ms",
        "metrics.fetcher.update-interval": "2 s",
        **flink.option_texts,
    }
