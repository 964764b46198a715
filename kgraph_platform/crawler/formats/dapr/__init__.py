"""Dapr's Components, which hold the addresses that an app's sidecar calls for it.

They are Kubernetes objects, so that format stores them, also where Compose is their only user.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from kgraph_platform.crawler.formats.common.located_yaml import as_text, at, dicts, line_of, texts
from kgraph_platform.crawler.formats.common.references import UNKNOWN
from kgraph_platform.crawler.formats.common.setting_names import names_an_address
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.regexes import regex

KIND = ("dapr.io", "Component")

_NAME = regex(r"[A-Za-z][\w.-]{0,252}", re.ASCII)


class Component(msgspec.Struct):
    name: str
    namespace: str
    scopes: list[str]
    entries: list[Entry]
    """Its `host`, and its `port` if that stands apart."""

    def entries_for(self, app_id: str) -> Iterator[Entry]:
        """Without scopes all apps share one key, which `link` gives to those that name the component."""
        if not self.scopes or app_id in self.scopes:
            owner = f"[{self.scopes.index(app_id)}]" if self.scopes else ""
            for entry in self.entries:
                yield Entry(f"{self.name}{owner}.{entry.name}", entry.value, entry.line)


def components_in(content: dict[str, Any]) -> list[Component]:
    """None if it has no address, or if it only filters requests."""
    name, namespace = (as_text(at(content, "metadata", field)) for field in ("name", "namespace"))
    entries: dict[str, Entry] = {}
    for item in dicts(at(content, "spec", "metadata")):
        key = as_text(item.get("name"))
        role = "port" if key == "port" else "host" if names_an_address(key) else ""
        if role and role not in entries:
            value = scrub(key, as_text(item["value"])) if "value" in item else UNKNOWN
            entries |= {role: Entry(role, value, line_of(item.get("value") or key))} if value else {}
    is_middleware = as_text(at(content, "spec", "type")).startswith("middleware.")
    if is_middleware or "host" not in entries or not _NAME.fullmatch(name):
        return []
    return [Component(name, namespace, texts(content.get("scopes")), list(entries.values()))]


def app_id_of(pod: dict[str, Any], name: str) -> str:
    """From a pod's template. Without an id of its own, an app goes by its workload's `name`."""
    annotations = at(pod, "metadata", "annotations")
    app_id = as_text(at(annotations, "dapr.io/app-id")) or name
    is_enabled = as_text(at(annotations, "dapr.io/enabled")).lower() in ("true", "yes", "y", "on", "1")
    return app_id if is_enabled and _NAME.fullmatch(app_id) else ""
