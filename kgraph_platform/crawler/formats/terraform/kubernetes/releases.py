"""A `helm_release`, as the release that it asks for."""

import posixpath
import re
from functools import reduce
from typing import Any

from kgraph_platform.crawler.formats import key_from
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack, is_known
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, dicts
from kgraph_platform.crawler.formats.kubernetes.charts import GENERIC
from kgraph_platform.crawler.formats.kubernetes.fields import as_host, respelled
from kgraph_platform.crawler.formats.kubernetes.gitops.installs import Install, merged, with_parameter
from kgraph_platform.crawler.formats.terraform.kubernetes.names import name_and_namespace
from kgraph_platform.crawler.formats.terraform.kubernetes.texts import Texts
from kgraph_platform.crawler.formats.terraform.sensitive import without_secrets
from kgraph_platform.regexes import regex

_SENSITIVE = ("set_sensitive", "set_wo")
# In the order in which the provider applies them.
_SETTERS = ("set", "set_list", *_SENSITIVE)
_ARCHIVE = regex(r"(-v?\d[\w.+-]*)?\.tgz$")


def install_of(stack: Stack, block: Block, texts: Texts) -> Install:
    """Its path is the folder that the chart would be in, if that lies within the source."""
    fields = {**block.fields, **name_and_namespace(stack, block.fields, block.label)}
    name, namespace, chart, repository = (
        stack.plain(as_text(fields.get(field))) for field in ("name", "namespace", "chart", "repository")
    )
    install = Install("Chart", name, namespace if is_known(namespace) else "", 0, name)
    is_local = "://" not in repository and is_known(repository + chart)
    path = chart if "/" in chart else posixpath.join(repository, chart)
    install.path = (is_local and chart and key_from(block.folder, path)) or ""
    chart = as_host(_ARCHIVE.sub("", posixpath.basename(chart.rstrip("/")))).strip(".")
    # A folder that is only called `chart` says nothing of the chart's name.
    is_named = chart and is_known(chart) and (repository or chart not in GENERIC)
    install.chart = chart if is_named else name
    install.values = reduce(merged, dicts(texts.documents(block, "values")), dict[str, Any]())
    for setter in _SETTERS:
        for entry in as_list(texts.located(block.fields.get(setter) or [], block.place)):
            if is_known(key := as_text(as_dict(entry).get("name")) or UNKNOWN):
                value = _value(entry.get("value", ""), entry.get("type"))
                if setter in _SENSITIVE:
                    value = texts.located(without_secrets(key, value), block.place_of(entry["name"]))
                install.values = with_parameter(install.values, entry | {"value": value})
            else:
                texts.note_gap(block)
    return install


def _value(value: Any, spelling: str | None) -> Any:
    if not isinstance(value, str) or spelling == "literal":
        return value
    # Helm reads `{a,b}` as a list, and a backslash keeps the next character as it is.
    is_list = value.startswith("{") and value.endswith("}")
    items = re.split(r"(?<!\\),", value[1:-1]) if is_list else [value]
    plain = [respelled(value, re.sub(r"\\(.)", r"\1", item)) for item in items]
    return plain if is_list else None if value == "null" else plain[0]
