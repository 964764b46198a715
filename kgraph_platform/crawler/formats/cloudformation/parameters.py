"""The ways in which the files beside a template deploy it: samconfig, and files of parameters."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kgraph_platform.crawler.formats import Document, ParseError, folder_of, key_from
from kgraph_platform.crawler.formats.cloudformation.companions import SAM_CONFIGS, parameter_folders
from kgraph_platform.crawler.formats.cloudformation.evaluation import Files
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.flatten import load_toml
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at, dicts, texts
from kgraph_platform.model.environments import environment_key, environment_named
from kgraph_platform.regexes import regex

_QUOTED = r"""(?:"[^"]*"|'[^']*'|(?:\\ |\S)*)"""
_OVERRIDE = regex(rf"""(?<!\w)(?:ParameterKey=(\w+),ParameterValue|(\w+))=({_QUOTED})""")
_OTHER_PARAMETER = regex(r"\$?\{(\w+)\}")
_SAM_TEMPLATES = ("template.yaml", "template.yml", "template.json")
_FILE_WORDS = regex(r"param(?:eter)?s?|config(?:uration)?|metadata|template|stack|cfn|values|defaults?")


@dataclass
class Config:
    environment: str = ""
    stack_name: str = ""
    account: str = ""
    region: str = ""
    values: dict[str, Any] = field(default_factory=dict)


def configs_of(key: str, declared: dict[str, Any], files: Files) -> list[Config]:
    """One for each environment, and one for what names none."""
    grouped = defaultdict(list)
    in_files = list(_parameter_files(key, declared, files))
    for config in (*in_files, *_sam_configs(key, files)):
        grouped[environment_key(config.environment)].append(config)
    common = _agreed([config for config in in_files if not config.environment]).values
    configs = [_agreed(group) for group in grouped.values()] or [Config()]
    if len(configs) > 1:
        configs = [config for config in configs if config.environment or config.stack_name]
    for config in configs:
        values = {name: value for name, value in (common | config.values).items() if name in declared}
        config.values = {name: _filled(value, declared, values) for name, value in values.items()}
    return configs


def _agreed(configs: list[Config]) -> Config:
    """Where they differ, nothing says which is in effect."""

    def only(values: list[str]) -> str:
        stated = set(filter(None, values))
        return stated.pop() if len(stated) == 1 else ""

    values: dict[str, Any] = {}
    for name, value in (pair for config in configs for pair in config.values.items()):
        values[name] = value if values.get(name, value) == value else UNKNOWN
    return Config(
        configs[0].environment if configs else "",
        only([config.stack_name for config in configs]),
        region=only([config.region for config in configs]),
        values=values,
    )


def _filled(value: str, declared: dict[str, Any], values: dict[str, str]) -> str:
    def other(found: re.Match[str]) -> str:
        stated = values.get(found[1], at(declared, found[1], "Default"))
        is_secret = as_text(at(declared, found[1], "NoEcho")).lower() == "true"
        is_plain = isinstance(stated, str) and len(stated) < 256 and not _OTHER_PARAMETER.search(stated)
        return str(stated) if is_plain and not is_secret else UNKNOWN

    return _OTHER_PARAMETER.sub(other, value)


def _words(name: str) -> list[str]:
    return re.findall(r"pre-prod(?:uction)?|[a-z0-9]+", name.lower())


def _environment_in(name: str) -> str:
    return next(filter(environment_named, _words(name)), "")


def _sam_configs(key: str, files: Files) -> Iterator[Config]:
    found = (key_from(folder_of(key), name) for name in SAM_CONFIGS)
    if not (file := next((one for one in found if one and one in files.data), None)):
        return
    try:
        content = load_toml(Document(file, files.data[file]).text()) if file.endswith(".toml") else None
    except ParseError as error:
        raise ParseError(f"{file}: {error}") from None
    for name, commands in as_dict(content or files.load_unless_templated(file)).items():
        stated = as_dict(at(commands, "global", "parameters")) | as_dict(at(commands, "deploy", "parameters"))
        path = as_text(stated.get("template_file") or stated.get("template"))
        meant = _SAM_TEMPLATES if not path or ".aws-sam" in path else [path]
        if stated and key in (key_from(folder_of(key), one) for one in meant):
            # The whole name stays, since `prod-eu` and `prod-us` are two stacks.
            environment = "-".join(_words(name)) if _environment_in(name) else ""
            values = dict(_overrides(stated.get("parameter_overrides")))
            yield Config(
                environment, as_text(stated.get("stack_name")), "", as_text(stated.get("region")), values
            )


def _overrides(stated: Any) -> Iterator[tuple[str, str]]:
    for item in as_list(stated):
        if isinstance(item, dict):
            yield from ((name, ",".join(texts(value))) for name, value in item.items())
        elif isinstance(item, list):
            yield from _overrides(item)
        else:
            for long, short, value in _OVERRIDE.findall(as_text(item).replace('\\"', '"')):
                yield long or short, value.strip("\"'").replace("\\ ", " ")


def _parameter_files(key: str, declared: dict[str, Any], files: Files) -> Iterator[Config]:
    folders, own = parameter_folders(key), set(_words(posixpath.splitext(key)[0]))
    found = []
    for other in files.data:
        if other != key and folder_of(other) in folders and posixpath.basename(other) not in SAM_CONFIGS:
            name = posixpath.splitext(posixpath.basename(other))[0]
            telling = {
                word for word in _words(name) if not (_FILE_WORDS.fullmatch(word) or environment_named(word))
            }
            # A file that is damaged may be another template's, and is reported by its own format.
            with suppress(ParseError):
                values = _values_in(files.load_unless_templated(other))
                if values and values.keys() <= declared.keys():
                    found.append((telling, Config(_environment_in(name), values=values)))
    # Files that are named after this template come before those that only fit it.
    named = [config for telling, config in found if telling and telling <= own]
    yield from named or [config for _, config in found]


def _values_in(content: Any) -> dict[str, str]:
    stated = content if isinstance(content, list) else at(content, "Parameters") or at(content, "parameters")
    if isinstance(stated, list):
        pairs = [(as_text(item.get("ParameterKey")), item.get("ParameterValue")) for item in dicts(stated)]
    else:
        pairs = [] if at(content, "Resources") else list(as_dict(stated).items())
    return {name: ",".join(texts(value)) for name, value in pairs if isinstance(value, str | list)}
