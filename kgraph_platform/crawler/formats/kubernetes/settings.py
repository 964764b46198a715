"""A container's settings: its variables, its arguments, and the ConfigMaps that it is given."""

from collections.abc import Iterator

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.references import UNKNOWN, UNSET
from kgraph_platform.crawler.formats.common.setting_names import ARGUMENT
from kgraph_platform.crawler.formats.kubernetes.fields import as_host
from kgraph_platform.crawler.formats.kubernetes.filed import Filed
from kgraph_platform.crawler.formats.kubernetes.objects import Objects
from kgraph_platform.crawler.formats.kubernetes.pods import as_excerpt
from kgraph_platform.crawler.formats.kubernetes.shapes import (
    SECRET,
    ConfigMap,
    Container,
    Controller,
    Variable,
)

_CLUSTERS_OWN = "kube-root-ca.crt"


def settings_of(
    objects: Objects, filed: Filed[Controller], container: Container, is_main: bool
) -> Iterator[Setting]:
    """The main container also has those of the init containers, since it cannot start without them."""
    body = filed.body
    for starting in body.init_containers if is_main else ():
        for setting in _own_settings(objects, filed, starting):
            # Its commands also download tools and plug-ins.
            if setting.key == ARGUMENT:
                yield as_excerpt(setting) if "://" in setting.value else setting
            elif not setting.key.startswith("OTEL_") and setting.value not in (UNKNOWN, UNSET):
                yield setting
    yield from _own_settings(objects, filed, container)
    # Spring Cloud Kubernetes reads the ConfigMap that has the application's name.
    named = objects.config_map(body.name, filed) if is_main else None
    if named and named.body.is_for_spring:
        given = {name.partition("/")[0] for name in container.mounted}
        if body.name not in given | {entry.config_map for entry in container.variables}:
            yield from map(_as_file, _values(named, ""))
            yield from _files(named, "")


def absent_config_maps(objects: Objects, filed: Filed[Controller], container: Container) -> dict[str, int]:
    """Those that it mounts or takes all its variables from, each with a line."""
    lines = {mounted.partition("/")[0]: container.line for mounted in container.mounted}
    lines |= {entry.config_map: entry.line for entry in container.variables if not entry.key}
    return {
        name: line
        for name, line in lines.items()
        # A mounted Secret's prefix makes it no valid name.
        if as_host(name) and name != _CLUSTERS_OWN and not objects.config_map(name, filed)
    }


def _own_settings(objects: Objects, filed: Filed[Controller], container: Container) -> Iterator[Setting]:
    secrets = (Variable("", None, line, SECRET + name) for name, line in container.secrets)
    for variable in (*secrets, *container.variables):
        yield from _variable_settings(objects, filed, variable)
    for stored in container.arguments:
        yield filed.within.setting(stored.name, stored.value or "", stored.line)
    yield from map(filed.within.resolved, container.settings)
    for mounted in dict.fromkeys(container.mounted):
        name, _, key = mounted.partition("/")
        if config_map := objects.config_map(name, filed):
            yield from map(_as_file, _values(config_map, key))
            yield from _files(config_map, key)
            for stored in config_map.body.file_lines:
                yield as_excerpt(config_map.within.setting(stored.name, stored.value or "", stored.line))


def _variable_settings(objects: Objects, filed: Filed[Controller], variable: Variable) -> list[Setting]:
    name, key = variable.name, variable.key
    config_map = objects.config_map(variable.config_map, filed) if variable.config_map else None
    if variable.config_map and not key:
        listed = _values(config_map, "") if config_map else ()
        return [replace(setting, key=name + setting.key) for setting in listed]
    if config_map:
        found = [
            *(replace(setting, key=name) for setting in _values(config_map, key)),
            *_files(config_map, key),
        ]
        # A Secret may have more keys than its template.
        if found or not variable.config_map.startswith(SECRET):
            return found
    value = (filed.body.namespace or None) if variable.is_namespace else variable.value
    if value is None:
        value = UNKNOWN if variable.config_map.startswith(SECRET) else UNSET
    return [filed.within.setting(name, value, variable.line)]


def _as_file(setting: Setting) -> Setting:
    return replace(setting, layer="file", file_name="values")


def _values(config_map: Filed[ConfigMap], key: str) -> Iterator[Setting]:
    """An empty key stands for all the keys."""
    for entry in config_map.body.values:
        if key in ("", entry.name):
            yield config_map.within.setting(entry.name, entry.value or "", entry.line)


def _files(config_map: Filed[ConfigMap], key: str) -> Iterator[Setting]:
    listed = (setting for setting in config_map.body.files if key in ("", setting.file_name))
    return map(config_map.within.resolved, listed)
