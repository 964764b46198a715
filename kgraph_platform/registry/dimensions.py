"""A Collector stamps its evidence with a hash of its dimensions, so that an outdated config shows."""

import json
from hashlib import sha256

from kgraph_platform.registry.definitions import Registry

STAMP = "kgraph.dimensions"
"""This is an attribute of the metrics' scope, so that it does not become a label."""


def dimensions_hash(registry: Registry) -> str:
    synonyms = {name: attribute.synonyms for name, attribute in registry.attributes.items()}
    kept = {
        metric: {name: synonyms.get(name) for name in registry.evidence_attributes(source)}
        for source, metric in registry.evidence.metrics.items()
    }
    rewrites = [rewrite.model_dump() for rewrite in registry.evidence.rewrites]
    read = {name: synonyms[name] for name in registry.rewritten_attributes}
    return sha256(json.dumps([kept, rewrites, read], sort_keys=True).encode()).hexdigest()[:12]
