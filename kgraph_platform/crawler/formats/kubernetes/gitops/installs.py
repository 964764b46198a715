"""What a HelmRelease, an Application or an ApplicationSet asks for, with its values as they are written."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal
from zlib import crc32

from kgraph_platform.crawler.formats import ParseError, key_from
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, dicts, line_of, texts
from kgraph_platform.crawler.formats.kubernetes.fields import (
    as_host,
    every,
    first_text,
    group_and_kind,
    respelled,
)
from kgraph_platform.crawler.formats.kubernetes.gitops.generators import applications_of
from kgraph_platform.crawler.formats.kubernetes.shapes import Release
from kgraph_platform.crawler.formats.kubernetes.values import inner_yaml, values_of
from kgraph_platform.model.environments import environment_named
from kgraph_platform.regexes import regex

INSTALL_KINDS = {
    *(("helm.toolkit.fluxcd.io", "HelmRelease"), ("helm.fluxcd.io", "HelmRelease")),
    ("helm.cattle.io", "HelmChart"),
    *(("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet")),
}

_PATH = regex(r"[\w./-]{1,400}", re.ASCII)


@dataclass
class Install:
    kind: str
    name: str
    namespace: str
    line: int
    release: str
    chart: str = ""
    path: str = ""
    is_chart: bool = True
    source: str = ""
    layers: list[tuple[Literal["file", "ConfigMap", "Secret"], str, str]] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    has_target: bool = True

    @property
    def files(self) -> list[str]:
        return [name for kind, name, _ in self.layers if kind == "file"]

    @property
    def digest(self) -> int:
        """Tells releases of one name apart. It is too short to confirm a guess at a secret value."""
        described = json.dumps([self.release, self.files, self.values], sort_keys=True)
        return crc32(described.encode()) % 2**16

    @property
    def environment(self) -> str:
        """From the values files' names, or else from the last word of a name: `dev-portal` names none."""
        named = []
        for path in map(PurePosixPath, reversed(self.files)):
            ends = re.split("[._-]", path.stem)
            named += [*(ends if "values" in ends else ends[-1:]), *path.parent.parts[::-1]]
        if self.kind == "Application":
            named += [self.name.rpartition("-")[2], self.namespace.rpartition("-")[2]]
        return next(filter(None, map(environment_named, named)), "")

    def stored(self) -> Release:
        return Release(
            *(self.kind, self.name, self.namespace, self.line, self.release, self.chart, self.path),
            *(self.is_chart, self.source, self.layers, values_of(self.values, self.release), self.digest),
            *(self.environment, self.has_target),
        )


def merged(base: Any, over: Any) -> Any:
    """Lays one set of values over another, as Helm does."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


def installs_of(content: dict[str, Any], listing: Collection[str] = ()) -> Iterator[Install]:
    """`content` is of one of `INSTALL_KINDS`. A generator of folders finds them in the listing."""
    kind, spec = group_and_kind(content)[1], as_dict(content.get("spec"))
    if kind == "ApplicationSet":
        for application in applications_of(spec, listing):
            yield from _application(application)
    elif kind == "Application":
        yield from _application(content)
    elif name := as_host(at(content, "metadata", "name")):
        yield _helm_release(kind, name, content, spec)


def _path(folder: str, reference: str) -> str:
    return (key_from(folder, reference) or "") if _PATH.fullmatch(reference) else ""


def _inline(text: Any) -> dict[str, Any]:
    try:
        return inner_yaml(text) if isinstance(text, str) else as_dict(text)
    except ParseError:
        # It is an ApplicationSet's template, with parameters that the source does not state.
        if "{{" in text:
            return {}
        raise ParseError(f"line {line_of(text)}: the values are not valid YAML") from None


def _helm_release(kind: str, name: str, content: dict[str, Any], spec: dict[str, Any]) -> Install:
    target = as_host(spec.get("targetNamespace"))
    prefixed = f"{target}-{name}" if target and kind == "HelmRelease" else name
    namespace = target or as_host(at(content, "metadata", "namespace"))
    line = line_of(content["metadata"]["name"])
    install = Install(kind, name, namespace, line, as_host(spec.get("releaseName")) or prefixed)
    install.has_target = bool(target)
    chart = first_text(spec, "chart.spec.chart", "chart.name", "chart.path", "chart")
    install.chart = as_host(posixpath.basename(chart.rstrip("/"))).strip(".")
    install.source = as_host(at(spec, "chartRef", "name"))
    if first_text(spec, "chart.spec.sourceRef.kind") in ("GitRepository", "Bucket") or at(
        spec, "chart", "git"
    ):
        install.path = _path(".", chart)
        files = texts(every(spec, "chart.spec.valuesFiles", "chart.spec.valuesFile"))
        install.layers += [("file", key, "") for file in files if (key := _path(".", file))]
    for layer in dicts(spec.get("valuesFrom")):
        if holder := as_host(layer.get("name")):
            key = as_host(layer.get("valuesKey")) or "values.yaml"
            install.layers.append(("Secret" if layer.get("kind") == "Secret" else "ConfigMap", holder, key))
    install.values = _inline(spec.get("values") or spec.get("valuesContent"))
    return install


def inflated(entry: dict[str, Any], folder: str, namespace: str) -> Install | None:
    """The release that an entry of a kustomization's `helmCharts` asks for."""
    if not (chart := as_host(entry.get("name"))):
        return None
    name = as_host(entry.get("releaseName")) or chart
    namespace = namespace or as_host(entry.get("namespace"))
    install = Install("Chart", name, namespace, line_of(entry["name"]), name, chart, has_target=False)
    files = texts(every(entry, "valuesFile", "additionalValuesFiles"))
    install.layers = [("file", key, "") for file in files if (key := _path(folder, file))]
    install.values = as_dict(entry.get("valuesInline"))
    return install


def _application(content: dict[str, Any]) -> Iterator[Install]:
    spec, written = as_dict(content.get("spec")), at(content, "metadata", "name")
    sources = dicts(spec.get("sources")) or dicts(spec.get("source"))
    deployed = [source for source in sources if source.get("chart") or source.get("path")]
    charts = [source for source in deployed if source.get("chart") or "helm" in source]
    for source in deployed:
        helm, path = as_dict(source.get("helm")), _path(".", as_text(source.get("path")))
        chart = as_host(posixpath.basename(as_text(source.get("chart")) or path)).strip(".")
        stated = as_host(helm.get("releaseName"))
        # Where the name is an unknown parameter, it is mostly that of the chart.
        name = stated or (as_host(written) if len(charts) < 2 else "") or chart
        if not (name and (path or chart)):
            continue
        namespace, release = as_host(at(spec, "destination", "namespace")), stated or as_host(written) or name
        install = Install(
            "Application", name, namespace, line_of(written), release, chart, path, source in charts
        )
        for file in texts(helm.get("valueFiles")):
            is_from_root = file.startswith(("$", "/"))
            key = _path(".", file.partition("/")[2]) if is_from_root else path and _path(path, file)
            install.layers += [("file", key, "")] if key else []
        install.values = _inline(helm.get("valuesObject") or helm.get("values"))
        for parameter in dicts(helm.get("parameters")):
            install.values = with_parameter(install.values, parameter)
        yield install


def with_parameter(values: dict[str, Any], parameter: dict[str, Any]) -> dict[str, Any]:
    """Sets one value, as `--set` does. Each step of its name is a key, or a position in a list."""

    def placed(holder: Any, steps: list[str]) -> Any:
        if not steps:
            return parameter.get("value")
        if steps[0].startswith("["):
            items, index = list(holder) if isinstance(holder, list) else [], int(steps[0][1:-1])
            items += [None] * (index + 1 - len(items))
            items[index] = placed(items[index], steps[1:])
            return items
        key = respelled(parameter["name"], steps[0].replace("\\", ""))
        return as_dict(holder) | {key: placed(as_dict(holder).get(key), steps[1:])}

    steps = re.findall(r"\[[0-9]{1,2}\]|(?:\\.|[^.\[\\])+", as_text(parameter.get("name"))[:400])
    return as_dict(placed(values, steps)) or values
