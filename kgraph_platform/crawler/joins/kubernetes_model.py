"""A source's Kubernetes objects, and how they refer to each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonpath
from typing import Generic, NamedTuple, TypeVar

from kgraph_platform.crawler.formats.common.values import MAX_LENGTH, Setting
from kgraph_platform.crawler.formats.kubernetes import (
    ConfigMap,
    Container,
    Ingress,
    Object,
    Service,
    Workload,
    rendered,
)
from kgraph_platform.crawler.joins import Crawled
from kgraph_platform.crawler.link.addresses import Variable
from kgraph_platform.model.elements import node_id
from kgraph_platform.model.provenance import Place

ObjectT = TypeVar("ObjectT", bound=Object)

_REFERENCE = re.compile(r"\$\$|\$\(([^()]+)\)")


class Filed(NamedTuple, Generic[ObjectT]):
    key: str
    body: ObjectT

    @property
    def place(self) -> Place:
        return Place(self.key, self.body.line)


def within(namespace: str, candidates: Iterable[Filed[ObjectT]]) -> list[Filed[ObjectT]]:
    """Those in the namespace. Failing that, one that is not stated may turn out to be any."""
    possible = [each for each in candidates if not namespace or each.body.namespace in (namespace, "")]
    return [each for each in possible if each.body.namespace == namespace] or possible


def main_container(workload: Workload) -> Container:
    by_name = {container.name: container for container in workload.containers}
    return by_name.get(workload.default_container) or by_name.get(workload.name) or workload.containers[0]


def unit_id(cluster: str | None, workload: Workload, container: Container) -> str:
    identity = (cluster, workload.namespace, workload.kind.lower(), workload.name, container.name)
    return node_id("k8s.container.spec", identity)


def containers_at(workload: Workload, port: str) -> list[Container]:
    """A container need not list a port that it listens on, but a port's name must be listed."""
    listing = [container for container in workload.containers if port in container.ports]
    return listing or ([main_container(workload)] if port.isdigit() else [])


class Cluster:
    def __init__(self, crawled: Crawled) -> None:
        self.workloads: list[Filed[Workload]] = []
        self.ingresses: list[Filed[Ingress]] = []
        self.services: dict[str, list[Filed[Service]]] = defaultdict(list)
        self._config_maps: dict[str, list[Filed[ConfigMap]]] = defaultdict(list)
        self._by_label: dict[tuple[str, str], list[Filed[Workload]]] = defaultdict(list)
        for key, manifest in rendered.manifests(crawled.facts):
            for each in manifest.objects():
                each.namespace = each.namespace or crawled.source.namespace or ""
            self.workloads += [Filed(key, each) for each in manifest.workloads if each.containers]
            self.ingresses += [Filed(key, each) for each in manifest.ingresses]
            for service in manifest.services:
                self.services[service.name].append(Filed(key, service))
            for config_map in manifest.config_maps:
                self._config_maps[config_map.name].append(Filed(key, config_map))
        # A patch lists only some containers, so the whole definition must come first to name them.
        self.workloads.sort(key=lambda each: not each.body.labels)
        for workload in self.workloads:
            for label in workload.body.labels.items():
                self._by_label[label].append(workload)

    def selected_by(self, service: Service) -> list[Filed[Workload]]:
        selector = service.selector.items()
        fewest = min((self._by_label.get(label, []) for label in selector), key=len, default=[])
        return within(service.namespace, (each for each in fewest if selector <= each.body.labels.items()))

    def services_called(self, host: str, namespace: str) -> list[Filed[Service]]:
        """By `name`, `name.namespace` or `name.namespace.svc...`."""
        name, *rest = host.split(".")
        if rest[1:2] not in ([], ["svc"]):
            return []
        candidates = self.services.get(name, [])
        if len(rest) == 1:
            return [each for each in candidates if each.body.namespace == rest[0]]
        return within(rest[0] if rest else namespace, candidates)

    def _config_map(self, name: str, workload: Filed[Workload]) -> Filed[ConfigMap] | None:
        """Of several with one name, such as one for each overlay, the nearest to the workload's file."""
        candidates = within(workload.body.namespace, self._config_maps.get(name, []))
        return max(candidates, key=lambda each: len(commonpath([each.key, workload.key])), default=None)

    def variables(self, workload: Filed[Workload], container: Container) -> list[Variable]:
        """The container's variables, then its arguments, with `$(NAME)` filled in."""
        known: dict[str, Variable] = {}

        def filled(setting: Setting) -> Variable:
            value = _REFERENCE.sub(
                lambda reference: known[reference[1]].value if reference[1] in known else reference[0],
                setting.value or "",
            )
            return Variable(
                setting.name, value if len(value) <= MAX_LENGTH else "", Place(workload.key, setting.line)
            )

        for entry in container.variables:
            if config_map := entry.config_map and self._config_map(entry.config_map, workload):
                for each in config_map.body.values:
                    name = entry.name if entry.key else entry.name + each.name
                    if entry.key in ("", each.name):
                        known[name] = Variable(name, each.value or "", Place(config_map.key, each.line))
            elif entry.is_namespace and workload.body.namespace:
                known[entry.name] = filled(Setting(entry.name, workload.body.namespace, entry.line))
            elif entry.value is not None:
                known[entry.name] = filled(entry)
            else:
                known.pop(entry.name, None)
        return [*known.values(), *map(filled, container.arguments)]

    def mounted(self, workload: Filed[Workload], container: Container) -> Iterator[Variable]:
        for name in dict.fromkeys(container.mounted):
            if config_map := self._config_map(name, workload):
                for each in config_map.body.values + config_map.body.file_lines:
                    yield Variable(each.name, each.value or "", Place(config_map.key, each.line))
