"""The Collector's statements against `AttributeReader`, which the built-in receiver uses."""

import pytest

from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import labels_of
from tests.support.collector import Collector, collector_binary, request, series_of, span
from tests.support.kafka import shared_broker
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(collector_binary)]

SECRET = "hunter2"
KEY = "messaging.rabbitmq.destination.routing_key"

ADDRESSES = [
    f"https://user:{SECRET}@Shop.Example.com/cart/{SECRET}?token={SECRET}#{SECRET}",
    f"http://user:p@{SECRET}@cart:8080?{SECRET}",
    f"redis://:{SECRET}@cache:6379/0",
    f"jdbc:postgresql://db:5432/shop?password={SECRET}",
    f"db;password={SECRET}",
    f"//cdn.example.com/{SECRET}",
    f"/relative/{SECRET}",
    f"http://cart/\n{SECRET}",
    f"not a url: {SECRET}!",
    f"postgres://{SECRET}:48213/x@db",
    f"https://{SECRET}:1234/x@api.example/p",
    f"jdbc:oracle:thin:scott/{SECRET}@db:1521",
    f"http://users:8080/by-mail/{SECRET}@corp.example",
    "kafka-1:9092,kafka-2:9092",
    "wss://push.example.com",
    "http://cart:/",
    "http://cart:0",
    "http://cart:99999",
    "  cart:7070  ",
    "metadata.example.com.",
    "bücher.example",
    "2001:db8::1",
    "[2001:DB8::1]:443",
    "http://[fe80::1%25eth0]:80/",
    "::ffff:10.0.0.7",
    "[::ffff:10.0.0.7]:80",
    "...",
    "",
]
ROUTES = ["/cart/{id}", "/a/:b?/c", f"/search?q={SECRET}", f"https://u:{SECRET}@shop/items/{{id}}"]
ROUTES += [f"/cart;jsessionid={SECRET}", f"/users/{SECRET}@corp.example/cart", "^api/(?P<x>\\d+)/$"]
NAMES = [
    f"app?password={SECRET}",
    f"https://sqs.example/1/q?X-Amz-Signature={SECRET}",
    f"Server=db;Password={SECRET}",
    f"postgres://{SECRET}:48213/x@db/app",
    f"inbox/{SECRET}@corp.example",
    "sensors/+/#",
    "注文@v2",
    f"postgres://u:{SECRET}|x@db",
]
REPOSITORIES = [
    f"https://{SECRET}:123/x@example.com/acme/shop.git",
    f"https://ci:{SECRET}@GitHub.com/acme/shop.git",
    f"https://example.com:8443/acme/shop/?token={SECRET}",
    "git@example.com:acme/shop.git",
    "ssh://git@example.com:22/acme/shop",
    SECRET,
]
SPAN_NAMES = [
    "nightly report",
    f"GET https://u:{SECRET}@shop/{SECRET}",
    f"GET /users/{SECRET}",
    f"poll?key={SECRET}",
    f"SELECT * FROM users WHERE password = '{SECRET}'",
    f"insert into t values ('{SECRET}')",
    f"UPDATE t\nSET a = '{SECRET}'",
    f"delete from t where a = '{SECRET}'",
    f"AUTH {SECRET}",
    f"ALTER USER x PASSWORD '{SECRET}'",
    f"send mail to {SECRET}@corp.example",
    f"mysql -u root -p{SECRET}",
    "App\\Jobs\\SendMail process",
    "com.acme.Job$Inner#run",
    "Größe prüfen",
]

# The span's kind, its attributes, and its resource's.
CASES = [
    *(("client", {key: text}, {}) for key in ("http.url", "server.address") for text in ADDRESSES),
    ("client", {"server.address": "cart", "server.port": 7070, "url.full": "http://cart:1/"}, {}),
    ("client", {"server.address": "cart", "url.full": "https://CART./x"}, {}),
    ("client", {"server.address": "cart", "url.full": "https://proxy:1/x"}, {}),
    ("client", {"server.address": "cart:1", "server.port": "none"}, {}),
    ("client", {"server.address": "cart:1", "server.port": -1}, {}),
    ("client", {"server.address": "cart", "server.port": 80.0}, {}),
    ("client", {"server.address": "", "net.peer.name": "cart", "peer.hostname": "other"}, {}),
    ("client", {"server.address": "/run/x.sock", "net.peer.ip": "10.0.0.1", "net.peer.port": 1}, {}),
    ("client", {"peer.service": "cart", "server.port": 1, "network.peer.address": "10.0.0.1"}, {}),
    ("client", {"server.port": 1}, {}),
    ("client", {"db.system": "redis", "db.statement": f"AUTH {SECRET}", "http.route": "/x"}, {}),
    ("client", {"db.name": f"postgres://u:{SECRET}@db"}, {"process.command_line": SECRET}),
    ("client", {"messaging.operation": "receive", "messaging.destination": "orders"}, {}),
    ("client", {"messaging.operation.type": "send", "messaging.temp_destination": True}, {}),
    ("client", {"rpc.service": ["a", SECRET]}, {"host.name": [SECRET]}),
    (
        "client",
        {"server.address": "span", "host.name": "span"},
        {"server.address": "own", "host.name": "own"},
    ),
    ("server", {"server.address": "own", "net.peer.port": 51234, "http.url": f"/{SECRET}"}, {}),
    ("server", {"deployment.environment.name": "new"}, {"deployment.environment": "old", "process.pid": 7}),
    ("server", {}, {"url.full": f"http://own/{SECRET}"}),
    *(("client", {"db.name": name, "messaging.destination.name": name}, {}) for name in NAMES),
    *(
        ("producer", {"messaging.system": system, "messaging.destination.name": name, KEY: "a"}, {})
        for system in ("rabbitmq", "aws_sqs", "servicebus")
        for name in (*NAMES, f"{SECRET}:x@db", f"amqp://u:{SECRET}@host", f"amqp://u:{SECRET},x@host")
    ),
    ("client", {"rpc.method": f"u:{SECRET}/x@db", "faas.invoked_name": f"{SECRET}:x@db"}, {}),
    ("server", {}, {"host.name": f"postgres://{SECRET}:48213/x@db?{SECRET}"}),
    *(("server", {"http.route": route, "http.method": "GET"}, {}) for route in ROUTES),
    *(("server", {}, {"vcs.repository.url.full": url}) for url in REPOSITORIES),
]
SPANS = [span(kind, attributes, name=f"GET /{SECRET}") for kind, attributes, _ in CASES]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    kafka = shared_broker().settings()
    KafkaAdmin(kafka).ensure_topics()
    with Collector(tmp_path_factory.mktemp("collector"), kafka) as collector:
        for index, ((*_, resource), each) in enumerate(zip(CASES, SPANS, strict=True)):
            collector.send(request({"service.name": f"case-{index}"} | resource, each))
            collector.send(request({"service.name": "callee"}, span("server", parent=each)))
        for index, name in enumerate(SPAN_NAMES):
            collector.send(request({"service.name": f"name-{index}"}, span("unspecified", name=name)))
        return collector.finish(), collector.log.read_text()


@pytest.fixture(scope="module")
def labels_from(outcome):
    series = {(source, labels.get("service.name")): labels for source, labels in series_of(outcome[0])}
    return lambda source, service: dict(series[source, service])


@pytest.mark.parametrize("index", range(len(CASES)), ids=lambda index: str(CASES[index]))
def test_a_span_is_reduced_as_the_built_in_receiver_reduces_it(registry, labels_from, index):
    kind, _, resource = CASES[index]
    raw = labels_of(SPANS[index].attributes) | labels_of(span(kind, resource).attributes)
    expected = AttributeReader(registry, Tally()).reduce_span(raw | {"service.name": f"case-{index}"}, kind)
    # Extraction reads an empty label as an absent one.
    labels = {name: text for name, text in labels_from("peer", f"case-{index}").items() if text}
    labels["span.kind"] = labels["span.kind"].lower().removeprefix("span_kind_")
    kept = {"span.kind", *registry.evidence_attributes("peer")}
    assert labels == {name: text for name, text in expected.items() if name in kept}


@pytest.mark.parametrize("index", range(len(SPAN_NAMES)), ids=SPAN_NAMES)
def test_a_span_name_is_cut_as_the_built_in_receiver_cuts_it(registry, labels_from, index):
    expected = AttributeReader(registry, Tally()).reduce({"span.name": SPAN_NAMES[index]}, "internal")
    assert labels_from("discovery", f"name-{index}")["span.name"] == expected["span.name"]


def test_no_secret_reaches_kafka_or_the_log(outcome):
    messages, log = outcome
    assert {source for source, _ in series_of(messages)} == {"service_graph", "discovery", "peer"}
    assert SECRET.encode() not in b"".join(messages)
    assert SECRET not in log
