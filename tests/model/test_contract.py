"""Ids and events, which other programs read."""

import json
from hashlib import sha256

import pytest

from kgraph_platform.errors import FormatTooNewError
from kgraph_platform.model.elements import Edge, Node, edge_id, node_id, payload_hash, type_of
from kgraph_platform.model.entities import EDGE_TYPES, NODE_TYPES, Service
from kgraph_platform.model.events import Event, InvalidEventError
from kgraph_platform.model.typed import TypedNode, typed

SERVICE = Node("service::a", "service", {"service.name": "a"})


def upsert(element=SERVICE):
    return Event.of(
        element.id, element, payload_hash(element), observed_ns=5, now_ns=7_000_000, first_seen_ns=5
    )


def test_ids():
    assert node_id("service", [None, "a:b/é"]) == "service::a%3Ab%2F%C3%A9"
    digest = sha256(b'{"source_id":"service::a","target_id":"service::b","type":"calls"}').hexdigest()
    assert edge_id("service::a", "calls", "service::b") == f"edge:calls:{digest}"
    assert (type_of("k8s.pod:a:b:c"), type_of(f"edge:calls:{digest}")) == ("k8s.pod", "calls")


def test_an_event_has_the_fields_of_schema_3():
    edge = Edge.between("service::a", "calls", "service::b", {})
    fields = json.loads(upsert(edge).to_json())

    assert fields.pop("event_id")
    assert fields == {
        "schema_version": "3.0",
        "event_type": "graph_element_state_changed",
        "element_id": edge.id,
        "observed_at_unix_nano": 5,
        "emitted_at_unix_ms": 7,
        "first_seen_unix_nano": 5,
        "operation": "upsert",
        "payload_hash": payload_hash(edge),
        "element": {
            "kind": "edge",
            "id": edge.id,
            "type": "calls",
            "source_id": "service::a",
            "target_id": "service::b",
            "attributes": {},
        },
    }


@pytest.mark.parametrize(
    "change",
    [{"element": None}, {"operation": "delete"}, {"element_id": "service::b"}, {"emitted_at_unix_ms": -1}],
)
def test_an_event_that_contradicts_itself_is_invalid(change):
    with pytest.raises(InvalidEventError):
        Event.parse(json.dumps(json.loads(upsert().to_json()) | change).encode())


def test_a_newer_event_is_refused_by_name():
    with pytest.raises(FormatTooNewError, match=r"version 4\.0"):
        Event.parse(upsert().to_json().replace(b'"3.0"', b'"4.0"'))


def test_elements_take_their_generated_type_or_the_plain_one():
    service = typed(SERVICE, NODE_TYPES, EDGE_TYPES)
    assert (type(service), service.service_name, service.service_namespace) == (Service, "a", None)
    assert type(typed(Node("new:x", "new", {}), NODE_TYPES, EDGE_TYPES)) is TypedNode


@pytest.mark.parametrize("depth", [200, 100_000])
def test_an_event_that_is_nested_too_deep_for_its_readers_is_invalid(depth):
    nested = b'"attributes":{"deep":' + b"[" * depth + b"]" * depth + b","
    with pytest.raises(InvalidEventError, match="nested"):
        Event.parse(upsert().to_json().replace(b'"attributes":{', nested))
