"""The workloads of one variant, grouped by service, and what each group may share with another variant."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kgraph_platform.crawler.claims import Scope, Variant, Workload
from kgraph_platform.crawler.link.builds.recipes import BuildFolder
from kgraph_platform.crawler.link.images import (
    STOCK_SOFTWARE,
    is_infrastructure,
    is_stock,
    software_of,
    without_registry,
    without_version,
)
from kgraph_platform.crawler.link.variants import (
    PROGRAMS,
    without_environment,
)
from kgraph_platform.regexes import regex

_LAST = 2**16
_PLAIN_NAMES = {"broker", "cache", "database", "db", "mq", "queue"}
_ROLES = {"master", "primary", "replica", "replicas", "deployment", "statefulset", "daemonset"}
_KIND_SUFFIX = regex(r"(?<=.)-(deployment|deploy|depl|statefulset|daemonset|rollout)$")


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
    bare_name: str
    """Its name without the product's, which one variant may put before it and another not."""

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
        return self.has_own_image or bool(self.folder and self.folder.is_stated)

    @property
    def has_own_image(self) -> bool:
        return bool(self.workload.build or (self.image and not is_stock(self.image)))


@dataclass(eq=False)
class Group:
    """The workloads of one variant that are one service: one with its patches, or its replicas."""

    members: list[Member]
    name: str
    beside: str
    """For a sidecar, the name of its pod's main workload."""
    is_helper: bool
    """It is a sidecar with another image than its pod's main workload."""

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
            *self.programs,
            *(("name", host) for host in hosts if not self.beside),
            *([] if self.beside else [("bare", self.first.bare_name)]),
            *(("name", host) for host in self._hosts_without_release),
        ]

    @property
    def _hosts_without_release(self) -> list[str]:
        workload = self.first.workload
        prefix = workload.name.removesuffix(workload.short_name)
        hosts = self.first.hosts if prefix != workload.name and not self.beside else frozenset()
        return sorted({host.removeprefix(prefix) for host in hosts} - {self.name, *hosts})

    @cached_property
    def origins(self) -> list[Hashable]:
        """The folder and the image of its own code, each with its command."""
        first, command = self.first, self.first.workload.command
        if not first.is_own:
            return []
        folders = [("folder", first.folder.path, command)] if first.folder else []
        image = without_registry(first.image) if first.has_own_image else ""
        return [*folders, *([("image", image, command)] if image else [])]

    @cached_property
    def programs(self) -> list[Hashable]:
        """Its origins, each with its part in them: `worker` for the container `shop-worker` of `shop`."""
        container = self.first.workload.identity.get("k8s.container.name", "")
        before, _, part = container.partition(f"{self.beside or self.name}-")
        part = part if part and not before else self.name
        return [] if self.is_helper else [(origin, part) for origin in self.origins]


class Deployment:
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

    def counterparts_in(self, other: "Deployment") -> dict[Group, Group]:
        """Pairs its groups with the other's. A more telling key goes first."""
        candidates = [
            (rank, group, match)
            for group in self.groups
            for rank, key in enumerate(group.keys)
            if self.by_key.get(key) is group and (match := other.by_key.get(key)) and may_pair(group, match)
        ]
        # An AppHost calls a server whatever its clients' settings do, so only the software may be the same.
        is_app_host = PROGRAMS.platform in (self.variant.platform, other.variant.platform)
        share_code = any(group.first.is_own and match.first.is_own for _, group, match in candidates)
        if is_app_host or (share_code and self.variant.platform != other.variant.platform):
            own, theirs = self._by_software(), other._by_software()
            candidates += [
                (_LAST, own[name], theirs[name])
                for name in sorted(own.keys() & theirs.keys())
                if is_app_host or any(_says_only_what_it_runs(side[name]) for side in (own, theirs))
            ]
        pairs: dict[Group, Group] = {}
        taken: set[Group] = set()
        for _, group, match in sorted(candidates, key=lambda candidate: candidate[0]):
            if group not in pairs and match not in taken:
                pairs[group] = match
                taken.add(match)
        return pairs

    def _by_software(self) -> dict[str, Group]:
        """The stock servers that it runs only once."""
        running = defaultdict(list)
        for group in self.main:
            if is_infrastructure(image := group.first.image):
                running[software_of(image)].append(group)
        return {name: groups[0] for name, groups in running.items() if len(groups) == 1}


def _says_only_what_it_runs(group: Group) -> bool:
    """As `db` and `zipkin` do, while `orders-db` may be another database than `users-db`."""
    return group.name in _PLAIN_NAMES or group.name in group.first.image.rpartition("/")[2]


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
    served = {(host, member.image) for member in members for host in member.hosts}
    for member in members:
        # `reviews-v1` behind the Service `reviews` is a version of it, and so is one that stands by.
        plain = without_version(names[member.workload.key])
        if plain in member.hosts or (not member.hosts and (plain, member.image) in served):
            names[member.workload.key] = plain
    images = {member.workload.key: member.image for member in members if member.image}
    groups: dict[tuple[str, str], dict[Scope, Group]] = defaultdict(dict)
    # A patch may leave out the image and the namespace, so whole definitions go first.
    for member in sorted(members, key=lambda member: (not member.image, not member.workload.scope.parts[-1])):
        workload = member.workload
        name, beside = names[workload.key], names.get(workload.beside, "") if workload.beside else ""
        namesakes, scope = groups[beside, name], workload.scope
        if len(namesakes) == 1 and scope.overlaps(only := next(iter(namesakes))):
            scope = only
        is_helper = workload.beside is not None and images.get(workload.beside) != member.image
        namesakes.setdefault(scope, Group([], name, beside, is_helper)).members.append(member)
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


def may_pair(one: Group, other: Group) -> bool:
    """Each pod has its own sidecars, but the programs of one image may share a pod or each have their own."""
    if one.beside and other.beside:
        return one.beside == other.beside
    is_one_program = not set(one.programs).isdisjoint(other.programs)
    return one.beside == other.beside or one.variant.platform != other.variant.platform or is_one_program
