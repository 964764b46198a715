"""One Compose file, before its variables are filled in and other files are merged with it."""

import re
from typing import Any

import msgspec

from kgraph_platform.crawler.formats import (
    Document,
    Format,
    NothingToRead,
    ParseError,
    dotenv,
    folder_of,
    key_from,
    no_claims,
)
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_dict,
    as_list,
    as_text,
    at,
    line_of,
    load_all,
    texts,
)
from kgraph_platform.crawler.formats.common.url_parts import without_logins_and_paths
from kgraph_platform.crawler.formats.common.values import Setting, command_settings, scrub

MEDIA_TYPE = "application/x-compose+yaml"

_NAME = re.compile(r"(docker-)?compose([._-].*)?\.ya?ml")
_SERVICES = re.compile(r"^services:\s*(#.*)?$", re.MULTILINE)
_SERVICE_KEY = re.compile(r"^[ \t]+(image|build|extends):", re.MULTILINE)


class Service(msgspec.Struct, omit_defaults=True):
    name: str
    line: int
    fields: dict[str, list[Setting]]
    """Every field as a list. Where the field is one value, its setting has the field's name."""
    replaced: list[str] = []
    """Fields that are not merged with an earlier file's: commands, and any marked `!reset` or `!override`."""


class Include(msgspec.Struct):
    paths: list[str]
    line: int
    project_directory: str = ""
    env_files: list[str] = []


class ComposeFile(msgspec.Struct):
    name: str
    includes: list[Include]
    services: list[Service]


def _recognises(name: str, text: str) -> object:
    return _NAME.fullmatch(name) or (_SERVICES.search(text) and _SERVICE_KEY.search(text))


def _parse(document: Document) -> ComposeFile:
    contents = [each for each in load_all(document.text()) if each is not None]
    if not all(isinstance(each, dict) for each in contents):
        raise ParseError("line 1: a Compose file must be a mapping")
    file = ComposeFile("", [], [])
    for content in contents:
        file.name = as_text(content.get("name")) or file.name
        file.includes += map(_include, as_list(content.get("include")))
        file.services += [_service(name, body) for name, body in as_dict(content.get("services")).items()]
    if not file.services and not file.includes:
        raise NothingToRead("defines no services")
    _want_references(document, file)
    return file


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
        "hostname": body.get("hostname"),
        "network_mode": body.get("network_mode"),
        "build.context": at(build, "context") if isinstance(build, dict) else build,
        "build.dockerfile": at(build, "dockerfile"),
        "extends.service": at(extends, "service") if isinstance(extends, dict) else extends,
        "extends.file": at(extends, "file"),
    }
    several = {
        "env_file": [at(each, "path") or each for each in as_list(body.get("env_file"))],
        "depends_on": body.get("depends_on"),
        "links": body.get("links"),
        "networks": [
            alias for each in as_dict(body.get("networks")).values() for alias in texts(at(each, "aliases"))
        ],
    }
    fields = {
        key: [Setting(key, without_logins_and_paths(value), line_of(value))]
        for key, value in single.items()
        if isinstance(value, str)
    }
    if isinstance(build, dict) and "build.context" not in fields:
        fields["build"] = [Setting("build", ".", line_of(build))]
    for key, value in several.items():
        fields[key] = [Setting(each, each, line_of(each)) for each in texts(value)]
    fields["environment"] = _environment(body.get("environment"))
    replaced = [key for key in body if getattr(key, "tag", "") in ("!reset", "!override")]
    for key in ("command", "entrypoint"):
        if key in body:
            fields[key] = command_settings((part, line_of(part)) for part in texts(body[key]))
            replaced.append(key)
    reset = {key for key in body if getattr(key, "tag", "") == "!reset"}
    fields = {key: value for key, value in fields.items() if value and key.partition(".")[0] not in reset}
    return Service(name, line_of(name), fields, replaced)


def _environment(entries: Any) -> list[Setting]:
    if isinstance(entries, dict):
        named = [
            (name, "" if getattr(name, "tag", "") == "!reset" else value, line_of(name))
            for name, value in entries.items()
        ]
    else:
        split = [(entry.partition("="), line_of(entry)) for entry in texts(entries)]
        named = [(name, value if equals else None, line) for (name, equals, value), line in split]
    return [
        Setting(name, None if value is None else scrub(name, as_text(value)), line)
        for name, value, line in named
    ]


def _want_references(document: Document, file: ComposeFile) -> None:
    wanted = [(path, MEDIA_TYPE) for include in file.includes for path in include.paths]
    wanted += [(path, dotenv.MEDIA_TYPE) for include in file.includes for path in include.env_files]
    for service in file.services:
        for key, media_type in (("extends.file", MEDIA_TYPE), ("env_file", dotenv.MEDIA_TYPE)):
            wanted += [(each.value or "", media_type) for each in service.fields.get(key, ())]
    for path, media_type in wanted:
        if target := key_from(folder_of(document.key), path):
            document.wants[target] = media_type


FORMATS = [Format(MEDIA_TYPE, YAML_NAMES, _parse, _recognises, version=2, claims=no_claims)]
