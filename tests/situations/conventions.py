"""Newer and older conventions."""

from tests.situations.model import Situation, http
from tests.support.spans import Span, call


def database(service, system, namespace):
    return Span(
        service, "client", {"db.system.name": system, "server.address": system[:2], "db.namespace": namespace}
    )


def jdbc(service, name):
    return Span(service, "client", {"peer.service": name, "jdbc.query[0]": "select 'hunter2'"})


def peer(service, name, namespace):
    return Span(service, "client", {"service.peer.name": name, "service.peer.namespace": namespace})


SITUATIONS = {
    "a method that holds its service": Situation(
        [
            Span("web", "client", {"rpc.system.name": "grpc", "rpc.method": "shop.Cart/Add"}),
            Span("old", "client", {"rpc.system": "grpc", "rpc.service": "shop.Cart", "rpc.method": "Add"}),
            Span("cart", "server", {"rpc.system.name": "grpc", "rpc.method": "/shop.Cart/Add"}),
            Span("agent", "client", {"rpc.system.name": "jsonrpc", "rpc.method": "tools/call"}),
            Span("lost", "client", {"rpc.system.name": "grpc", "rpc.method": "_OTHER"}),
        ],
        {"web -> cart", "old -> cart"},
    ),
    "a namespace of several parts": Situation(
        [
            database("a", "postgresql", "sales|public"),
            database("b", "postgresql", "sales"),
            database("c", "postgresql", "goods|sales"),
            database("d", "microsoft.sql_server", "EXPRESS|staff"),
            database("e", "mssql", "staff"),
            database("f", "oracle.db", "svc|ledger|one"),
        ],
        {"a -> po", "b -> po", "c -> po", "d -> mi", "e -> ms", "f -> or"},
        {"sales": {"a", "b"}, "mi/staff": {"d"}, "ledger": {"f"}},
        not_stored=("public", "EXPRESS"),
    ),
    "a peer's namespace": Situation(
        [
            peer("till", "api", "billing"),
            peer("finder", "api", "search"),
            peer("cron", "api", "legacy"),
            *(
                Span({"service.name": "api", "service.namespace": name}, "server")
                for name in ("billing", "search")
            ),
        ],
        {"till -> billing/api", "finder -> search/api", "cron -> api.legacy"},
    ),
    "OpenTracing's peers": Situation(
        [
            Span("web", "client", {"peer.ipv4": 168034313, "peer.port": 7000}),
            Span("web", "client", {"peer.ipv4": -1062731519, "peer.port": 7000}),
            Span("web", "client", {"peer.ipv6": "fd00::1"}),
            Span("web", "client", {"peer.address": "rates:8080"}),
            Span(
                "web",
                "client",
                {"db.type": "sql", "peer.address": "mysql://app:hunter2@db.example:3306/shop"},
            ),
            Span(
                {"service.name": "web", "telemetry.sdk.language": "nodejs"},
                "client",
                {"peer.ipv4": "10.0.0.2"},
            ),
            Span("web", "client", {"peer.address": "collector:4318"}),
            Span("web", "server", {"peer.address": "caller:1", "peer.ipv4": "10.0.0.1"}),
        ],
        {
            f"web -> {peer}"
            for peer in ("10.4.0.9:7000", "192.168.1.1:7000", "fd00::1", "rates:8080", "db.example")
        },
        not_stored=("hunter2",),
    ),
    "Micrometer's database has its service's name": Situation(
        [*call("web", "orders", http("http://orders/")), jdbc("orders", "orders"), jdbc("reports", "orders")],
        {"web -> orders", "orders -> orders/jdbc", "reports -> reports/jdbc"},
        {"orders": {"web"}},
        not_stored=("hunter2",),
    ),
    "a remote service that is a database has its service's name": Situation(
        [
            *call("web", "orders", http("http://orders/")),
            *(
                Span(name, "client", {"peer.service": "orders", "db.system": "mysql"})
                for name in ("web", "orders")
            ),
            Span("reports", "client", {"peer.service": "orders", "sql.query": "select 1"}),
        ],
        {"web -> orders", "web -> server/orders", "orders -> server/orders", "reports -> server/orders"},
    ),
}
