"""The variants of a source's Kubernetes objects: what charts and overlays give, and folders of manifests."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from kgraph_platform.crawler.claims import Variant
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.kubernetes.bundle import HELM, KUSTOMIZE
from kgraph_platform.crawler.formats.kubernetes.manifest import MEDIA_TYPE, Manifest
from kgraph_platform.model.environments import environment_key, environment_named

MEDIA_TYPES = (HELM, KUSTOMIZE)
PLATFORM = "k8s"

Manifests = list[tuple[str, Manifest]]
"""Each with the key of the file that evidence names."""


class Rendered(msgspec.Struct):
    manifests: Manifests
    inputs: list[str]
    """Files that say nothing by themselves, now that they are rendered."""
    with_values: dict[str, Manifests] = {}
    """What a chart gives with each of its values files for an environment."""


def manifests(facts: Facts) -> Iterator[tuple[Variant, str, Manifest]]:
    """What charts and overlays give, and the files that are no part of one that was rendered."""
    inputs: set[str] = set()
    for media_type in MEDIA_TYPES:
        for head, output in facts.of(media_type, Rendered):
            inputs.update(output.inputs)
            default = Variant(PLATFORM, folder_of(head))
            yield from ((default, *filed) for filed in output.manifests)
            for values, rendered in output.with_values.items():
                yield from ((Variant(PLATFORM, values, default.path), *filed) for filed in rendered)
    # All that a cluster has runs side by side.
    is_live = facts.context.source.location.startswith(("kubernetes://", "k8s://"))
    for key, manifest in facts.of(MEDIA_TYPE, Manifest):
        if key not in inputs:
            yield Variant(PLATFORM, "." if is_live else _variant_path(key)), key, manifest


def _variant_path(key: str) -> str:
    """Its folder. Within that, files such as `api-prod.yaml` are the variant for their environment."""
    path = PurePosixPath(key)
    environment = environment_named(re.split("[._-]", path.stem)[-1])
    # A `load-test.yaml` is named after what it runs.
    is_named = environment and environment_key(environment) != "test"
    return str(path.parent / f"{environment}.yaml" if is_named else path.parent)
