"""The stores that are one thing in several ways to deploy a service, though each has a name of its own."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from kgraph_platform.crawler.formats.common.setting_names import HOST_WORDS, words
from kgraph_platform.crawler.link.cloud.inventory import Item
from kgraph_platform.crawler.link.dependencies.calls import Call
from kgraph_platform.crawler.link.running import Running
from kgraph_platform.crawler.link.variants import Variants
from kgraph_platform.estate.scopes import can_be_same
from kgraph_platform.regexes import regex

# A cloud runs these for its customers. A proxy or an emulator of many services stands in for none.
_ENGINE = regex(
    r"postgres|postgis|mysql|mariadb|mssql|redis(?!.?(commander|insight))|valkey|memcached|mongo(?!-express)"
    r"|dynamodb|rabbitmq|activemq|kafka|redpanda|opensearch|elasticsearch"
)
_FILLER_WORDS = HOST_WORDS | {"arn", "name", "table"}


def labels_of(uses: Iterable[tuple[Running, Item]], variants: Variants) -> dict[Item, Item]:
    """Where one block gives each alternative its own resource, the block's label stands for all."""
    alike: dict[Hashable, dict[Item, None]] = defaultdict(dict)
    for user, item in uses:
        if item.deployment and item.is_defined and not item.is_workload:
            part, environment = item.part, variants.mark(item.deployment.variant).environment
            alike[user.service, part.place, part.label, part.service, part.is_named and environment][item] = (
                None
            )
    labels: dict[Item, Item] = {}
    for first, *others in alike.values():
        if labels.keys().isdisjoint(items := [first, *others]) and _are_alternatives(items):
            part = msgspec.structs.replace(first.part, name=first.part.label, is_named=False, stem="")
            labels |= dict.fromkeys(items, replace(first, part=part))
    return labels


def _are_alternatives(items: Sequence[Item]) -> bool:
    """Each is of another deployment, and no account or region tells them apart."""
    parts = [item.part for item in items]
    is_one = all(part.is_named and part.name == parts[0].name for part in parts)
    homes = {(part.account, part.region) for part in parts}
    is_apart = not all(can_be_same(one, other) for one in homes for other in homes)
    return len({id(item.deployment) for item in items}) == len(items) > 1 and not (is_one or is_apart)


def stand_ins(
    rented: Iterable[tuple[Call, Item]], run: Iterable[tuple[Call, Running]], labels: Mapping[Item, Item]
) -> Iterator[tuple[Item, Running]]:
    """One alternative may run the server that another rents, and their client reaches both by one setting."""
    containers: dict[Hashable, list[tuple[Call, Running]]] = defaultdict(list)
    for call, server in run:
        if _ENGINE.search(server.image.lower()):
            containers[_role(call)].append((call, server))
    pairs: dict[tuple[Item, Hashable], Running] = {}
    for call, item in rented:
        if item.is_defined and item.kind in ("database", "resource"):
            for other, server in containers.get(_role(call), ()):
                if other.caller is not call.caller:
                    pairs.setdefault((labels.get(item, item), server.service), server)
    partners: Counter[Hashable] = Counter(end for pair in pairs for end in pair)
    for (item, service), server in pairs.items():
        if partners[item] == partners[service] == 1:
            yield item, server


def emulated(uses: Iterable[tuple[Call, Item]]) -> Iterator[tuple[Call, Item, Item]]:
    """A queue of an emulator is the one that a template gives the same setting, if that has no known name."""
    by_role: dict[Hashable, dict[Item, Call]] = defaultdict(dict)
    for call, item in uses:
        by_role[_role(call), item.part.service][item] = call
    for calls in (calls for calls in by_role.values() if len(calls) == 2):
        local, real = sorted(calls, key=lambda item: item.is_defined)
        is_open = real.is_defined and not (real.part.is_named or real.is_workload)
        if (
            is_open
            and not (local.is_defined or local.part.account)
            and calls[local].caller is not calls[real].caller
        ):
            yield calls[local], local, real


def _role(call: Call) -> Hashable:
    return call.caller.running.service, tuple(
        word for word in words(call.found.key) if word not in _FILLER_WORDS
    )
