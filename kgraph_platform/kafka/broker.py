"""A one-node Kafka broker on loopback, run from its jars."""

import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path

from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.jvm import find_java, resolve_jars
from kgraph_platform.processes.running import Part
from kgraph_platform.settings import Settings

POM = Path(__file__).with_name("pom.xml")

_JVM_OPTIONS = (
    "-Xmx512m",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss",
)


def broker_part(settings: Settings) -> Part | None:
    """Return the local broker's part, or `None` if the settings name an existing Kafka."""
    kafka = KafkaSettings.of(settings)
    if not kafka.is_local:
        return None
    folder = settings.home / "kafka"
    return Part(
        "kafka",
        prepare_broker(kafka, folder, find_java(), resolve_jars(POM)),
        lambda: KafkaAdmin(kafka).is_up(),
        ports={"kafka.port": kafka.port, "kafka.controller_port": kafka.controller_port},
        # After a crash Kafka rebuilds its indexes. If it cannot write them, it takes its logs for corrupt,
        # and empties them.
        needs_room_in=str(folder),
    )


def broker_properties(kafka: KafkaSettings, folder: Path) -> dict[str, object]:
    controller = f"127.0.0.1:{kafka.controller_port}"
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "listeners": f"PLAINTEXT://127.0.0.1:{kafka.port},CONTROLLER://{controller}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "log.dirs": (folder / "data").absolute(),
        # A topic made by a stray client would not be compacted.
        "auto.create.topics.enable": "false",
        "message.max.bytes": int(kafka.max_message_size),
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "share.coordinator.state.topic.replication.factor": 1,
        "share.coordinator.state.topic.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 32 * 2**20,
        "log.retention.check.interval.ms": 30_000,
        # After a crash, the broker may not register again until its old session has lapsed.
        "broker.heartbeat.interval.ms": 1_000,
        "broker.session.timeout.ms": 6_000,
    }


def prepare_broker(
    kafka: KafkaSettings,
    folder: Path,
    java: str | Path,
    jars: Path,
    overrides: Mapping[str, object] | None = None,
) -> list[str]:
    """Write the config, format the storage if it is new, and return the command that runs the broker."""
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "server.properties"
    properties = {**broker_properties(kafka, folder), **(overrides or {})}
    config.write_text("".join(f"{key}={_escaped(value)}\n" for key, value in properties.items()), "ascii")
    jvm = [str(java), *_JVM_OPTIONS, "-cp", str(jars / "*")]
    if not (folder / "data" / "meta.properties").exists():
        tool = ["-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", "--config", str(config)]
        done = subprocess.run(
            [*jvm, *tool, "--cluster-id", uuid.uuid4().hex[:21] + "A"],
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise KgraphError(f"Kafka could not format {folder}:\n{(done.stdout + done.stderr)[-2000:]}")
    return [*jvm, "kafka.Kafka", str(config)]


def _escaped(value: object) -> str:
    """Escape a value for a properties file, which Java reads as Latin-1 with UTF-16 escapes."""
    return "".join(
        character
        if " " <= character <= "~" and character != "\\"
        else "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
        for character in str(value)
    )
