"""A state holds every secret in the clear, and marks only some of them."""

import re
from typing import Any

from msgspec.structs import replace

from kgraph_platform.crawler.formats.cloud.parts import Deployment
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.references import variable_key
from kgraph_platform.crawler.formats.common.withheld import WORD, fingerprint, fingerprint_in
from kgraph_platform.crawler.formats.terraform.sensitive import without_secrets
from kgraph_platform.regexes import regex

_VARIABLE = regex(r"\$[{(]([^})]*)")


def without_marked(name: str, value: Any, marks: Any) -> Any:
    """`marks` has the shape of the value, with `true` for each sensitive part."""
    if marks is True:
        return without_secrets(name, value)
    marks = dict(enumerate(marks)) if isinstance(marks, list) else marks if isinstance(marks, dict) else {}
    marks = {str(key): mark for key, mark in marks.items()}
    if marks and isinstance(value, dict):
        return {key: without_marked(key, item, marks.get(key)) for key, item in value.items()}
    if marks and isinstance(value, list):
        return [without_marked(name, item, marks.get(str(index))) for index, item in enumerate(value)]
    return value


def without_fingerprints(deployment: Deployment) -> Deployment:
    """A word is kept only if it is the name of one of the state's own resources, which is stored anyway."""
    names = {fingerprint(name.lower()) for part in deployment.parts for name in (part.name, *part.hosts)}
    variables = set(map(variable_key, (UNKNOWN, *deployment.lookups)))

    def is_harmless(word: str) -> bool:
        is_named = names.issuperset(map(fingerprint_in, re.findall(WORD, word)))
        return is_named and variables.issuperset(_VARIABLE.findall(word))

    def kept(stored: str) -> str:
        return " ".join(filter(is_harmless, stored.split()))

    for part in deployment.parts:
        part.values = {path: kept(stored) for path, stored in part.values.items()}
        part.links = [link for link in part.links if is_harmless(link.subject) and is_harmless(link.target)]
        if program := part.program:
            program.settings = [replace(setting, value=kept(setting.value)) for setting in program.settings]
    return deployment
