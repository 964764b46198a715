"""Shows the registry to an operator: as a diagram, and as a difference from the store's."""

from kgraph_platform.engines.profile import NoGraphError, open_store
from kgraph_platform.registry.compare import compare
from kgraph_platform.registry.definitions import Registry, storage_name
from kgraph_platform.settings import Settings


def stored_registry(settings: Settings) -> Registry | None:
    """Return the store's registry, or `None` before the first migration."""
    try:
        with open_store(settings) as store:
            return store.registry()
    except NoGraphError:
        return None


def model_diff(settings: Settings, registry: Registry) -> list[str]:
    stored = stored_registry(settings)
    return compare(stored, registry).lines if stored else [f"+ registry {registry.hash[:12]}"]


def mermaid(registry: Registry) -> str:
    def node(name: str) -> str:
        # The prefix keeps a type from being taken for a keyword, such as `end`.
        return f"n_{storage_name(name)}"

    nodes = [f'  {node(name)}["{name}"]' for name in sorted(registry.entities)]
    edges = [
        f'  {node(source)} -->|"{name}"| {node(target)}'
        for name, relationship in sorted(registry.relationships.items())
        for source, target in relationship.endpoints
    ]
    return "\n".join(["flowchart LR", *nodes, *edges])
