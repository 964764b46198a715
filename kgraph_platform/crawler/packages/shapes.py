"""What kgraph relies on in the packages. People edit them, and whatever else they add is kept."""

from typing import Any

import msgspec

from kgraph_platform.crawler.packages.linked_data import ELEMENT_ID, EVIDENCE
from kgraph_platform.model.elements import Attributes
from kgraph_platform.model.provenance import check_provenance


class _Repository(msgspec.Struct):
    id: Any = None
    location: str | msgspec.UnsetType = msgspec.UNSET
    details: dict[str, Any] = {}
    claims: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.location is not msgspec.UNSET and not isinstance(self.id, str):
            raise ValueError("a crawled source needs its name as `id`")


class Index(msgspec.Struct):
    repositories: list[_Repository]
    packages: list[dict[Any, Any]]


class _Evidence(msgspec.Struct, gc=False):
    attributes: Attributes
    links: dict[str, dict[str, Attributes]] = {}

    def __post_init__(self) -> None:
        check_provenance(self.attributes)
        for targets in self.links.values():
            for attributes in targets.values():
                check_provenance(attributes)


class PackageNode(msgspec.Struct, gc=False):
    iri: str = msgspec.field(name="@id", default="")
    types: str | list[str] = msgspec.field(name="@type", default="")
    element_id: str = msgspec.field(name=ELEMENT_ID, default="")
    evidence: dict[str, _Evidence] = msgspec.field(name=EVIDENCE, default_factory=dict)

    def __post_init__(self) -> None:
        if self.evidence and not (self.iri and self.element_id):
            raise ValueError(f"a node with evidence needs its `@id` and `{ELEMENT_ID}`")
