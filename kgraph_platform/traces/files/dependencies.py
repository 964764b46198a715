"""The dependency lists of Jaeger and Zipkin, which have edges but no spans and no times."""

import msgspec

from kgraph_platform.traces.files.building import Group, made_up_call
from kgraph_platform.traces.files.values import ValueReader


class _Dependency(msgspec.Struct, rename="camel"):
    parent: str | None = None
    child: str | None = None


def read_dependency(document: bytes, values: ValueReader) -> list[Group]:
    dependency = values.decode(document, _Dependency)
    return made_up_call({"service.name": dependency.parent}, {"service.name": dependency.child}, seen_ns=0)
