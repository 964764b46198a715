"""A chart's files: its own, and those of the charts that it depends on."""

import json
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any

from kgraph_platform.crawler.formats import Document, ParseError, decoded, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, dicts, load_all, load_typed
from kgraph_platform.crawler.formats.kubernetes.bundle import CHART_FILE
from kgraph_platform.crawler.formats.kubernetes.source_lines import Template
from kgraph_platform.model.environments import environment_named
from kgraph_platform.regexes import regex

CHART_NAME = regex(r"\w[\w.-]{0,99}", re.ASCII)

_MAX_TEMPLATE_SIZE = 2**20
_MAX_SHARED, _MAX_SHARED_SIZE = 20, 2**16
_VALUES_FILE = regex(r"(?!(templates|charts|files|crds|ci)/)(.*values.*|(env\w*/)?[^/.]+)\.ya?ml")
_SHARED_VALUES_FILE = regex(r"(values/)?[^/.][^/]*\.ya?ml")
_OTHER_VALUES_FILE = regex(r"(values[._/-][^/]+|[^/]+[._-]values)\.ya?ml")


def mapping_in(key: str, data: bytes) -> dict[str, Any]:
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
        beside = _local_dependencies(key, mapping_in(key, read(key))).values()
    except (ParseError, RecursionError):
        return [key]
    prefixes = tuple(map(_prefix, (key, *beside)))
    # A chart at the root of a repository needs none of the code around it.
    own = re.compile(r"(templates|charts|files|crds|config\w*|values|env\w*)/|[^/]+$")
    return [file for file in listing if file.startswith(prefixes) and (_prefix(key) or own.match(file))]


def shared_values_files(key: str, listing: Iterable[str]) -> list[str]:
    """The YAML files beside a chart's folder, which may hold the values that several charts share."""
    if not _prefix(key):
        return []
    parent = f"{folder_of(folder_of(key))}/".removeprefix("./")
    beside = (file for file in listing if file.startswith(parent) and not file.startswith(_prefix(key)))
    return sorted(file for file in beside if _SHARED_VALUES_FILE.fullmatch(file, len(parent)))[:_MAX_SHARED]


def may_be_values(data: bytes) -> bool:
    return len(data) < _MAX_SHARED_SIZE and b"apiVersion" not in data


def _is_for_an_environment(path: str) -> bool:
    return bool(_VALUES_FILE.fullmatch(path)) and any(map(environment_named, re.split("[/._-]", path)))


def is_always_rendered(path: str) -> bool:
    """Whether a file, by its path within a chart, is read with it without anything that asks for it."""
    return path == "values.yaml" or path.startswith("templates/") or _is_for_an_environment(path)


def _holds(paths: Iterable[str], dependency: str) -> bool:
    return any(map(re.compile(rf"charts/{re.escape(dependency)}(/|-v?\d.*\.tgz$)").match, paths))


class Chart:
    def __init__(self, key: str, bundled: dict[str, bytes]) -> None:
        self.key, prefix, content = key, _prefix(key), mapping_in(key, bundled[key])
        if not as_text(content.get("name")):
            raise ParseError("line 1: the chart has no name")
        self.name = re.sub(r"[^a-z0-9]+", "-", content["name"].lower())[:53].strip("-") or "release"
        self.is_library = content.get("type") == "library"
        self.keys = {file.removeprefix(prefix): file for file in bundled if file.startswith(prefix)}
        """The key of each file, by its path within the chart."""
        own_count = len(self.keys)
        for name, target in _local_dependencies(key, content).items():
            if not CHART_NAME.fullmatch(name):
                raise ParseError("a dependency's name is missing, or is not that of a chart")
            if not _holds(self.keys, name):
                below = [file for file in bundled if file.startswith(_prefix(target))]
                self.keys |= {f"charts/{name}/{file.removeprefix(_prefix(target))}": file for file in below}
        self.files = {path: bundled[file] for path, file in self.keys.items()}
        self._aliases: dict[str, str] = {}
        self.absent = list(self._drop_absent_dependencies())
        """The dependencies that Helm would fetch, each with the file that lists it."""
        self.needs_update = bool(self.absent) or len(self.keys) > own_count
        """Helm itself would first have to put dependencies into `charts/`."""
        self._packaged: dict[str, dict[str, bytes]] = {}
        self._templates: dict[str, Template] = {}

    def _drop_absent_dependencies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for path in sorted(self.files.keys() & {CHART_FILE, "requirements.yaml"}):
            listed = dicts(mapping_in(path, self.files[path]).get("dependencies"))
            self._aliases |= {as_text(entry.get("alias")): as_text(entry.get("name")) for entry in listed}
            if absent := [entry for entry in listed if not _holds(self.files, as_text(entry.get("name")))]:
                try:
                    content = load_typed(Document(path, self.files[path]).text())
                except ParseError as error:
                    raise ParseError(f"{path}: {error}") from None
                names = [entry.get("name") for entry in absent]
                content["dependencies"] = [
                    entry for entry in dicts(content["dependencies"]) if entry.get("name") not in names
                ]
                self.files[path] = json.dumps(content, ensure_ascii=False).encode()
                yield from ((self.keys[path], entry) for entry in absent)

    def values_files(self) -> list[str]:
        """The keys of the values files that are named after an environment."""
        return [self.keys[path] for path in sorted(self.files) if _is_for_an_environment(path)]

    def other_values_files(self) -> list[str]:
        """The keys of those that are named after something else, such as `values-arm.yaml`."""
        named = (self.keys[path] for path in sorted(self.files) if _OTHER_VALUES_FILE.fullmatch(path))
        return sorted(set(named).difference(self.values_files()))

    def template(self, path: str) -> Template:
        """`path` is as Helm prints it: a subchart goes by its alias, even if it is an archive."""
        if path not in self._templates:
            key, data = self._find(path)
            self._templates[path] = Template(key, decoded(data))
        return self._templates[path]

    def _find(self, path: str) -> tuple[str, bytes]:
        steps = path.split("/")
        if steps[0] == "charts" and len(steps) > 2:
            steps[1] = self._aliases.get(steps[1], steps[1])
        for spelled in (path, "/".join(steps)):
            if spelled in self.keys:
                return self.keys[spelled], self.files[spelled]
        for depth in (depth for depth, step in enumerate(steps[:-2]) if step == "charts"):
            packaged = re.compile(rf"{re.escape('/'.join(steps[: depth + 2]))}-v?\d.*\.tgz")
            if archive := next(filter(packaged.fullmatch, self.files), None):
                member = "/".join(steps[depth + 1 :])
                return f"{self.keys[archive]}!/{member}", self._members(archive).get(member, b"")
        return self.key, b""

    def _members(self, archive: str) -> dict[str, bytes]:
        """The templates in a packaged chart. Helm has read it by now, so its size is within Helm's limits."""
        if archive not in self._packaged:
            members = self._packaged[archive] = {}
            with (
                suppress(tarfile.TarError, EOFError, OSError),
                tarfile.open(fileobj=BytesIO(self.files[archive])) as tar,
            ):
                for member in tar:
                    is_template = member.isfile() and "/templates/" in member.name
                    if (
                        is_template
                        and member.size < _MAX_TEMPLATE_SIZE
                        and (stream := tar.extractfile(member))
                    ):
                        members[member.name] = stream.read()
        return self._packaged[archive]
