"""Builds a faulty definition from its valid parts, so that these can still be checked in the same run."""

from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from kgraph_platform.registry.definitions import UNCHECKED_PATTERNS, Definition

DefinitionT = TypeVar("DefinitionT", bound=Definition)


def salvage(model: type[DefinitionT], fields: object) -> DefinitionT:
    """A faulty value is left out. The items of a list keep their places, by which faults are located."""
    given = fields if isinstance(fields, dict) else {}
    values = {
        name: _value(field, given.get(field.alias or name)) for name, field in model.model_fields.items()
    }
    return cast(DefinitionT, model.model_construct(**values))


def _value(field: FieldInfo, given: object) -> Any:
    try:
        return TypeAdapter(field.rebuild_annotation()).validate_python(given, context=UNCHECKED_PATTERNS)
    except ValidationError:
        kinds = get_args(field.annotation)
    is_list = get_origin(field.annotation) is tuple
    nested = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Definition)), None)
    if nested and is_list and isinstance(given, list):
        return tuple(salvage(nested, item) for item in given)
    if nested and not is_list and isinstance(given, dict):
        return salvage(nested, given)
    return (() if is_list else "") if field.is_required() else field.default
