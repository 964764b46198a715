"""The workloads that policies and monitors select, and which of them may call which."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import TypeVar

from kgraph_platform.crawler.claims import Reaches, Setting, Variant, WorkloadKey, shared_depth
from kgraph_platform.crawler.formats.kubernetes.charts import RELEASE_KINDS
from kgraph_platform.crawler.formats.kubernetes.fields import (
    ACCOUNT_LABEL,
    NAMESPACE_LABEL,
    label_fingerprint,
    labels_of,
)
from kgraph_platform.crawler.formats.kubernetes.filed import Filed, Index
from kgraph_platform.crawler.formats.kubernetes.objects import Objects
from kgraph_platform.crawler.formats.kubernetes.shapes import (
    Controller,
    Labels,
    Monitor,
    Object,
    Permit,
    Policy,
    Selector,
    Service,
)
from kgraph_platform.regexes import regex

SelectedT = TypeVar("SelectedT", Controller, Service)
_Pods = Sequence[Filed[Controller]]

# A label that more objects share is too broad to name an end, and looking at all would take quadratic time.
_MAX_CANDIDATES = 200
_MAX_SERVICES = 4
_MAX_PAIRS = 64
_VERSION = regex(r"-(v\d+|canary|stable|blue|green)$")
_DNS = regex("(kube|core|node-local)-?dns")
_SCRAPER = regex("prometheus|vmagent|grafana-agent|alloy|datadog|metricbeat|otel|opentelemetry")
_SINK = regex("otel|opentelemetry|jaeger|zipkin|tempo|loki|fluentd|fluent-bit|logstash")
_TELEMETRY_PORT = regex(
    ".*metrics.*|.*prom.*|4317|4318|9411|14250|14268|9100|9102|9104|9113|9121|9187|15020|15090"
)


def _matches(selector: Selector, labels: Labels) -> bool:
    return all(
        is_wanted == (key in labels and (not values or labels[key] in values))
        for key, is_wanted, values in selector.terms
    )


def _labels(body: Controller | Service) -> Labels:
    account = body.service_account if isinstance(body, Controller) else ""
    return body.labels | labels_of({ACCOUNT_LABEL: account}) if account else body.labels


def _service_name(filed: Filed[Controller]) -> str:
    return _VERSION.sub("", filed.body.short_name or filed.body.name)


class Selections:
    def __init__(self, objects: Objects) -> None:
        self._objects, manifests = objects, [(part, part.manifest) for part in objects.listed]
        self._policies = [filed for part, manifest in manifests for filed in part.filed(manifest.policies)]
        self._monitors = [filed for part, manifest in manifests for filed in part.filed(manifest.monitors)]
        self._namespaces = {
            body.name: body.labels for _, manifest in manifests for body in manifest.namespaces
        }
        self._pods, self._services = Index[Controller](), Index[Service]()
        self._releases: dict[str, list[Filed[Controller]]] = defaultdict(list)
        """Those that are not rendered, by the fingerprint of their namespace's label."""
        self._sizes = Counter((filed.variant, filed.body.namespace) for filed in objects.controllers)
        for pod in objects.controllers if self._policies or self._monitors else ():
            self._pods.add(pod, [*_labels(pod.body).values(), pod.body.kind])
            if pod.body.kind in RELEASE_KINDS and pod.body.namespace:
                self._releases[label_fingerprint(NAMESPACE_LABEL, pod.body.namespace)].append(pod)
        for service in objects.services if self._monitors else ():
            self._services.add(service, service.body.labels.values())

    def _is_within(self, namespace: str, selector: Selector | None, own: str) -> bool:
        """A namespace that is not stated may turn out to be any."""
        if not (namespace and (selector or own)):
            return True
        if selector is None:
            return namespace == own
        # Where the source does not define the namespace, a label is taken to hold its name.
        keys = [NAMESPACE_LABEL] if namespace in self._namespaces else [key for key, _, _ in selector.terms]
        named = {key: label_fingerprint(key, namespace) for key in keys}
        return _matches(selector, self._namespaces.get(namespace, {}) | named)

    def _selected(
        self, index: Index[SelectedT], selector: Selector, user: Filed[Object], kind: str = ""
    ) -> list[Filed[SelectedT]]:
        """The objects that match, in the user's own variant or else in the nearest ones."""
        wanted = (
            [[kind]] if kind else [values for _, is_wanted, values in selector.terms if is_wanted and values]
        )
        # The levels are those of `Index.around`. Two of them hold only the user's own namespace.
        for level in (0, 1, 2, 3) if selector.namespaces is None else (1, 3):
            lists = ([index.around(user, value)[level] for value in values] for values in wanted)
            fewest = min(lists, key=lambda listed: sum(map(len, listed)), default=[])
            found = [
                filed
                for listed in (fewest if sum(map(len, fewest)) <= _MAX_CANDIDATES else ())
                for filed in listed
                if _matches(selector, _labels(filed.body))
                and self._is_within(filed.body.namespace, selector.namespaces, user.body.namespace)
            ]
            if found:
                depths = [shared_depth(user.variant.path, filed.variant.path) for filed in found]
                nearest = max(depths)
                return [filed for filed, depth in zip(found, depths, strict=True) if depth == nearest]
        return []

    def _is_broad(self, pods: _Pods) -> bool:
        names = defaultdict(set)
        for filed in pods:
            names[filed.variant, filed.body.namespace].add(_service_name(filed))
        is_most = any(len(own) > 1 and 2 * len(own) > self._sizes[place] for place, own in names.items())
        return is_most or len(set(map(_service_name, pods))) > _MAX_SERVICES

    def _pairs(self, callers: _Pods, callees: _Pods) -> Iterator[tuple[Filed[Controller], Filed[Controller]]]:
        """Pairs callers with callees within each variant that has both, or else across variants."""
        shared = {filed.variant for filed in callers} & {filed.variant for filed in callees}
        by_variant: dict[Variant | None, tuple[list[Filed[Controller]], ...]] = defaultdict(lambda: ([], []))
        for end, pods in enumerate((callers, callees)):
            for filed in pods:
                by_variant[filed.variant if shared else None][end].append(filed)
        for starts, ends in by_variant.values():
            # A rule between two groups of services does not say which calls which.
            if min(len(set(map(_service_name, pods))) for pods in (starts, ends)) == 1:
                pairs = islice(product(starts, ends), _MAX_PAIRS)
                yield from (
                    (start, end) for start, end in pairs if _service_name(start) != _service_name(end)
                )

    def _allowed(self, policy: Filed[Policy], permit: Permit) -> Iterator[Reaches]:
        callers, callees = (self._selected(self._pods, end, policy) for end in (permit.caller, permit.callee))
        if set(permit.ports) == {"53"} or self._is_broad(callers) or self._is_broad(callees):
            return
        is_for_telemetry = bool(permit.ports) and all(map(_TELEMETRY_PORT.fullmatch, permit.ports))
        for caller, callee in self._pairs(callers, callees):
            start, end = (filed.body.title or _service_name(filed) for filed in (caller, callee))
            if not _DNS.search(end):
                is_telemetry = is_for_telemetry or bool(_SCRAPER.search(start) or _SINK.search(end))
                keys = self._objects.main_key(caller), self._objects.main_key(callee)
                yield Reaches(policy.within.at(permit.line), *keys, "allowed", is_telemetry)

    def _readers(self, monitor: Filed[Monitor]) -> _Pods:
        readers = self._selected(self._pods, monitor.body.readers, monitor, monitor.body.reader)
        # Of several Prometheuses, it is not known which one reads it.
        return readers if monitor.body.readers.terms or len(set(map(_service_name, readers))) == 1 else []

    def _monitored(self, monitor: Filed[Monitor], targets: Selector) -> _Pods:
        if monitor.body.selects == "pods":
            pods = self._selected(self._pods, targets, monitor)
        else:
            services = self._selected(self._services, targets, monitor)
            pods = [filed for service in services for filed in self._objects.selected_by(service)]
        return pods or self._only_release(monitor, targets)

    def _only_release(self, monitor: Filed[Monitor], targets: Selector) -> _Pods:
        """The labels of a chart that is not rendered are unknown, so its namespace has to tell."""
        own = [label_fingerprint(NAMESPACE_LABEL, monitor.body.namespace)]
        terms = targets.namespaces.terms if targets.namespaces else [(NAMESPACE_LABEL, True, own)]
        releases = [
            filed
            for _, _, namespaces in terms
            for namespace in namespaces
            for filed in self._releases.get(namespace, [])[:_MAX_CANDIDATES]
        ]
        return releases if len({filed.body.name for filed in releases}) == 1 else []

    def reaches(self) -> Iterator[Reaches]:
        for policy in self._policies:
            for permit in policy.body.permits:
                yield from self._allowed(policy, permit)
        for monitor in self._monitors:
            if monitor.body.targets and (readers := self._readers(monitor)):
                for ends in self._pairs(readers, self._monitored(monitor, monitor.body.targets)):
                    start, end = map(self._objects.main_key, ends)
                    yield Reaches(monitor.place, start, end, "reference", is_telemetry=True)

    def given_settings(self) -> dict[WorkloadKey, list[Setting]]:
        """The addresses that monitors give to their readers."""
        given: dict[WorkloadKey, list[Setting]] = defaultdict(list)
        for monitor in self._monitors:
            for reader in self._readers(monitor) if monitor.body.addresses else ():
                given[self._objects.main_key(reader)] += map(monitor.within.resolved, monitor.body.addresses)
        return given
