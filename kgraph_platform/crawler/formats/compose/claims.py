"""Compose projects as claims: each way to give Compose its files is a variant."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from kgraph_platform.crawler.claims import (
    Claim,
    Context,
    Name,
    Reserves,
    Scope,
    Variant,
    Workload,
    WorkloadKey,
)
from kgraph_platform.crawler.formats import folder_of, key_from
from kgraph_platform.crawler.formats.common.references import interpolate, variable_key
from kgraph_platform.crawler.formats.compose.project import ComposeFiles, Service
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

_PLATFORM = "compose"
# In the order in which Compose looks for them.
_DEFAULT_FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_RUNNABLE = {"image", "build", "build.context", "extends.service"}


def compose_claims(facts: Facts) -> Iterator[Claim]:
    files, loaded = ComposeFiles(facts), []
    for keys in _file_lists(files):
        variables = files.variables([key_from(folder_of(keys[0]), ".env")])
        stated = [interpolate(files.files[key].name, variables) for key in keys]
        name = variables.get(variable_key("COMPOSE_PROJECT_NAME")) or next(filter(None, reversed(stated)), "")
        loaded.append((keys, facts.disclosures.plain(name), files.load(keys, folder_of(keys[0]), variables)))
    yield from files.problems
    reserved: dict[str, str] = {}
    for keys, project, services in loaded:
        if _is_only_a_part(keys, files):
            continue
        if not project:
            project, location = _default_name(facts.context, folder_of(keys[0]), reserved)
            yield Reserves(Place(keys[0]), f"{_PLATFORM}/{project}", location)
        is_default = len(keys) == 1 or _is_default_name(keys[-1])
        variant = Variant(_PLATFORM, keys[0]) if is_default else Variant(_PLATFORM, keys[-1], keys[0])
        for service in services.values():
            yield from _service_claims(service, services, variant, project)


def _is_default_name(key: str) -> bool:
    return PurePosixPath(key).name.replace(".override", "") in _DEFAULT_FILES


def _file_lists(files: ComposeFiles) -> Iterator[list[str]]:
    """The lists of files that would be given to Compose together, the default one of each folder first."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for key in files.files:
        by_folder[folder_of(key)][PurePosixPath(key).name] = key
    for folder in sorted(by_folder, key=lambda folder: (folder != ".", folder.count("/"), folder)):
        keys = by_folder[folder]
        base = [keys.pop(name) for name in _DEFAULT_FILES if name in keys]
        overrides = [keys.pop(name) for name in list(keys) if base and _is_default_name(name)]
        if base:
            yield base[:1] + overrides[:1]
        for key in [*base[1:], *overrides[1:], *keys.values()]:
            services = files.files[key].services
            is_whole = all(_RUNNABLE & service.fields.keys() for service in services)
            needed = {entry.name for service in services for entry in service.fields.get("depends_on", ())}
            has_all = needed <= {service.name for service in services} or files.files[key].includes
            yield [key] if is_whole and has_all else [*base[:1], key]


def _is_only_a_part(keys: list[str], files: ComposeFiles) -> bool:
    """Whether these files exist to be included or extended, and are no project of their own."""
    if any(key in files.included and folder_of(files.included[key]) != folder_of(key) for key in keys):
        return files.included.get(files.included.get(keys[0], "")) != keys[0]
    return not _is_default_name(keys[-1]) and (keys[-1] in files.included or keys[-1] in files.extended)


def _default_name(context: Context, folder: str, reserved: dict[str, str]) -> tuple[str, str]:
    """The project's name and location. Like Compose it takes the folder's name, unless that is taken."""
    root = PurePosixPath(context.source.location).name.removesuffix(".git")
    name = re.sub(r"[^a-z0-9_-]", "", (PurePosixPath(folder).name or root).lower()).lstrip("_-")
    location = str(PurePosixPath(context.repository, folder))
    # A project keeps its long name when the short one falls free.
    may_be_short = name and f"{_PLATFORM}/{location}" not in context.taken
    is_free = may_be_short and context.taken.get(f"{_PLATFORM}/{name}", location) == location
    return name if is_free and reserved.setdefault(name, location) == location else location, location


def _service_claims(
    service: Service, services: Mapping[str, Service], variant: Variant, project: str
) -> Iterator[Claim]:
    key, scope, fields = WorkloadKey(variant, service.name), Scope(_PLATFORM, (project,)), service.fields
    yield Workload(
        service.place,
        key=key,
        entity="compose.service",
        identity={"compose.project": project, "compose.service.name": service.name},
        name=service.name,
        scope=scope,
        image=service.text("image"),
        command=sum(service.commands.values()),
        build=_build_folder(service),
        settings=[
            entry for name in ("environment", "entrypoint", "command") for entry in fields.get(name, ())
        ],
        profiles=[entry.value for entry in fields.get("profiles", ())],
        starts_after=[
            (WorkloadKey(variant, entry.value), entry.place)
            for entry in fields.get("depends_on", ())
            if entry.value in services and entry.value != service.name
        ],
    )
    yield Name(service.place, variant, scope, service.name, workload=key)
    for entry in (service.last("container_name"), service.last("hostname"), *fields.get("networks", ())):
        if entry and entry.value:
            yield Name(entry.place, variant, scope, entry.value, workload=key)
    for entry in fields.get("links", ()):
        target, _, alias = entry.value.partition(":")
        if alias and target in services:
            yield Name(entry.place, variant, scope, alias, workload=WorkloadKey(variant, target))


def _build_folder(service: Service) -> tuple[str, Place] | None:
    """Where the context is the whole repository, the Dockerfile's folder says more."""
    context = service.last("build.context") or service.last("build")
    if not (context and context.value):
        return None
    dockerfile = key_from(".", service.text("build.dockerfile")) if context.value == "." else None
    return folder_of(dockerfile) if dockerfile else context.value, context.place
