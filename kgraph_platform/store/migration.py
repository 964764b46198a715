"""Migrates a store to a new registry, unless stored elements would no longer fit."""

from kgraph_platform.errors import KgraphError
from kgraph_platform.registry.compare import compare
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.base import GraphStore


class IncompatibleRegistryError(KgraphError):
    pass


def check_compatible(store: GraphStore, registry: Registry) -> None:
    stored = store.registry()
    broken = compare(stored, registry).broken if stored else {}
    counts = store.counts() if broken else {}
    if stranded := [
        f"  {name} ({counts[name]:,} stored): {reason}" for name, reason in broken.items() if name in counts
    ]:
        advice = (
            "Undo the change, check that `registry` in kgraph.toml or KGRAPH_REGISTRY still names "
            "your folder, or remove those elements first with `kgraph forget`."
        )
        raise IncompatibleRegistryError(
            "\n".join(["The registry no longer fits the graph:", *stranded, advice])
        )


def plan_migration(store: GraphStore, registry: Registry) -> list[str]:
    """Return what `migrate` would change, one line for each change."""
    check_compatible(store, registry)
    stored, layout = store.registry(), store.layout_changes(registry)
    if stored and stored.hash == registry.hash:
        return layout
    model = compare(stored, registry).lines if stored else []
    return [*model, *layout, f"{'~' if stored else '+'} registry {registry.hash[:12]}"]


def migrate(store: GraphStore, registry: Registry) -> None:
    check_compatible(store, registry)
    store.migrate(registry)
