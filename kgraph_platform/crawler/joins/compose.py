"""Compose projects as units, names, addresses and start order."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from kgraph_platform.crawler.formats import folder_of, key_from
from kgraph_platform.crawler.formats.common.references import variable_key
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.crawler.joins.compose_model import ComposeFiles, Service
from kgraph_platform.crawler.joins.interpolation import interpolate
from kgraph_platform.crawler.joins.units import (
    declare_address,
    declare_connection,
    declare_service,
    image_name,
    scope_for,
    scope_of,
    telemetry_of,
)
from kgraph_platform.crawler.link.addresses import LOOPBACK, Hosts, Variable, by_fingerprint, find_addresses

# In the order in which Compose looks for them.
_DEFAULT_FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_RUNNABLE = {"image", "build", "build.context", "extends.service"}


def _join(crawled: Crawled) -> None:
    for project, services in projects(crawled).items():
        _declare_project(crawled, project, services)


def projects(crawled: Crawled) -> dict[str, list[Service]]:
    """A service is listed once for each variant of its project."""
    files = ComposeFiles(crawled)
    loaded = []
    for keys in _variants(files):
        folder = folder_of(keys[0])
        variables = files.variables([key_from(folder, ".env")])
        stated = [interpolate(files.files[key].name, variables) for key in keys]
        name = variables.get(variable_key("COMPOSE_PROJECT_NAME")) or next(filter(None, reversed(stated)), "")
        loaded.append((keys, folder, crawled.disclosures.plain(name), files.load(keys, folder, variables)))
    by_project: dict[str, list[Service]] = defaultdict(list)
    for keys, folder, name, services in loaded:
        if not _is_only_a_part(keys, files):
            by_project[name or _default_name(crawled, folder)] += services.values()
    return by_project


def _variants(files: ComposeFiles) -> Iterator[list[str]]:
    """The lists of files that would be given to Compose together, the default one of each folder first."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for key in files.files:
        by_folder[folder_of(key)][PurePosixPath(key).name] = key
    for _, keys in sorted(by_folder.items(), key=lambda each: (each[0] != ".", each[0].count("/"), each[0])):
        base = [keys.pop(name) for name in _DEFAULT_FILES if name in keys]
        overrides = [
            keys.pop(name) for name in list(keys) if base and name.replace(".override", "") in _DEFAULT_FILES
        ]
        if base:
            yield base[:1] + overrides[:1]
        for key in [*base[1:], *overrides[1:], *keys.values()]:
            is_whole = all(_RUNNABLE & service.fields.keys() for service in files.files[key].services)
            defined = {service.name for service in files.files[key].services}
            needed = {
                each.name
                for service in files.files[key].services
                for each in service.fields.get("depends_on", ())
            }
            stands_alone = is_whole and (needed <= defined or files.files[key].includes)
            yield [key] if stands_alone else [*base[:1], key]


def _is_only_a_part(keys: list[str], files: ComposeFiles) -> bool:
    """Whether these files exist to be included or extended, and are no project of their own."""
    if any(key in files.included and folder_of(files.included[key]) != folder_of(key) for key in keys):
        return files.included.get(files.included.get(keys[0], "")) != keys[0]
    name = PurePosixPath(keys[-1]).name.replace(".override", "")
    return name not in _DEFAULT_FILES and (keys[-1] in files.included or keys[-1] in files.extended)


def _default_name(crawled: Crawled, folder: str) -> str:
    """The folder's name, as Compose takes it. If an unrelated project has that name, its whole location."""
    root = PurePosixPath(crawled.source.location).name.removesuffix(".git")
    name = re.sub(r"[^a-z0-9_-]", "", (PurePosixPath(folder).name or root).lower()).lstrip("_-")
    location = str(PurePosixPath(crawled.repository, folder))
    # A project keeps its long name when the short one falls free.
    if not name or f"compose/{location}" in crawled.taken or not crawled.claim(f"compose/{name}", location):
        name = location
        crawled.claim(f"compose/{name}", location)
    return name


def _names(service: Service) -> Iterator[Variable]:
    yield Variable("", service.name, service.place)
    yield from filter(None, (service.last("container_name"), service.last("hostname")))
    yield from service.fields.get("networks", ())


def _declare_project(crawled: Crawled, project: str, services: list[Service]) -> None:
    graph, scope = crawled.graph, scope_of("compose", project)
    units: dict[str, str] = {}
    reached: dict[str, set[str]] = defaultdict(set)
    environments = []

    def define(name: Variable, unit: str, environment: str | None) -> None:
        if name.value:
            reached[name.value.lower()].add(unit)
            address = declare_address(
                crawled, scope_for(name.value, scope), name.value, None, name.place, environment
            )
            graph.edge(address, "resolves_to", unit, name.place, environment)

    for service in services:
        telemetry = telemetry_of(crawled, service.fields["environment"])
        environments.append(telemetry.environment)
        attributes = {
            "compose.project": project,
            "compose.service.name": service.name,
            "workload.name": service.name,
            "container.image.name": image_name(crawled, service.text("image")),
        }
        unit = units[service.name] = graph.node(
            "compose.service", attributes, service.place, telemetry.environment
        )
        crawled.compose_files.setdefault(unit, service.place)
        declare_service(crawled, unit, telemetry)
        _declare_build(crawled, unit, service)
        for name in _names(service):
            define(name, unit, telemetry.environment)
    for service in services:
        for link in service.fields.get("links", ()):
            target, _, alias = link.value.partition(":")
            if target in units:
                define(link._replace(value=alias), units[target], None)
    hosts = Hosts(by_fingerprint(reached), reached.__contains__, crawled.known_names, crawled.disclosures)
    for service, environment in zip(services, environments, strict=True):
        unit = units[service.name]
        for earlier in service.fields.get("depends_on", ()):
            if units.get(earlier.value, unit) != unit:
                graph.edge(unit, "starts_after", units[earlier.value], earlier.place, environment)
        settings = [
            each for key in ("environment", "entrypoint", "command") for each in service.fields.get(key, ())
        ]
        for found in find_addresses(settings, hosts):
            if not LOOPBACK.fullmatch(found.host) and unit not in reached.get(found.host, ()):
                declare_connection(crawled, unit, scope, found, environment)


def _declare_build(crawled: Crawled, unit: str, service: Service) -> None:
    context = service.last("build.context") or service.last("build")
    if context and context.value:
        dockerfile = key_from(".", service.text("build.dockerfile")) if context.value == "." else None
        folder = crawled.folder(folder_of(dockerfile) if dockerfile else context.value, context.place)
        crawled.graph.edge(unit, "built_from", folder, context.place)


JOINS = [Join(_join)]
