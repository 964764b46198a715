"""Takes the handles out of the names in a manifest."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from kgraph_platform.crawler.formats.cloud.programs import image_in
from kgraph_platform.crawler.formats.cloud.stack import Stack, is_known, is_stored
from kgraph_platform.crawler.formats.cloud.table import text_at
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE, NAME, RESOURCE
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.crawler.formats.helm.rendering import DEFAULT_NAMESPACE
from kgraph_platform.regexes import regex

_UNKNOWN_PART = regex(rf"(?<![^:])(?:(?:{HANDLE.pattern})[-._]*)+|[-._]?(?:{HANDLE.pattern})")
# Nothing is found by a part of one of these.
_WHOLE_OR_NONE = {"namespace", "rules", "external_name", "port", "fields"}


def known_name(stack: Stack, text: str) -> str:
    """`api` for `${var.prefix}-api`, where the prefix is not known."""
    return _UNKNOWN_PART.sub("", stack.plain(text))


def label_of(label: str) -> str:
    """A resource's label, spelled like the name of an object."""
    return re.sub("[^a-z0-9]+", "-", label.lower()).strip("-")


def name_and_namespace(stack: Stack, fields: Mapping[str, Any], label: str) -> dict[str, Any]:
    """The name is as the graph shows it, so that an address which is built from it leads to the object."""
    written = text_at({"name": fields.get("name") or fields.get("generate_name")}, "name")
    return {
        "name": known_name(stack, written).rstrip("-") or label_of(label),
        "namespace": fields.get("namespace") or DEFAULT_NAMESPACE,
    }


def without_handles(stack: Stack, value: Any, label: str, field: str = "") -> Any:
    """`value` is a manifest or a part of one. `label` stands for a name of which nothing is known."""
    if is_known(repr(value)):
        return value
    if isinstance(value, Struct):
        fields = asdict(value).items()
        return replace(value, **{name: without_handles(stack, item, label, name) for name, item in fields})
    if isinstance(value, dict):
        return {
            known_name(stack, key): without_handles(stack, item, label, field) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [without_handles(stack, item, label, field) for item in value]
        return list(filter(None, items)) if isinstance(value, list) else tuple(items)
    if field == "value":
        # `link` fills in the stored values of a setting.
        return re.sub(f"{RESOURCE}|{NAME}", "", stack.plain(value))
    if field == "image":
        return image_in(stack, value)
    if field == "external_name" and (re.fullmatch(RESOURCE, value) or is_stored(value)):
        return scrub("host", value)
    if field in _WHOLE_OR_NONE:
        return text if is_known(text := stack.plain(value)) else ""
    return known_name(stack, value) or (label if field in ("name", "release", "host") else "")
