"""The addresses of resources, and what people would call a resource that has no name."""

import re

from kgraph_platform.crawler.formats.common.cloud_references import HANDLE
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

_GENERIC = word_set("current default example instance main module new primary resource self this")
_INDEX = r'\[(?:\d+|"(?:\\.|[^"\\])*")\]'
_STEP = regex(rf"(?:data\.|ephemeral\.)?[\w-]+\.([\w-]+)({_INDEX})?\.?")


def steps_of(address: str) -> list[tuple[str, str]]:
    """The name of each module's call and then of the resource, each with its index in brackets."""
    return _STEP.findall(address) or [(address, "")]


def without_keys(address: str) -> str:
    """A key is a value, which a blind spot's name must not hold."""
    return re.sub(_INDEX, "", address)


def is_generic(name: str, type: str = "") -> bool:
    """With a type, also a name that only repeats that."""
    return set(re.split("[-_]", name.lower())) <= _GENERIC | set(type.split("_"))


def joined(*parts: str) -> str:
    return "-".join(filter(None, parts))


def suffix_for(index: str) -> str:
    """What an index in brackets adds to a label. The first of a count is often the only one."""
    return "" if index == "[0]" else HANDLE.sub("", index).strip('[]"-_./')


def label_at(address: str) -> str:
    label = ""
    for name, index in steps_of(address):
        label = joined(label if is_generic(name) else name, suffix_for(index)) or name
    return label
