"""Declarations as the crawler makes them, without files or parser processes."""

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.model.elements import Edge, Node, node_id
from kgraph_platform.model.provenance import Place, Provenance, Source
from kgraph_platform.settings import Settings


class Declared:
    """Use it in a `with`, which publishes it at the end.

    Unless `is_linked`, its workloads deploy no declared service, as in graphs that earlier crawls stored.
    """

    def __init__(self, kgraph, name="repository", environment=None, is_linked=False):
        self._is_linked, self._defined, self._used = is_linked, {}, []
        self._engine = open_engine(Settings(kgraph.home))
        self._source, self._environment, self._elements = Source(name, "crawl"), environment, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for address, key in self._used if self._is_linked else ():
            if key in self._defined:
                self.edge(address, "resolves_to", self._defined[key])
        statements = {key: Statement(element) for key, element in self._elements.items()}
        with self._engine:
            self._engine.publish(Publication(self._source, [self._source.name], statements))

    def _provenance(self, line=1):
        return Provenance(self._source, self._environment, (Place("manifest.yaml", line),)).as_attributes()

    def node(self, node_type, attributes):
        identity = map(attributes.get, self._engine.registry.entities[node_type].identifying)
        present = {key: value for key, value in attributes.items() if value is not None}
        node = Node(node_id(node_type, identity), node_type, present | self._provenance())
        self._elements[node.id] = node
        return node

    def edge(self, source, edge_type, target, line=1):
        edge = Edge.between(source.id, edge_type, target.id, self._provenance(line))
        self._elements[edge.id] = edge

    def address(self, scope, text, **more):
        host, _, port = text.partition(":")
        scope = None if "." in host else scope
        return self.node(
            "address",
            {"server.scope": scope, "server.address": host, "server.port": int(port) if port else None}
            | more,
        )

    def compose(self, project, name, image=None, **unit):
        attributes = {"compose.project": project, "compose.service.name": name, "container.image.name": image}
        return self._unit("compose.service", attributes, f"compose/{project}", name, **unit)

    def kubernetes(self, namespace, name, workload=None, **unit):
        attributes = {
            "k8s.namespace.name": namespace,
            "k8s.workload.kind": "deployment",
            "k8s.workload.name": workload or name,
            "k8s.container.name": name,
        }
        return self._unit("k8s.container.spec", attributes, f"k8s//{namespace or ''}", name, **unit)

    def _unit(self, unit_type, attributes, scope, name, uses=(), service=None, hosts=None, owners=()):
        unit = self.node(unit_type, attributes | {"workload.name": name})
        for host in [name] if hosts is None else hosts:
            self.edge(self.address(scope, host), "resolves_to", unit)
            self._defined[scope, host] = unit
        if self._is_linked:
            identity = {"declared.service.origin": self._source.name, "declared.service.name": name}
            self.edge(unit, "deploys", self.node("declared.service", identity))
        for line, text in enumerate(uses, start=10):
            self.edge(unit, "connects_to", address := self.address(scope, text), line)
            self._used.append((address, (scope, text.partition(":")[0])))
        if service:
            self.edge(unit, "runs", self.node("service", {"service.name": service}))
        if owners:
            self.edge(unit, "built_from", self.folder(name, owners))
        return unit

    def folder(self, path, owners=(), is_default=None):
        attributes = {"code.repository": self._source.name, "code.folder.path": path}
        folder = self.node("code.folder", attributes | {"code.folder.default_owner": is_default})
        self.own(folder, *owners)
        return folder

    def own(self, node, *teams):
        for team in teams:
            self.edge(node, "owned_by", self.node("team", {"team.name": team}))
