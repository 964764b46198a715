"""One run of `helm template`, and the workloads that stand for the charts that it lacks."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from kgraph_platform.crawler.formats import Document, ParseError, folder_of
from kgraph_platform.crawler.formats.common.located_yaml import (
    Text,
    as_dict,
    as_text,
    at,
    dicts,
    line_of,
    load_all,
)
from kgraph_platform.crawler.formats.helm.chart import Chart, mapping_in, shared_values_files
from kgraph_platform.crawler.formats.helm.installs import Request
from kgraph_platform.crawler.formats.helm.repairs import Repairs, missing_value
from kgraph_platform.crawler.formats.kubernetes.bundle import Bundle, RenderingError, program, run
from kgraph_platform.crawler.formats.kubernetes.charts import SUBCHART, full_name
from kgraph_platform.crawler.formats.kubernetes.fields import as_host, without_release
from kgraph_platform.crawler.formats.kubernetes.gitops.installs import merged
from kgraph_platform.crawler.formats.kubernetes.manifest import is_read, manifest_of
from kgraph_platform.crawler.formats.kubernetes.rendered import Manifests
from kgraph_platform.crawler.formats.kubernetes.shapes import Manifest, Release
from kgraph_platform.crawler.formats.kubernetes.source_lines import Inputs, Lines, Written, locate_in_template
from kgraph_platform.crawler.formats.kubernetes.values import values_of
from kgraph_platform.regexes import regex

DEFAULT_NAMESPACE = "default"

_SOURCE = regex(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)
_RELEASE = regex("[a-z0-9][a-z0-9.-]{0,52}")
_DEPLOYS_NOTHING = regex(r"(.*-)?(common|commons|lib|library|helpers?|utils?|crds?)")


class _Dumper(yaml.SafeDumper):
    """Writes a text such as `false` or `80` as the file had it, and not as a quoted string."""


def _represent(dumper: Any, text: Text) -> Any:
    is_typed = bool(re.fullmatch(r"true|false|[\d.]+", text))
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (is_typed, False)), str(text))


_Dumper.add_representer(Text, _represent)


class Renderer:
    def __init__(
        self, chart: Chart, bundle: Bundle, document: Document, root: Path, is_generic: bool
    ) -> None:
        self._chart, self._bundle, self._document, self._root = chart, bundle, document, root
        self._helm, self._is_generic = program("helm"), is_generic
        self._loaded: dict[str, dict[str, Any]] = {}
        # Unless the chart uses the release's name, a name that begins with it does so by chance.
        self._uses_release = any(
            b".Release.Name" in data or path.endswith(".tgz") for path, data in chart.files.items()
        )
        self._repairs = Repairs(chart, root)
        self.shared: list[str] = []
        """The values files beside the chart's folder that it has turned out to need."""
        self.lacks_templates = False
        """It cannot be rendered without a chart that is not there."""

    def path_of(self, key: str) -> str:
        return key.removeprefix(f"{folder_of(self._chart.key)}/")

    def _values(self, key: str) -> dict[str, Any]:
        if key not in self._loaded:
            try:
                self._loaded[key] = mapping_in(key, self._bundle.files[key])
            except ParseError as error:
                raise ParseError(f"{self.path_of(key)}: {error}") from None
        return self._loaded[key]

    def render(self, files: Sequence[str], request: Request | None = None) -> Manifests:
        """Renders the chart with these values files, as the release that the source asks for, if any."""
        while True:
            try:
                return self._render([*self.shared, *files], request)
            except RenderingError as error:
                if not (key := self._shared_file_for(error)):
                    raise
                self.shared.append(key)

    def _shared_file_for(self, error: RenderingError) -> str | None:
        """A file beside the chart's folder that has the section which the chart failed on."""
        section = missing_value(error)[:1]
        for key in shared_values_files(self._chart.key, self._bundle.files) if section else ():
            with suppress(ParseError):
                if key not in self.shared and section[0] in self._values(key):
                    return key
        return None

    def _render(self, files: Sequence[str], request: Request | None) -> Manifests:
        files = [key for key in files if key in self._bundle.files]
        defaults = [key for path, key in self._chart.keys.items() if path == "values.yaml"]
        layers: list[Written] = [(key, self._values(key)) for key in (*defaults, *files)]
        given = [self._bundle.files[key] for key in files]
        release, namespace = self._chart.name, self._bundle.namespace
        if request:
            install = request.install
            release = install.release if _RELEASE.fullmatch(install.release) else release
            namespace = install.namespace if _RELEASE.fullmatch(install.namespace) else namespace
            given.append(yaml.dump(install.values, Dumper=_Dumper).encode())
            layers += request.written
        try:
            manifests = self._manifests(self._run(release, namespace, given), layers, release)
        except RenderingError as error:
            if not self._repairs.explains(error):
                raise
            self.lacks_templates, manifests = True, []
        for _, manifest in manifests:
            for body in manifest.objects():
                # Helm must be given some namespace, but the chart may be installed in any.
                if not namespace and body.namespace == DEFAULT_NAMESPACE:
                    body.namespace = ""
        is_wrapper = not any(manifest.workloads for _, manifest in manifests)
        return manifests + list(
            self._stand_ins(release, layers, is_wrapper, not manifests and self.lacks_templates)
        )

    def _run(self, release: str, namespace: str | None, values: Sequence[bytes]) -> str:
        # Helm would fetch whatever address a schema for the values refers to.
        command = [self._helm, "template", release, ".", "--skip-schema-validation", "--skip-tests"]
        command.append(f"--namespace={namespace or DEFAULT_NAMESPACE}")
        update = "--dependency-update " if self._chart.needs_update else ""
        shown = f"helm template {update}{shlex.quote(folder_of(self._chart.key))}"
        while True:
            files = []
            for number, data in enumerate([json.dumps(self._repairs.values).encode(), *values]):
                files.append(self._root.with_name(f"values-{number}.yaml"))
                files[-1].write_bytes(data)
            try:
                return run([*command, *(f"--values={file}" for file in files)], self._root, shown)
            except RenderingError as error:
                if not self._repairs.repair(error):
                    raise

    def _manifests(self, output: str, layers: Sequence[Written], release: str) -> Manifests:
        """One manifest for each template that gave objects."""
        contents: dict[str, list[Any]] = defaultdict(list)
        _, *parts = _SOURCE.split(output)
        for path, text in zip(parts[::2], parts[1::2], strict=True):
            contents[path] += filter(is_read, dicts(load_all(text, with_lines=False)))
        inputs, manifests = Inputs(layers[::-1], self._bundle.files), []
        for path, objects in contents.items():
            template = self._chart.template(path)
            lines = Lines(template.key)
            locate_in_template(objects, template, inputs, lines)
            manifest = manifest_of(objects, self._document)
            manifest.other_files = lines.other_files
            for workload in manifest.workloads:
                has_release = self._uses_release and not template.spells_out(workload.name)
                short = without_release(workload.name, release if has_release else "")
                workload.short_name = release if self._is_generic and short == self._chart.name else short
            manifests.append((template.key, manifest))
        return manifests

    def _stand_ins(
        self, release: str, layers: Sequence[Written], is_wrapper: bool, has_failed: bool
    ) -> Iterator[tuple[str, Manifest]]:
        """A release for each dependency that is absent, and for the chart itself if it was not rendered."""
        if not self._chart.absent:
            return
        key, lines = self._chart.absent[0][0], Lines(self._chart.absent[0][0])
        values = reduce(merged, (lines.numbered(content, file) for file, content in layers), dict[str, Any]())
        releases, sections = [], set()
        for _, entry in self._chart.absent:
            chart = as_host(entry.get("name"))
            section = as_host(entry.get("alias")) or chart
            sections.add(section)
            if chart and not _DEPLOYS_NOTHING.fullmatch(chart) and _is_enabled(entry, values):
                own = values_of(as_dict(values.get(section)), release)
                own.chart_name = own.chart_name or (section if section != chart else "")
                name = own.full_name or full_name(release, own.chart_name or chart)
                releases.append(
                    Release(SUBCHART, name, "", line_of(entry["name"]), release, chart, values=own)
                )
        if has_failed:
            own = values_of({name: value for name, value in values.items() if name not in sections}, release)
            releases.append(Release("Chart", release, "", 1, release, self._chart.name, values=own))
        elif is_wrapper and len(releases) == 1:
            releases[0].kind, releases[0].name = "Chart", release
        yield key, Manifest(releases=releases, other_files=lines.other_files)


def _is_enabled(dependency: dict[str, Any], values: dict[str, Any]) -> bool:
    """The first condition that the values state decides, and then its tags."""
    stated = (
        at(values, *path.strip().split(".")) for path in as_text(dependency.get("condition")).split(",")
    )
    tags = [at(values, "tags", as_text(tag)) for tag in dependency.get("tags") or ()]
    by_tags = "true" if "true" in tags or "false" not in tags else "false"
    return next((value for value in stated if value in ("true", "false")), by_tags) == "true"
