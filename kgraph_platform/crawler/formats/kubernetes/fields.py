"""Reading the fields that many kinds of object have."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kgraph_platform.crawler.formats.common.cloud_references import NAME, RESOURCE, marked, references_in
from kgraph_platform.crawler.formats.common.located_yaml import (
    Text,
    as_dict,
    as_list,
    as_text,
    at,
    dicts,
    line_of,
    texts,
)
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.crawler.formats.kubernetes.shapes import Labels, Selector
from kgraph_platform.regexes import regex

NAMESPACE_LABEL = "kubernetes.io/metadata.name"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"
ACCOUNT_LABEL = "service account"
"""No real label has this key. It lets a pod be selected by its service account."""

_HOST = regex(r"[\w.*${}-]{1,253}", re.ASCII)


def objects_in(contents: list[Any]) -> Iterator[dict[str, Any]]:
    for content in dicts(contents):
        # A custom resource's kind may end so too, but it has a name.
        kind, name = as_text(content.get("kind")), at(content, "metadata", "name")
        if kind == "List" or (kind.endswith("List") and not name):
            yield from objects_in(dicts(content.get("items")))
        else:
            yield content


def group_and_kind(content: dict[str, Any]) -> tuple[str, str]:
    return as_text(content.get("apiVersion")).rpartition("/")[0], as_text(content.get("kind"))


def every(value: Any, *paths: str) -> list[Any]:
    """All the values at these dotted paths, through any lists on the way."""
    found = []
    for path in paths:
        level = as_list(value)
        for key in filter(None, path.split(".")):
            level = [item for parent in dicts(level) for item in as_list(parent.get(key))]
        found += level
    return found


def first_text(value: Any, *paths: str) -> str:
    """The first text at these paths that is not empty. It keeps its line."""
    return next(filter(None, texts(every(value, *paths))), "")


def at_line(value: str, line: int) -> Text:
    text = Text(value)
    text.line = line
    return text


def respelled(original: Any, value: str) -> Text:
    """Another text in the place of the original."""
    text = at_line(value, line_of(original))
    text.file = getattr(original, "file", "")
    return text


def as_host(value: Any) -> str:
    """Empty unless it is spelled like a host or an object's name. It may hold variables."""
    return as_text(value) if _HOST.fullmatch(as_text(value)) else ""


def resource_handles(text: str) -> list[str]:
    """Only what Terraform fills in has any."""
    return re.findall(f"{RESOURCE}|{NAME}", text)


def roles_of(account: Any) -> list[str]:
    """The marks of the IAM role that a service account's annotations name."""
    return list(map(marked, references_in(as_text(at(account, "annotations", ROLE_ANNOTATION)))))


def as_port(value: Any) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,5}", as_text(value)) else None


def label_fingerprint(key: str, value: str) -> str:
    """Labels are only compared, so their values need not be stored."""
    return fingerprint(f"{key}={value}")


def labels_of(value: Any) -> Labels:
    return {str(key): label_fingerprint(key, as_text(text)) for key, text in as_dict(value).items()}


def having(key: str, values: Iterable[str]) -> Selector:
    return Selector([(key, True, [label_fingerprint(key, value) for value in values])])


def selector_of(value: Any) -> Selector:
    """From `matchLabels` and `matchExpressions`."""
    terms = [(key, True, [label]) for key, label in labels_of(at(value, "matchLabels")).items()]
    for expression in dicts(at(value, "matchExpressions")):
        key, is_wanted = as_text(expression.get("key")), expression.get("operator") in ("In", "Exists")
        terms.append(
            (key, is_wanted, [label_fingerprint(key, text) for text in texts(expression.get("values"))])
        )
    return Selector(terms)


def without_affixes(name: str, prefixes: Iterable[str], suffixes: Iterable[str]) -> str:
    """The name with each affix cut off once. It is empty if the name has none of them."""
    short = name
    for prefix in prefixes:
        short = short.removeprefix(prefix)
    for suffix in suffixes:
        short = short.removesuffix(suffix)
    return short if short != name else ""


def without_release(name: str, release: str) -> str:
    """`api` for `RELEASE-api`, `api-RELEASE` or `api-RELEASE-CHART`. Otherwise it is empty."""
    before, found, _ = f"{name}-".partition(f"-{release}-")
    return without_affixes(name, [f"{release}-"], []) or (before if found else "")
