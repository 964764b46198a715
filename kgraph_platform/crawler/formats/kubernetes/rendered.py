"""The Kubernetes objects that a Helm chart or a Kustomize overlay gives."""

import msgspec

from kgraph_platform.crawler.formats.kubernetes import Manifest
from kgraph_platform.crawler.formats.kubernetes.bundle import HELM, KUSTOMIZE

MEDIA_TYPES = (HELM, KUSTOMIZE)


class Rendered(msgspec.Struct):
    manifests: list[tuple[str, Manifest]]
    """Each with the key of the file that evidence names."""
    inputs: list[str]
    """Files that say nothing by themselves, now that they are rendered."""
