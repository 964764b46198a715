"""Protobuf services and OpenAPI and AsyncAPI descriptions, and who implements the latter."""

from collections import defaultdict
from pathlib import PurePosixPath

from kgraph_platform.crawler.formats import asyncapi, folder_of, openapi, protobuf
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.provenance import Place


def _declare_rpc_services(crawled: Crawled) -> None:
    for key, services in crawled.documents(protobuf.MEDIA_TYPE, list[protobuf.Service]):
        for service in services:
            place = Place(key, service.line)
            node = crawled.graph.node(
                "rpc.service", {"rpc.service": service.name, "rpc.methods": service.methods}, place
            )
            crawled.graph.edge(crawled.folder(folder_of(key), place), "contains", node, place)


def declare_contracts(crawled: Crawled) -> dict[str, tuple[str, Place]]:
    """Each contract's node and place, by key. Declaring them again changes nothing."""
    contracts = dict(crawled.documents(openapi.MEDIA_TYPE, openapi.Contract))
    asynchronous = dict(crawled.documents(asyncapi.MEDIA_TYPE, openapi.Contract))
    contracts |= asynchronous
    meanings = defaultdict(set)
    for contract in contracts.values():
        meanings[contract.title].add(frozenset(contract.operations))
    declared = {}
    for key, contract in contracts.items():
        # Copies of a contract are one, and a file can move. Only different ones of one title are told apart.
        is_unique = len(meanings[contract.title]) == 1
        attributes = {
            "api.scope": crawled.repository if is_unique else f"{crawled.repository}/{key}",
            "api.name": contract.title,
            "api.format": "asyncapi" if key in asynchronous else "openapi",
            "api.version": contract.version,
            "api.operations": contract.operations,
        }
        place = Place(key, contract.line)
        declared[key] = crawled.graph.node("api.contract", attributes, place), place
    return declared


def builders_by_folder(crawled: Crawled) -> dict[str, list[str]]:
    """The units and services that are built from each folder."""
    folders, builders = crawled.graph.nodes("code.folder"), defaultdict(list)
    for builder, folder in crawled.graph.edges("built_from"):
        builders[folders[folder]["code.folder.path"]].append(builder)
    return builders


def builders_of(key: str, by_folder: dict[str, list[str]]) -> list[str]:
    """Of the nearest folder above a file. The root counts only where it is all that is built."""
    for folder in map(str, PurePosixPath(key).parents):
        if builders := by_folder.get(folder):
            is_alone = len(by_folder) == 1 and len(builders) == len(set(map(type_of, builders)))
            return builders if folder != "." or is_alone else []
    return []


def _attach_contracts(crawled: Crawled) -> None:
    by_folder = builders_by_folder(crawled)
    consumed = set(crawled.graph.edges("depends_on"))
    for key, (node, place) in declare_contracts(crawled).items():
        crawled.graph.edge(crawled.folder(folder_of(key), place), "contains", node, place)
        builders = builders_of(key, by_folder)
        # A client's copy of a contract lies in its folder too.
        if not any((builder, node) in consumed for builder in builders):
            for builder in builders:
                crawled.graph.edge(builder, "implements", node, place)


JOINS = [Join(_declare_rpc_services), Join(_attach_contracts, Stage.ATTACH)]
