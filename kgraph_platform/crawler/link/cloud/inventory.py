"""Which part a reference means, and what that part stands for."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Variant, Workload, WorkloadKey, shared_depth
from kgraph_platform.crawler.formats.cloud.parts import Deployment, Link, Part
from kgraph_platform.crawler.formats.cloud.table import Kind, service_named
from kgraph_platform.crawler.formats.common.cloud_references import Reference, marked, marks_in
from kgraph_platform.crawler.formats.common.references import interpolate, references, variable_key
from kgraph_platform.crawler.formats.common.setting_names import names_an_address
from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.crawler.link.variants import differ_in_environment, purpose_of_path
from kgraph_platform.estate.scopes import can_be_same
from kgraph_platform.model.cloud import ResourceName, resource_at
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

# Thousands of stacks may each have an `api`, and then a name alone means none of them.
_MAX_NAMESAKES = 64
_HOST = regex(r"(?:[\w+.:-]+://)?([\w.-]+?)\.?(?::\d+)?/?", re.ASCII)


@dataclass(eq=False)
class Item:
    """A part, or a resource that the source only names."""

    part: Part
    deployment: Deployment | None = None
    stands_for: list[tuple["Item", list[str]]] = field(default_factory=list)
    """Each with the sources of the events that pass."""
    holders: list["Item"] = field(default_factory=list)
    held: list["Item"] = field(default_factory=list)
    versions: list["Item"] = field(default_factory=list)
    """The parts that have its values, if it is a secret."""
    pod: WorkloadKey | None = None
    """Set for a Kubernetes workload, which is here only as the holder of a role."""

    @cached_property
    def kind(self) -> Kind | Literal["import"]:
        """An import is a value that only another source may hold, and stands for what that names."""
        kind = service_named(self.part.service).kind
        # A task definition that no service runs is a job.
        program = self.part.program
        is_job = not kind and self.part.service and program and (program.image or program.settings)
        return "service" if is_job and not self.holders else kind

    @property
    def is_defined(self) -> bool:
        return self.deployment is not None and not self.part.is_lookup

    @property
    def is_workload(self) -> bool:
        return self.is_defined and self.kind in ("function", "service") and not self.stands_for

    @property
    def is_thing(self) -> bool:
        is_known = self.part.is_named or not self.part.is_lookup
        return self.kind not in ("", "value") and is_known and not self.stands_for


class Inventory:
    def __init__(self, deployments: Sequence[Deployment], disclosures: Disclosures) -> None:
        self.deployments = deployments
        self._disclosures = disclosures
        self.items = [Item(part, deployment) for deployment in deployments for part in deployment.parts]
        _name_from_states(self.items)
        self._imports: dict[tuple[str, str], Item] = {}
        self._by_id = {item.part.id: item for item in self.items}
        self._by_name: dict[tuple[str, str], list[Item]] = defaultdict(list)
        self._by_host: dict[str, list[Item]] = defaultdict(list)
        self._outside: dict[ResourceName, Item] = {}
        self._lookups = {
            variable_key(handle): (deployment, *lookup)
            for deployment in deployments
            for handle, lookup in deployment.lookups.items()
        }
        self._users: dict[Item, list[Item]] = {}
        self._values: dict[str, str | None] = {}
        for item in (item for item in self.items if item.is_defined):
            for host in item.part.hosts:
                self._by_host[host].append(item)
            if item.part.is_named and item.part.service:
                self._by_name[item.part.service, item.part.name].append(item)
        self._join()

    def add_holder(self, workload: Workload) -> None:
        part = Part(workload.place, "", "", workload.name, workload.name)
        holder = Item(part, Deployment(workload.key.variant.path), pod=workload.key)
        holder.kind = "service"
        for role in (role for value in workload.roles for role in self.named(value, holder.deployment)):
            role.holders.append(holder)

    def links(self, *verbs: str) -> Iterator[tuple[Link, Deployment]]:
        for deployment in self.deployments:
            stated = (link for part in deployment.parts for link in part.links)
            yield from ((link, deployment) for link in stated if link.verb in verbs)

    def _join(self) -> None:
        for item in (item for item in self.items if item.part.values and not item.part.service):
            for link in item.part.links:
                for secret in self.named(link.target, item.deployment):
                    secret.versions.append(item)
        for link, deployment in self.links("stands_for", "holds"):
            for subject in self.named(link.subject, deployment):
                for target in self.named(link.target, deployment):
                    if link.verb == "holds":
                        subject.held.append(target)
                        target.holders.append(subject)
                    elif target is not subject:
                        subject.stands_for.append((target, link.sources))
        # A value that was asked for meanwhile may have missed what its holder stands for.
        self._values.clear()

    def hosts(self, item: Item) -> Iterator[str]:
        """One may end with the name of a namespace that another stack defines."""
        for host, sign, stored in (host.partition("$") for host in item.part.hosts):
            domains = self.named(sign + stored, item.deployment) if sign else []
            yield from (
                (host + one.part.name.lower() for one in domains if one.part.is_named) if sign else [host]
            )

    def fill(self, value: str) -> str:
        """With the values that other stacks, parameters and secrets hold."""
        return interpolate(value, self, is_complete=False) if "$" in value and self._lookups else value

    def get(self, key: str, /) -> str | None:
        if key in self._lookups and key not in self._values:
            # A value that refers to itself is not known.
            self._values[key] = None
            self._values[key] = self._stored(*self._lookups[key])
        return self._values.get(key)

    def _stored(self, deployment: Deployment, holders: str, path: str) -> str | None:
        for holder in self.named(holders, deployment):
            for values in (item.part.values for item in (holder, *holder.versions)):
                found = [values[path]] if path in values else _below(values, path)
                if found:
                    return self.fill(" ".join(found))
            # A database's own secret has its host.
            if holder.stands_for and names_an_address(path):
                return " ".join(marked(item.part.id) for item, _ in holder.stands_for if item.is_defined)
        return None

    def named(self, value: str, near: Deployment | None) -> list[Item]:
        """The parts that a stored value names itself."""
        value = self.fill(value)
        variant = near.variant if near else Variant("", ".")
        items = [self.item(reference, variant) for reference in marks_in(value)]
        if not items and (host := _HOST.fullmatch(value)):
            return self._at_host(host[1].lower(), variant)
        return [item for item in items if item] or self.imports_in(value)

    def imports_in(self, filled: str) -> list[Item]:
        asked = (self._lookups.get(one.key) for one in (references(filled) if "$" in filled else ()))
        return [
            self.imported(holder.part, path)
            for deployment, holders, path in filter(None, asked)
            for holder in (self.item(mark, deployment.variant) for mark in marks_in(holders))
            if holder and holder.kind == "value" and not holder.deployment
        ]

    def imported(self, holder: Part, path: str) -> Item:
        key = holder.service, f"{holder.name}#{path}" if path else holder.name
        if key not in self._imports:
            self._imports[key] = Item(Part(holder.place, "", *key, key[1]))
            self._imports[key].kind = "import"
        return self._imports[key]

    def item(self, reference: Reference, variant: Variant) -> Item | None:
        if isinstance(reference, str):
            item = self._by_id.get(reference)
            if not (item and item.part.is_lookup and item.part.service):
                return item
            part = item.part
            name = ResourceName(part.service, part.name, part.account, part.region)
            return self.item(name, variant) if part.is_named else item
        parts = ["" if "$" in part else self._disclosures.plain(part) for part in reference]
        name = ResourceName(*parts)
        if not name.name:
            return None
        namesakes = self._by_name.get((name.service, name.name), [])
        fitting = (item for item in namesakes[:_MAX_NAMESAKES] if _may_be(item.part, name))
        if found := nearest(fitting, variant):
            return found
        if name not in self._outside:
            service, plain = service_named(name.service), name._replace(account="", region="")
            home = plain if service.is_global else name
            self._outside[name] = Item(Part(Place(""), "", *name[:2], name.name, home.account, home.region))
        return self._outside[name]

    def _at_host(self, host: str, variant: Variant) -> list[Item]:
        found = nearest(self._by_host.get(host.removeprefix("dualstack."), ())[:_MAX_NAMESAKES], variant)
        if not found and (name := resource_at(host)):
            found = self.item(name, variant)
        return [found] if found else []

    def things(self, item: Item) -> Iterator[tuple[Item, list[str]]]:
        """What is meant by whoever names it, each with the sources of the events that pass."""
        pending, seen = deque([(item, list[str]())]), {item}
        while pending:
            item, sources = pending.popleft()
            if item.is_thing:
                yield item, sources
                continue
            # A task definition means the services that run it.
            for other, own in item.stands_for or [(one, []) for one in item.holders if item.part.program]:
                if other not in seen:
                    seen.add(other)
                    pending.append((other, sources or own))

    def held_in(self, item: Item) -> Iterator[Item]:
        """A program that is given a secret or a parameter by its ARN reads what that names."""
        for holder in (item, *item.versions) if item.kind == "value" else ():
            for value in holder.part.values.values():
                yield from self.named(value, holder.deployment)

    def users(self, item: Item) -> list[Item]:
        """Those that a role's or a policy's grants are for. A role that several share says nothing of one."""
        if item not in self._users:
            self._users[item] = []
            self._users[item] = self._users_of(item)
        return self._users[item]

    def _users_of(self, item: Item) -> list[Item]:
        if item.kind or item.stands_for:
            return [thing for thing, _ in self.things(item)]
        is_policy = item.part.service.endswith("policy")
        if not item.holders:
            # What is no node, such as a pipe, still shares a role.
            return [] if is_policy or not item.held else [item]
        users = list(dict.fromkeys(user for holder in item.holders for user in self.users(holder)))
        is_shared = len({(user.part.service, user.part.name, user.part.cluster) for user in users}) > 1
        return [] if is_shared and not is_policy else users


def _name_from_states(items: Sequence[Item]) -> None:
    """A state in a root module's folder knows the names that its source leaves open."""
    known = defaultdict(list)
    for item in items:
        if item.deployment and item.part.address and item.part.is_named:
            known[
                item.deployment.path.rpartition("/")[0] or ".", item.part.service, item.part.address
            ].append(item.part)
    for item in items:
        if item.deployment and not item.part.is_named:
            parts = known.get((item.deployment.path, item.part.service, item.part.address), ())
            if len(homes := {(part.name, part.account, part.region) for part in parts}) == 1:
                name, account, region = homes.pop()
                item.part = replace(
                    item.part, name=name, account=account, region=region, is_named=True, stem=""
                )


def _below(values: dict[str, str], path: str) -> list[str]:
    """The items of a list."""
    prefix = f"{path}." if path else ""
    return [value for key, value in values.items() if key.startswith(prefix) and key[len(prefix) :].isdigit()]


def _may_be(part: Part, name: ResourceName) -> bool:
    return can_be_same((part.account, part.region), (name.account, name.region))


def nearest(items: Iterable[Item], variant: Variant) -> Item | None:
    """The caller's own, or else the only nearest one that is not of another environment."""
    ranked = defaultdict(list)
    for item in items:
        theirs = item.deployment.variant if item.deployment else variant
        is_real = purpose_of_path(theirs.path) in (None, purpose_of_path(variant.path))
        if not differ_in_environment(variant, theirs):
            is_alike = theirs.path.rpartition("/")[2] == variant.path.rpartition("/")[2]
            ranked[
                theirs.path == variant.path, is_real, shared_depth(variant.path, theirs.path), is_alike
            ].append(item)
    best = ranked[max(ranked)] if ranked else []
    return best[0] if len(best) == 1 else None
