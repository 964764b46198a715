"""Spring's gateways that route to whatever is registered."""

from collections.abc import Iterator, Sequence

from kgraph_platform.crawler.claims import Reaches
from kgraph_platform.crawler.formats.common.withheld import fingerprint_in
from kgraph_platform.crawler.link.dependencies.nearby import Nearby, reaching
from kgraph_platform.crawler.link.identity.services import Services
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.crawler.link.settings.effective import is_word
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_GATEWAY_PREFIXES = (
    "spring.cloud.gateway",
    "spring.cloud.gateway.server.webflux",
    "spring.cloud.gateway.mvc",
)
_ROUTE_KEYS = ("zuul.routes", *(f"{prefix}.routes" for prefix in _GATEWAY_PREFIXES))
_LOCATOR_KEYS = tuple(f"{prefix}.discovery.locator.enabled" for prefix in _GATEWAY_PREFIXES)
_GATEWAY_NAME = regex(r"edge|gate|gw|zuul|proxy|rout|front|portal|web|\b(ui|api)\b")
_GATEWAY_STARTER = "spring-cloud-starter-gateway"
_REGISTRIES = {"eureka", "consul", "nacos", "zookeeper"}


class Gateways:
    def __init__(self, everyone: Sequence[Contents], services: Services) -> None:
        self._registered = Nearby(services, ((name, one) for one in everyone for name in _registries(one)))

    def routes(self, gateway: Contents) -> Iterator[Reaches]:
        """One whose routes are not listed may route to all that its registry has."""
        place = _routes_by_itself(gateway)
        if not place or gateway.settings.below(*_ROUTE_KEYS):
            return
        listed = gateway.settings.below("zuul.ignoredServices")
        ignored = {fingerprint_in(word) for setting in listed for word in setting.value.split(",")}
        # Nothing is stored of `*`, which ignores them all.
        if "" in ignored:
            return
        for registry in _registries(gateway) or sorted(_REGISTRIES):
            for other in self._registered.all(registry, gateway):
                name = other.settings.get("spring.application.name")
                is_ignored = name and fingerprint_in(name.value) in ignored
                if not (is_ignored or other.serves or other.is_for_monitoring or _is_zuul(other)):
                    yield from reaching(gateway, [other], place, "allowed", False)


def _registries(contents: Contents) -> list[str]:
    return [kind.name for kind in contents.uses if kind.name in _REGISTRIES]


def _is_zuul(contents: Contents) -> Place | None:
    """Any service may have the annotation for the sake of one route, so its name must call it a gateway."""
    features, name = contents.features, contents.running.workload.name.lower()
    is_named = _GATEWAY_NAME.search(f"{name} {contents.running.folder}")
    return (features.get("EnableZuulProxy") or features.get("EnableSidecar")) if is_named else None


def _routes_by_itself(gateway: Contents) -> Place | None:
    """Zuul does, and so does a Gateway with its locator. One whose config is absent has routes somewhere."""
    if (locator := gateway.settings.get(*_LOCATOR_KEYS)) and is_word(locator.value, "true"):
        return locator.place
    starters = (place for name, place in gateway.packages.items() if name.startswith(_GATEWAY_STARTER))
    return _is_zuul(gateway) or (next(starters, None) if gateway.lacks_config else None)
