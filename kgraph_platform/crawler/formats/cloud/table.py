"""The tables in `types/`: what each service of a cloud is, and what the fields of each type mean."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.located_yaml import load_all
from kgraph_platform.crawler.formats.common.setting_names import words
from kgraph_platform.regexes import regex

Kind = Literal[
    "", "function", "service", "database", "bucket", "resource", "queue", "topic", "entry", "value"
]
Paths = str | list[str]

_FOLDER = Path(__file__).with_name("types")
_JSON = regex(r'\s*(\{\s*"|\[\s*\{)')
_OTHER_PRODUCTS = {"amqp", "celery", "kafka", "mqtt", "nats", "rabbit", "rabbitmq", "redis", "sql"}
_ENDINGS = {"name", "id"}
_SERVICES = "services.yaml"


class Service(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    kind: Kind = ""
    system: str = ""
    words: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    is_global: bool = False
    is_regional: bool = True


class Row(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """`types/services.yaml` explains the fields."""

    service: str = ""
    when: dict[str, str] = {}
    name: Paths = []
    prefix: Paths = []
    account: Paths = []
    region: Paths = []
    cluster: Paths = []
    hosts: Paths = []
    is_word: bool = False
    is_unread: bool = False
    subject: Paths = []
    stands_for: Paths = []
    behind: Paths = []
    delivers: Paths = []
    sends: Paths = []
    consumes: Paths = []
    uses: Paths = []
    holds: Paths = []
    weak: bool = False
    policy: Paths = []
    allows: Paths = []
    actions: Paths = []
    pattern: Paths = []
    containers: Paths = []
    image: Paths = []
    command: Paths = []
    variables: Paths = []
    secrets: Paths = []
    own_secrets: Paths = []
    code: Paths = []
    handler: Paths = []
    value: Paths = []
    secure: dict[str, str] | bool = False


def _load(path: Path, shape: Any) -> Any:
    return msgspec.convert(yaml.load(path.read_bytes(), yaml.CSafeLoader), dict[str, shape])


@cache
def services() -> dict[str, Service]:
    return dict(_load(_FOLDER / _SERVICES, Service))


def service_named(name: str) -> Service:
    """One that the table lacks only joins others."""
    return services().get(name) or Service()


@lru_cache(maxsize=4096)
def services_in(key: str) -> list[str]:
    """Those that a setting's key names, by the last word that names any: `QUEUE_TABLE` is a table."""
    parts = [word for word in words(key) if word not in _ENDINGS]
    if not (parts and _OTHER_PRODUCTS.isdisjoint(parts)):
        return []
    for word in reversed(parts):
        if named := [name for name, service in services().items() if word in service.words]:
            return named
    return []


@cache
def rows() -> dict[str, Row]:
    """By type. A key of the table may list several."""
    tables = (_load(path, Row) for path in sorted(_FOLDER.glob("*.yaml")) if path.name != _SERVICES)
    return {name: row for table in tables for names, row in table.items() for name in names.split()}


def listed(paths: Paths) -> list[str]:
    return [paths] if isinstance(paths, str) else paths


@lru_cache(maxsize=4096)
def folded(key: str) -> str:
    """The same for `container_port`, `containerPort` and `ContainerPort`."""
    return key.replace("_", "").lower()


def decoded(value: Any, may_be_yaml: bool = False) -> Any:
    """A policy or a list of containers is often JSON within a text, and an API's description YAML."""
    if not isinstance(value, str):
        return value
    if (structure := getattr(value, "structure", None)) is not None:
        return structure
    if not (_JSON.match(value) or (may_be_yaml and "\n" in value)):
        return value
    return _loaded(str(value))


@lru_cache(maxsize=16)
def _loaded(text: str) -> Any:
    try:
        return next(iter(load_all(text.replace("\t", " "), with_lines=False)), None)
    except ParseError:
        return text


def values_at(value: Any, path: str) -> Iterator[tuple[Any, Any]]:
    """Each value at a path, with its key. `types/services.yaml` gives the syntax."""
    return _below("", value, path.split(".") if path else [])


def _below(key: Any, value: Any, steps: list[str]) -> Iterator[tuple[Any, Any]]:
    if isinstance(value := decoded(value, may_be_yaml=True) if steps else value, list):
        for item in value:
            yield from _below(key, item, steps)
    elif not steps:
        yield from [(key, value)] if value not in (None, "") else ()
    elif isinstance(value, Mapping) and steps[0] == "**":
        yield from _below(key, value, steps[1:])
        for inner, item in value.items():
            yield from () if isinstance(item, str) else _below(inner, item, steps)
    elif isinstance(value, Mapping):
        step, _, condition = steps[0].removesuffix("]").partition("[")
        field, _, word = condition.partition("=")
        for inner, item in value.items():
            if inner.endswith(step[1:]) if step[:1] == "*" else folded(inner) == folded(step):
                chosen = (
                    [one for _, one in _below(inner, item, []) if word in text_at(one, field)]
                    if word
                    else item
                )
                yield from _below(inner, chosen, steps[1:])


def texts_in(value: Any) -> Iterator[str]:
    """All the texts within it. Numbers and booleans are spelled as in JSON."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
    elif value is not None:
        yield value if isinstance(value, str) else str(value).lower()


def texts_at(value: Any, paths: Paths) -> list[str]:
    return [text for path in listed(paths) for _, found in values_at(value, path) for text in texts_in(found)]


def text_at(value: Any, paths: Paths) -> str:
    return next(iter(texts_at(value, paths)), "")
