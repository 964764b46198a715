"""Converts a traversal's results to the generated types and to JSON."""

from collections.abc import Mapping
from enum import Enum
from math import isfinite
from typing import Any

from gremlin_python.statics import BigDecimal
from gremlin_python.structure import graph
from pydantic import ValidationError

from kgraph_platform.model.elements import Edge, Element, Node, type_of
from kgraph_platform.model.entities import EDGE_TYPES, NODE_TYPES
from kgraph_platform.model.typed import TypedEdge, TypedElement, TypedNode, typed


def typed_result(value: Any) -> Any:
    """Convert each vertex and edge in `value`, at any depth, to its generated type."""
    match value:
        case graph.Vertex() | graph.Edge():
            return _typed_element(value)
        case graph.Path():
            return graph.Path(value.labels, typed_result(value.objects))
        case dict():
            return type(value)((typed_result(key), typed_result(item)) for key, item in value.items())
        case list() | set() | tuple():
            return type(value)(map(typed_result, value))
    return value


def _typed_element(found: Any) -> Any:
    properties = {field.key: field.value for field in found.properties}
    if "element_id" not in properties:
        return found  # the traversal asked for bare references
    element_id, attributes = properties["element_id"], properties["attributes"]
    element: Element
    if isinstance(found, graph.Vertex):
        element = Node(element_id, type_of(element_id), attributes)
    else:
        # A replica's ids are element ids. ArangoDB's are not, so its edges name their ends.
        source, target = properties.get("source_id", found.outV.id), properties.get("target_id", found.inV.id)
        element = Edge(element_id, type_of(element_id), source, target, attributes)
    try:
        return typed(element, NODE_TYPES, EDGE_TYPES)
    except ValidationError:
        # The server's registry has changed this type since the package was generated.
        return typed(element, {}, {})


def json_result(value: Any) -> Any:
    """Convert a typed result to plain JSON. Elements take the form that they have in an export."""
    match value:
        case TypedNode() | TypedEdge():
            fields = {"id": value.element_id, "type": value.element_type, "attributes": value.attributes}
            if isinstance(value, TypedNode):
                return {"kind": "node", **fields}
            return {"kind": "edge", **fields, "source_id": value.source_id, "target_id": value.target_id}
        case graph.Path():
            return json_result(value.objects)
        case graph.VertexProperty() | graph.Property():
            return {value.key: json_result(value.value)}
        case Mapping():
            return {short_text(key): json_result(item) for key, item in value.items()}
        case set():
            return json_result(sorted(value, key=short_text))
        case list() | tuple():
            return [json_result(item) for item in value]
        case BigDecimal():
            return json_result(float(value.value))
        case float() if not isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
    return short_text(value)


def short_text(value: Any) -> str:
    """Show a typed result on one line, for a table's cell or a key in JSON."""
    match value:
        case TypedEdge():
            return f"{value.source_id} -{value.element_type}-> {value.target_id}"
        case TypedElement():
            return value.element_id
        case graph.Path():
            return " -> ".join(
                step.element_type if isinstance(step, TypedEdge) else short_text(step)
                for step in value.objects
            )
        case graph.VertexProperty() | graph.Property():
            return f"{value.key}={short_text(value.value)}"
        case Mapping():
            return (
                "{" + ", ".join(f"{short_text(key)}: {short_text(item)}" for key, item in value.items()) + "}"
            )
        case set():
            return ", ".join(sorted(map(short_text, value)))
        case list() | tuple():
            return ", ".join(map(short_text, value))
        case Enum():
            return value.name
    return "" if value is None else str(value)


def as_table(results: list[Any]) -> tuple[list[str], list[list[str]]]:
    """Return headings and rows. Several maps give a row each, and a single map gives a row for each entry."""
    if not all(isinstance(result, Mapping) for result in results):
        return [], [[short_text(result)] for result in results]
    if len(results) == 1:
        return [], [[short_text(key), short_text(value)] for key, value in results[0].items()]
    keys = list(dict.fromkeys(key for result in results for key in result))
    return list(map(short_text, keys)), [[short_text(result.get(key)) for key in keys] for result in results]
