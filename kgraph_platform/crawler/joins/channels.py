"""The topics that an AsyncAPI contract's application sends to and receives from."""

from collections import defaultdict

from kgraph_platform.crawler.formats.asyncapi import MEDIA_TYPE, AsyncContract
from kgraph_platform.crawler.formats.common.prose import digest
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.crawler.joins.contracts import declare_contracts
from kgraph_platform.crawler.joins.documents import things_by_name
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.provenance import Place

_RELATIONSHIPS = {"send": "publishes_to", "receive": "consumes_from"}


def _join(crawled: Crawled) -> None:
    if not (contracts := dict(crawled.documents(MEDIA_TYPE, AsyncContract))):
        return
    graph, nodes, named = crawled.graph, declare_contracts(crawled), things_by_name(crawled)
    implementers = defaultdict(list)
    for implementer, node in graph.edges("implements"):
        implementers[node].append(implementer)
    for key, contract in contracts.items():
        node, place = nodes[key]
        if not implementers[node]:
            titles = (contract.title, contract.title.lower().removesuffix(" api").removesuffix(" service"))
            namesakes = next(filter(None, (named.get(digest(each)) for each in titles)), [])
            if len(namesakes) == 1 and type_of(namesakes[0]) != "catalog.resource":
                implementers[node] = namesakes
                graph.edge(namesakes[0], "implements", node, place)
            else:
                crawled.warn(place, "no service is built from this contract's folder, or has its title")
        for use in contract.uses:
            place = Place(key, use.line)
            topic = graph.node(
                "topic", {"messaging.system": use.system, "messaging.destination.name": use.topic}, place
            )
            graph.edge(node, "mentions_topic", topic, place)
            for application in implementers[node]:
                graph.edge(application, _RELATIONSHIPS[use.action], topic, place)


JOINS = [Join(_join, Stage.EXTEND)]
