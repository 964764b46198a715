"""The service graph that Tempo, the Collector, Beyla and our receiver each write under one metric's name."""

import re
from collections.abc import Iterator

from kgraph_platform.model.calls import PEER_ATTRIBUTES, SERVICE, Call, Items
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.files.building import KIND_NUMBERS
from kgraph_platform.traces.pull.metrics.edges import Edge, Family, Labels, address, items

_TEMPO, _COLLECTOR, _BEYLA = "Tempo's service graph", "the Collector's service graph", "Beyla's service graph"
_OWN = "kgraph's service graph"
# Each writes these where it has no name.
_PLACEHOLDERS = {
    _OWN: ("",),
    _TEMPO: ("", "unknown"),
    _COLLECTOR: ("", "unknown"),
    _BEYLA: ("", "unknown", "unresolved", "incoming", "outgoing"),
}
# These are the optional dimensions that say who an end is. Their labels start with `client_` or `server_`.
_ENVIRONMENT = ("deployment.environment.name", "deployment.environment")
_RESOURCE = ("service.namespace", "k8s.cluster.name", "k8s.namespace.name", *_ENVIRONMENT)
_DATABASE_SYSTEM = ("db.system.name", "db.system")
# An end that has no better name is called after its `db.system`.
_DATABASE_SYSTEMS = re.compile(
    r"cassandra|clickhouse|cockroachdb|couchbase|couchdb|elasticsearch|h2|hbase|mariadb|memcached|mongodb"
    r"|mssql|mysql|neo4j|opensearch|oracle(\.db)?|other_sql|postgresql|redis|sqlite|valkey"
    r"|(aws\.)?(dynamodb|redshift)|(azure\.)?cosmosdb|(gcp\.)?spanner|(ibm\.)?db2|microsoft\.sql_server"
)
_IP_ADDRESS = re.compile(r"\d+(\.\d+){3}(:\d+)?|[\[\]\da-f.]*:[\da-f.]*:[\[\]\da-f:.]*", re.IGNORECASE)
_HOST = re.compile(r"(?=.*[a-z.:])[\w.:\[\]-]+", re.IGNORECASE | re.ASCII)


def _edges(series: list[Labels], tally: Tally) -> Iterator[Edge]:
    return map(_edge, series)


def labels_of(call: Call) -> dict[str, str]:
    """The labels of our own series. An end without spans keeps the attributes that name it."""
    near, far = ("server", "client") if call.kind == "consumer" else ("client", "server")
    labels = {near: dict(call.caller)[SERVICE], far: call.peer_name, "generator": "kgraph"}
    if call.callee:
        labels["connection_type"] = "messaging_system" if call.kind == "producer" else ""
    else:
        labels["connection_type"] = "database" if call.is_query else "virtual_node"
        labels |= {"virtual_node": far, "span_kind": call.kind}
    for end, stated in ((near, (*call.caller, *call.attributes)), (far, call.callee)):
        labels |= {f"{end}_{_label(name)}": value for name, value in stated if name != SERVICE}
    return labels


def _own_edge(labels: Labels) -> Edge:
    if kind := labels.get("span_kind"):
        near = "server" if kind == "consumer" else "client"
        stated = items({name: labels.get(f"{near}_{_label(name)}") for name in PEER_ATTRIBUTES})
        return Edge(_OWN, _service(labels, near, _OWN), (), stated, (kind, ""))
    kinds = ("producer", "consumer") if labels.get("connection_type") else ("client", "server")
    return Edge(_OWN, _service(labels, "client", _OWN), _service(labels, "server", _OWN), kinds=kinds)


def _edge(labels: Labels) -> Edge:
    if labels.get("generator") == "kgraph" and labels.get("span_kind", "client") in KIND_NUMBERS:
        return _own_edge(labels)
    origin = (
        _BEYLA if labels.get("source") in ("beyla", "obi") else _COLLECTOR if "failed" in labels else _TEMPO
    )
    connection, server = labels.get("connection_type", ""), labels.get("server", "")
    caller, callee = _service(labels, "client", origin), _service(labels, "server", origin)
    if server in _PLACEHOLDERS[origin]:
        return Edge(origin, caller)
    if connection == "database":
        return Edge(origin, caller, (), _database(labels, is_host=origin != _COLLECTOR))
    if connection == "virtual_node":
        return _virtual_edge(labels, Edge(origin, caller, callee))
    # Beyla names the broker's host here, where the others name the consumer.
    if not callee or (connection == "messaging_system" and origin == _BEYLA):
        return Edge(origin, caller, (), address(server))
    if connection == "messaging_system":
        return Edge(origin, caller, callee, kinds=("producer", "consumer"))
    return Edge(origin, caller, callee)


def _service(labels: Labels, end: str, origin: str) -> Items:
    name = labels.get(end, "")
    if name in _PLACEHOLDERS[origin] or _IP_ADDRESS.fullmatch(name):
        return ()
    # A label without a prefix may come from either end, so it is trusted only for what both share.
    shared = {attribute: labels.get(_label(attribute)) for attribute in _ENVIRONMENT}
    own = {
        attribute: labels.get(f"{end}_{_label(attribute)}") or shared.get(attribute)
        for attribute in _RESOURCE
    }
    return items({"service.name": name, **own})


def _virtual_edge(labels: Labels, edge: Edge) -> Edge:
    """One end sent no span. Without the label that says which, it is the client only if that is `user`."""
    server, is_user = labels["server"], labels.get("client") == "user"
    if labels.get("virtual_node", "client" if is_user else "server") == "client":
        is_named = edge.caller and not is_user
        return edge._replace(caller=(*edge.caller, ("service.reporter", "peer")) if is_named else ())
    if _DATABASE_SYSTEMS.fullmatch(server) and edge.origin != _BEYLA:
        attributes = items({"db.system.name": server})
    elif "://" in server:
        attributes = items({"url.full": server})
    else:
        attributes = () if server.startswith("/") else items({"service.peer.name": server})
    return edge._replace(callee=(), attributes=attributes)


def _database(labels: Labels, is_host: bool) -> Items:
    """The Collector gives the database's name. Tempo and Beyla give its host, if the span has one."""
    server = labels["server"]
    stated = (labels.get(prefix + _label(name)) for prefix in ("client_", "") for name in _DATABASE_SYSTEM)
    system = next(filter(None, stated), server if _DATABASE_SYSTEMS.fullmatch(server) else None)
    if is_host and _HOST.fullmatch(server):
        # Only a system makes an address a database, and the conventions call one that is not known `_OTHER`.
        return items({"server.address": server, "db.system.name": system or "_OTHER"})
    return items({"db.namespace": server, "db.system.name": system})


def _label(attribute: str) -> str:
    return attribute.replace(".", "_")


FAMILY = Family(
    ("traces_service_graph_request_total",),
    (
        *(
            "client",
            "server",
            "connection_type",
            "virtual_node",
            "failed",
            "source",
            "generator",
            "span_kind",
        ),
        *(f"{end}_{_label(name)}" for end in ("client", "server") for name in (*_RESOURCE, *PEER_ATTRIBUTES)),
        *(prefix + _label(name) for prefix in ("client_", "") for name in _DATABASE_SYSTEM),
        *map(_label, _ENVIRONMENT),
    ),
    _edges,
    ("traces_service_graph_request_failed_total",),
)
