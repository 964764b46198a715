"""What today's rules keep of an element that spans gave under earlier ones."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from kgraph_platform.extraction.values import clean
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, node_id
from kgraph_platform.model.provenance import provenance_of, without_provenance
from kgraph_platform.registry.definitions import Registry

# Earlier releases took the start of such a login for a host and a port.
_MISREAD_LOGIN = re.compile(r"://([^\s:/?#@]+):([0-9]{1,5})[/?#][^\s/]*@")


class StoredValueCleaner:
    def __init__(self, stored: Registry, current: Registry) -> None:
        self._entities = stored.entities
        self._types = {name: each.type for name, each in (stored.attributes | current.attributes).items()}
        self._logins: set[frozenset[str]] = set()

    def note_logins(self, element: Element) -> None:
        """A URL that was kept whole shows which hosts and ports were really users and passwords."""
        for text in element.attributes.values():
            if isinstance(text, str) and (login := _MISREAD_LOGIN.search(text.lower())):
                self._logins.add(frozenset(login.groups()))

    def clean(self, element: Element) -> Element | None:
        """`None` if nothing is left to identify it. What only crawls state is returned as it is."""
        if all(provenance.is_declared for provenance in provenance_of(element.attributes)):
            return element
        attributes = self.clean_values(without_provenance(element.attributes))
        for provenance in provenance_of(element.attributes):
            environment = provenance.environment and clean(provenance.environment, "string")
            attributes |= provenance._replace(environment=environment).as_attributes()
        if isinstance(element, Node):
            identity = self._clean_id(element.id)
            return Node(identity, element.type, attributes) if identity else None
        source_id, target_id = self._clean_id(element.source_id), self._clean_id(element.target_id)
        if not (source_id and target_id):
            return None
        return Edge.between(source_id, element.type, target_id, attributes)

    def clean_values(self, values: Mapping[str, object]) -> Attributes:
        cleaned = {name: self._clean_value(name, value) for name, value in values.items()}
        return {name: value for name, value in cleaned.items() if value != "" or values[name] == ""}

    def _clean_value(self, name: str, value: object) -> object:
        if isinstance(value, list):
            return [self._clean_value(name, item) for item in value]
        try:
            return clean(value, self._types.get(name, "string")) if isinstance(value, str) else value
        except ValueError:
            return ""

    def _clean_id(self, old_id: str) -> str | None:
        node_type, *segments = old_id.split(":")
        entity = self._entities.get(node_type)
        if entity is None or len(segments) != len(entity.identifying):
            return old_id
        if any(login.issubset(segments) for login in self._logins):
            return None
        identity = self.clean_values(dict(zip(entity.identifying, map(unquote, segments), strict=True)))
        if not identity.keys() >= set(entity.required):
            return None
        return node_id(node_type, map(identity.get, entity.identifying))
