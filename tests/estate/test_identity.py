"""Identity resolution, rule by rule."""

import pytest

from kgraph_platform.api import open_graph
from tests.support.declared import Declared
from tests.support.spans import Span, call, ingest

ORDERS = {"messaging.system": "kafka", "messaging.destination.name": "orders"}


def at(host, port=None, **more):
    return {"server.address": host, "server.port": port} | {
        key.replace("_", "."): each for key, each in more.items()
    }


def rows(kgraph):
    """`=` is observed and declared, `>` only observed, `~` only declared.

    Asking about one name follows the rules backwards, so this also holds it to the whole answer.
    """
    with open_graph(kgraph.home) as graph:
        everything = graph.deps()
        for name in {row[end] for row in everything for end in ("from", "to")}:
            direct = [
                row
                for row in graph.deps(name)
                if name in (row["from"], row["to"]) or row["to_kind"] != "topic"
            ]
            assert direct == [row for row in everything if name in (row["from"], row["to"])], name
    signs = {(True, True): "=", (True, False): ">", (False, True): "~"}
    return {f"{row['from']} {signs[row['observed'], row['declared']]} {row['to']}" for row in everything}


def test_one_name_in_two_namespaces_is_qualified_and_others_are_not(kgraph):
    blue, green, web = (
        {"service.name": name, "service.namespace": space}
        for name, space in (("api", "blue"), ("api", "green"), ("web", "blue"))
    )
    ingest(kgraph, *call(web, blue), *call(blue, green))

    assert rows(kgraph) == {"web > blue/api", "blue/api > green/api"}
    assert "blue/api, green/api" in kgraph("deps", "api", exit_code=1).stderr


def test_a_service_without_a_namespace_is_the_only_one_of_its_name(kgraph):
    ingest(kgraph, *call("a", "api"), *call("b", {"service.name": "api", "service.namespace": "shop"}))
    assert rows(kgraph) == {"a > api", "b > api"}
    assert len(kgraph.json("show", "api")["element_ids"]) == 2


def test_two_servers_with_one_database_name_stay_two(kgraph):
    servers = {"a": ("east", 5432), "b": ("west", 5432), "c": ("west", 5433), "d": ("east", None)}
    ingest(
        kgraph,
        *(
            Span(name, "client", at(*where, db_system_name="postgresql", db_namespace="shop"))
            for name, where in servers.items()
        ),
    )
    assert rows(kgraph) == {"a > east", "b > west:5432", "c > west:5433", "d > east"}


def test_a_topic_yields_its_short_name_to_a_service(kgraph):
    ingest(kgraph, Span("orders", "producer", ORDERS))
    assert rows(kgraph) == {"orders > kafka/orders"}


def test_a_messaging_pair_without_a_topic_is_a_row_between_its_services(kgraph):
    producer = Span("shop", "producer")
    ingest(kgraph, producer, Span("mail", "consumer", parent=producer))
    assert rows(kgraph) == {"shop > mail"}
    assert [(each["name"], each["synchronous"]) for each in kgraph.json("impact", "shop")] == [
        ("mail", False)
    ]
    assert kgraph.json("impact", "mail") == []


def test_another_callers_pair_explains_an_address_unless_several_answer_there(kgraph):
    unpaired = [Span("late", "client", at(host, 80)) for host in ("api", "gateway")]
    ingest(
        kgraph,
        *call("web", "api", at("api", 80)),
        *call("web", "b", at("gateway", 80)),
        *call("web", "c", at("gateway", 80)),
        *unpaired,
    )

    assert rows(kgraph) == {"web > api", "web > b", "web > c", "late > api", "late > gateway:80"}
    assert kgraph.json("deps", "gateway:80")[0]["ambiguous"] == ["b", "c"]


def test_a_host_is_not_taken_for_the_service_of_its_name_without_evidence(kgraph):
    ingest(
        kgraph,
        Span("web", "client", at("api", 80)),
        Span("job", "client", at("192.0.2.1", 80, peer_service="api")),
        Span("api", "server"),
    )
    assert rows(kgraph) == {"web > api:80", "job > api"}


def test_loopback_means_something_else_to_each_caller(kgraph):
    ingest(
        kgraph,
        *call("a", "sidecar", at("localhost", 9)),
        *(Span(name, "client", at("localhost", 9)) for name in "bc"),
    )
    assert rows(kgraph) == {"a > sidecar", "b > b/localhost:9", "c > c/localhost:9"}


def test_an_rpc_service_leads_to_its_implementer_or_to_its_only_address(kgraph):
    cart, stock, lost = ({"rpc.service": name} for name in ("Cart", "Stock", "Lost"))
    clients = [Span("a", "client", each) for each in (cart, stock, lost)]
    ingest(kgraph, *clients, Span("cart", "server", cart), Span("b", "client", stock | at("stock", 7)))
    assert rows(kgraph) == {"a > cart", "a > stock:7", "b > stock:7", "a > Lost"}


def test_declared_and_observed_meet_through_names_and_stated_service_names(kgraph):
    ingest(
        kgraph,
        *call("web", "basket"),
        Span("basket", "client", at("cache", 6379, db_system="redis")),
        Span("web", "client", at("down", 1)),
    )
    with Declared(kgraph) as declared:
        declared.compose("shop", "web", uses=["cart:80", "down:1", "idle:2", "maps.example:443"])
        declared.compose("shop", "cart", service="basket", uses=["cache:6379", "cart:80"])
        for name in ("cache", "down", "idle"):
            declared.compose("shop", name)

    assert rows(kgraph) == {
        "web = basket",
        "basket = cache",
        "web = down",
        "web ~ idle",
        "web ~ maps.example:443",
    }
    assert kgraph.deps("cart") == {"web -> basket", "basket -> cache"}


def test_unrelated_projects_that_each_have_a_db_stay_apart(kgraph):
    ingest(
        kgraph,
        *(Span(name, "client", at("db", 5432, db_system="postgresql")) for name in ("wiki", "stranger")),
    )
    with Declared(kgraph) as declared:
        for project in ("wiki", "blog"):
            declared.compose(project, project, uses=["db:5432"])
            declared.compose(project, "db")

    assert rows(kgraph) == {"wiki = wiki/db", "blog ~ blog/db", "stranger > db:5432"}
    assert kgraph.json("deps", "stranger")[0]["ambiguous"] == ["blog/db", "wiki/db"]


def test_compose_and_kubernetes_of_one_repository_describe_the_same_workloads(kgraph):
    with Declared(kgraph) as declared:
        declared.compose("shop", "web", uses=["flags:8013", "outside:1"])
        declared.compose("shop", "flags")
        declared.kubernetes(
            "prod", "web", uses=["flags.prod.svc.cluster.local:4000", "flags.prod:8013", "outside:1"]
        )
        declared.kubernetes("prod", "flags", hosts=["flags", "flags:8013"])
        declared.kubernetes("prod", "flags-ui", workload="flags", hosts=["flags:4000"])
    assert rows(kgraph) == {"web ~ flags", "web ~ flags-ui", "web ~ outside:1"}


def test_sidecars_and_workloads_without_a_namespace_get_readable_names(kgraph):
    with Declared(kgraph) as declared:
        for workload in ("cart", "web"):
            declared.kubernetes("prod", "proxy", workload=workload, hosts=[], uses=["sql.example:5432"])
        for namespace in ("prod", "test", None):
            declared.kubernetes(namespace, "api", uses=["pay.example:443"])
    assert rows(kgraph) == {
        *(f"{each} ~ sql.example:5432" for each in ("prod/cart/proxy", "prod/web/proxy")),
        *(f"{each} ~ pay.example:443" for each in ("prod/api", "test/api", "deployment/api")),
    }


def test_start_order_is_no_dependency_and_empty_answers_say_so(kgraph):
    with Declared(kgraph) as declared:
        declared.edge(declared.compose("shop", "web"), "starts_after", declared.compose("shop", "db"))
    assert rows(kgraph) == set()
    assert "depends_on is only start order" in kgraph("deps").stderr
    assert "Compose starts web after it" in kgraph("impact", "db").stderr
    assert "Compose" not in kgraph("impact", "web").stderr


def test_a_public_host_is_no_service_of_a_manifest_without_a_namespace(kgraph):
    with Declared(kgraph) as declared:
        declared.kubernetes(None, "web", uses=["maps.example:443"])
        declared.kubernetes(None, "maps")
    assert rows(kgraph) == {"web ~ maps.example:443"}


def test_a_manifest_without_a_cluster_meets_the_workload_that_spans_name(kgraph):
    pod = {
        "service.name": "storefront",
        "k8s.cluster.name": "north",
        "k8s.namespace.name": "prod",
        "k8s.deployment.name": "web",
    }
    ingest(kgraph, Span(pod, "client", at("api", 80)))
    with Declared(kgraph) as declared:
        declared.kubernetes("prod", "web", uses=["api:80"])
        declared.kubernetes("prod", "api")
        declared.kubernetes("test", "api")
    assert rows(kgraph) == {"storefront = prod/api"}


def test_a_workload_is_the_service_that_answers_at_its_name_unless_it_is_a_proxy(kgraph):
    ingest(kgraph, *call("web", "edge-proxy", at("edge", 80)), *call("job", "api", at("nginx", 80)))
    with Declared(kgraph) as declared:
        declared.compose("shop", "edge", uses=["api:80"])
        declared.compose("shop", "nginx", uses=["api:80"])
        declared.compose("shop", "api")
    assert rows(kgraph) == {"web > edge-proxy", "job > api", "edge-proxy ~ api", "nginx ~ api"}


@pytest.mark.parametrize(("named", "image"), [(at("bus", 9092), None), ({}, "apache/kafka")])
def test_a_topic_stands_for_the_broker_that_a_declaration_names(kgraph, named, image):
    ingest(kgraph, Span("shop", "producer", ORDERS | named), Span("mail", "consumer", ORDERS))
    with Declared(kgraph) as declared:
        declared.compose("shop", "bus", image=image)
        for name in ("shop", "mail", "idle"):
            declared.compose("shop", name, uses=["bus:9092"])

    assert rows(kgraph) == {"shop = orders", "mail = orders", "idle ~ bus"}
    assert {each["name"] for each in kgraph.json("impact", "bus")} == {"shop", "mail", "idle"}


def test_a_topic_that_several_brokers_hold_is_ambiguous(kgraph):
    ingest(kgraph, *(Span(name, "producer", ORDERS | at(f"{name}-bus", 9092)) for name in ("east", "west")))
    assert rows(kgraph) == {"east > orders", "west > orders"}
    assert kgraph.json("deps", "east")[0]["ambiguous"] == ["east-bus:9092", "west-bus:9092"]


def test_aliases_come_first_and_keep_their_reason(kgraph, tmp_path):
    ingest(
        kgraph,
        *call("front-door", "api"),
        Span("api", "client", at("192.0.2.5", 80)),
        Span("ledger", "server"),
    )
    with Declared(kgraph) as declared:
        declared.compose("shop", "frontdoor", uses=["api:80"])
        declared.compose("shop", "api")
    assert kgraph.json("drift")["likely_aliases"] == [{"name": "frontdoor", "to": "front-door"}]

    aliases = {"frontdoor": "front-door", "192.0.2.5:80": "ledger", "api": "api", "ledger": "gone"}
    entries = (
        f'[[identity.aliases]]\nname = "{name}"\nto = "{to}"\nreason = "we know"\n'
        for name, to in aliases.items()
    )
    (tmp_path / "kgraph.toml").write_text("".join(entries))

    assert rows(kgraph) == {"front-door = api", "api > ledger"}
    assert "we know" in kgraph("why", "api", "ledger").stdout


def test_a_catalog_names_services_and_resources(kgraph):
    ingest(
        kgraph,
        Span(
            {"service.name": "api", "service.namespace": "shop"},
            "client",
            at("main", 5432, db_system="postgresql"),
        ),
    )
    with Declared(kgraph) as declared:
        api = declared.node("service", {"service.name": "api"})
        for name in ("main", "bucket"):
            declared.edge(api, "depends_on", declared.node("catalog.resource", {"catalog.name": name}))
    assert rows(kgraph) == {"api = main", "api ~ bucket"}


def test_telemetry_is_left_out_unless_asked_for(kgraph):
    with Declared(kgraph) as declared:
        web = declared.compose("shop", "web")
        declared.edge(
            web,
            "connects_to",
            declared.address("compose/shop", "collector:4317", **{"server.telemetry": True}),
        )
    assert (kgraph.deps(), kgraph.deps("--telemetry")) == (set(), {"web -> collector:4317"})


def test_an_alias_for_a_program_waits_for_its_service_and_takes_no_store_of_that_name(kgraph, tmp_path):
    def alias(name, to):
        text = f'[[identity.aliases]]\nname = "{name}"\nto = "{to}"\nreason = "One."'
        (tmp_path / "kgraph.toml").write_text(text)

    with Declared(kgraph, is_linked=True) as declared:
        declared.compose("local", "web", uses=["api:80"])
        declared.compose("local", "api", uses=["db:5432"], owners=["sales"])
        declared.compose("local", "db", owners=["sales"])
        declared.node(
            "cloud.resource", {"cloud.service.name": "aws/elasticache", "cloud.service.resource": "shop"}
        )
    alias("db", "shop")
    assert kgraph.deps() == {"web -> api", "api -> shop"}
    alias("api", "aws/elasticache/shop")
    assert "web -> shop" in kgraph.deps()
    alias("api", "shop")
    assert kgraph.deps() == {"web -> api", "api -> db"}
    assert [each["problem"] for each in kgraph.json("drift")["unused_aliases"]] == [
        "no service or workload is named shop"
    ]

    ingest(kgraph, Span("shop", "server"))
    assert kgraph.deps() == {"web -> shop", "shop -> db"}
    assert "elasticache/shop ->" not in kgraph("changes").stdout
