"""The fields of a Compose service that have several spellings, each brought into one."""

import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at, line_of, texts
from kgraph_platform.crawler.formats.common.names import argument_digests
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.regexes import regex

# A colon within `${NAME:-default}` does not end the source.
_VOLUME = regex(r"((?:\$\{[^}]*\}|\$(?!\{)|[^:$])+):([^:]+)")
_DATA_FOLDER = regex(r"/(var/(lib|log|run)|data|bitnami|tmp|certs?|etc/ssl|usr/share/nginx/html)(/|$)")
_FOR_THE_BUILD = regex("(?i)proxy|registry|mirror|repo|index|image|version|download")
_LOG_SINK = regex(r"-(address|url|host)$")
_PROXY_IMAGE = regex(r"(?:^|[/-])(traefik|caddy-docker-proxy|nginx-proxy)(?:[:@}]|$)")
# The label or variable by which a service asks each proxy for a route.
_PROXY_LABELS = {
    "traefik": regex(r"traefik\.((http|tcp|udp)\.(routers|services)\.|(\w+\.)?(frontend|port|backend))"),
    "caddy-docker-proxy": regex(r"caddy(_\d+)?\..*reverse_proxy"),
    "nginx-proxy": regex(r"VIRTUAL_HOST(_MULTIPORTS)?$"),
}
_DAPR_IMAGE = regex(r"(?:^|/)dapr(?:io)?/(daprd|placement|scheduler|sentry)(?:[:@]|$)")
_DAPR_COMMAND = regex(r"(?:^|[ /])(daprd)(?: |$)|^\.?/(placement|scheduler)(?: |$)")
_DAPR_OPTION = regex(r"""(?:^|\s)--?(app-id|app-channel-address)[\s=]+["']?([\w.${}:-]{1,253})""")


def named_values(entries: Any) -> list[tuple[str, str | None, int]]:
    """From a mapping, or a list of `NAME=value`, each with its line. A name alone has no value."""
    if not isinstance(entries, dict):
        split = [(entry.partition("="), line_of(entry)) for entry in texts(entries)]
        return [(name, value if equals else None, line) for (name, equals, value), line in split]
    values = {name: "" if getattr(name, "tag", "") == "!reset" else value for name, value in entries.items()}
    return [
        (name, None if value is None else as_text(value), line_of(name)) for name, value in values.items()
    ]


def fields_of(service: dict[str, Any]) -> dict[str, list[Entry]]:
    proxy = _PROXY_IMAGE.search(image := as_text(service.get("image")))
    return {
        "volumes": list(_bind_mounts(service)),
        "env_file": list(_env_files(service)),
        "ports": list(_ports(service)),
        "build.args": list(_build_arguments(service)),
        "build.settings": [
            Entry(name, kept, line)
            for name, value, line in named_values(at(service, "build", "args"))
            if value and not _FOR_THE_BUILD.search(name) and (kept := scrub(name, value))
        ],
        "logging": list(_log_sinks(service)),
        "labels": list(_route_labels(service)),
        "image.proxy": [Entry("proxy", proxy[1], line_of(image))] if proxy else [],
    } | _dapr_fields(service)


def _dapr_fields(service: dict[str, Any]) -> dict[str, list[Entry]]:
    """Which of Dapr's programs it runs, and for which app."""
    parts = texts(service.get("entrypoint")) + texts(service.get("command"))
    image, command = as_text(service.get("image")), " ".join(parts)
    line, fields = line_of(parts[0] if parts else image), {}
    found = _DAPR_IMAGE.search(image) or _DAPR_COMMAND.search(command)
    if found and (found[1] or "dapr" in image):
        fields["dapr.program"] = [Entry("program", found[1] or found[2], line)]
    for option, value in _DAPR_OPTION.findall(command) if "dapr" in image + command else ():
        fields[f"dapr.{option}"] = [Entry(option, value, line)]
    return fields


def _bind_mounts(service: dict[str, Any]) -> Iterator[Entry]:
    """Those that may hold code or configuration."""
    for volume in as_list(service.get("volumes")):
        if short := _VOLUME.match(as_text(volume)[:1024]):
            source, target = short.groups()
            is_bound = source.startswith((".", "$"))
        else:
            source, target = as_text(at(volume, "source")), as_text(at(volume, "target"))
            is_bound = at(volume, "type") == "bind"
        is_data = _DATA_FOLDER.match(target) and "." not in target.rpartition("/")[2]
        if is_bound and source and not is_data and "initdb" not in target:
            yield Entry(target, re.sub(r"^\$(PWD\b|\{PWD\})", ".", source), line_of(volume))


def _env_files(service: dict[str, Any]) -> Iterator[Entry]:
    """Each under its file's name, which an optional one lacks."""
    for entry in as_list(service.get("env_file")):
        if path := as_text(at(entry, "path") or entry):
            name = path.rpartition("/")[2] if "$" not in path else "env_file"
            yield Entry("" if at(entry, "required") == "false" else name, path, line_of(entry))


def _ports(service: dict[str, Any]) -> Iterator[Entry]:
    for port in as_list(service.get("ports")) + as_list(service.get("expose")):
        mapping = as_text(port) or f"{as_text(at(port, 'published'))}:{as_text(at(port, 'target'))}"
        yield Entry("port", mapping, line_of(port))


def _build_arguments(service: dict[str, Any]) -> Iterator[Entry]:
    for name, value, line in named_values(at(service, "build", "args")):
        yield from (Entry(name, digest, line) for digest in argument_digests(name, value or ""))


def _log_sinks(service: dict[str, Any]) -> Iterator[Entry]:
    for name, value in as_dict(at(service, "logging", "options") or service.get("log_opt")).items():
        if _LOG_SINK.search(name):
            yield Entry("logging.address", scrub("logging.address", as_text(value)), line_of(name))


def _route_labels(service: dict[str, Any]) -> Iterator[Entry]:
    """For each proxy, whether the service asks it for a route. The last entry decides."""
    holders = (service.get("labels"), at(service, "deploy", "labels"), service.get("environment"))
    labels = [label for holder in holders for label in named_values(holder)]
    for proxy, pattern in _PROXY_LABELS.items():
        if lines := [line for name, _, line in labels if pattern.match(name)]:
            yield Entry(proxy, "true", lines[0])
    for name, value, line in labels:
        if name == "traefik.enable":
            yield Entry("traefik", "false" if (value or "").lower() == "false" else "true", line)
