"""Documents that name their own kind, such as custom resources, cut down to their plain fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from kgraph_platform.crawler.claims import Claim
from kgraph_platform.crawler.formats import HEAD_SIZE, Document, Format, NothingToRead
from kgraph_platform.crawler.formats.common.flatten import KeyPath, leaves
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_text,
    at,
    dicts,
    line_of,
    load_unless_template,
)
from kgraph_platform.crawler.formats.common.setting_names import names_a_credential
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.crawler.formats.common.withheld import withhold_number
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/vnd.kgraph.records"

_BUILT_IN_GROUP = regex(
    r"[^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events"
    r"|networking|node|rbac\.authorization|resource|scheduling|storage|(.+\.)?(apiserver|config))\.k8s\.io"
)
_KIND = regex(r"[A-Za-z][\w-]{0,59}", re.ASCII)
_STATES_KIND = regex(r"""^(?:["']?|\{?\s{0,4}")kind["']?\s*:|^\{.*"kind"\s*:""", re.MULTILINE)
_INTEGER = regex("0|-?[1-9][0-9]{0,17}")
_NOT_FIELDS = {"apiVersion", "kind", "metadata", "name", "status"}
# Under these, any word may be a secret.
_OPAQUE = regex(r"(?i).*data|env.*|values?|args|command.*|headers?")
_MAX_DEPTH = 6
_MAX_FIELDS = 200
_MAX_VALUES = 50


class Resource(msgspec.Struct):
    group: str
    """Empty for a document without an `apiVersion`."""
    kind: str
    name: str
    namespace: str
    line: int
    fields: dict[str, str | list[str]]
    """By dotted path. What lies within a list is a list. Values may hold placeholders."""


class CustomResource(Claim):
    """It becomes a node if the registry knows its kind. Otherwise a type may be proposed for it."""

    resource: Resource


def resource_of(content: dict[str, Any]) -> Resource | None:
    group, kind = as_text(content.get("apiVersion")).rpartition("/")[0], as_text(content.get("kind"))
    name = at(content, "metadata", "name") or (None if group else content.get("name"))
    is_built_in = "apiVersion" in content and _BUILT_IN_GROUP.fullmatch(group)
    is_for_the_catalog = group == "backstage.io"
    if (
        is_built_in
        or is_for_the_catalog
        or not _KIND.fullmatch(kind)
        or not as_text(name)
        or "{{" in as_text(name)
    ):
        return None
    fields: dict[str, str | list[str]] = {}
    lists = defaultdict(list)
    body = (
        {} if "secret" in kind.lower() else {key: content[key] for key in content if key not in _NOT_FIELDS}
    )
    for path, value in leaves(body, _is_plain_field):
        keys = [step for step in path if isinstance(step, str)]
        if not (kept := scrub_field(keys[-1], value)):
            continue
        if len(keys) < len(path):
            lists[".".join(keys)].append(kept)
        else:
            fields[".".join(keys)] = kept
    fields |= {path: list(dict.fromkeys(values))[:_MAX_VALUES] for path, values in lists.items()}
    namespace = as_text(at(content, "metadata", "namespace"))
    return Resource(
        group, kind, as_text(name), namespace, line_of(name), dict(sorted(fields.items())[:_MAX_FIELDS])
    )


def _is_plain_field(path: KeyPath) -> bool:
    key, depth = str(path[-1]), sum(isinstance(step, str) for step in path)
    is_opaque = names_a_credential(key) or _OPAQUE.fullmatch(key)
    return depth <= _MAX_DEPTH and bool(_KIND.fullmatch(key)) and not is_opaque


def scrub_field(name: str, value: str) -> str:
    """A placeholder still tells an integer from text, which is enough to infer the field's type."""
    if value in ("true", "false"):
        return str(value)
    if _INTEGER.fullmatch(value):
        return withhold_number(name, value)
    return "" if "$" in value else scrub(name, value).removesuffix("/")


def _parse(document: Document) -> list[Resource]:
    if resources := list(filter(None, map(resource_of, dicts(load_unless_template(document))))):
        return resources
    raise NothingToRead("holds no document with a kind and a name")


def _recognises(name: str, text: str) -> object:
    # A `kind` that lies deep within a file of data says nothing of the file.
    return _STATES_KIND.search(text, 0, HEAD_SIZE)


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, listed in facts.of(MEDIA_TYPE, list[Resource]):
        yield from (CustomResource(Place(key, resource.line), resource) for resource in listed)


FORMATS = [
    Format(MEDIA_TYPE, (*YAML_NAMES, "*.json"), _parse, _recognises, priority=-1, version=2, claims=_claims)
]
