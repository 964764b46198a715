"""Who is who, and who answers at an address."""

from tests.situations.model import Situation, chain, http, pod
from tests.support.spans import Span, call


def query(resource, host):
    return Span(
        resource, "client", {"db.system.name": "postgresql", "server.address": host, "server.port": 5432}
    )


def staged(name, namespace, environment):
    return pod(name, namespace, deployment_environment=environment)


def istio(app, kind, url, cluster, *, workload=None, proxy="sidecar"):
    node = f"{proxy}~10.8.0.{len(app)}~{workload or app}-6c9d7f5b8-x2k4p.shop~shop.svc.cluster.local"
    tags = {"component": "proxy", "node_id": node, "http.url": url, "peer.address": "10.9.9.9"}
    return (
        f"{app}.shop",
        kind,
        tags | {"upstream_cluster": cluster, "upstream_cluster.name": f"{cluster};"},
    )


def leaving(app, host, **options):
    return istio(
        app, "client", f"http://{host}:80/", f"outbound|80||{host}.shop.svc.cluster.local", **options
    )


def arriving(app, **options):
    return istio(app, "server", f"http://{app}:80/", "inbound|80||", **options)


def linkerd(workload, direction, host, name="linkerd-proxy"):
    resource = {
        "service.name": name,
        "host.name": f"{workload}-6c9d7f5b8-x2k4p",
        "linkerd.io/workload-ns": "shop",
    }
    return [
        (resource, kind, http(f"http://{host}/") | {"direction": direction}) for kind in ("server", "client")
    ]


def envoy(resource, kind, cluster, url):
    return (
        resource,
        kind,
        {"component": "proxy", "node_id": "n1", "upstream_cluster": cluster, "http.url": url},
    )


BROWSER = {"service.name": "page", "telemetry.sdk.language": "webjs"}

SITUATIONS = {
    "namesakes in two namespaces": Situation(
        [
            *call(pod("till", "billing"), pod("api", "billing"), http("http://api/")),
            *call(pod("finder", "search"), pod("api", "search"), http("http://api/")),
            Span(pod("cron", "search"), "client", http("http://api/")),
            query(pod("api", "billing"), "money"),
            query(pod("api", "search"), "words"),
        ],
        {"till -> billing/api", "finder -> search/api", "cron -> search/api"}
        | {"billing/api -> money", "search/api -> words"},
        {"money": {"billing/api", "till"}},
    ),
    "one namesake calls the other": Situation(
        call(pod("api", "billing"), pod("api", "search"), http("http://api.search/")),
        {"billing/api -> search/api"},
    ),
    "one service in two environments": Situation(
        [
            query(staged("api", "live", "prod"), "db.example"),
            query(staged("api", "next", "staging"), "db.example"),
        ],
        {"api -> db.example"},
    ),
    "two services in two environments": Situation(
        [
            query(staged("api", f"{team}{suffix}", environment), f"{team}.example")
            for team in ("billing", "search")
            for suffix, environment in (("", "production"), ("-stg", "staging"))
        ],
        {"billing/api -> billing.example", "search/api -> search.example"},
    ),
    "a namesake with a service.namespace elsewhere": Situation(
        [
            query(pod("api", "billing"), "money"),
            query(pod("api", "search", service_namespace="search"), "words"),
        ],
        {"api -> money", "search/api -> words"},
    ),
    "unnamed services": Situation(
        [
            *call(
                pod("basket", "shop", "unknown_service:node"), pod("stock", "shop", "unknown_service:node")
            ),
            query(
                {"service.name": "unknown_service", "k8s.cronjob.name": "tidy", "k8s.job.name": "tidy-2930"},
                "a",
            ),
            query({"service.name": "unknown_service:java", "k8s.pod.name": "mailer-5d8f9c7b6-q7mzx"}, "b"),
            query({"k8s.statefulset.name": "ledger"}, "c"),
            query({"service.name": "unknown_service:python", "faas.name": "resize"}, "d"),
            query("unknown_service:go", "e"),
        ],
        {
            "basket -> stock",
            "tidy -> a",
            "mailer -> b",
            "ledger -> c",
            "resize -> d",
            "unknown_service:go -> e",
        },
    ),
    "Istio without an SDK": Situation(
        [
            *chain(arriving("web"), leaving("web", "reviews"), arriving("reviews", workload="reviews-v1")),
            *chain(leaving("web", "reviews"), arriving("reviews", workload="reviews-v2")),
            *chain(istio("web", "client", "http://cards.example/pay", "PassthroughCluster")),
        ],
        {"web -> reviews", "web -> cards.example:80"},
        not_stored=("10.9.9.9",),
    ),
    "Istio beside SDKs of other names": Situation(
        chain(
            arriving("web"),
            (pod("web", "shop", "storefront", k8s_cluster_name="north"), "client", http("http://stock/")),
            leaving("web", "stock"),
            arriving("stock"),
            (pod("stock", "shop", "inventory", service_namespace="retail"), "server"),
        ),
        {"storefront -> inventory"},
        {"stock": {"storefront"}},
    ),
    "Istio beside an SDK that calls something untraced": Situation(
        chain(("web", "client", http("http://legacy/")), leaving("web", "legacy")),
        {"web -> legacy:80"},
    ),
    "Istio's gateway": Situation(
        [
            *chain(
                istio(
                    "gate",
                    "client",
                    "https://shop.example/",
                    "outbound|80||web.shop.svc.cluster.local",
                    proxy="router",
                ),
                arriving("web"),
            ),
            *chain(
                istio(
                    "gate",
                    "server",
                    "https://shop.example/",
                    "outbound|80||old.shop.svc.cluster.local",
                    proxy="router",
                ),
                (
                    "gate.shop",
                    "client",
                    {"component": "proxy", "upstream_cluster": "outbound|80||old.shop.svc.cluster.local"},
                ),
            ),
        ],
        {"gate -> web", "gate -> old.shop.svc.cluster.local:80"},
    ),
    "Istio's waypoint": Situation(
        [
            span
            for caller, callee in (("web", "stock"), ("reports", "archive"))
            for span in chain(
                (pod(caller, "shop"), "client", http(f"http://{callee}/")),
                istio(
                    "waypoint",
                    "server",
                    "",
                    f"inbound-vip|80|http|{callee}.shop.svc.cluster.local",
                    proxy="waypoint",
                ),
                (pod(callee, "shop"), "server"),
            )
        ],
        {"web -> stock", "reports -> archive"},
    ),
    "Linkerd without an SDK": Situation(
        [
            *chain(*linkerd("web", "outbound", "stock"), *linkerd("stock", "inbound", "stock")),
            *chain(
                *linkerd("reports", "outbound", "archive", "release"),
                *linkerd("archive", "inbound", "archive", "release"),
            ),
        ],
        {"web -> stock", "reports -> archive"},
    ),
    "Linkerd beside SDKs that know nothing of Kubernetes": Situation(
        [
            *chain(
                ("storefront", "client", http("http://stock/")),
                *linkerd("web", "outbound", "stock"),
                *linkerd("stock", "inbound", "stock"),
                ("inventory", "server"),
            ),
            *chain(("storefront", "client", http("http://legacy/")), *linkerd("web", "outbound", "legacy")),
        ],
        {"storefront -> inventory", "storefront -> legacy:80"},
    ),
    "Envoy as a sidecar": Situation(
        chain(
            (pod("web", "shop"), "client", http("http://stock/")),
            envoy(pod("web", "shop", "web-envoy"), "client", "stock", "http://stock/"),
            envoy(pod("stock", "shop", "unknown_service:envoy"), "server", "local_service", "http://stock/"),
            (pod("stock", "shop"), "server"),
        ),
        {"web -> stock"},
    ),
    "Envoy outside Kubernetes": Situation(
        chain(
            ("web", "client", http("http://localhost:9000/")),
            envoy("web-envoy", "server", "stock", "http://stock/"),
            ("web-envoy", "client", {"component": "proxy", "upstream_cluster": "stock"}),
            envoy("stock-sidecar-proxy", "server", "app", "http://stock/"),
            ("stock", "server"),
        ),
        {"web -> stock"},
    ),
    "Envoy as a service of its own": Situation(
        chain(
            ("load", "client", http("http://front/")),
            envoy(pod("front", "shop"), "server", "web", "http://front/"),
            (
                pod("front", "shop"),
                "client",
                {"component": "proxy", "upstream_cluster": "web", "peer.address": "10.1.1.1:80"},
            ),
            (pod("web", "shop"), "server"),
        ),
        {"load -> front", "front -> web"},
    ),
    "short and long names in a cluster": Situation(
        [
            *call(pod("web", "shop"), pod("stock", "shop"), http("http://stock/")),
            *call(pod("web", "shop"), pod("cart", "shop"), http("http://cart.shop.svc.cluster.local/")),
            Span(pod("cron", "ops"), "client", http("http://stock.shop/")),
            Span(pod("till", "shop"), "client", http("http://cart/")),
            query(pod("web", "shop"), "postgres"),
            query(pod("cron", "ops"), "postgres.shop.svc.cluster.local"),
            query(pod("audit", "ops"), "postgres"),
        ],
        {"web -> stock", "web -> cart", "cron -> stock", "till -> cart"}
        | {"web -> shop/postgres:5432", "cron -> shop/postgres:5432", "audit -> ops/postgres:5432"},
    ),
    "Istio's spans with few tags": Situation(
        chain(
            ("web", "client", http("http://stock/")),
            (
                "web.shop",
                "client",
                {"component": "proxy", "upstream_cluster": "outbound|80||stock.shop.svc.cluster.local"},
            ),
            ("stock.shop", "server", {"component": "proxy", "upstream_cluster": "inbound|80||"}),
            ("stock", "server"),
        ),
        {"web -> stock"},
    ),
    "a pod's address": Situation(
        [
            *(
                Span("monitor", "client", http(f"http://{ip}:80/"))
                for ip in ("10.8.1.1", "[fd00::a]", "10.8.1.2", "10.0.0.5")
            ),
            Span(pod("orders", "shop", k8s_pod_ip="10.8.1.1"), "server"),
            Span(pod("stock", "shop", k8s_pod_ip="FD00:0:0:0:0:0:0:000A"), "server"),
            *(Span(pod(name, "shop", k8s_pod_ip="10.8.1.2"), "server") for name in ("before", "after")),
            Span(
                {"service.name": "agent", "k8s.daemonset.name": "agent", "k8s.pod.ip": "10.0.0.5"}, "server"
            ),
        ],
        {"monitor -> orders", "monitor -> stock", "monitor -> 10.8.1.2:80", "monitor -> 10.0.0.5:80"},
    ),
    "spellings of IPv6": Situation(
        [
            Span("web", "client", {"server.address": host, "server.port": 80})
            for host in (
                "2001:db8::7",
                "[2001:DB8:0::7]",
                "2001:0db8:0:0:0:0:0:0007",
                "2001:db8::7%eth0",
                "::ffff:a00:1",
                "10.0.0.1",
            )
        ],
        {"web -> [2001:db8::7]:80", "web -> 10.0.0.1:80"},
    ),
    "a page's load": Situation(
        chain(("shop", "server"), (BROWSER, "internal", http("https://shop.example/"))),
        {"page -> shop"},
        collector_misses={"page -> shop"},
    ),
    "a worker that is built as a page is": Situation(call("shop", BROWSER), {"shop -> page"}),
    "one traced back end behind a gateway": Situation(
        [
            *call("web", "orders", http("https://api.corp.example/orders")),
            *call("web", "stock", http("https://stock-gateway.corp.example/")),
            *(
                Span("batch", "client", http(f"https://{host}.corp.example/old"))
                for host in ("api", "stock-gateway")
            ),
        ],
        {
            "web -> orders",
            "web -> stock",
            "batch -> api.corp.example:443",
            "batch -> stock-gateway.corp.example:443",
        },
        {"orders": {"web"}},
    ),
    "hosts that are a service's own": Situation(
        [
            span
            for service, host in (
                ("OrdersService", "orders.corp.example"),
                ("cart", "shop-cartservice"),
                ("stock", "10.0.0.9"),
            )
            for span in (
                *call("web", service, http(f"http://{host}/")),
                Span("batch", "client", http(f"http://{host}/")),
            )
        ],
        {
            f"{caller} -> {callee}"
            for caller in ("web", "batch")
            for callee in ("OrdersService", "cart", "stock")
        },
    ),
    "one client names its peer behind a gateway": Situation(
        [
            *(
                Span("web", "client", http("https://gw.example/") | {"peer.service": name})
                for name in ("orders", "stock")
            ),
            Span("batch", "client", http("https://gw.example/")),
            *(Span(name, "server") for name in ("orders", "stock")),
        ],
        {"web -> orders", "web -> stock", "batch -> gw.example:443"},
    ),
}
