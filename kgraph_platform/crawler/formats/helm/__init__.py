"""`helm template`, with a chart's default values and with each of its values files for an environment."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kgraph_platform.crawler.formats import (
    CannotRead,
    Document,
    Format,
    NothingToRead,
    ParseError,
    folder_of,
    key_from,
    no_claims,
)
from kgraph_platform.crawler.formats.common.located_yaml import (
    as_dict,
    as_text,
    dicts,
    load_all,
    load_typed,
)
from kgraph_platform.crawler.formats.kubernetes.bundle import (
    HELM,
    Bundle,
    RenderingError,
    copied,
    program,
    run,
)
from kgraph_platform.crawler.formats.kubernetes.kinds import FACTS_VERSION
from kgraph_platform.crawler.formats.kubernetes.manifest import manifest_of, without_release
from kgraph_platform.crawler.formats.kubernetes.rendered import Manifests, Rendered
from kgraph_platform.model.environments import environment_named

CHART_FILE = "Chart.yaml"
DEFAULT_NAMESPACE = "default"

_MAX_VALUES_FILES = 20
_VALUES_FILE = re.compile(r"(?!(templates|charts|files|crds|ci)/)(.*values.*|(env\w*/)?[^/.]+)\.ya?ml")
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)


def _chart(key: str, data: bytes) -> dict[str, Any]:
    return as_dict(next(iter(load_all(Document(key, data).text())), None))


def _prefix(key: str) -> str:
    return key.removesuffix(CHART_FILE)


def _local_dependencies(key: str, chart: dict[str, Any]) -> dict[str, str]:
    """The Chart.yaml of each `file://` dependency within the source, by its name."""
    return {
        as_text(dependency.get("name")): target
        for dependency in dicts(chart.get("dependencies"))
        if (path := as_text(dependency.get("repository"))).startswith("file://")
        and (target := key_from(folder_of(key), f"{path.removeprefix('file://')}/{CHART_FILE}"))
    }


def files_of(key: str, listing: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    try:
        beside = _local_dependencies(key, _chart(key, read(key))).values()
    except (ParseError, RecursionError):
        return [key]
    prefixes = tuple(map(_prefix, (key, *beside)))
    # A chart at the root of a repository needs none of the code around it.
    own = re.compile(r"(templates|charts|files|crds|config\w*|values|env\w*)/|[^/]+$")
    return [file for file in listing if file.startswith(prefixes) and (_prefix(key) or own.match(file))]


def _chart_files(document: Document, bundle: Bundle) -> tuple[str, dict[str, str]]:
    """The name of the release, and the key of each file by its path within the chart."""
    key, prefix = document.key, _prefix(document.key)
    chart = _chart(key, bundle.files[key])
    if not as_text(chart.get("name")):
        raise ParseError("line 1: the chart has no name")
    if chart.get("type") == "library":
        raise NothingToRead("a library chart, which deploys nothing")
    keys = {file.removeprefix(prefix): file for file in bundle.files if file.startswith(prefix)}
    for name, target in _local_dependencies(key, chart).items():
        if not _NAME.fullmatch(name):
            raise ParseError("a dependency's name is missing, or is not that of a chart")
        if not _holds(keys, name):
            below = [file for file in bundle.files if file.startswith(_prefix(target))]
            keys |= {f"charts/{name}/{file.removeprefix(_prefix(target))}": file for file in below}
    return re.sub(r"[^a-z0-9]+", "-", chart["name"].lower())[:53].strip("-") or "release", keys


def _values_files(files: dict[str, bytes]) -> list[str]:
    """Those that are named after an environment."""
    paths = [
        path
        for path in sorted(files)
        if _VALUES_FILE.fullmatch(path) and any(map(environment_named, re.split("[/._-]", path)))
    ]
    for path in paths:
        try:
            load_all(Document(path, files[path]).text())
        except ParseError as error:
            raise ParseError(f"{path}: {error}") from None
    return paths


def _holds(paths: Iterable[str], dependency: str) -> bool:
    return any(map(re.compile(rf"charts/{re.escape(dependency)}(/|-v?\d.*\.tgz$)").match, paths))


def _drop_absent_dependencies(files: dict[str, bytes]) -> Iterator[str]:
    for path in sorted(files.keys() & {CHART_FILE, "requirements.yaml"}):
        listed = [
            as_text(entry.get("name")) for entry in dicts(_chart(path, files[path]).get("dependencies"))
        ]
        if absent := [name for name in listed if not _holds(files, name)]:
            try:
                content = load_typed(Document(path, files[path]).text())
            except ParseError as error:
                raise ParseError(f"{path}: {error}") from None
            content["dependencies"] = [
                entry for entry in dicts(content["dependencies"]) if entry.get("name") not in absent
            ]
            files[path] = json.dumps(content, ensure_ascii=False).encode()
            yield from absent


def _parse_chart(document: Document) -> Rendered:
    bundle = Bundle.decode(document.data)
    release, keys = _chart_files(document, bundle)
    # A schema for the values may refer to any address.
    command = [program("helm"), "template", release, ".", "--skip-schema-validation", "--skip-tests"]
    command.append(f"--namespace={bundle.namespace or DEFAULT_NAMESPACE}")
    shown = f"helm template {shlex.quote(folder_of(document.key))}"
    files = {path: bundle.files[key] for path, key in keys.items()}
    absent = ", ".join(_drop_absent_dependencies(files))
    values_files = _values_files(files)
    # A chart that never asks for the release's name has names of its own, whatever they begin with.
    prefix = (
        release
        if any(b".Release.Name" in data or path.endswith(".tgz") for path, data in files.items())
        else ""
    )
    rendered, errors = {}, {}
    with copied(files) as root:
        for path in ["", *values_files[:_MAX_VALUES_FILES]]:
            try:
                output = run([*command, f"--values={path}"] if path else command, root, shown)
                rendered[keys.get(path, "")] = _manifests(
                    output, keys, document.key, prefix, bundle.namespace
                )
            except RenderingError as error:
                errors[path] = error
    if not rendered:
        raise _explained(errors[""], absent)
    # Some values are given only when a chart is installed, so one set may render where another does not.
    if left_out := [path or "its default values" for path in (*errors, *values_files[_MAX_VALUES_FILES:])]:
        document.notes.append(f"not rendered with {', '.join(left_out)}")
    if absent:
        document.notes.append(f"rendered without the charts that it would fetch: {absent}")
    return Rendered(
        rendered.pop("", []), [key for key in bundle.files if "templates" in key.split("/")], rendered
    )


def _explained(error: RenderingError, absent: str) -> Exception:
    if "unknown flag" in error.output:
        return CannotRead("not rendered, since it takes Helm 3.16 or later")
    if absent and "no template" in error.output:
        return CannotRead(f"not rendered, since it needs charts that are not fetched: {absent}")
    return error


def _manifests(
    output: str, keys: dict[str, str], head: str, release: str, namespace: str | None
) -> Manifests:
    """By the template that gave them."""
    contents: dict[str, list[Any]] = defaultdict(list)
    _, *parts = _SOURCE.split(output)
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        contents[keys.get(path, head)] += dicts(load_all(text, with_lines=False))
    manifests = [(key, manifest_of(objects)) for key, objects in contents.items()]
    for _, manifest in manifests:
        for workload in manifest.workloads:
            workload.short_name = without_release(workload.name, release)
        for body in manifest.objects():
            # Helm must be given some namespace, but the chart may be installed in any.
            if not namespace and body.namespace == DEFAULT_NAMESPACE:
                body.namespace = ""
    return manifests


FORMATS = [Format(HELM, (), _parse_chart, version=FACTS_VERSION, claims=no_claims)]
