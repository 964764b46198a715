"""`helm template`, with a chart's default values."""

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
from kgraph_platform.crawler.formats.kubernetes import manifest_of
from kgraph_platform.crawler.formats.kubernetes.bundle import (
    HELM,
    Bundle,
    RenderingError,
    copied,
    program,
    run,
)
from kgraph_platform.crawler.formats.kubernetes.rendered import Rendered

CHART_FILE = "Chart.yaml"
DEFAULT_NAMESPACE = "default"

_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)


def _chart(key: str, data: bytes) -> dict[str, Any]:
    return as_dict(next(iter(load_all(Document(key, data).text())), None))


def _prefix(key: str) -> str:
    return key.removesuffix(CHART_FILE)


def _local_dependencies(key: str, chart: dict[str, Any]) -> dict[str, str]:
    """The Chart.yaml of each `file://` dependency within the source, by its name."""
    return {
        as_text(each.get("name")): target
        for each in dicts(chart.get("dependencies"))
        if (path := as_text(each.get("repository"))).startswith("file://")
        and (target := key_from(folder_of(key), f"{path.removeprefix('file://')}/{CHART_FILE}"))
    }


def files_of(key: str, listing: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    try:
        beside = _local_dependencies(key, _chart(key, read(key))).values()
    except (ParseError, RecursionError):
        return [key]
    prefixes = tuple(map(_prefix, (key, *beside)))
    # A chart at the root of a repository needs none of the code around it.
    own = re.compile(r"(templates|charts|files|crds|config\w*)/|[^/]+$")
    return [each for each in listing if each.startswith(prefixes) and (_prefix(key) or own.match(each))]


def render(document: Document, bundle: Bundle) -> Iterator[tuple[str, str]]:
    """The key of each template, with what it gives."""
    key, prefix = document.key, _prefix(document.key)
    chart = _chart(key, bundle.files[key])
    if not as_text(chart.get("name")):
        raise ParseError("line 1: the chart has no name")
    if chart.get("type") == "library":
        raise NothingToRead("a library chart, which deploys nothing")
    helm = program("helm")
    keys = {each.removeprefix(prefix): each for each in bundle.files if each.startswith(prefix)}
    for name, target in _local_dependencies(key, chart).items():
        if not _NAME.fullmatch(name):
            raise ParseError("a dependency's name is missing, or is not that of a chart")
        if not _holds(keys, name):
            below = [each for each in bundle.files if each.startswith(_prefix(target))]
            keys |= {f"charts/{name}/{each.removeprefix(_prefix(target))}": each for each in below}
    files = {path: bundle.files[each] for path, each in keys.items()}
    absent = ", ".join(_drop_absent_dependencies(files))
    release = re.sub(r"[^a-z0-9]+", "-", chart["name"].lower())[:53].strip("-") or "release"
    # A schema for the values may refer to any address.
    options = [
        "--skip-schema-validation",
        "--skip-tests",
        f"--namespace={bundle.namespace or DEFAULT_NAMESPACE}",
    ]
    with copied(files) as root:
        try:
            output = run(
                [helm, "template", release, ".", *options],
                root,
                f"helm template {shlex.quote(folder_of(key))}",
            )
        except RenderingError as error:
            if "unknown flag" in error.output:
                raise CannotRead("not rendered, since it takes Helm 3.16 or later") from None
            if absent and "no template" in error.output:
                raise CannotRead(
                    f"not rendered, since it needs charts that are not fetched: {absent}"
                ) from None
            raise
    if absent:
        document.notes.append(f"rendered without the charts that it would fetch: {absent}")
    _, *parts = _SOURCE.split(output)
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        yield keys.get(path, key), text


def _holds(paths: Iterable[str], dependency: str) -> bool:
    return any(map(re.compile(rf"charts/{re.escape(dependency)}(/|-v?\d.*\.tgz$)").match, paths))


def _drop_absent_dependencies(files: dict[str, bytes]) -> Iterator[str]:
    for path in sorted(files.keys() & {CHART_FILE, "requirements.yaml"}):
        listed = [as_text(each.get("name")) for each in dicts(_chart(path, files[path]).get("dependencies"))]
        if absent := [name for name in listed if not _holds(files, name)]:
            try:
                content = load_typed(Document(path, files[path]).text())
            except ParseError as error:
                raise ParseError(f"{path}: {error}") from None
            content["dependencies"] = [
                each for each in dicts(content["dependencies"]) if each.get("name") not in absent
            ]
            files[path] = json.dumps(content, ensure_ascii=False).encode()
            yield from absent


def _parse_chart(document: Document) -> Rendered:
    bundle = Bundle.decode(document.data)
    contents: dict[str, list[Any]] = defaultdict(list)
    for key, text in render(document, bundle):
        contents[key] += dicts(load_all(text, with_lines=False))
    manifests = [(key, manifest_of(each)) for key, each in contents.items()]
    if not bundle.namespace:
        # Helm must be given some namespace, but the chart may be installed in any.
        for each in (each for _, manifest in manifests for each in manifest.objects()):
            each.namespace = "" if each.namespace == DEFAULT_NAMESPACE else each.namespace
    return Rendered(manifests, [key for key in bundle.files if "templates" in key.split("/")])


FORMATS = [Format(HELM, (), _parse_chart, claims=no_claims)]
