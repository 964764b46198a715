"""Applies the current rules for span values to elements that were stored under earlier rules."""

import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from kgraph_platform.extraction.values import clean, split_address
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, node_id
from kgraph_platform.model.placement import placements_of
from kgraph_platform.model.provenance import provenance_of, without_provenance
from kgraph_platform.registry.definitions import Registry

_LIKE_HOST_AND_PORT = re.compile(r"://([^\s:/?#@]+):([0-9]{1,5})[/?#].*@")

Login = frozenset[str]


def misread_logins(values: Iterable[object]) -> set[Login]:
    """Find the logins in these URLs that earlier releases mistook for a host and a port."""
    return {
        frozenset(found.groups())
        for text in values
        if isinstance(text, str)
        and (found := _LIKE_HOST_AND_PORT.search(text.lower()))
        and split_address(text) != (found[1], int(found[2]))
    }


def is_named_by(login: Login, element_id: str) -> bool:
    return login.issubset(map(unquote, element_id.split(":")))


class StoredValueCleaner:
    def __init__(self, stored: Registry, current: Registry, logins: Collection[Login] = ()) -> None:
        self._entities = stored.entities
        self._types = {
            name: attribute.type for name, attribute in (stored.attributes | current.attributes).items()
        }
        self._logins = logins

    def clean(self, element: Element) -> Element | None:
        """Return the cleaned element, or `None` if it loses its identity.

        Declared elements are left unchanged.
        """
        if all(provenance.is_declared for provenance in provenance_of(element.attributes)):
            return element
        attributes = self.clean_values(without_provenance(element.attributes))
        for provenance in provenance_of(element.attributes):
            environment = provenance.environment and clean(provenance.environment, "string")
            attributes |= provenance._replace(environment=environment).as_attributes()
        for placement in placements_of(element.attributes):
            attributes |= placement.as_attributes()
        if isinstance(element, Node):
            identity = self._clean_id(element.id)
            return Node(identity, element.type, attributes) if identity else None
        source_id, target_id = self._clean_id(element.source_id), self._clean_id(element.target_id)
        if not (source_id and target_id):
            return None
        return Edge.between(source_id, element.type, target_id, attributes)

    def clean_values(self, values: Mapping[str, object]) -> Attributes:
        misread = frozenset[str]().union(*misread_logins(values.values()))
        cleaned = {
            name: self._clean_value(name, value)
            for name, value in values.items()
            if str(value) not in misread
        }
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
        if any(is_named_by(login, old_id) for login in self._logins):
            return None
        identity = self.clean_values(dict(zip(entity.identifying, map(unquote, segments), strict=True)))
        if not identity.keys() >= set(entity.required):
            return None
        return node_id(node_type, map(identity.get, entity.identifying))
