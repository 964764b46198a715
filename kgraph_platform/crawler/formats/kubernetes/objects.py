"""How a source's Kubernetes objects refer to each other: by owner, by name and by labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kgraph_platform.crawler.claims import WorkloadKey, shared_depth
from kgraph_platform.crawler.formats.kubernetes.filed import Filed, Index, Listed, workload_key
from kgraph_platform.crawler.formats.kubernetes.shapes import ConfigMap, Container, Controller, Service

_MAX_OWNERS = 4
# What a controller adds to its name for the objects that it makes.
_MADE_BY = {
    "ReplicaSet": ("Deployment", re.compile("(.+)-[bcdf-hj-np-tv-xz2-9]{6,10}")),
    "Job": ("CronJob", re.compile(r"(.+)-\d{8,}")),
}
# A job or a chart's test pod may share a server's labels, but does not answer its requests.
_ONE_OFF_KINDS = ("Job", "CronJob", "ScaledJob", "Pod")


class Objects:
    def __init__(self, listed: Sequence[Listed]) -> None:
        self.listed = listed
        self.services = [filed for part in listed for filed in part.filed(part.manifest.services)]
        self.services_by_name = Index(self.services)
        self._config_maps = Index(filed for part in listed for filed in part.filed(part.manifest.config_maps))
        self._accounts = Index(filed for part in listed for filed in part.filed(part.manifest.accounts))
        controllers = [
            filed for part in listed for filed in part.filed(part.manifest.workloads) if filed.body.containers
        ]
        # A patch lists only some containers, so the whole definition must come first to name them.
        self.controllers = sorted(_top_owners(controllers), key=lambda filed: not filed.body.labels)
        self._labelled = Index[Controller]()
        self._sidecars: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._deployed = {(filed.variant, filed.body.name) for filed in self.controllers}
        for filed in self.controllers:
            self._labelled.add(filed, filed.body.labels.items())
            if filed.body.labels:
                main = self.main_container(filed.body)
                sidecars = (container.name for container in filed.body.containers if container is not main)
                self._sidecars[filed.body.kind, filed.body.name].update(sidecars)

    def main_key(self, filed: Filed[Controller]) -> WorkloadKey:
        return workload_key(filed, self.main_container(filed.body) or filed.body.containers[0])

    def main_container(self, controller: Controller) -> Container | None:
        """A patch that changes only sidecars has no main container."""
        sidecars = () if controller.labels else self._sidecars[controller.kind, controller.name]
        by_name = {
            container.name: container for container in controller.containers if container.name not in sidecars
        }
        names = (controller.default_container, controller.name, controller.short_name, *by_name)
        return next((by_name[name] for name in names if name in by_name), None)

    def selected_by(self, service: Filed[Service]) -> list[Filed[Controller]]:
        selector = service.body.selector.items()
        for candidates in self._labelled.near(service, list(selector)):
            if selected := [filed for filed in candidates if selector <= filed.body.labels.items()]:
                return [filed for filed in selected if filed.body.kind not in _ONE_OFF_KINDS] or selected
        return []

    def roles_of(self, filed: Filed[Controller]) -> list[str]:
        accounts = self._accounts.named(filed.body.service_account or "default", filed)
        return [role for account in accounts for role in account.body.roles]

    def config_map(self, name: str, user: Filed[Controller]) -> Filed[ConfigMap] | None:
        """The nearest ConfigMap of that name, but never one from another variant of the same workload."""
        is_patch = not any(container.image for container in user.body.containers)
        for candidates in self._config_maps.near(user, [name]):
            usable = [
                filed
                for filed in candidates
                if filed.variant == user.variant
                or is_patch
                or (filed.variant, user.body.name) not in self._deployed
            ]
            if usable:
                return max(usable, key=lambda filed: shared_depth(filed.within.key, user.within.key))
        return None


def _top_owners(controllers: Sequence[Filed[Controller]]) -> Iterator[Filed[Controller]]:
    """Leaves out the objects that others made. One of them stands in for an owner that is not listed."""
    listed = {(body.namespace, body.kind, body.name): body for _, body in controllers}
    standing_in = set()
    for filed in sorted(controllers, key=lambda filed: filed.body.kind == "Pod"):
        namespace, top = filed.body.namespace, filed.body.owner
        for _ in range(_MAX_OWNERS):
            if not (top and (above := _owner_of(top, listed.get((namespace, *top))))):
                break
            top = above
        if top is None:
            yield filed
        elif (namespace, *top) not in listed and (filed.variant, namespace, top) not in standing_in:
            standing_in.add((filed.variant, namespace, top))
            yield filed._replace(body=replace(filed.body, kind=top[0], name=top[1], short_name=""))


def _owner_of(made: tuple[str, str], listed: Controller | None) -> tuple[str, str] | None:
    if listed:
        return listed.owner
    kind, pattern = _MADE_BY.get(made[0], ("", None))
    return (kind, named[1]) if pattern and (named := pattern.fullmatch(made[1])) else None
