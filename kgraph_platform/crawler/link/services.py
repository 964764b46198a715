"""Which workloads of a source are one service.

The largest variant goes first. Each later one is compared with the earlier ones, and its workloads join the
services that they match. Two services are never joined, so a small variant cannot tie two projects together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kgraph_platform.crawler.claims import Scope, Variant, Workload, WorkloadKey, shared_depth
from kgraph_platform.crawler.link.folders import BuildFolder
from kgraph_platform.crawler.link.images import STOCK_SOFTWARE, are_alike, is_stock, without_registry
from kgraph_platform.crawler.link.variants import (
    Variants,
    are_counterparts,
    home_of,
    share_a_project,
    without_environment,
)

# Thousands of projects may each have a `db`, so a variant is compared with only so many others.
_MAX_COMPARED = 8
_ROLES = {"master", "primary", "replica", "replicas", "deployment", "statefulset", "daemonset"}
_KIND_SUFFIX = re.compile(r"(?<=.)-(deployment|deploy|statefulset|daemonset|rollout)$")


class Member(NamedTuple):
    """A workload, with what link has found out about it."""

    workload: Workload
    image: str
    folder: BuildFolder | None
    hosts: frozenset[str]
    """The names that lead to it."""
    traced_as: str
    """The name that its settings give it in traces."""
    fixed_id: Hashable | None
    """Workloads that share this are one object wherever they are written."""

    @property
    def name(self) -> str:
        name, short = self.workload.name, self.workload.short_name
        # The release `redis` has a `redis-master`, and `master` would say nothing.
        if short and name.replace(short, "").strip("-") not in STOCK_SOFTWARE and short not in _ROLES:
            name = short
        return _KIND_SUFFIX.sub("", without_environment(name, self.workload.key.variant))

    @property
    def is_own(self) -> bool:
        """Whether it runs the team's own code."""
        return bool(self.workload.build or (self.image and not is_stock(self.image)))


@dataclass(eq=False)
class Service:
    groups: list["Group"] = field(default_factory=list)
    variants: set[Variant] = field(default_factory=set)

    @property
    def members(self) -> list[Member]:
        return [member for group in self.groups for member in group.members]


@dataclass(eq=False)
class Group:
    """The workloads of one variant that are one service: one with its patches, or its replicas."""

    members: list[Member]
    name: str
    beside: str
    """For a sidecar, the name of its pod's main workload."""
    service: Service = field(default_factory=Service)

    @property
    def first(self) -> Member:
        return self.members[0]

    @property
    def variant(self) -> Variant:
        return self.first.workload.key.variant

    @property
    def scope(self) -> Scope:
        return self.first.workload.scope

    @cached_property
    def keys(self) -> list[Hashable]:
        """What it may share with the same service in another variant, the most telling first."""
        names = dict.fromkeys([self.name, self.first.workload.name])
        hosts = sorted({host for member in self.members for host in member.hosts} - names.keys())
        return [
            ("place", self.scope, self.beside, self.name),
            *([("sidecar", self.beside, self.name)] if self.beside else []),
            *(("name", name) for name in names),
            *self.origins,
            *(("name", host) for host in hosts if not self.beside),
        ]

    @cached_property
    def origins(self) -> list[Hashable]:
        """The folder and the image of its own code, each with its command."""
        first, command = self.first, self.first.workload.command
        if not first.is_own:
            return []
        folders = [("folder", first.folder.path, command)] if first.folder else []
        return [*folders, *([("image", without_registry(first.image), command)] if first.image else [])]


class _Deployment:
    """The groups of one variant."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.variant = members[0].workload.key.variant
        self.groups = _with_replicas_joined(_by_name(members))
        self.main = [group for group in self.groups if not group.beside]
        self.own_count = sum(group.first.is_own for group in self.main)
        sharing = defaultdict(list)
        for group in self.groups:
            for key in group.keys:
                sharing[key].append(group)
        # What several share, such as one image, tells none from the others. A name stays with its bearer.
        self.by_key: dict[Hashable, Group] = {}
        for key, groups in sharing.items():
            bearers = [group for group in groups if key == ("name", group.name) and not group.beside]
            if len(only := bearers or groups) == 1:
                self.by_key[key] = only[0]

    def counterparts_in(self, other: "_Deployment") -> dict[Group, Group]:
        """Pairs its groups with the other's. A more telling key goes first."""
        candidates = [
            (rank, group, match)
            for group in self.groups
            for rank, key in enumerate(group.keys)
            if self.by_key.get(key) is group and (match := other.by_key.get(key)) and _may_pair(group, match)
        ]
        pairs: dict[Group, Group] = {}
        taken: set[Group] = set()
        for _, group, match in sorted(candidates, key=lambda candidate: candidate[0]):
            if group not in pairs and match not in taken:
                pairs[group] = match
                taken.add(match)
        return pairs


def _by_name(members: Sequence[Member]) -> list[Group]:
    full_names = defaultdict(set)
    for member in members:
        full_names[member.workload.scope, member.workload.beside, member.name].add(member.workload.name)
    # Where two releases of one chart run side by side, only their full names tell them apart.
    names = {
        workload.key: member.name
        if len(full_names[workload.scope, workload.beside, member.name]) == 1
        else workload.name
        for member in members
        for workload in [member.workload]
    }
    groups: dict[tuple[str, str], dict[Scope, Group]] = defaultdict(dict)
    # A patch may leave out the image and the namespace, so whole definitions go first.
    for member in sorted(members, key=lambda member: (not member.image, not member.workload.scope.parts[-1])):
        workload = member.workload
        name, beside = names[workload.key], names.get(workload.beside, "") if workload.beside else ""
        namesakes, scope = groups[beside, name], workload.scope
        if len(namesakes) == 1 and scope.overlaps(only := next(iter(namesakes))):
            scope = only
        namesakes.setdefault(scope, Group([], name, beside)).members.append(member)
    return [group for namesakes in groups.values() for group in namesakes.values()]


def _with_replicas_joined(groups: Iterable[Group]) -> list[Group]:
    """Joins those that run one image under one command behind one name, such as a canary and its original."""
    joined: list[Group] = []
    behind: dict[Hashable, Group] = {}
    for group in sorted(groups, key=lambda group: len(group.first.hosts)):
        first = group.first
        role = (group.scope, first.image or first.folder, first.workload.command, first.traced_as)
        keys = [(role, host) for host in sorted(first.hosts)] if first.is_own and not group.beside else []
        original = next((behind[key] for key in keys if key in behind), None)
        if original and original.first.hosts <= first.hosts:
            original.members += group.members
            names = (original.name, group.name)
            shared = (host for host in sorted(original.first.hosts) if all(host in name for name in names))
            original.name = next(shared, min(names, key=len))
        else:
            joined.append(group)
            behind |= dict.fromkeys(keys, group)
    return joined


def _may_pair(one: Group, other: Group) -> bool:
    """Each pod has its own sidecars."""
    if one.beside and other.beside:
        return one.beside == other.beside
    return one.beside == other.beside or one.variant.platform != other.variant.platform


def _are_in_different_namespaces(one: Group, other: Group) -> bool:
    return one.scope.platform == other.scope.platform == "k8s" and not one.scope.overlaps(other.scope)


def _have_one_origin(one: Group, other: Group) -> bool:
    """Whether they run the same code under the same command."""
    own, theirs = one.first, other.first
    if set(one.origins).isdisjoint(other.origins):
        return False
    if own.folder and theirs.folder and own.folder.is_stated and theirs.folder.is_stated:
        return own.folder.path == theirs.folder.path
    return not (own.image and theirs.image) or are_alike(own.image, theirs.image)


def _agree(one: Group, other: Group) -> bool:
    """Whether a pair is a sign that its variants are alternatives. Unrelated projects each have an `api`."""
    own, theirs = one.first, other.first
    if _have_one_origin(one, other) or are_counterparts(one.variant, other.variant):
        return True
    if own.is_own and theirs.is_own and own.folder and theirs.folder:
        return own.folder.path == theirs.folder.path
    if not (own.image and theirs.image):
        return share_a_project(one.variant, other.variant)
    if own.is_own and _are_in_different_namespaces(one, other):
        return without_registry(own.image) == without_registry(theirs.image)
    return are_alike(own.image, theirs.image)


def _are_alternatives(one: _Deployment, other: _Deployment, pairs: Mapping[Group, Group]) -> bool:
    """Whether most of what the smaller one deploys is in the other too."""
    agreeing = [(group, match) for group, match in pairs.items() if not group.beside and _agree(group, match)]
    is_most = 2 * len(agreeing) > min(len(one.main), len(other.main))
    if len(agreeing) == 1 and _may_run_side_by_side(*agreeing[0]):
        return False
    if own := sum(group.first.is_own and match.first.is_own for group, match in agreeing):
        return is_most or 2 * own > min(one.own_count, other.own_count)
    if are_counterparts(one.variant, other.variant):
        return is_most
    # Only stock images are shared, and any two projects may both run a database and a cache.
    if (one.own_count and other.own_count) or any(_are_in_different_namespaces(*pair) for pair in agreeing):
        return False
    are_siblings = home_of(one.variant)[:-1] == home_of(other.variant)[:-1]
    return is_most and (share_a_project(one.variant, other.variant) or (are_siblings and len(agreeing) > 1))


def _may_run_side_by_side(one: Group, other: Group) -> bool:
    """Whether two parts of one deployment run one image as different services."""
    own, theirs = one.first, other.first
    if one.name == other.name or own.hosts & theirs.hosts:
        return False
    if own.traced_as and theirs.traced_as and own.traced_as != theirs.traced_as:
        return True
    if not one.scope.overlaps(other.scope) or are_counterparts(one.variant, other.variant):
        return False
    is_named_after_image = are_alike(one.name, own.image) or are_alike(other.name, theirs.image)
    return bool(own.hosts and theirs.hosts) or not is_named_after_image


def _is_a_second_copy(group: Group, match: Group) -> bool:
    """One Compose file may give two projects one database, while each has its own in the cluster."""
    if group.first.is_own or group.variant.platform == match.variant.platform:
        return False
    return any(
        _are_in_different_namespaces(group, other) and not are_counterparts(group.variant, other.variant)
        for other in match.service.groups[:_MAX_COMPARED]
    )


def _is_the_only_copy(group: Group, match: Group) -> bool:
    """Whether its platform has no other workload for a service that has its name and runs its image."""
    platforms = {other.variant.platform for other in match.service.groups[:_MAX_COMPARED]}
    is_alike = group.name == match.name and are_alike(group.first.image, match.first.image)
    return is_alike and group.variant.platform not in platforms


class Services:
    def __init__(self, members: Iterable[Member], variants: Variants) -> None:
        by_variant: dict[Variant, list[Member]] = defaultdict(list)
        for member in members:
            by_variant[member.workload.key.variant].append(member)
        self._variants = variants
        self._earlier: dict[Hashable, list[_Deployment]] = defaultdict(list)
        self._by_id: dict[Hashable, Service] = {}
        self._deployed_twice: set[Hashable] = set()
        self.of: dict[WorkloadKey, Service] = {}
        self._deployed: dict[Variant, set[Service]] = defaultdict(set)
        deployments = map(_Deployment, by_variant.values())
        for deployment in sorted(deployments, key=lambda one: (-len(one.main), one.variant)):
            self._add(deployment)

    def _add(self, deployment: _Deployment) -> None:
        variant = deployment.variant
        matches = defaultdict(list)
        for group, match in self._matches(deployment):
            matches[group].append(match.service)
        for group in deployment.groups:
            ids = [member.fixed_id for member in group.members if member.fixed_id]
            fixed = (self._by_id[fixed_id] for fixed_id in ids if fixed_id in self._by_id)
            free = (service for service in matches[group] if variant not in service.variants)
            service = group.service = next(fixed, None) or next(free, group.service)
            service.groups.append(group)
            service.variants.add(variant)
            for member in group.members:
                own = self._by_id.setdefault(member.fixed_id, service) if member.fixed_id else service
                self.of[member.workload.key] = own
            # A patch deploys nothing by itself.
            if not group.beside and (group.first.image or group.first.folder):
                self._deployed[variant].add(service)
        for key in self._search_keys(deployment):
            if len(self._earlier[key]) < _MAX_COMPARED:
                self._earlier[key].append(deployment)

    @staticmethod
    def _search_keys(deployment: _Deployment) -> Iterator[Hashable]:
        for key in deployment.by_key:
            yield from (key, (home_of(deployment.variant), key))

    def _matches(self, deployment: _Deployment) -> Iterator[tuple[Group, Group]]:
        """Its groups, each with those of earlier variants that are the same service, the likeliest first."""
        variant = deployment.variant
        votes = Counter(
            other for key in self._search_keys(deployment) for other in self._earlier.get(key, ())
        )
        likeliest = sorted(
            votes,
            key=lambda other: (-votes[other], -shared_depth(variant.path, other.variant.path)),
        )
        for other in likeliest[:_MAX_COMPARED]:
            pairs = deployment.counterparts_in(other)
            platforms = (home_of(variant), frozenset((variant.platform, other.variant.platform)))
            is_across = variant.platform != other.variant.platform and are_counterparts(
                variant, other.variant
            )
            if _are_alternatives(deployment, other, pairs):
                yield from (pair for pair in pairs.items() if not _is_a_second_copy(*pair))
                if is_across:
                    self._deployed_twice.add(platforms)
            elif is_across and platforms in self._deployed_twice:
                # The parts of two alternatives are not always cut alike.
                yield from (pair for pair in pairs.items() if _is_the_only_copy(*pair))
        for group in deployment.groups:
            for key in filter(deployment.by_key.__contains__, group.origins):
                for match in (other.by_key[key] for other in self._earlier.get(key, ())):
                    is_same = _may_pair(group, match) and _have_one_origin(group, match)
                    if is_same and not _may_run_side_by_side(group, match):
                        yield group, match

    def may_be_wired(self, caller: Variant, other: Variant) -> bool:
        """Whether they are parts of one deployment, and so resolve into each other."""
        if caller == other:
            return True
        purpose = self._variants.mark(other).purpose
        if self._variants.differ_in_environment(caller, other) or purpose not in (
            None,
            self._variants.mark(caller).purpose,
        ):
            return False
        own, theirs = self._deployed[caller], self._deployed[other]
        shared = len(own & theirs)
        # A few services that are all in the other are additions to it, such as canaries.
        are_mostly_the_same = 2 * shared >= max(len(own), len(theirs)) + (shared == len(own))
        return not shared or (caller.platform == other.platform and not are_mostly_the_same)
