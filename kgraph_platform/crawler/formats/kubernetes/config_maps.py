"""What is stored of a ConfigMap, of an ExternalSecret's template, and of a Secret that Terraform fills."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common import cloud_references
from kgraph_platform.crawler.formats.common.embedded import embedded_folder
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at, line_of
from kgraph_platform.crawler.formats.common.references import UNKNOWN
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.crawler.formats.kubernetes.fields import as_host, at_line, resource_handles
from kgraph_platform.crawler.formats.kubernetes.shapes import SECRET, ConfigMap, Head
from kgraph_platform.crawler.formats.kubernetes.values import inner_yaml, values_of
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_VALUES_FILE = regex(r".*values.*\.ya?ml|values")
_SPRING_KEY = regex(r"application(-[\w-]+)?\.(ya?ml|properties)|spring\..+")
_ACTION = regex(r"\{\{[^{}\n]*\}\}")
_CONTROL = regex(r"\{\{-? *(?:if|else|end|range|with|\$\w+ *:?=)(?!\w)[^{}\n]*\}\}")
# `scrub` keeps a reference to a variable, and would drop `UNKNOWN`.
_FETCHED = "$(FETCHED_SECRET)"
_NOT_HELD = (cloud_references.UNKNOWN, cloud_references.GENERATED)


def config_map_of(head: Head, data: dict[str, Any]) -> ConfigMap:
    config_map = ConfigMap(*head, [], is_for_spring=any(map(_SPRING_KEY.fullmatch, data)))
    files = []
    for key, value in data.items():
        text = as_text(value).rstrip()
        if _VALUES_FILE.fullmatch(key) and text:
            with suppress(ParseError):
                config_map.chart_values[str(key)] = values_of(inner_yaml(value))
        if "\n" not in text:
            config_map.values.append(Entry(key, scrub(key, text), line_of(key)))
        else:
            files.append((str(key), text, Place("", line_of(value))))
    config_map.files += embedded_folder(files)
    return config_map


def secret_handles(content: dict[str, Any]) -> dict[str, str]:
    """By key, the handles in a Secret that Terraform fills in. All else in it is dropped."""
    found = {}
    for key, value in (as_dict(content.get("data")) | as_dict(content.get("stringData"))).items():
        text = as_text(value)
        with suppress(ValueError):
            text = b64decode(text, validate=True).decode()
        stored = [handle for handle in re.findall(cloud_references.STORED, text) if handle not in _NOT_HELD]
        if handles := resource_handles(text) or stored:
            found[key] = " ".join(handles)
    return found


def secret_of(head: Head, content: dict[str, Any]) -> ConfigMap:
    kind, name, namespace, line = head
    values = [Entry(key, scrub(key, text), line_of(key)) for key, text in secret_handles(content).items()]
    return ConfigMap(kind, SECRET + name, namespace, line, values)


def secret_template_of(head: Head, spec: dict[str, Any]) -> ConfigMap:
    """The template is plain text in the repository. What the operator fetches into it is unknown."""
    kind, name, namespace, line = head
    data = {
        key: at_line(_ACTION.sub(_FETCHED, _CONTROL.sub("", as_text(text))), line_of(text))
        for key, text in as_dict(at(spec, "target", "template", "data")).items()
    }
    name = SECRET + (as_host(at(spec, "target", "name")) or name)
    stored = config_map_of((kind, name, namespace, line), data)
    values = [replace(entry, value=(entry.value or "").replace(_FETCHED, UNKNOWN)) for entry in stored.values]
    files = [replace(setting, value=setting.value.replace(_FETCHED, UNKNOWN)) for setting in stored.files]
    return ConfigMap(kind, name, namespace, line, values, files)
