"""The Kubernetes objects that a Helm chart or a Kustomize overlay gives."""

from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.kubernetes import MEDIA_TYPE, Manifest
from kgraph_platform.crawler.formats.kubernetes.bundle import HELM, KUSTOMIZE

MEDIA_TYPES = (HELM, KUSTOMIZE)


class Rendered(msgspec.Struct):
    manifests: list[tuple[str, Manifest]]
    """Each with the key of the file that evidence names."""
    inputs: list[str]
    """Files that say nothing by themselves, now that they are rendered."""


def manifests(facts: Facts) -> Iterator[tuple[str, Manifest]]:
    """What charts and overlays give, and the files that are no part of one that was rendered."""
    inputs: set[str] = set()
    for media_type in MEDIA_TYPES:
        for _, output in facts.of(media_type, Rendered):
            inputs.update(output.inputs)
            yield from output.manifests
    yield from (each for each in facts.of(MEDIA_TYPE, Manifest) if each[0] not in inputs)
