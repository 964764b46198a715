"""JSON and YAML within texts, decoded so that each key and text keeps its place."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import yaml

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.cloud.stack import is_known
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.json_text import json_loaded
from kgraph_platform.crawler.formats.common.located_yaml import Text, load_all, load_typed
from kgraph_platform.crawler.formats.terraform.syntax import located
from kgraph_platform.crawler.formats.terraform.values import REST, Budget, Invalid, is_handle


class Encoded(Text):
    structure: Any


class Written(Text):
    """The text of a file or of a template."""

    lines: list[int] | None = None
    """For each of its lines, the one that wrote it, unless they are the same."""

    def line_at(self, line: int) -> int:
        return self.lines[min(line, len(self.lines)) - 1] if self.lines else line

    @cached_property
    def structure(self) -> Any:
        return _structure(json_decoded, self) if re.match(r'\s*(\{\s*"|\[\s*\{)', self) else None


class _Base64(Text):
    source: str

    @cached_property
    def structure(self) -> Any:
        return _structure(yaml_decoded, self.source)


def _structure(decode: Callable[[str], Any], text: str) -> Any:
    try:
        return value if isinstance(value := decode(text), dict | list) else None
    except Invalid:
        return None


def base64_encoded(text: str) -> str:
    if text == UNKNOWN:
        return UNKNOWN
    result = _Base64(base64.b64encode(text.encode()).decode())
    result.source, result.line = text, 0
    return result


def settled(value: Any, budget: Budget) -> Any:
    """As plain lists and dicts."""
    budget.spend()
    if isinstance(value, Mapping):
        return {key: settled(item, budget) for key, item in value.items()}
    return [settled(item, budget) for item in value] if isinstance(value, list) else value


def json_encoded(value: Any) -> str:
    if value == UNKNOWN:
        return UNKNOWN
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return _encoded(re.sub("[<>&\u2028\u2029]", lambda sign: f"\\u{ord(sign[0]):04x}", text), value)


def yaml_encoded(value: Any) -> str:
    if value == UNKNOWN:
        return UNKNOWN
    return _encoded(yaml.dump(json.loads(json.dumps(value)), Dumper=_Dumper, width=2**30), value)


class _Dumper(yaml.SafeDumper):
    """Terraform quotes every text."""


_Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _encoded(text: str, value: Any) -> Encoded:
    result = Encoded(text)
    result.structure, result.line = value, 0
    return result


def json_decoded(text: str) -> Any:
    if isinstance(text, Encoded) or is_handle(text):
        return getattr(text, "structure", text)
    try:
        return _placed(json_loaded(text), text, text)
    except ValueError:
        if is_known(text):
            raise Invalid from None
    # A handle may stand where a number or a list would, and YAML reads that.
    return yaml_decoded(text.replace("\t", " "), text) if text.lstrip()[0] in "[{" else UNKNOWN


def yaml_decoded(text: str, origin: object = None) -> Any:
    if isinstance(text, Encoded) or is_handle(text):
        return getattr(text, "structure", text)
    try:
        return _placed(load_typed(text), text, origin or text)
    except ParseError:
        if is_known(text):
            raise Invalid from None
        return UNKNOWN


def _placed(value: Any, text: str, origin: object) -> Any:
    line_at = origin.line_at if isinstance(origin, Written) else lambda _: getattr(origin, "line", 0)
    return with_places(value, text, getattr(origin, "file", ""), line_at)


def with_places(value: Any, text: str, file: str, line_at: Callable[[int], int]) -> Any:
    """`value` is what the text decodes to. A second reading, which knows no numbers, gives the lines."""

    def placed(value: Any, read: Any) -> Any:
        if isinstance(value, dict) and isinstance(read, dict):
            keys = {key: key for key in read}
            return {placed(key, keys.get(key)): placed(item, read.get(key)) for key, item in value.items()}
        if isinstance(value, list) and isinstance(read, list) and len(value) == len(read):
            return [*map(placed, value, read)]
        if isinstance(value, str) and isinstance(read, Text) and value != REST:
            return located(value, file, line_at(read.line) if file else 0)
        return value

    try:
        return placed(value, next(iter(load_all(text.replace("\t", " "))), None))
    except ParseError:
        return value
