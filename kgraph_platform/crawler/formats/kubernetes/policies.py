"""Network and mesh policies, as the pairs of selectors that they allow."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, dicts, line_of, texts
from kgraph_platform.crawler.formats.kubernetes.fields import (
    ACCOUNT_LABEL,
    NAMESPACE_LABEL,
    as_host,
    every,
    having,
    selector_of,
)
from kgraph_platform.crawler.formats.kubernetes.shapes import Permit, Selector
from kgraph_platform.regexes import regex

_PRINCIPAL = regex(r"(?:.+/ns/)?([\w*-]+)/(?:sa/)?([\w.-]+)")
_CILIUM_PREFIX = regex("^(k8s|any):")
_CILIUM_KEYS = {"io.cilium.k8s.policy.serviceaccount": ACCOUNT_LABEL}
_CILIUM_NAMESPACE = regex(r"io\.kubernetes\.pod\.namespace|io\.cilium\.k8s\.namespace\.labels\.(.+)")


def _line(value: Any) -> int:
    """Of the first text within it."""
    while value and isinstance(value, dict | list):
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return getattr(value, "line", 0)


def _ports(listed: list[Any]) -> list[str]:
    return list(filter(None, map(as_host, listed)))


def _network_policy(content: dict[str, Any]) -> Iterator[Permit]:
    spec = as_dict(content.get("spec"))
    own, types = selector_of(spec.get("podSelector")), texts(spec.get("policyTypes"))
    for direction, peers in (("Ingress", "from"), ("Egress", "to")):
        for rule in dicts(spec.get(direction.lower())) if direction in types or not types else ():
            ports = _ports(every(rule, "ports.port"))
            for listed in dicts(rule.get(peers)):
                peer = selector_of(listed.get("podSelector"))
                if listed.get("namespaceSelector") is not None:
                    peer.namespaces = selector_of(listed["namespaceSelector"])
                ends = (peer, own) if peers == "from" else (own, peer)
                yield Permit(*ends, ports, _line(listed.get("podSelector")))


def _cilium_selector(value: Any, is_clusterwide: bool) -> Selector:
    """Cilium gives a pod's namespace and service account as labels of the pod."""
    expressions = dicts(at(value, "matchExpressions"))
    expressions += [
        {"key": key, "operator": "In", "values": text}
        for key, text in as_dict(at(value, "matchLabels")).items()
    ]
    pods, namespaces = [], []
    for expression in expressions:
        key = _CILIUM_PREFIX.sub("", as_text(expression.get("key")))
        if named := _CILIUM_NAMESPACE.fullmatch(key):
            namespaces.append(expression | {"key": named[1] or NAMESPACE_LABEL})
        else:
            pods.append(expression | {"key": _CILIUM_KEYS.get(key, key)})
    within = selector_of({"matchExpressions": namespaces}) if namespaces or is_clusterwide else None
    return replace(selector_of({"matchExpressions": pods}), namespaces=within)


def _cilium_policy(content: dict[str, Any]) -> Iterator[Permit]:
    is_clusterwide = "Clusterwide" in content["kind"]
    for spec in dicts(every(content, "spec", "specs")):
        own = _cilium_selector(spec.get("endpointSelector"), is_clusterwide)
        for direction, peers in (("ingress", "fromEndpoints"), ("egress", "toEndpoints")):
            for rule in dicts(spec.get(direction)):
                ports = _ports(every(rule, "toPorts.ports.port"))
                for listed in dicts(rule.get(peers)):
                    peer = _cilium_selector(listed, is_clusterwide)
                    ends = (peer, own) if direction == "ingress" else (own, peer)
                    yield Permit(*ends, ports, _line(listed))


def _istio_policy(content: dict[str, Any]) -> Iterator[Permit]:
    spec = as_dict(content.get("spec"))
    own = selector_of(spec.get("selector"))
    for rule in dicts(spec.get("rules")) if spec.get("action") in (None, "ALLOW") else ():
        ports = _ports(every(rule, "to.operation.ports"))
        for principal in texts(every(rule, "from.source.principals", "from.source.serviceAccounts")):
            if len(principal) < 512 and (named := _PRINCIPAL.fullmatch(principal)):
                caller = having(ACCOUNT_LABEL, [named[2]])
                caller.namespaces = Selector() if "*" in named[1] else having(NAMESPACE_LABEL, [named[1]])
                yield Permit(caller, own, ports, line_of(principal))


POLICY_KINDS: dict[tuple[str, str], Callable[[dict[str, Any]], Iterator[Permit]]] = {
    ("networking.k8s.io", "NetworkPolicy"): _network_policy,
    ("extensions", "NetworkPolicy"): _network_policy,
    ("cilium.io", "CiliumNetworkPolicy"): _cilium_policy,
    ("cilium.io", "CiliumClusterwideNetworkPolicy"): _cilium_policy,
    ("security.istio.io", "AuthorizationPolicy"): _istio_policy,
}


def names_both_ends(permit: Permit) -> bool:
    """Each end must ask for some value of a label."""
    ends = (permit.caller, permit.callee)
    return all(any(is_wanted and labels for _, is_wanted, labels in end.terms) for end in ends)
