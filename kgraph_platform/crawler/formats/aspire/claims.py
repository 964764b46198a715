"""Each AppHost as a variant, with a workload for each of its resources."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from kgraph_platform.crawler.claims import (
    Claim,
    Name,
    Reaches,
    Recipe,
    Scope,
    Variant,
    Workload,
    WorkloadKey,
    shared_depth,
)
from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.aspire.host import Host, Resource
from kgraph_platform.crawler.formats.aspire.steps import MAIN, Function
from kgraph_platform.crawler.formats.common.names import module_name, squashed
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-aspire-apphost"

# By a word in the name of the method that adds it.
_IMAGES = {
    **{
        name: name for name in ("redis", "valkey", "garnet", "postgres", "mysql", "rabbitmq", "kafka", "nats")
    },
    **{name: name for name in ("elasticsearch", "keycloak", "minio", "activemq", "mailpit", "zipkin")},
    "mongo": "mongo",
    "sqlserver": "mcr.microsoft.com/mssql/server",
    "yarp": "mcr.microsoft.com/dotnet/nightly/yarp",
    "opentelemetrycollector": "otel/opentelemetry-collector-contrib",
}
_RUNS_A_FOLDER = regex(r"Add(\w*App|\w*Project|Dockerfile|Executable|Python\w+)")
_TELEMETRY = regex(r"(?i)otel|otlp|opentelemetry|zipkin|jaeger|applicationinsights|addseq")
# Such a variable tells a server who may call it, or where to send a browser back to.
_NOT_CALLED = regex(r"(?i)callback|redirect|cors|origin|audience|logout")


def aspire_claims(facts: Facts) -> Iterator[Claim]:
    files = dict(facts.of(MEDIA_TYPE, list[Function]))
    mains = [
        (key, function)
        for key, functions in files.items()
        for function in functions
        if function.name == MAIN and any(step.call == "CreateBuilder" for step in function.steps)
    ]
    homes = {folder_of(key) for key, _ in mains}
    helpers: dict[str, dict[str, list[tuple[str, Function]]]] = defaultdict(lambda: defaultdict(list))
    for key, functions in files.items():
        home = next((above for above in upwards(folder_of(key)) if above in homes), "")
        for function in functions:
            helpers[home][function.name].append((key, function))
    projects = defaultdict(list)
    for key in facts.context.listing if mains else ():
        if key.endswith((".csproj", ".fsproj")):
            projects[squashed(module_name(key))].append(key)
    for key, main in mains:
        host = Host(helpers[folder_of(key)])
        host.run(key, main, {})
        for resource in host.resources.values():
            if not resource.passes_on:
                yield from _resource_claims(resource, folder_of(key), projects, facts.context.repository)


def _resource_claims(
    resource: Resource, home: str, projects: Mapping[str, list[str]], repository: str
) -> Iterator[Claim]:
    variant, scope, name = Variant("code", home), Scope("code", (repository,)), resource.name
    key, (context, recipe) = WorkloadKey(variant, name), _build(resource, home, projects)
    mounts = (
        key_from(home, step.texts[0]) for step in resource.changes if _is_config_mount(step.call, step.texts)
    )
    yield Workload(
        resource.place,
        key=key,
        entity="code.program",
        identity={"code.repository": repository, "code.folder.path": home, "workload.name": name},
        name=name,
        scope=scope,
        image="" if context else _image(resource),
        build=(context, resource.place) if context else None,
        recipe=recipe,
        settings=resource.settings,
        starts_after=[
            (WorkloadKey(variant, other.name), place)
            for other, place in resource.waits_for
            if not other.passes_on
        ],
        mounts=list(filter(None, mounts)),
    )
    for host, place in (resource.parts | {name: resource.place}).items():
        yield Name(place, variant, scope, host, workload=key)
    for other, variable, place in resource.references:
        is_mutual = "client" in variable.lower() and any(back is resource for back, _, _ in other.references)
        callees = [callee for callee, _, _ in other.references] if other.passes_on else [other]
        for callee in () if is_mutual or _NOT_CALLED.search(variable) else callees:
            is_telemetry = bool(_TELEMETRY.search(f"{variable} {callee.made_by.call} {_image(callee)}"))
            if callee is not resource and not callee.passes_on:
                yield Reaches(place, key, WorkloadKey(variant, callee.name), "reference", is_telemetry)


def _is_config_mount(call: str, texts: list[str]) -> bool:
    return call == "WithBindMount" and all(texts) and not re.search("initdb|^/var/|^/data", texts[-1])


def _image(resource: Resource) -> str:
    """A server keeps the name of its software, even where another build of it is chosen."""
    step = resource.made_by
    if step.call == "AddContainer":
        return step.texts[1] if len(step.texts) > 1 else ""
    return next((image for word, image in _IMAGES.items() if word in step.call.lower()), "")


def _build(resource: Resource, home: str, projects: Mapping[str, list[str]]) -> tuple[str | None, Recipe]:
    step = resource.made_by
    if files := projects.get(squashed(step.project)):
        return folder_of(max(files, key=lambda file: shared_depth(file, home))), Recipe()
    paths = step.texts[1:] if _RUNS_A_FOLDER.fullmatch(step.call) else []
    paths = next((change.texts for change in resource.changes if change.call == "WithDockerfile"), paths)
    folder, dockerfile = [*paths[step.call == "AddExecutable" :], "", ""][:2]
    if not (folder and (context := key_from(home, folder))):
        return None, Recipe()
    is_file = context.endswith(("proj", ".js", ".mjs", ".py", ".cs"))
    return folder_of(context) if is_file else context, Recipe(
        (dockerfile and key_from(context, dockerfile)) or ""
    )
