"""Shallow views of OTLP messages.

Turning a Protobuf field into a Python object costs far more than parsing it. These views share OTLP's field
numbers but leave resources and attribute values as bytes, so a hot loop can recognise what it has seen
before without looking inside.
"""

from collections.abc import Iterable
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

# Each field has its number and type. `[T]` repeats, and `{}` is a list of KeyValue read as a map to bytes.
_VIEWS = {
    "Traces": {"resource_spans": "1 [ResourceSpans]"},
    "ResourceSpans": {"resource": "1 bytes", "scope_spans": "2 [ScopeSpans]"},
    "Resource": {"attributes": "1 {}"},
    "ScopeSpans": {"spans": "2 [Span]"},
    "Span": {
        "trace_id": "1 bytes",
        "span_id": "2 bytes",
        "parent_span_id": "4 bytes",
        "name": "5 bytes",
        "kind": "6 int32",
        "start_ns": "7 fixed64",
        "attributes": "9 {}",
        "links": "13 [Link]",
        "status": "15 bytes",
    },
    "Status": {"code": "3 int32"},
    "Link": {"trace_id": "1 bytes", "span_id": "2 bytes"},
    "Metrics": {"resource_metrics": "1 [ResourceMetrics]"},
    "ResourceMetrics": {"resource": "1 bytes", "scope_metrics": "2 [ScopeMetrics]"},
    "ScopeMetrics": {"metrics": "2 [Metric]"},
    "Metric": {"name": "1 string", "sum": "7 Sum"},
    "Sum": {"data_points": "1 [Point]", "temporality": "2 int32", "is_monotonic": "3 bool"},
    "Point": {
        "start_ns": "2 fixed64",
        "time_ns": "3 fixed64",
        "as_double": "4 double",
        "as_int": "6 sfixed64",
        "attributes": "7 [bytes]",
    },
}


def _add_field(message: descriptor_pb2.DescriptorProto, name: str, shape: str) -> None:
    number, type_name = shape.split()
    field = message.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if type_name[0] in "[{" else field.LABEL_OPTIONAL
    type_name = type_name.strip("[]")
    if type_name == "{}":
        entry = message.nested_type.add(name=f"{name.title()}Entry")
        entry.options.map_entry = True
        _add_field(entry, "key", "1 string")
        _add_field(entry, "value", "2 bytes")
        type_name = entry.name
    if type_name.islower():
        field.type = getattr(field, f"TYPE_{type_name.upper()}")
    else:
        field.type, field.type_name = field.TYPE_MESSAGE, type_name


def _build() -> dict[str, Any]:
    # Under proto3, one key that is not UTF-8 would fail the whole request.
    file = descriptor_pb2.FileDescriptorProto(name="kgraph/wire.proto", syntax="proto2")
    for message_name, fields in _VIEWS.items():
        message = file.message_type.add(name=message_name)
        for name, shape in fields.items():
            _add_field(message, name, shape)
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


_CLASSES = _build()
TracesView = _CLASSES["Traces"]
ResourceView = _CLASSES["Resource"]
StatusView = _CLASSES["Status"]
MetricsView = _CLASSES["Metrics"]


def text_of(value: AnyValue) -> str:
    """Spell a scalar as the Collector does in a dimension. Lists, maps and bytes give an empty string."""
    match value.WhichOneof("value"):
        case "string_value":
            return value.string_value
        case "int_value":
            return str(value.int_value)
        case "bool_value":
            return "true" if value.bool_value else "false"
        case "double_value":
            return repr(value.double_value).removesuffix(".0")
    return ""


def items_of(value: AnyValue) -> str:
    """Spell a list with commas between its items, and a scalar as `text_of` does."""
    return ",".join(map(text_of, value.array_value.values)) or text_of(value)


def labels_of(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {attribute.key: text_of(attribute.value) for attribute in attributes}


def resource_labels(resource: bytes) -> dict[str, str]:
    return labels_of(Resource.FromString(resource).attributes)
