"""Kubernetes objects as units, names and addresses."""

import re
from collections import defaultdict

from kgraph_platform.crawler.formats.kubernetes import Container, Ingress, Service, Workload
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.crawler.joins.kubernetes_model import (
    Cluster,
    Filed,
    containers_at,
    main_container,
    unit_id,
    within,
)
from kgraph_platform.crawler.joins.units import (
    declare_address,
    declare_connection,
    declare_service,
    image_name,
    scope_for,
    scope_of,
    telemetry_of,
)
from kgraph_platform.crawler.link.addresses import (
    LOOPBACK,
    Found,
    Hosts,
    Variable,
    by_fingerprint,
    find_addresses,
)
from kgraph_platform.model.provenance import Place


class _Join:
    def __init__(self, crawled: Crawled) -> None:
        self._crawled = crawled
        self._graph = crawled.graph
        self._cluster = Cluster(crawled)
        self._cluster_name = crawled.source.cluster
        self._reached: dict[tuple[str, str, int | None], set[str]] = defaultdict(set)
        self._names = by_fingerprint(
            host
            for name, services in self._cluster.services.items()
            for host in (name, *(f"{name}.{each.body.namespace}" for each in services))
        )

    def run(self) -> None:
        for services in self._cluster.services.values():
            for service in services:
                self._declare_names(service)
        for workload in self._cluster.workloads:
            self._declare_workload(workload)
        for ingress in self._cluster.ingresses:
            self._declare_routes(ingress)

    def _scope(self, namespace: str) -> str:
        return scope_of("k8s", self._cluster_name, namespace)

    def _located(self, namespace: str) -> dict[str, str | None]:
        return {"k8s.cluster.name": self._cluster_name, "k8s.namespace.name": namespace}

    def _unit(self, workload: Workload, container: Container) -> str:
        return unit_id(self._cluster_name, workload, container)

    def _object(
        self, kind: str, name: str, namespace: str, place: Place, environment: str | None = None
    ) -> str:
        entity = f"k8s.{kind.lower()}"
        node = self._graph.node(
            entity, self._located(namespace) | {f"{entity}.name": name}, place, environment
        )
        if namespace:
            parent = self._graph.node("k8s.namespace", self._located(namespace), place, environment)
            self._graph.edge(parent, "contains", node, place, environment)
        return node

    def _declare_names(self, filed: Filed[Service]) -> None:
        service, place = filed.body, filed.place
        node = self._object(service.kind, service.name, service.namespace, place)
        scope = self._scope(service.namespace)

        def define(port: int | None, target: str, place: Place) -> None:
            self._reached[service.namespace, service.name, port].add(target)
            address = declare_address(self._crawled, scope, service.name, port, place)
            self._graph.edge(address, "resolves_to", target, place)

        if host := service.external_name.rstrip("."):
            define(None, declare_address(self._crawled, scope_for(host, scope), host, None, place), place)
        for _, workload in self._cluster.selected_by(service):
            targets = []
            for port, _, target_port, line in service.ports:
                for container in containers_at(workload, target_port):
                    targets.append(self._unit(workload, container))
                    define(port, targets[-1], Place(filed.key, line))
                    self._graph.edge(node, "exposes", targets[-1], place)
            main = self._unit(workload, main_container(workload))
            for target in [main] if main in targets or not targets else targets:
                define(None, target, place)

    def _declare_workload(self, filed: Filed[Workload]) -> None:
        workload, main = filed.body, main_container(filed.body)
        main_telemetry = telemetry_of(self._crawled, self._cluster.variables(filed, main))
        node = self._object(
            workload.kind, workload.name, workload.namespace, filed.place, main_telemetry.environment
        )
        for container in workload.containers:
            variables = self._cluster.variables(filed, container)
            telemetry, place = telemetry_of(self._crawled, variables), Place(filed.key, container.line)
            environment = telemetry.environment or main_telemetry.environment
            attributes = self._located(workload.namespace) | {
                "k8s.workload.kind": workload.kind.lower(),
                "k8s.workload.name": workload.name,
                "k8s.container.name": container.name,
                "workload.name": workload.name if container is main else container.name,
                "container.image.name": image_name(self._crawled, container.image),
            }
            unit = self._graph.node("k8s.container.spec", attributes, place, environment)
            self._graph.edge(node, "contains", unit, place, environment)
            # A name that the whole pod shares, as one from a label is, stands for its main container.
            if container is main or telemetry.name != main_telemetry.name:
                declare_service(self._crawled, unit, telemetry)
            for found in self._addresses(filed, container, variables):
                if LOOPBACK.fullmatch(found.host):
                    self._declare_sibling(workload, container, found, environment)
                elif not self._leads_to(unit, found, workload.namespace):
                    declare_connection(
                        self._crawled, unit, self._scope(workload.namespace), found, environment
                    )

    def _addresses(
        self, filed: Filed[Workload], container: Container, variables: list[Variable]
    ) -> list[Found]:
        def is_defined(host: str) -> bool:
            return "svc" in host.split(".")[2:4] or bool(
                self._cluster.services_called(host, filed.body.namespace)
            )

        hosts = Hosts(self._names, is_defined, self._crawled.known_names, self._crawled.disclosures)
        # A mounted file is full of links to schemas and manuals, which are no dependencies.
        in_files = [
            found
            for found in find_addresses(self._cluster.mounted(filed, container), hosts)
            if self._cluster.services_called(found.host, filed.body.namespace)
            or found.scheme not in ("", "http", "https")
        ]
        return [*find_addresses(variables, hosts), *in_files]

    def _leads_to(self, unit: str, found: Found, namespace: str) -> bool:
        # One pod of a StatefulSet is `name-0.service`.
        peer, _, rest = found.host.partition(".")
        hosts = [found.host, rest] if rest and peer.rpartition("-")[2].isdigit() else [found.host]
        for host in hosts:
            for _, service in self._cluster.services_called(host, namespace):
                by_port = self._reached.get((service.namespace, service.name, found.port))
                if unit in (by_port or self._reached.get((service.namespace, service.name, None), set())):
                    return True
        return False

    def _declare_sibling(
        self, workload: Workload, container: Container, found: Found, environment: str | None
    ) -> None:
        if str(found.port) in container.ports:
            return
        scope = scope_of("pod", self._cluster_name, workload.namespace, workload.name)
        for sibling in workload.containers:
            if str(found.port) in sibling.ports:
                address = declare_address(
                    self._crawled, scope, found.host, found.port, found.place, environment
                )
                self._graph.edge(
                    self._unit(workload, container), "connects_to", address, found.place, environment
                )
                self._graph.edge(
                    address, "resolves_to", self._unit(workload, sibling), found.place, environment
                )
                if found.is_telemetry:
                    self._graph.describe(address, {"server.telemetry": True})

    def _declare_routes(self, filed: Filed[Ingress]) -> None:
        namespace = filed.body.namespace
        for host, name, port, line in filed.body.routes:
            place = Place(filed.key, line)
            services = within(namespace, self._cluster.services.get(name, []))
            named = (
                number for _, each in services for number, port_name, _, _ in each.ports if port_name == port
            )
            number = int(port) if re.fullmatch("[0-9]{1,5}", port) else next(named, None)
            public = declare_address(
                self._crawled, scope_for(host, self._scope(namespace)), host, None, place
            )
            backend = declare_address(self._crawled, self._scope(namespace), name, number, place)
            self._graph.edge(public, "resolves_to", backend, place)


JOINS = [Join(lambda crawled: _Join(crawled).run())]
