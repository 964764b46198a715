"""The attributes that the providers compute, and by which other resources refer to an object."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.helm.rendering import DEFAULT_NAMESPACE
from kgraph_platform.crawler.formats.terraform.encodings import Written
from kgraph_platform.crawler.formats.terraform.kubernetes.charts import RELEASE
from kgraph_platform.crawler.formats.terraform.kubernetes.names import name_and_namespace
from kgraph_platform.crawler.formats.terraform.kubernetes.objects import KINDS, nested
from kgraph_platform.crawler.formats.terraform.values import Nested
from kgraph_platform.regexes import regex

if TYPE_CHECKING:
    from kgraph_platform.crawler.formats.terraform.computed import Given

_DOCUMENT_END = regex(r"^---[ \t\r]*$", re.MULTILINE)


def _release(given: "Given") -> dict[str, Any]:
    named = name_and_namespace(given.scope.stack, given.fields, given.label)
    # It is a list of one up to the provider's version 2, and an object from then on.
    return named | {"id": named["name"], "metadata": Nested(named | {"0": Nested(named)})}


def _object(kind: str, is_lookup: bool, given: "Given") -> dict[str, Any]:
    metadata = nested(given.fields, "metadata")
    # A name that is not known whole is shortened only for an object that is defined here.
    if kind == "Namespace" or is_lookup:
        named = {
            "name": metadata.get("name", UNKNOWN),
            "namespace": metadata.get("namespace") or DEFAULT_NAMESPACE,
        }
    else:
        named = name_and_namespace(given.scope.stack, metadata, given.label)
    own_id = named["name"] if kind == "Namespace" else "{namespace}/{name}".format(**named)
    computed = {"id": own_id, "metadata": [Nested(metadata | named)]}
    if kind == "Service":
        # Its addresses lead where its name does.
        host = "{name}.{namespace}.svc".format(**named)
        computed["spec"] = [Nested(nested(given.fields, "spec") | {"cluster_ip": host})]
        computed["status"] = [{"load_balancer": [{"ingress": [{"hostname": host, "ip": host}]}]}]
    return computed


def _file_documents(given: "Given") -> dict[str, Any]:
    content, documents, line = given.fields.get("content"), [], 1
    if not isinstance(content, str) or content == UNKNOWN:
        return {}
    for text in _DOCUMENT_END.split(content):
        end = line + text.count("\n")
        if text.strip() and isinstance(content, Written):
            text = Written(text)
            text.lines = list(map(content.line_at, range(line, end + 1)))
            text.file, text.line = content.file, text.lines[0]
        documents += [text] if text.strip() else []
        line = end
    return {"documents": documents, "manifests": {str(index): text for index, text in enumerate(documents)}}


ATTRIBUTES: dict[str, Callable[["Given"], dict[str, Any]]] = {
    RELEASE: _release,
    "data.kubectl_file_documents": _file_documents,
    **{name: partial(_object, kind, False) for name, (_, kind) in KINDS.items()},
    **{f"data.{name}": partial(_object, kind, True) for name, (_, kind) in KINDS.items()},
}
