"""OpenAPI 2 and 3: a contract's title, version and operations."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from kgraph_platform.crawler.claims import Claim, Contract, Folder, Resource, Thing
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, folder_of
from kgraph_platform.crawler.formats.common.located_yaml import YAML_NAMES, as_text, at, line_of
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.openapi.references import Specification, companions
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "application/vnd.oai.openapi"
ASYNC_MEDIA_TYPE = "application/vnd.aai.asyncapi"

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_VERSION = r"""(openapi["']?\s*:\s*["']?3\.|swagger["']?\s*:\s*["']?2\.0)"""


class Api(msgspec.Struct):
    title: str
    version: str
    operations: list[str]
    line: int
    operation_places: list[Place] = []
    files: list[str] = []
    """Its own, and all that its references lead to."""


def states_version(version: str, text: str) -> object:
    """At the top of a YAML file, or anywhere in JSON. A ConfigMap may hold a contract, and is none."""
    is_json = re.match(r"\s*\{", text)
    return re.search(f'"{version}' if is_json else f"(?m)^[\"']?{version}", text)


def _recognises(name: str, text: str) -> object:
    return name.split(".")[-2] in ("openapi", "swagger") or states_version(_VERSION, text)


def _parse(document: Document) -> Api:
    specification = Specification(document)
    root = specification.root
    if not as_text(root.get("openapi") or root.get("swagger")).startswith(("2", "3")):
        raise NothingToRead("states no OpenAPI version")
    base = as_text(root.get("basePath")).rstrip("/")
    operations = {
        f"{method.upper()} {base}{path}": specification.place_of(method)
        for path, item in specification.followed(root.get("paths")).items()
        if path.startswith("/")
        for method in specification.followed(item)
        if method in _METHODS
    }
    title = at(root, "info", "title")
    name = as_text(title).strip() or PurePosixPath(document.key).stem
    version = as_text(at(root, "info", "version"))
    return Api(
        name, version, list(operations), line_of(title), list(operations.values()), list(document.files)
    )


def contracts(facts: Facts) -> dict[str, Resource]:
    """Of both OpenAPI and AsyncAPI files, by key."""
    described = {
        key: (api_format, api)
        for api_format, media_type in (("openapi", MEDIA_TYPE), ("asyncapi", ASYNC_MEDIA_TYPE))
        for key, api in facts.of(media_type, Api)
    }
    meanings = defaultdict(set)
    for _, api in described.values():
        meanings[api.title].add(frozenset(api.operations))
    repository, resources = facts.context.repository, {}
    for key, (api_format, api) in described.items():
        # Copies of a contract are one, and a file can move. Only different ones of one title are told apart.
        attributes = {
            "api.scope": repository if len(meanings[api.title]) == 1 else f"{repository}/{key}",
            "api.name": api.title,
            "api.format": api_format,
            "api.version": api.version,
            "api.operations": api.operations,
        }
        thing = Thing("api.contract", attributes)
        resources[key] = Resource(Place(key, api.line), thing, Folder(folder_of(key)))
    return resources


def contract_files(facts: Facts) -> set[str]:
    apis = (api for media_type in (MEDIA_TYPE, ASYNC_MEDIA_TYPE) for _, api in facts.of(media_type, Api))
    return {file for api in apis for file in api.files}


def _claims(facts: Facts) -> Iterator[Claim]:
    for resource in contracts(facts).values():
        if resource.thing.attributes["api.format"] == "openapi":
            yield from (resource, Contract(resource.place, resource.thing))


FORMATS = [
    Format(
        MEDIA_TYPE,
        (*YAML_NAMES, "*.json"),
        _parse,
        _recognises,
        priority=3,
        version=3,
        claims=_claims,
        companions=companions,
    )
]
