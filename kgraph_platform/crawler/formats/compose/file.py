"""One Compose file, before its variables are filled in and other files are merged with it."""

import re
from typing import Any

import msgspec

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats import (
    Document,
    NothingToRead,
    ParseError,
    config,
    dotenv,
    folder_of,
    is_vendored,
    key_from,
    may_be_read,
)
from kgraph_platform.crawler.formats.common.embedded import embedded_settings
from kgraph_platform.crawler.formats.common.located_yaml import (
    as_dict,
    as_list,
    as_text,
    at,
    dicts,
    line_of,
    texts,
)
from kgraph_platform.crawler.formats.common.url_parts import without_logins_and_paths
from kgraph_platform.crawler.formats.common.values import Entry, command_digest, command_entries, scrub
from kgraph_platform.crawler.formats.compose import fields as more
from kgraph_platform.crawler.formats.compose.loading import load_compose
from kgraph_platform.crawler.formats.compose.variables import examples_of
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/x-compose+yaml"

_NAME = regex(r"(docker-)?compose([._-].*)?\.ya?ml")
_NO_CONFIG = regex(r"(?i)\.(sh|sql|pem|key|crt|lua|html|css|jar)$|passwd$")
_CONFIG_NAME = regex(r"(?i)conf|cfg|settings|rc$")
_PROXY_FOLDER = regex(r"/(nginx|openresty|caddy|haproxy|httpd|apache2|varnish)/")
_SERVICES = regex(r"^services:\s*(#.*)?$", re.MULTILINE)
_FIRST_VERSION_KEYS = {"image", "build", "extends", "links", "ports", "environment", "volumes"}
_SERVICE_KEY = regex(r"^[ \t]+(image|build|extends):", re.MULTILINE)


class Service(msgspec.Struct, omit_defaults=True):
    name: str
    line: int
    fields: dict[str, list[Entry]]
    """Every field as a list. Where the field is one value, its setting has the field's name."""
    replaced: list[str] = []
    """Fields that are not merged with an earlier file's: commands, and any marked `!reset` or `!override`."""
    commands: dict[str, int] = {}
    """The digests of its `command` and `entrypoint`."""


class Include(msgspec.Struct):
    paths: list[str]
    line: int
    project_directory: str = ""
    env_files: list[str] = []


class ComposeFile(msgspec.Struct):
    name: str
    includes: list[Include]
    services: list[Service]
    config_files: dict[str, str] = {}
    """The path of each of its `configs` that is a file."""
    config_settings: dict[str, list[Setting]] = {}
    """What each of those says that it holds itself."""


def recognises(name: str, text: str) -> object:
    return _NAME.fullmatch(name) or (_SERVICES.search(text) and _SERVICE_KEY.search(text))


def parse(document: Document) -> ComposeFile:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    contents = [content for content in load_compose(document.text()) if content is not None]
    if not all(isinstance(content, dict) for content in contents):
        raise ParseError("line 1: a Compose file must be a mapping")
    file = ComposeFile("", [], [])
    for content in contents:
        file.name = as_text(content.get("name")) or file.name
        file.includes += map(_include, as_list(content.get("include")))
        services = _services_in(content)
        file.services += [_service(name, body) for name, body in services.items()]
        _read_configs(document.key, as_dict(content.get("configs")), services, file)
    if not file.services and not file.includes:
        raise NothingToRead("defines no services")
    _want_references(document, file)
    return file


def _services_in(content: dict[str, Any]) -> dict[str, Any]:
    """The first version of the format has them at the top."""
    if "services" in content or "version" in content:
        return as_dict(content.get("services"))
    return {
        name: body
        for name, body in content.items()
        if not name.startswith("x-") and as_dict(body).keys() & _FIRST_VERSION_KEYS
    }


def _read_configs(key: str, configs: dict[str, Any], services: dict[str, Any], file: ComposeFile) -> None:
    uses = (use for body in services.values() for use in dicts(at(body, "configs")))
    targets = {as_text(use.get("source")): as_text(use.get("target")) for use in uses}
    for name, body in configs.items():
        if path := as_text(at(body, "file")):
            file.config_files[name] = path
        elif isinstance(content := at(body, "content"), str):
            # Where it is mounted says more of its format than its name does.
            file_name = (targets.get(name) or name).rpartition("/")[2]
            text = content.replace("$$", "$")
            file.config_settings[name] = embedded_settings(file_name, text, Place(key, line_of(content)))


def _include(entry: Any) -> Include:
    if not isinstance(entry, dict):
        return Include(texts(entry), line_of(entry))
    directory = as_text(entry.get("project_directory"))
    return Include(texts(entry.get("path")), line_of(entry), directory, texts(entry.get("env_file")))


def _service(name: str, body: Any) -> Service:
    if body is not None and not isinstance(body, dict):
        raise ParseError(f"line {line_of(name)}: a service must be a mapping")
    body = as_dict(body)
    build, extends = body.get("build"), body.get("extends")
    single = {
        "image": body.get("image"),
        "container_name": body.get("container_name"),
        "working_dir": body.get("working_dir"),
        "hostname": body.get("hostname"),
        "network_mode": body.get("network_mode") or body.get("net"),
        "build.context": at(build, "context") if isinstance(build, dict) else build,
        "build.dockerfile": at(build, "dockerfile") or body.get("dockerfile"),
        "build.target": at(build, "target"),
        "extends.service": at(extends, "service") if isinstance(extends, dict) else extends,
        "extends.file": at(extends, "file"),
    }
    several = {
        "depends_on.completed": [
            name
            for name, wait in as_dict(body.get("depends_on")).items()
            if at(wait, "condition") == "service_completed_successfully"
        ],
        "depends_on": body.get("depends_on"),
        "links": body.get("links"),
        "external_links": body.get("external_links"),
        "volumes_from": body.get("volumes_from"),
        "configs": [at(entry, "source") or entry for entry in as_list(body.get("configs"))],
        "profiles": body.get("profiles"),
        "networks": [
            alias
            for network in as_dict(body.get("networks")).values()
            for alias in texts(at(network, "aliases")) + texts(at(network, "ipv4_address"))
        ],
    }
    fields = {
        key: [Entry(key, without_logins_and_paths(value), line_of(value))]
        for key, value in single.items()
        if isinstance(value, str)
    }
    if isinstance(build, dict) and "build.context" not in fields:
        fields["build"] = [Entry("build", ".", line_of(build))]
    for key, value in several.items():
        fields[key] = [Entry(text, text, line_of(text)) for text in texts(value)]
    fields["environment"] = [
        Entry(key, None if value is None else scrub(key, value), line)
        for key, value, line in more.named_values(body.get("environment"))
    ]
    fields |= more.fields_of(body)
    replaced = [key for key in body if getattr(key, "tag", "") in ("!reset", "!override")]
    commands = {key: command_digest(texts(body[key])) for key in ("command", "entrypoint") if key in body}
    for key in commands:
        fields[key] = command_entries((part, line_of(part)) for part in texts(body[key]))
        replaced.append(key)
    reset = {key for key in body if getattr(key, "tag", "") == "!reset"}
    fields = {key: value for key, value in fields.items() if value and key.partition(".")[0] not in reset}
    return Service(name, line_of(name), fields, replaced, commands)


def _is_given_as_config(path: str, target: str) -> bool:
    names = [path.rpartition("/")[2], target.rpartition("/")[2]]
    is_for_a_proxy = "." not in names[0] and _PROXY_FOLDER.search(target)
    return bool(is_for_a_proxy or any(map(_CONFIG_NAME.search, names))) and not any(
        map(_NO_CONFIG.search, names)
    )


def _want_references(document: Document, file: ComposeFile) -> None:
    wanted = [(path, MEDIA_TYPE) for include in file.includes for path in include.paths]
    wanted += [(path, dotenv.MEDIA_TYPE) for include in file.includes for path in include.env_files]
    for service in file.services:
        for key, media_type in (("extends.file", MEDIA_TYPE), ("env_file", dotenv.MEDIA_TYPE)):
            wanted += [(entry.value or "", media_type) for entry in service.fields.get(key, ())]
    mounts = [entry for service in file.services for entry in service.fields.get("volumes", ())]
    given = [(entry.name, entry.value or "") for entry in mounts] + list(file.config_files.items())
    for inside, path in given:
        # A file that a format reads by its name stays with that format.
        if _is_given_as_config(path, inside) and not may_be_read(path):
            wanted.insert(0, (path, config.MEDIA_TYPE))
    for path, media_type in wanted:
        if target := key_from(folder_of(document.key), path):
            examples = examples_of(target) if media_type == dotenv.MEDIA_TYPE else []
            document.wants |= dict.fromkeys((target, *examples), media_type)
