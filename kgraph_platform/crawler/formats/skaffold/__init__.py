"""Skaffold's configuration, which says from which folder each image is built."""

import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.claims import Builds, Recipe
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_dict,
    as_text,
    at,
    dicts,
    line_of,
    load_unless_template,
)
from kgraph_platform.crawler.formats.common.names import (
    argument_digests,
    image_names,
    module_name,
    name_digest,
)
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/x-skaffold+yaml"

_API_VERSION = regex(r"""^apiVersion:[ \t]*["']?skaffold/""", re.MULTILINE)


def _builds(key: str, artifact: dict[str, Any]) -> Iterator[Builds]:
    context = key_from(folder_of(key), as_text(artifact.get("context") or artifact.get("workspace")))
    if not context:
        return
    docker = as_dict(artifact.get("docker") or artifact.get("kaniko"))
    dockerfile = as_text(
        docker.get("dockerfile") or at(artifact, "custom", "dependencies", "dockerfile", "path")
    )
    modules = (at(artifact, "jib", "project"), at(artifact, "ko", "main"), at(artifact, "ko", "dir"))
    arguments = [name_digest(module_name(as_text(module))) for module in modules if module]
    for name, value in as_dict(docker.get("buildArgs")).items():
        arguments += argument_digests(name, as_text(value))
    named = key_from(context, dockerfile) if dockerfile else None
    recipe = Recipe(named or "", as_text(docker.get("target")).lower(), tuple(arguments))
    for image in image_names([as_text(artifact.get("image"))]):
        yield Builds(Place(key, line_of(artifact)), image, context, recipe)


def _parse(document: Document) -> list[Builds]:
    configs = dicts(load_unless_template(document))
    holders = [*configs, *(profile for config in configs for profile in dicts(config.get("profiles")))]
    builds: dict[str, Builds] = {}
    for artifact in (artifact for holder in holders for artifact in dicts(at(holder, "build", "artifacts"))):
        for build in _builds(document.key, artifact):
            builds.setdefault(build.image, build)
    if not builds:
        raise NothingToRead("builds no image")
    return list(builds.values())


FORMATS = [Format(MEDIA_TYPE, YAML_NAMES, _parse, lambda _, text: _API_VERSION.search(text), priority=2)]
