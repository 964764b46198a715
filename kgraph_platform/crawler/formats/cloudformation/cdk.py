"""What is particular to the templates that CDK writes."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.claims import BlindSpot
from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.cloudformation.companions import CDK_MANIFEST
from kgraph_platform.crawler.formats.cloudformation.evaluation import Files
from kgraph_platform.crawler.formats.cloudformation.parameters import Config
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

APP = "application/vnd.kgraph.cdk-app"

HELPER = regex(r"framework(?:onEvent|isComplete|onTimeout)|waiterstatemachine|DrainECSHook")
"""In the logical id of a function or state machine that CDK adds, and that no custom resource names."""

_HASH = regex(r"(?<=.)[0-9A-F]{8}$")
_HOME = regex(r"aws://(?:(\d{12})|[^/]*)/(?:([a-z]{2}-[a-z-]+-\d)|.*)")
_HIDDEN = ("Resource", "Default")


def config_of(key: str, files: Files) -> Config | None:
    """From the manifest of its assembly."""
    manifest = key_from(folder_of(key), CDK_MANIFEST) or ""
    artifacts = at(files.load_unless_templated(manifest), "artifacts") if manifest in files.data else None
    for name, artifact in as_dict(artifacts).items():
        if at(artifact, "properties", "templateFile") == posixpath.basename(key):
            home = _HOME.fullmatch(as_text(at(artifact, "environment")))
            account, region = home.groups("") if home else ("", "")
            return Config("", as_text(at(artifact, "properties", "stackName") or name), account, region)
    return None


def is_synthesized(key: str, content: dict[str, Any]) -> bool:
    return bool(
        "cdk.out" in key.split("/")
        or at(content, "Parameters", "BootstrapVersion")
        or any(
            at(resource, "Metadata", "aws:cdk:path")
            for resource in as_dict(content.get("Resources")).values()
        )
    )


def label_of(logical_id: str, resource: dict[str, Any]) -> str:
    """The ids of its constructs within the stack, which the logical id runs together before a hash."""
    plain = _HASH.sub("", logical_id)
    steps: list[str] = []
    for step in reversed(as_text(at(resource, "Metadata", "aws:cdk:path")).split("/")[-32:]):
        if step not in _HIDDEN and not (steps and step.endswith(steps[0])):
            steps.insert(0, step)
        elif step not in _HIDDEN:
            steps[0] = step
        if re.sub("[^A-Za-z0-9]", "", "".join(steps)) in (plain, logical_id):
            return "-".join(steps)
    return plain.partition("NestedStack")[0] or plain


def asset_of(resource: dict[str, Any]) -> str:
    """The path of its file or folder. A staged copy of code is not the source's own."""
    path = as_text(at(resource, "Metadata", "aws:asset:path"))
    return "" if posixpath.basename(path).startswith("asset.") and not path.endswith(".json") else path


def unsynthesized_apps(facts: Facts) -> Iterator[BlindSpot]:
    """An app is a program, so only the templates that it wrote can be read."""
    templates = (key for key in facts.context.listing if key.endswith(".template.json"))
    synthesized = {folder for key in templates for folder in upwards(folder_of(key))}
    for key, _ in facts.of(APP, bool):
        if folder_of(key) not in synthesized:
            yield BlindSpot(Place(key), "not rendered", key)
