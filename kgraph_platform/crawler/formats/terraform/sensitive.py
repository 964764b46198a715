"""What is kept of a value that is marked as sensitive: its evident addresses and its handles."""

import re
from collections.abc import Mapping
from typing import Any

from kgraph_platform.crawler.formats.cloud.table import decoded
from kgraph_platform.crawler.formats.common.cloud_references import STORED, UNKNOWN, marks_in
from kgraph_platform.crawler.formats.common.references import variable_key
from kgraph_platform.crawler.formats.common.setting_names import names_a_port
from kgraph_platform.crawler.formats.common.values import evident, scrub
from kgraph_platform.crawler.formats.common.withheld import OTHER
from kgraph_platform.crawler.formats.terraform.encodings import json_encoded
from kgraph_platform.crawler.formats.terraform.syntax import located
from kgraph_platform.crawler.formats.terraform.values import Lazy, is_handle, to_text
from kgraph_platform.model.cloud import resources_in
from kgraph_platform.regexes import regex

_ARN_OR_URL = regex(r"(?:arn:|[a-z0-9]+://|projects/)[\w.:/-]+", re.ASCII)


def without_secrets(name: str, value: Any) -> Any:
    """The rest of it becomes unknown before anything can use it. Keys and switches stay."""
    if isinstance(value, Lazy):
        return Lazy(value, lambda key: without_secrets(key, value.get(key, UNKNOWN)), is_open=True)
    if isinstance(value, Mapping):
        if isinstance(value.get("name"), str) and value.keys() - {"name"} in ({"value"}, {"valueFrom"}):
            own = value["name"]
            return {key: own if key == "name" else without_secrets(own, item) for key, item in value.items()}
        return {key: without_secrets(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return type(value)(without_secrets(name, item) for item in value)
    if value is None or isinstance(value, bool) or value == "" or is_handle(value):
        return value
    if (structure := decoded(value)) is not value:
        return json_encoded(without_secrets(name, structure))
    if names_a_port(name) and re.fullmatch(r"\d{1,5}", to_text(value)):
        return value
    return located(_addresses(name, to_text(value)), getattr(value, "file", ""), getattr(value, "line", 0))


def _addresses(name: str, text: str) -> str:
    if _ARN_OR_URL.fullmatch(text) and any(resources_in(text)):
        return text
    stored, kept = scrub(name, text), []
    for handle in re.findall(STORED, text):
        stored = stored.replace(f"${{{variable_key(handle)}}}", handle)
    for word in evident(re.sub(rf"{OTHER}(?!\S)", "", stored)).split():
        if "cloud|" in word:
            kept += [f"_r{mark}_" for mark in marks_in(word) if isinstance(mark, str)]
        # What follows a dollar sign may be half a password, and a lone number is no port.
        elif "$" not in word and re.search(rf"[.:]\w|://|{STORED}", word):
            kept.append(word)
    return " ".join(kept) or UNKNOWN
