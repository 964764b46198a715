"""Compose projects as claims: each way to give Compose its files is a variant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from kgraph_platform.crawler.claims import (
    BlindSpot,
    Claim,
    Context,
    Name,
    Reaches,
    Recipe,
    Reserves,
    Scope,
    Setting,
    Variant,
    Workload,
    WorkloadKey,
)
from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.common.references import interpolate, variable_key
from kgraph_platform.crawler.formats.compose.project import ComposeFiles, Service
from kgraph_platform.crawler.formats.compose.sidecars import Sidecars
from kgraph_platform.crawler.formats.compose.variables import is_real
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

_PLATFORM = "compose"
# In the order in which Compose looks for them.
_DEFAULT_FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_SETTING_FIELDS = ("configs", "environment", "entrypoint", "command")
_RUNNABLE = {"image", "build", "build.context", "extends.service"}


def compose_claims(facts: Facts) -> Iterator[Claim]:
    files, loaded = ComposeFiles(facts), []
    for keys in _file_lists(files):
        variables = files.env.variables([key_from(folder_of(keys[0]), ".env")])
        # An example's name is for the user to replace.
        real = {key: value for key, value in variables.items() if is_real(value)}
        stated = [interpolate(files.files[key].name, real) for key in keys]
        name = real.get(variable_key("COMPOSE_PROJECT_NAME")) or next(filter(None, reversed(stated)), "")
        loaded.append((keys, facts.disclosures.plain(name), files.load(keys, folder_of(keys[0]), variables)))
    yield from files.problems
    reserved: dict[str, str] = {}
    sidecars = Sidecars(facts)
    for keys, project, written in loaded:
        if _is_only_a_part(keys, files):
            continue
        if not project:
            project, location = _default_name(facts.context, folder_of(keys[0]), reserved)
            yield Reserves(Place(keys[0]), f"{_PLATFORM}/{project}", location)
        is_default = len(keys) == 1 or (
            _is_default_name(keys[-1]) and folder_of(keys[0]) == folder_of(keys[-1])
        )
        variant = Variant(_PLATFORM, keys[0]) if is_default else Variant(_PLATFORM, keys[-1], keys[0])
        services = sidecars.folded(_without_stale(written, keys[0]))
        callable_ones = _callable(services)
        for service in services.values():
            yield from _service_claims(service, callable_ones, variant, project)
        yield from _link_names(services, variant, Scope(_PLATFORM, (project,)))
        yield from _label_routes(services, variant)


def _plain_name(key: str) -> str:
    """Without an ending such as `.j2`."""
    return re.sub(r"(?<=ml)\.\w+$(?<!\.yml)(?<!\.yaml)", "", PurePosixPath(key).name)


def _without_stale(services: dict[str, Service], first_file: str) -> dict[str, Service]:
    """An override may still name a service that has been renamed, and Compose would refuse to run that."""
    return {
        name: service
        for name, service in services.items()
        if service.place.file == first_file or _RUNNABLE & service.fields.keys()
    }


def _is_default_name(key: str) -> bool:
    return _plain_name(key).replace(".override", "") in _DEFAULT_FILES


def _file_lists(files: ComposeFiles) -> Iterator[list[str]]:
    """The lists of files that would be given to Compose together, the default one of each folder first."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for key in files.files:
        # A template or an example stands for the file that is made from it, which sorts before it.
        by_folder[folder_of(key)].setdefault(_plain_name(key), key)
    bases: dict[str, str] = {}
    for folder in sorted(by_folder, key=lambda folder: (folder != ".", folder.count("/"), folder)):
        keys = by_folder[folder]
        base = [keys.pop(name) for name in _DEFAULT_FILES if name in keys]
        overrides = [keys.pop(name) for name in list(keys) if base and _is_default_name(name)]
        first = base[:1]
        if base:
            first = [*_base_needed(base[0], [*base, *overrides, *keys.values()], bases, files), base[0]]
            bases[folder] = first[0]
            yield first + overrides[:1]
        for key in [*base[1:], *overrides[1:], *keys.values()]:
            services = files.files[key].services
            is_whole = all(_RUNNABLE & service.fields.keys() for service in services)
            needed = _needed(key, files)
            has_all = needed <= _defined(key, files) or files.files[key].includes
            is_override = ".override." in PurePosixPath(key).name
            if is_whole and has_all and not is_override:
                yield [key]
            else:
                yield [*(first or _base_above(key, needed | _defined(key, files), bases, files)), key]


def _defined(key: str, files: ComposeFiles) -> set[str]:
    return {service.name for service in files.files[key].services}


def _needed(key: str, files: ComposeFiles) -> set[str]:
    services = files.files[key].services
    return {entry.name for service in services for entry in service.fields.get("depends_on", ())}


def _base_needed(key: str, beside: list[str], bases: Mapping[str, str], files: ComposeFiles) -> list[str]:
    """Whatever its name, Compose cannot run a file alone if it waits for services that its folder lacks."""
    if files.files[key].includes or key in files.included or key in files.extended:
        return []
    absent = _needed(key, files).difference(*(_defined(other, files) for other in beside))
    return _base_above(key, absent, bases, files)


def _base_above(key: str, named: set[str], bases: Mapping[str, str], files: ComposeFiles) -> list[str]:
    """Overrides may have a folder of their own. They belong to the project above whose services they name."""
    above = (bases[folder] for folder in upwards(folder_of(key)) if folder in bases)
    return [base for base in above if named & _defined(base, files)][:1]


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


def _callable(services: Mapping[str, Service]) -> set[str]:
    """A service whose end anyone waits for is a job, and Dapr's own servers are for its sidecars."""
    waits = (wait for service in services.values() for wait in service.fields.get("depends_on.completed", ()))
    apps = {name for name, service in services.items() if not service.text("dapr.program")}
    return apps - {wait.value for wait in waits}


def _service_claims(
    service: Service, callable_ones: Collection[str], variant: Variant, project: str
) -> Iterator[Claim]:
    key, scope, fields = WorkloadKey(variant, service.name), Scope(_PLATFORM, (project,)), service.fields
    context = service.last("build.context") or service.last("build")
    build = (context.value, context.place) if context and context.value else None
    ports = [_port_pair(entry.value) for entry in fields.get("ports", ())]
    yield Workload(
        service.place,
        key=key,
        entity="compose.service",
        identity={"compose.project": project, "compose.service.name": service.name},
        name=service.name,
        scope=scope,
        image=service.text("image"),
        command=sum(service.commands.values()),
        build=build,
        recipe=_recipe(service, build[0]) if build else Recipe(),
        settings=[
            # A build may keep an argument, or only use it, so it counts only where it names a known host.
            *(replace(entry, layer="image", is_excerpt=True) for entry in fields.get("build.settings", ())),
            *(entry for name in _SETTING_FIELDS for entry in fields.get(name, ())),
            *(replace(entry, use="telemetry") for entry in fields.get("logging", ())),
        ],
        profiles=[entry.value for entry in fields.get("profiles", ())],
        starts_after=[
            (WorkloadKey(variant, name), place)
            for name, place in _started_before(service).items()
            if name in callable_ones and name != service.name
        ],
        pod=Scope(_PLATFORM, (project, service.network_owner or service.name)),
        ports=sorted({int(inner) for _, inner in ports if inner.isdecimal()}),
        mounts=[entry.value for entry in fields.get("volumes", ()) if entry.value],
        working_folder=_working_folder(service),
        published=sorted({int(outer) for outer, _ in ports if outer.isdecimal()}),
    )
    yield Name(service.place, variant, scope, service.name, workload=key)
    for entry in (service.last("container_name"), service.last("hostname"), *fields.get("networks", ())):
        # One that is another service's name has been copied along with the rest of that service.
        if entry and entry.value and (entry.value == service.name or entry.value not in callable_ones):
            yield Name(entry.place, variant, scope, entry.value, workload=key)
    for path in fields.get("env_file", ()):
        if path.key:
            yield BlindSpot(path.place, "unset", path.key, key)


def _link_names(services: Mapping[str, Service], variant: Variant, scope: Scope) -> Iterator[Name]:
    """A link may give a service, or a container from outside the project, another name."""
    names = {service.text("container_name"): name for name, service in services.items()}
    names |= {name: name for name in services}
    for service in services.values():
        for field in ("links", "external_links"):
            for entry in service.fields.get(field, ()):
                target, _, alias = entry.value.partition(":")
                if target and alias and target in names:
                    yield Name(
                        entry.place, variant, scope, alias, workload=WorkloadKey(variant, names[target])
                    )
                elif target and alias not in ("", target, *services) and field == "external_links":
                    yield Name(entry.place, variant, scope, alias, forward=(target, None))


def _recipe(service: Service, context: str) -> Recipe:
    named = service.text("build.dockerfile")
    arguments = tuple(entry.value for entry in service.fields.get("build.args", ()))
    return Recipe((named and key_from(context, named)) or "", service.text("build.target").lower(), arguments)


def _working_folder(service: Service) -> str:
    inside = PurePosixPath(service.text("working_dir"))
    mounts = [
        mount
        for mount in service.fields.get("volumes", ())
        if mount.value and inside.is_relative_to(mount.key)
    ]
    mount = max(mounts, key=lambda mount: len(mount.key), default=None)
    return key_from(mount.value, str(inside.relative_to(mount.key))) or "" if mount else ""


def _port_pair(mapping: str) -> tuple[str, str]:
    """The machine's port and the container's, from `[address:][outer:]inner[/protocol]`."""
    outer, inner = ["", *mapping.partition("/")[0].split(":")][-2:]
    return outer[:5], inner[:5]


def _started_before(service: Service) -> dict[str, Place]:
    entries: list[Setting] = [
        entry for name in ("volumes_from", "links", "depends_on") for entry in service.fields.get(name, ())
    ]
    shared = {service.network_owner: mode.place} if (mode := service.last("network_mode")) else {}
    return shared | {entry.value.partition(":")[0]: entry.place for entry in entries}


def _label_routes(services: Mapping[str, Service], variant: Variant) -> Iterator[Claim]:
    """A proxy that reads Docker's labels routes to each service that has its labels."""
    proxies = defaultdict(list)
    for service in services.values():
        proxies[service.text("image.proxy") or service.name].append(service.name)
    for service in services.values():
        for proxy, label in {entry.key: entry for entry in service.fields.get("labels", ())}.items():
            running = proxies.get(proxy, [])
            if label.value.lower() not in ("", "false") and len(running) == 1 and running != [service.name]:
                caller, callee = WorkloadKey(variant, running[0]), WorkloadKey(variant, service.name)
                yield Reaches(label.place, caller, callee, "reference")
