"""A release whose chart is not rendered, as a workload with the names that such a chart would give it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from kgraph_platform.crawler.claims import BlindSpot, Claim, Reaches, Setting
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT, names_a_host
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint, fingerprint_in
from kgraph_platform.crawler.formats.kubernetes.charts import (
    GENERIC,
    PREFIXES,
    ROLES,
    STACKS,
    STORE_ROLES,
    STORES,
    SUBCHART,
    full_name,
)
from kgraph_platform.crawler.formats.kubernetes.fields import labels_of, without_release
from kgraph_platform.crawler.formats.kubernetes.filed import Filed, Index, Listed, workload_key
from kgraph_platform.crawler.formats.kubernetes.gitops.layers import layered_values
from kgraph_platform.crawler.formats.kubernetes.shapes import Container, Controller, Manifest, Release, Values
from kgraph_platform.crawler.formats.kubernetes.values import routed_to
from kgraph_platform.regexes import regex

_MAX_BACKENDS = 50
_MAX_LABEL_LENGTH = 63
_WORD = regex(rf"{WORD}|[a-z][a-z0-9-]*")


def release_claims(listed: Sequence[Listed], files: Mapping[str, Values]) -> Iterator[Claim]:
    """Adds the workloads and routes of each release to its manifest. `files` are the values files by key."""
    releases = [filed for part in listed for filed in part.filed(part.manifest.releases)]
    if not releases:
        return
    config_maps = Index(filed for part in listed for filed in part.filed(part.manifest.config_maps))
    sources = Index(filed for part in listed for filed in part.filed(part.manifest.chart_sources))
    for filed in releases:
        if source := filed.body.source and sources.nearest(filed.body.source, filed):
            filed.body.chart = source.body.chart
    layered = [layered_values(filed, config_maps, files) for filed in releases]
    wanted = _UndefinedHosts(listed, layered, releases)
    # The back ends of routes, by variant and by the first word of their names.
    backends = defaultdict(list)
    for part in listed:
        for host in _backends(part.manifest):
            backends[part.variant, host.partition("-")[0]].append(host)
    for filed, values in zip(releases, layered, strict=True):
        beside = backends[filed.variant, filed.body.release.partition("-")[0]][:_MAX_BACKENDS]
        yield from _Installation(filed, values, wanted, beside).claims()


def _backends(manifest: Manifest) -> list[str]:
    return [backend.host for router in manifest.routers for _, listed in router.rules for backend in listed]


def _words_used(listed: Sequence[Listed], layered: Iterable[Values]) -> set[str]:
    """The words in all settings and routes. Those that are withheld are placeholders."""
    containers = [section.container for values in layered for section in (values, *values.parts.values())]
    texts = []
    for manifest in (part.manifest for part in listed):
        for body in manifest.workloads:
            containers += body.containers + body.init_containers
        texts += _backends(manifest)
        texts += [entry.value or "" for body in manifest.config_maps for entry in body.values]
        texts += [setting.value for body in manifest.config_maps for setting in body.files]
        texts += [setting.value for monitor in manifest.monitors for setting in monitor.addresses]
        texts += [service.external_name for service in manifest.services]
    for container in containers:
        texts += [entry.value or "" for entry in (*container.variables, *container.arguments)]
        texts += [setting.value for setting in container.settings]
    return set(_WORD.findall(" ".join(texts)))


class _UndefinedHosts:
    """The hosts that something uses and nothing has."""

    def __init__(
        self, listed: Sequence[Listed], layered: Iterable[Values], releases: Iterable[Filed[Release]]
    ) -> None:
        names = {filed.body.name for filed in releases}
        defined = names | {service.name for part in listed for service in part.manifest.services}
        defined |= {host for part in listed for body in part.manifest.workloads for host in body.hosts}
        words = _words_used(listed, layered)
        used = {fingerprint_in(word) if word.startswith("_") else fingerprint(word) for word in words}
        self._fingerprints = used - set(map(fingerprint, defined))
        self.by_prefix: dict[str, list[str]] = defaultdict(list)
        """Those that are not withheld, by the longest name of a release that they begin with."""
        for word in sorted(words - defined):
            prefixes = [word[: hyphen.start()] for hyphen in re.finditer("-", word[:_MAX_LABEL_LENGTH])]
            if prefix := next(filter(names.__contains__, reversed(prefixes)), None):
                self.by_prefix[prefix].append(word)

    def has(self, host: str, namespace: str) -> bool:
        return not self._fingerprints.isdisjoint(map(fingerprint, (host, f"{host}.{namespace}")))


class _Installation:
    def __init__(
        self, filed: Filed[Release], values: Values, wanted: _UndefinedHosts, backends: Iterable[str]
    ) -> None:
        self._backends = backends
        self._filed, self._release, self._values, self._wanted = filed, filed.body, values, wanted
        self._chart = values.chart_name or ("" if filed.body.chart in GENERIC else filed.body.chart)
        self._full_name = values.full_name or full_name(filed.body.release, self._chart)

    def _used(self, hosts: Iterable[str]) -> list[str]:
        return [host for host in dict.fromkeys(hosts) if self._wanted.has(host, self._release.namespace)]

    def _hosts(self) -> list[str]:
        """The names of the Services that the chart would make. The first is its main one."""
        release, values, name = self._release, self._values, self._full_name
        bases = [release.name, name, *([release.release] if release.kind != SUBCHART else [])]
        hosts = [name, *bases, *values.hosts]
        hosts += [f"{name}-{ending}" for ending in STORES.get(release.chart, ())]
        roles = (*ROLES, *values.components, *(STORE_ROLES if release.chart in STORES else ()))
        hosts += self._used(f"{base}-{role}" for base in bases for role in roles)
        hosts += self._used(f"{prefix}-{name}" for prefix in PREFIXES)
        # A subchart's name holds both the release's and its own, so it is no other's prefix by chance.
        if release.kind == SUBCHART and release.name != release.release:
            hosts += self._wanted.by_prefix.get(release.name, ())
        # A route that is deployed with the release, and names it, leads to it.
        return hosts + self._used(host for host in self._backends if host.startswith(f"{release.release}-"))

    def claims(self) -> Iterator[Claim]:
        release, values = self._release, self._values
        parts = {key: part for key in (*STORES, *STACKS.get(release.chart, ())) if (part := self._part(key))}
        for key, section in values.parts.items():
            if key not in parts and section.is_enabled is not False:
                settings = [_within(key, setting) for setting in section.container.settings]
                values.container.settings += settings
                values.hosts += section.hosts
                values.components.append(key)
        taken = {host for part in parts.values() for host in part.body.hosts} - {self._full_name}
        hosts = [host for host in self._hosts() if host not in taken]
        main = self._add(release.kind, release.name, values, hosts, self._chart or release.release)
        if release.kind == SUBCHART:
            main.body.short_name = without_release(release.name, release.release)
        own = workload_key(main, values.container)
        if release.chart or release.path or release.source:
            yield BlindSpot(
                self._filed.place, "not rendered", release.chart or release.source or release.name, own
            )
        for name, part in parts.items():
            if name in STORES:
                yield Reaches(
                    self._filed.place, own, workload_key(part, part.body.containers[0]), "reference"
                )

    def _part(self, key: str) -> Filed[Controller] | None:
        """A store or another service that the chart brings along, if the values or a caller show it."""
        release, section = self._release, self._values.parts.get(key) or Values(Container("", 0))
        name = section.full_name or f"{release.release}-{key}"
        if section.is_enabled is False or (key in STORES and key in f"{release.chart} {release.name}"):
            return None
        if key not in STORES:
            part = STACKS[release.chart][key]
            # The chart cuts its own name short, to leave room for the longest that it adds.
            hosts = [name, f"{self._full_name[:26].rstrip('-')}-{key}", *part.hosts]
            filed = self._add(part.kind, name, section, hosts, key)
            filed.body.short_name = key
            return filed
        is_external = any(
            names_a_host(setting.key) and setting.value for setting in section.container.settings
        )
        hosts = [name, *(f"{name}-{ending}" for ending in STORES[key])]
        hosts += self._used(f"{name}-{role}" for role in STORE_ROLES)
        is_used = release.kind != SUBCHART and self._used(hosts)
        if not (is_used or (section.is_enabled and not is_external)):
            return None
        return self._add(SUBCHART, name, section, hosts, key)

    def _add(
        self, kind: str, name: str, values: Values, hosts: list[str], software: str
    ) -> Filed[Controller]:
        release, manifest = self._release, self._filed.within.manifest
        values.container.name, values.container.line = name, release.line
        labels = {
            "app.kubernetes.io/instance": release.release,
            "app.kubernetes.io/name": software,
            "app": software,
        }
        head = (kind, name, release.namespace, release.line)
        hosts = list(dict.fromkeys(hosts))
        body = Controller(
            *head, labels_of(labels), "", [values.container], service_account=hosts[0], hosts=hosts
        )
        manifest.workloads.append(body)
        manifest.routers += routed_to(values.routers, name, release.namespace, hosts[0])
        return Filed(self._filed.within, body)


def _within(section: str, setting: Setting) -> Setting:
    return (
        setting
        if setting.key == ARGUMENT or setting.file_name
        else replace(setting, key=f"{section}.{setting.key}")
    )
