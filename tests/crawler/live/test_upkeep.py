import json
import time
from pathlib import Path

import pytest

from tests.support.crawling import write_files
from tests.support.live_sources import CREDENTIAL, catalog, configure
from tests.support.spans import Span, ingest

pytestmark = pytest.mark.slow

INGRESS = """
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: front, namespace: shop}
    spec:
      rules: [{host: shop.example, http: {paths: [{backend: {service: {name: gone, port: {number: 80}}}}]}}]
"""


def crawled_if_stale(kgraph, age):
    return [each["source"] for each in kgraph.json("crawl", "--stale", age)]


def test_stale_sources_are_crawled_again(kgraph, monkeypatch):
    for name in ("old", "fresh", "new"):
        write_files(Path(name), {"catalog-info.yaml": catalog(**{name: "team"})})
    now = time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 7200)
        kgraph("crawl", "old", "--name", "old", "--out", "elsewhere")
    kgraph("crawl", "fresh", "--name", "fresh")
    kgraph("crawl", f"{Path('mistyped').resolve().as_uri()}", exit_code=1)
    configure({"name": "new", "path": "new"})
    write_files(Path("old"), {"catalog-info.yaml": catalog(old="other")})

    assert crawled_if_stale(kgraph, "1h") == ["new", "old"]
    assert "other" in kgraph("owners", "old").stdout
    assert "other" in Path("elsewhere/knowledge-graph.jsonld").read_text()
    assert crawled_if_stale(kgraph, "1h") == []
    assert "--stale" in kgraph("crawl", "--stale", "soon", exit_code=2).stderr


def test_links_to_what_nothing_defines(kgraph):
    needs = "web, dependsOn: [component:traced, component:listed, component:elsewhere, component:ghost]"
    write_files(Path("one"), {"catalog-info.yaml": catalog(shop=needs, listed="x"), "ingress.yaml": INGRESS})
    write_files(Path("two"), {"catalog-info.yaml": catalog(elsewhere="y, dependsOn: [component:ghost]")})
    ingest(kgraph, Span("traced", "server"))
    kgraph("crawl", "one", "two")
    file = kgraph.home / ".robos/kgraphs/organization/package.jsonld"
    package = json.loads(file.read_text())
    package["robos:nodes"][0]["robos:calls"] = [{"@id": f"urn:robos:team:{each}"} for each in ("x", "left")]
    file.write_text(json.dumps(package))

    assert {(each["start"], each["target"]) for each in kgraph.json("dangling", "--check", exit_code=3)} == {
        ("service::shop", "service::ghost"),
        ("service::elsewhere", "service::ghost"),
        ("address::shop.example:", "address:k8s%2F%2Fshop:gone:80"),
        ("urn:robos:team:web", "urn:robos:team:left"),
    }
    assert "service::ghost" in kgraph("crawl", "--stale", "1h").stderr


def test_a_known_broker_is_reached_as_the_settings_say(kgraph, monkeypatch):
    from kgraph_platform.crawler.connectors.known_servers import known_servers
    from kgraph_platform.settings import Settings

    sent = {"messaging.system": "kafka", "messaging.destination.name": "orders", "server.address": "kafka"}
    elsewhere = {"db.system.name": "mysql", "server.address": "kafka", "server.port": 3307}
    ingest(kgraph, Span("shop", "producer", sent), Span("shop", "client", elsewhere))
    configure(
        servers=[{"address": "kafka:9092", "via": "127.0.0.1:1", "user": "a@b", "credential": CREDENTIAL}]
    )
    monkeypatch.setenv("KGRAPH_HOME", str(kgraph.home))
    known = known_servers(Settings.load())
    assert [(each.url, each.options) for each in known.sources] == [
        ("kafka://a%40b@127.0.0.1:1", {"server": "kafka:9092"})
    ]
    assert list(map(str, known.unnamed)) == ["kafka:3307"]
