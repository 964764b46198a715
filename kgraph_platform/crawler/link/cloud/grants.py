"""The queues and topics that a workload's code names, and that its role evidently may not use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kgraph_platform.crawler.formats.cloud.parts import ANY
from kgraph_platform.crawler.link.cloud.inventory import Item
from kgraph_platform.crawler.link.cloud.workloads import Cloud
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.link.dependencies.topics import topics_named
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.model.cloud import ResourceName
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_SERVICES = ("aws/sqs", "aws/sns")
# Amazon's policies for logs, traces and networks. Any other that is not in the source may grant anything.
_HARMLESS = regex(
    "AWSLambda(Basic|VPCAccess)ExecutionRole|AWSXRay.*|CloudWatch(Logs|Lambda).*", re.IGNORECASE
)


def ungranted(
    cloud: Cloud, everyone: Iterable[Contents], graph: Declarations
) -> Iterator[tuple[Item, Item, Place]]:
    """Each as the workload, the queue or topic, and the place in the code."""
    inventory, granted = cloud.inventory, _grants(cloud)
    workloads = {cloud.key_of(item): item for item in inventory.items if item.is_workload}
    for contents in everyone:
        key = contents.running.workload.key
        if key not in workloads or not contents.messages or not (held := _readable_roles(workloads[key])):
            continue
        allowed = {grant for holder in held for grant in granted[holder]}
        for message in contents.messages:
            for topic in topics_named(message, message.name, graph):
                for service in _SERVICES:
                    name = ResourceName(service, topic.attributes["messaging.destination.name"])
                    item = inventory.item(name, key.variant)
                    if (
                        item
                        and item.is_defined
                        and allowed.isdisjoint((item, "", "*", service.rpartition("/")[2]))
                    ):
                        yield workloads[key], item, message.place


def _grants(cloud: Cloud) -> dict[Item, set[Item | str]]:
    """By role or policy: the resources, and the services of which it may use any."""
    granted: dict[Item, set[Item | str]] = defaultdict(set)
    for link, deployment in cloud.inventory.links("sends", "consumes", "uses"):
        targets = [target for target, _ in cloud.things(link.target, deployment)] if link.is_weak else []
        is_open = link.target == ANY or "$" in link.target or any(one.kind == "import" for one in targets)
        for holder in cloud.inventory.named(link.subject, deployment) if link.is_weak else ():
            granted[holder].update([link.service] if is_open else targets)
    return granted


def _readable_roles(workload: Item) -> set[Item]:
    """All that it holds. There is nothing unless the source has its role and all of that role's policies."""
    held, pending = {workload}, [workload]
    while pending:
        new = set(pending.pop().held) - held
        held |= new
        pending += new
    has_role = any(item.part.service == "aws/iam-role" for item in held)
    is_whole = all(item.is_defined or _HARMLESS.fullmatch(item.part.name) for item in held)
    return held if has_role and is_whole else set()
