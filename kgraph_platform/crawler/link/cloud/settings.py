"""The resources that a workload's settings name: by a reference, an ARN or URL, or a bare name."""

from collections import defaultdict
from collections.abc import Iterator

from kgraph_platform.crawler.claims import Setting, Variant
from kgraph_platform.crawler.formats.cloud.table import service_named, services_in
from kgraph_platform.crawler.formats.common.cloud_references import marks_in
from kgraph_platform.crawler.formats.common.setting_names import HOST_WORDS, names_a_credential, words
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint, fingerprint_in
from kgraph_platform.crawler.link.cloud.inventory import Item, nearest
from kgraph_platform.crawler.link.cloud.workloads import Cloud
from kgraph_platform.crawler.link.dependencies.addresses import Found
from kgraph_platform.crawler.link.dependencies.calls import MADE_UP, Call
from kgraph_platform.crawler.link.dependencies.keys import direction_of, names_only_a_site
from kgraph_platform.crawler.link.dependencies.names import Address
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.crawler.link.settings.profiles import config_name
from kgraph_platform.model.cloud import ResourceName
from kgraph_platform.model.provenance import Basis
from kgraph_platform.regexes import regex

_TELLING_WORDS = HOST_WORDS | {"arn", "bucket", "bus", "function", "queue", "stream", "table", "topic"}
_S3_WORDS = {"aws", "s", "minio"}
_BARE_WORD = regex(WORD)
# The accounts of AWS's own manuals.
_SAMPLE_ACCOUNTS = ("123456789012", "111122223333")


class ResourceCalls:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._inventory = cloud.inventory
        self.items: dict[str, Item] = {}
        """By the `resource` of a call."""
        self._defined: dict[tuple[str, str], list[Item]] = defaultdict(list)
        for item in cloud.inventory.items:
            if item.is_defined and item.is_thing and item.part.is_named:
                self._defined[item.part.service, fingerprint(item.part.name.lower())].append(item)

    def of(self, caller: Contents) -> Iterator[Call]:
        workload = caller.running.workload
        for setting in caller.settings.switched_on:
            for item, basis in self._named(setting, caller):
                if direction_of(setting.key) == "in" and item.kind in ("entry", "service"):
                    continue
                # An authorizer is given its API's id, to write policies with.
                is_for_show = names_only_a_site(setting.key) or words(setting.key)[-1] == "id"
                if item.kind == "entry" and is_for_show:
                    continue
                for thing in self._cloud.reached_at(item):
                    self.items[token := str(id(thing))] = thing
                    address = Address(workload.key.variant, workload.scope, "", None)
                    yield Call(
                        caller, address, Found("", None, "", setting, setting.key, token), basis, False
                    )

    def marked_in(self, value: str, caller: Contents) -> Iterator[Item]:
        variant = caller.running.workload.key.variant
        yield from filter(None, (self._inventory.item(mark, variant) for mark in marks_in(value)))

    def _named(self, setting: Setting, caller: Contents) -> Iterator[tuple[Item, Basis]]:
        variant = caller.running.workload.key.variant
        for mark in marks_in(setting.value):
            item = self._inventory.item(mark, variant)
            if item and (item.is_defined or _counts_undefined(item, setting, caller)):
                basis: Basis = "reference" if isinstance(mark, str) else "address"
                yield from ((one, basis) for one in (item, *self._inventory.held_in(item)))
        for item in self._inventory.imports_in(setting.value):
            said = {*words(setting.key), *words(item.part.name)}
            if (
                said & _TELLING_WORDS
                and not names_a_credential(setting.key)
                and direction_of(setting.key) != "in"
            ):
                yield item, "reference"
        if _BARE_WORD.fullmatch(setting.value) and (item := self._by_bare_name(setting, variant)):
            # The code may show that it is a topic of another broker.
            fill, system = caller.settings.values.fill, service_named(item.part.service).system
            others = (message for message in caller.messages if message.system not in ("", system))
            if all(fill(message.name) != setting.value for message in others):
                yield item, "address"

    def _by_bare_name(self, setting: Setting, variant: Variant) -> Item | None:
        """Its key must say what kind of resource it is, and the graph must have one of that name."""
        name = fingerprint_in(setting.value)
        for service in () if setting.is_excerpt else services_in(setting.key):
            if namesakes := self._defined.get((service, name)):
                return nearest(namesakes, variant)
            elsewhere = self._cloud.context.known_resources()
            if known := elsewhere.get((service_named(service).system or service, name)):
                return self._inventory.item(ResourceName(service, known), variant)
        return None


def _counts_undefined(item: Item, setting: Setting, caller: Contents) -> bool:
    """Code and examples are full of samples, and `s3://` is also how clients of MinIO spell a bucket."""
    if setting.is_example or setting.is_excerpt or MADE_UP.fullmatch(item.part.name.lower()):
        return False
    if setting.layer == "code" or (setting.layer == "file" and config_name(setting).is_example):
        return bool(item.part.account) and item.part.account not in _SAMPLE_ACCOUNTS
    return item.part.service != "aws/s3" or not any(map(_names_another_s3, caller.settings.switched_on))


def _names_another_s3(setting: Setting) -> bool:
    parts = words(setting.key)
    is_endpoint = "endpoint" in parts and (
        not _S3_WORDS.isdisjoint(parts) or parts[-2:] == ("endpoint", "url")
    )
    return (
        is_endpoint and bool(setting.value) and "amazonaws" not in setting.value and setting.layer != "code"
    )
