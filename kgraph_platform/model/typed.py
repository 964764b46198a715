"""The base classes of the generated types in `entities`. Elements of unknown types use them directly."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from kgraph_platform.model.elements import Attributes, Element, Node
from kgraph_platform.model.provenance import Provenance, provenance_of


class TypedElement(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True, protected_namespaces=())

    TYPE: ClassVar[str]
    element_id: str
    element_type: str = Field(repr=False)
    attributes: Attributes = Field(repr=False)

    def __hash__(self) -> int:
        return hash(self.element_id)

    @property
    def provenance(self) -> list[Provenance]:
        return provenance_of(self.attributes)


class TypedNode(TypedElement):
    pass


class TypedEdge(TypedElement):
    source_id: str
    target_id: str


def typed(
    element: Element, node_types: Mapping[str, type[TypedNode]], edge_types: Mapping[str, type[TypedEdge]]
) -> TypedNode | TypedEdge:
    """Convert `element` to its generated class, or to the base class if its type has none."""
    fields = {"element_id": element.id, "element_type": element.type, "attributes": element.attributes}
    if isinstance(element, Node):
        return node_types.get(element.type, TypedNode).model_validate(element.attributes | fields)
    ends = {"source_id": element.source_id, "target_id": element.target_id}
    return edge_types.get(element.type, TypedEdge).model_validate(fields | ends)
