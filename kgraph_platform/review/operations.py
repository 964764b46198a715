"""The operations that leave an OpenAPI, AsyncAPI or Protobuf contract."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kgraph_platform.crawler.claims import Context
from kgraph_platform.crawler.formats import is_vendored, openapi, protobuf
from kgraph_platform.crawler.formats.facts import Facts, Stored
from kgraph_platform.model.provenance import Place

PROTOBUF = "protobuf"

_API_FORMATS = {openapi.MEDIA_TYPE: "openapi", openapi.ASYNC_MEDIA_TYPE: "asyncapi"}
_PARAMETER = re.compile(r"\{[^{}]*\}|<[^<>]*>|(?<=/):\w+")


class Contract(NamedTuple):
    file: str
    format: str
    name: str
    places: dict[str, Place]
    """By operation. A `$ref` may have led to another file."""


class Lost(NamedTuple):
    contract: Contract
    operation: str
    still_in: list[str]


def contracts_in(documents: Iterable[Stored], context: Context, folder: str) -> Iterator[Contract]:
    types = (*_API_FORMATS, protobuf.MEDIA_TYPE)
    own = (stored for stored in documents if any(map(stored[1].__contains__, types)))
    facts = Facts((stored for stored in own if not is_vendored(stored[0])), context)
    for media_type, api_format in _API_FORMATS.items():
        for key, api in facts.of(media_type, openapi.Api):
            places = (Place(folder + file, line) for file, line in api.operation_places)
            yield Contract(
                folder + key, api_format, api.title, dict(zip(api.operations, places, strict=True))
            )
    for key, services in facts.of(protobuf.MEDIA_TYPE, list[protobuf.Service]):
        # Projects keep copies of gRPC's own services, such as its health check.
        for service in (service for service in services if not service.name.startswith("grpc.")):
            places = (Place(folder + key, line) for line in service.method_lines)
            yield Contract(
                folder + key, PROTOBUF, service.name, dict(zip(service.methods, places, strict=True))
            )


def without_parameters(operation: str) -> str:
    """A path parameter's name is nothing to a caller."""
    return _PARAMETER.sub("{}", operation)


def _key(contract: Contract, operation: str) -> tuple[str, str, str]:
    # A gRPC client sends its service's name, while an API's title is only prose.
    return contract.format, contract.name * (contract.format == PROTOBUF), without_parameters(operation)


def _holders(contracts: list[Contract]) -> dict[tuple[str, str, str], dict[str, Contract]]:
    holders: dict[tuple[str, str, str], dict[str, Contract]] = defaultdict(dict)
    for contract in contracts:
        for operation in contract.places:
            holders[_key(contract, operation)][contract.file] = contract
    return holders


def lost_operations(before: list[Contract], after: list[Contract], files_after: set[str]) -> Iterator[Lost]:
    """An operation that moves to another file is not lost, and neither is that of a deleted copy."""
    earlier, later = _holders(before), _holders(after)
    files_before = {contract.file for contract in before}
    for contract in before:
        is_deleted = contract.file not in files_after
        for operation in contract.places:
            key = _key(contract, operation)
            copies = [file for file, other in later[key].items() if other.name == contract.name]
            arrivals = later[key].keys() - earlier[key].keys()
            has_moved = arrivals.intersection(copies) or (is_deleted and arrivals - files_before)
            if not (contract.file in later[key] or has_moved or (is_deleted and copies)):
                yield Lost(contract, operation, sorted(copies))
