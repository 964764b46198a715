"""Each kind of fixture, made by the product itself. A maker fills `target`, and works in `folder`."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx

from kgraph_platform.crawler import packages
from kgraph_platform.crawler.runner import ledger
from kgraph_platform.engines.embedded import state
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.engines.streaming import records
from kgraph_platform.lifecycle import frames
from kgraph_platform.model import events
from kgraph_platform.operations.backup import archive
from kgraph_platform.registry import definitions
from kgraph_platform.settings import Settings
from kgraph_platform.store import sqlite
from kgraph_platform.traces.receiver.service import Receiver
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.compatibility import sample
from tests.compatibility.saved import EXPORT, FIXTURES, topic_prefix, write_topic
from tests.e2e.profiles import Profiles
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.spans import request
from tests.support.stack import Stack

# Sources are stored with their absolute paths, so these must be the same on every machine.
WORKSHOP = Path("/tmp/kgraph-fixtures")


class Kind(NamedTuple):
    name: str
    make: Callable[[Path, Path], None]
    versions: dict[str, int]

    @property
    def current(self):
        return FIXTURES / self.name / "-".join(f"{name}{number}" for name, number in self.versions.items())


def serve_one_span(home, span):
    settings = ReceiverSettings(grpc_port=free_port(), http_port=free_port())
    with open_engine(Settings(home)) as engine, (receiver := Receiver(engine, settings, home)).listening():
        headers = {"Content-Type": "application/x-protobuf"}
        url = f"{receiver.endpoints['http']}/v1/traces"
        httpx.post(url, content=request(span), headers=headers).raise_for_status()


def _save_export(kgraph, target):
    (target / EXPORT).write_bytes(kgraph("export", "--format", "jsonl").stdout_bytes)


def _filled(folder):
    kgraph = Kgraph(folder / "home")
    sample.add_pinned_sources(kgraph, folder)
    with open_engine(Settings(kgraph.home)) as engine:
        engine.submit(sample.old_evidence())
    return kgraph


def _data_folder(folder, target):
    kgraph = _filled(folder)
    _save_export(kgraph, target)
    derived = shutil.ignore_patterns("*.lock", "*.md", "knowledge-graph.jsonld")
    shutil.copytree(kgraph.home, target / "home", ignore=derived)
    shutil.copytree(folder / sample.CRAWL, target / sample.CRAWL)


def _backup(folder, target):
    kgraph = _filled(folder)
    _save_export(kgraph, target)
    kgraph("backup", target / "backup.zip")


def _waiting_spans(folder, target):
    serve_one_span(folder, sample.EARLY_SPAN)
    shutil.copy(folder / "waiting-spans.cbor", target)


def _streaming(folder, target):
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import Reader

    # A timer that is held back waits for up to one coalescing interval, also after a restore.
    own = {"KGRAPH_KAFKA_PARTITIONS": "1", "KGRAPH_LIFECYCLE_COALESCE": "1s"}
    stack = Stack(folder, KGRAPH_KAFKA_PREFIX=topic_prefix(target), **own)
    with stack.running("--no-gremlin"):
        profiles, topics, admin = Profiles(stack), stack.kafka.topics, KafkaAdmin(stack.kafka)
        profiles.write(topics.evidence, [b"no evidence", *sample.old_evidence()])
        sample.add_pinned_sources(stack.kgraph, folder)
        profiles.settle()
        wait_for(lambda: admin.end_offsets([topics.dead_letters])[topics.dead_letters, 0])
        taken = stack.kgraph("job", "savepoint", folder / "savepoints").stdout.strip()
        shutil.copytree(taken.removeprefix("file:"), target / "savepoint")
        _save_export(stack.kgraph, target)
        stack.kgraph("backup", target / "backup.zip")
        for name, topic in topics._asdict().items():
            with Reader(stack.kafka, "fixtures") as reader:
                reader.start_at({(topic, 0): 0})
                messages = [(each.key(), each.value()) for each in reader.read_to_end()]
            write_topic(target / "topics" / f"{name}.jsonl", messages)


def _arango(folder, target):
    from kgraph_platform.store.arango.settings import ArangoSettings
    from tests.support.arango_double import ArangoDouble
    from tests.support.stores import open_arango, upsert

    kgraph = _filled(folder)
    _save_export(kgraph, target)
    with ArangoDouble() as double, open_engine(Settings(kgraph.home)) as engine:
        settings = ArangoSettings(url=double.url)
        with open_arango(settings) as store:
            store.migrate(engine.registry)
            store.apply(list(map(upsert, engine.store.elements())))
        database = double.databases[settings.database]
    dump = {
        "collections": [vars(each) for each in database.collections.values()],
        "graphs": [each.as_json() for each in database.graphs.values()],
    }
    (target / "database.json").write_text(json.dumps(dump) + "\n")


def kinds():
    from kgraph_platform.store.arango import log

    frame, registry = {"frame": frames.VERSION}, {"registry": definitions.FORMAT_VERSION}
    tables = {"store": len(sqlite._FORMAT_STEPS), "state": len(state._FORMAT_STEPS)}
    crawl = {"ledger": ledger.FORMAT_VERSION, "packages": packages.FORMAT_VERSION}
    backup, topics = (
        {"backup": archive.FORMAT_VERSION},
        {"event": events.SCHEMA_MAJOR, "records": records.VERSION},
    )
    return [
        Kind("data-folder", _data_folder, tables | frame | registry | crawl),
        Kind("backup", _backup, backup),
        Kind("waiting-spans", _waiting_spans, frame),
        Kind("arango", _arango, {"arango": log.FORMAT_VERSION} | registry),
        Kind("streaming", _streaming, frame | topics | backup),
    ]
