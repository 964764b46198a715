"""Whether a host name is evidently a service's own, and not that of a gateway or a cloud before it."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_FILLER = re.compile(r"(service|svc|server|srv|api|app)$")
_SHARED = {"gateway", "gw", "proxy", "ingress", "lb", "edge", "router"}


def is_named_after(host: str, service: str) -> bool:
    """`orders`, `shop-orders.prod.svc` and `orders-api.example.com` are all named after `OrdersService`."""
    label, words = _WORD.findall(host.partition(".")[0]), [word.lower() for word in _WORD.findall(service)]
    if host == service.lower() or (words and label == words):
        return True
    if is_gateway(host, service):
        return False
    within_label = {_stem(label[start:end]) for end in range(len(label) + 1) for start in range(end)}
    # A service's name may start with its product's, as `shop.orders` and `acme-orders` do.
    endings = {_stem(words[start:]) for start in range(len(words))}
    return _stem(words) in within_label - {""} or _stem(label) in endings - {""}


def is_gateway(host: str, service: str) -> bool:
    """Whether the host's name says that it stands before others, and the service's does not."""
    label, words = _WORD.findall(host.partition(".")[0]), map(str.lower, _WORD.findall(service))
    return bool(_SHARED.intersection(label).difference(words))


def _stem(words: list[str]) -> str:
    return _FILLER.sub("", "".join(words))
