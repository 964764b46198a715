"""Each kind of store, and small graphs to put in one."""

import os
import uuid

import pytest

from kgraph_platform.model.elements import Edge, Node, node_id, payload_hash
from kgraph_platform.model.events import Event
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.sqlite import SqliteStore
from tests.support.arango_double import ArangoDouble
from tests.support.needs import need_module

ARANGO_KINDS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("arango_double", "arango_server")]

SOURCE_RECORD = {
    "name": "shop",
    "kind": "crawl",
    "locations": ["."],
    "elements": 3,
    "published_at_unix_ms": 1,
}
STATUS_RECORD = {
    "running": True,
    "counters": {},
    "warnings": [],
    "updated_at_unix_ms": 1,
    "outage_after_ms": 1,
    "last_evidence_at_unix_ms": None,
    "grace_until_unix_ms": None,
}


@pytest.fixture
def double():
    need_module("arango", "streaming")
    with ArangoDouble() as running:
        yield running


@pytest.fixture
def arango_double(double):
    return ArangoSettings(url=double.url)


@pytest.fixture
def arango_server(request):
    """Settings for a database that does not exist yet, on a real server."""
    assert "arango_server" in request.node.name, "`pytest -k arango_server` would not select this test"
    url = os.environ.get("KGRAPH_TEST_ARANGO_URL")
    if not url:
        pytest.skip("set KGRAPH_TEST_ARANGO_URL, and KGRAPH_TEST_ARANGO_PASSWORD for root")
    from arango import ArangoClient

    password = os.environ.get("KGRAPH_TEST_ARANGO_PASSWORD", "")
    settings = ArangoSettings(url=url, password=password, database=f"test_{uuid.uuid4().hex}")
    yield settings
    ArangoClient(url).db("_system", "root", password).delete_database(settings.database, ignore_missing=True)


def open_arango(settings, role="migrator"):
    from kgraph_platform.store.arango.store import ArangoStore

    return ArangoStore(settings, role)


@pytest.fixture(params=["sqlite", *ARANGO_KINDS])
def connect(request, tmp_path):
    """Opens one more connection to a store that is not migrated yet."""
    arango = None if request.param == "sqlite" else request.getfixturevalue(request.param)
    return lambda: open_arango(arango) if arango else SqliteStore(tmp_path / "graph.db")


@pytest.fixture
def store(connect, registry):
    with connect() as opened:
        opened.migrate(registry)
        yield opened


def variables_of(arango):
    """What points a `kgraph` command at this database."""
    return {
        "KGRAPH_ARANGO_URL": arango.url,
        "KGRAPH_ARANGO_DATABASE": arango.database,
        "KGRAPH_ARANGO_PASSWORD": arango.password.get_secret_value(),
    }


def service(name, **more):
    return Node(node_id("service", [None, name]), "service", {"service.name": name, **more})


def calls(source, target, edge_type="calls", **attributes):
    return Edge.between(source.id, edge_type, target.id, attributes)


def upsert(element, at_ms=1_000, first_seen_ns=None):
    at_ns = at_ms * 1_000_000
    return Event.of(
        element.id,
        element,
        payload_hash(element),
        observed_ns=at_ns,
        now_ns=at_ns,
        first_seen_ns=first_seen_ns,
    )


def delete(element, at_ms=1_000):
    at_ns = at_ms * 1_000_000
    return Event.of(element.id, None, payload_hash(None), observed_ns=at_ns, now_ns=at_ns, first_seen_ns=None)


def by_id(*elements):
    return sorted(elements, key=lambda element: element.id)


def extended(registry, entities=(), **edges):
    """The registry with more entities, each like a service, and with these edges' endpoints added."""
    from kgraph_platform.registry.definitions import Registry

    fields = registry.model_dump(by_alias=True)
    fields["entities"] |= dict.fromkeys(entities, fields["entities"]["service"])
    for name, (source, target) in edges.items():
        relationship = fields["relationships"].setdefault(name, {"rules": ()})
        relationship["rules"] += ({"from": source, "to": target},)
    return Registry.model_validate(fields)
