"""The nodes and edges that one source declares, each with where it says so."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kgraph_platform.model.elements import Attributes, Edge, Element, Node, node_id, type_of
from kgraph_platform.model.provenance import Place, Provenance, Purpose, Source
from kgraph_platform.registry.definitions import Registry

# A team or a shared address may be named in thousands of files.
MAX_PLACES = 20

# By environment, and then by the purpose of the variants that declare it.
_Evidence = dict[str | None, dict[Purpose | None, list[Place]]]


class Declarations:
    def __init__(self, registry: Registry, source: Source, environment: str | None = None) -> None:
        self.registry = registry
        self._source = source
        self._environment = environment
        self._attributes: dict[str, Attributes] = {}
        self._evidence: dict[str | tuple[str, str, str], _Evidence] = defaultdict(dict)

    def node(
        self,
        entity: str,
        attributes: Mapping[str, Any],
        place: Place,
        environment: str | None = None,
        purpose: Purpose | None = None,
    ) -> str:
        """Gives the node's id. Empty attributes are left out, and the first value of each stays."""
        present = {name: value for name, value in attributes.items() if value not in (None, "", [])}
        element_id = node_id(entity, self.registry.entities[entity].identity(present))
        self._attributes[element_id] = present | self._attributes.get(element_id, {})
        self._note(element_id, place, environment, purpose)
        return element_id

    def edge(
        self,
        source_id: str,
        relationship: str,
        target_id: str,
        place: Place,
        environment: str | None = None,
        purpose: Purpose | None = None,
    ) -> None:
        self._note((source_id, relationship, target_id), place, environment, purpose)

    def describe(self, element_id: str, attributes: Attributes) -> None:
        self._attributes[element_id].update(attributes)

    def nodes(self, entity: str) -> dict[str, Attributes]:
        return {key: value for key, value in self._attributes.items() if type_of(key) == entity}

    def edges(self, relationship: str) -> list[tuple[str, str]]:
        return [
            (key[0], key[2]) for key in self._evidence if isinstance(key, tuple) and key[1] == relationship
        ]

    def _note(
        self, key: str | tuple[str, str, str], place: Place, environment: str | None, purpose: Purpose | None
    ) -> None:
        # Rendered objects have line 0.
        place = place if place.line else Place(place.file)
        places = self._evidence[key].setdefault(environment or self._environment, {}).setdefault(purpose, [])
        if len(places) < MAX_PLACES and place not in places:
            places.append(place)

    def elements(self) -> dict[str, Element]:
        elements: dict[str, Element] = {}
        for key, evidence in self._evidence.items():
            provenance: Attributes = {}
            for environment, by_purpose in evidence.items():
                purpose = None if None in by_purpose else next(iter(by_purpose))
                places = tuple(by_purpose[purpose])
                provenance |= Provenance(self._source, environment, places, purpose).as_attributes()
            element = (
                Node(key, type_of(key), self._attributes[key] | provenance)
                if isinstance(key, str)
                else Edge.between(*key, provenance)
            )
            elements[element.id] = element
        return elements
