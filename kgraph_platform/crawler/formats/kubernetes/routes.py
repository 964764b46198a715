"""The kinds of object that route requests, as a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kgraph_platform.crawler.formats.common.located_yaml import as_text, dicts, line_of, texts
from kgraph_platform.crawler.formats.kubernetes.fields import as_host, every, first_text
from kgraph_platform.crawler.formats.kubernetes.shapes import Backend, Head, Router
from kgraph_platform.regexes import regex


class _Kind(NamedTuple):
    """Each field lists dotted paths. `hosts` and `backends` start from a rule, the others from `spec`."""

    hosts: str
    backends: str = ""
    rules: str = "."
    gateways: str | None = None
    """`None` for an entry. Without a path, it only gives names within a mesh."""


ENVOY_BACKEND = "Backend"
_INGRESS = _Kind("host", "http.paths.backend", "rules")
_ROUTE = _Kind("hostnames", "rules.backendRefs rules.filters.requestMirror.backendRef", gateways="parentRefs")
_GATEWAY_API, _ISTIO = "gateway.networking.k8s.io", "networking.istio.io"
ROUTE_KINDS = {
    **{(group, "Ingress"): _INGRESS for group in ("networking.k8s.io", "extensions", "")},
    (_GATEWAY_API, "Gateway"): _Kind("listeners.hostname"),
    **{(_GATEWAY_API, f"{protocol}Route"): _ROUTE for protocol in ("HTTP", "GRPC", "TCP", "TLS", "UDP")},
    (_ISTIO, "Gateway"): _Kind("servers.hosts"),
    (_ISTIO, "VirtualService"): _Kind(
        "hosts",
        "http.route.destination http.mirror tcp.route.destination tls.route.destination",
        ".",
        "gateways",
    ),
    (_ISTIO, "ServiceEntry"): _Kind("hosts", "endpoints", gateways=""),
    **{
        (group, f"IngressRoute{protocol}"): _Kind("match", "services", "routes")
        for group in ("traefik.io", "traefik.containo.us")
        for protocol in ("", "TCP", "UDP")
    },
    **{(group, "Route"): _Kind("host", "to alternateBackends") for group in ("route.openshift.io", "")},
    ("projectcontour.io", "HTTPProxy"): _Kind("virtualhost.fqdn", "routes.services tcpproxy.services"),
    **{("getambassador.io", kind): _Kind("hostname host", ".") for kind in ("Mapping", "TCPMapping")},
    ("apisix.apache.org", "ApisixRoute"): _Kind("match.hosts", "backends backend", "http stream"),
    ("gateway.envoyproxy.io", ENVOY_BACKEND): _Kind("", "endpoints.fqdn endpoints.ip", gateways=""),
    ("k8s.nginx.org", "VirtualServer"): _Kind("host", "upstreams"),
}

_NAME = ("service.name", "serviceName", "service", "host", "hostname", "address", "name")
_PORT = ("service.port.number", "service.port.name", "servicePort", "port.number", "port")
_ADDRESS = regex(r"(?:\w+://)?([^:/]+)(?::(\d+))?/?")
_TRAEFIK_HOSTS = regex(r"(?<!!)\bHost(?:SNI)?\(([^()]*)\)")


def router_of(group: str, head: Head, spec: dict[str, Any]) -> Router:
    row, rules = ROUTE_KINDS[group, head[0]], []
    default = list(_backends(every(spec, "defaultBackend", "backend"))) if row is _INGRESS else []
    for rule in dicts(every(spec, *row.rules.split())):
        hosts = [host for text in texts(every(rule, *row.hosts.split())) for host in _hosts(text)]
        rules.append((hosts, list(_backends(every(rule, *row.backends.split()))) or default))
    router = Router(*head, [*rules, ([], default)] if default else rules)
    if row.gateways is not None:
        router.gateways = gateways_of(every(spec, *row.gateways.split()))
    if gateway_class := as_host(spec.get("gatewayClassName")):
        # Each implementation names a Gateway's Service in its own way.
        router.hosts = [head[1], f"{head[1]}-{gateway_class}", f"{gateway_class}-gateway-{head[1]}"]
    return router


def gateways_of(references: list[Any]) -> list[tuple[str, str]]:
    named = [text.rpartition("/")[::2] for text in texts(references) if text != "mesh"]
    named += [
        (as_text(parent.get("namespace")), as_text(parent.get("name")))
        for parent in dicts(references)
        if parent.get("kind") in (None, "Gateway")
    ]
    return [(as_host(namespace).strip("."), name) for namespace, name in named if as_host(name)]


def _hosts(text: str) -> Iterator[str]:
    if "(" not in text:
        # An Istio Gateway may put a namespace first.
        return filter(None, [as_host(text.rpartition("/")[2])])
    quoted = (host for listed in _TRAEFIK_HOSTS.findall(text) for host in listed.split(","))
    return filter(None, (as_host(host.strip(' `"')) for host in quoted))


def _backends(listed: list[Any]) -> Iterator[Backend]:
    for backend in dicts(listed):
        name = first_text(backend, *_NAME)
        address = _ADDRESS.fullmatch(name)
        kind = backend.get("kind")
        if address and as_host(address[1]) and kind in (None, "Service", "ServiceImport", ENVOY_BACKEND):
            port = address[2] or as_host(first_text(backend, *_PORT))
            # With this, AWS's load balancer controller names an action and no Service.
            if port != "use-annotation":
                namespace = as_host(backend.get("namespace"))
                yield Backend(address[1], namespace, port, line_of(name), kind == ENVOY_BACKEND)
